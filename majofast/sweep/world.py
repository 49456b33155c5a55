"""The ranks of a job, or a single process, behind one interface."""

import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from majofast.errors import MajofastError
from majofast.support.launcher import launch, launchers_library

Value = TypeVar("Value")

# A rank that blocks in MPI spins on its core, so waiting ranks sleep between looks.
POLL_SECONDS = 0.004


class World:
    """The processes that share a sweep. Rank 0, the root, speaks for all of them."""

    def __init__(self, communicator: Any = None) -> None:
        self.communicator = communicator
        self.rank: int = 0 if communicator is None else communicator.rank
        self.size: int = 1 if communicator is None else communicator.size
        self.is_root = self.rank == 0
        self._sending: list[Any] = []

    def from_root(self, action: Callable[[], Value]) -> Value:
        """Run `action` on the root, and return its value or raise its error on every rank."""
        if self.size == 1:
            return action()
        outcome = _attempt(action) if self.is_root else None
        self._meet()
        shared = self.communicator.bcast(outcome)
        return _unwrap(outcome or shared)

    def from_all(self, action: Callable[[], Value]) -> list[Value]:
        """Run `action` on every rank, and return all values or raise the first error everywhere."""
        if self.size == 1:
            return [action()]
        outcome = _attempt(action)
        self._meet()
        return [_unwrap(each) for each in self.communicator.allgather(outcome)]

    def post(self, rank: int, message: object) -> None:
        """Send without waiting, so that two ranks can never wait for each other."""
        self._sending.append(self.communicator.isend(message, rank))

    def tell_root(self, message: object) -> None:
        """Send and wait, so that results cannot pile up in memory when the root falls behind."""
        self.communicator.send(message, 0)

    def receive(self) -> Any:
        """Return a message that has arrived, or None."""
        if self.size == 1:
            return None
        while self._sending and self._sending[0].Test():
            del self._sending[0]
        # The first probe may only move a message in from the network.
        message = self.communicator.improbe() or self.communicator.improbe()
        return None if message is None else message.recv()

    def finish_sending(self) -> None:
        """Wait until everything posted has left."""
        while self._sending:
            self._sending.pop().Wait()

    def _meet(self) -> None:
        request = self.communicator.Ibarrier()
        while not request.Test():
            time.sleep(POLL_SECONDS)


@contextmanager
def join(communicator: Any = None) -> Iterator[World]:
    """Join the ranks of `communicator`, by default those that the launcher started, if any."""
    if communicator is None:
        communicator = _launched_communicator()
    if communicator is None or communicator.size == 1:
        yield World()
        return
    private = communicator.Dup()
    try:
        yield World(private)
    except MajofastError:
        raise  # raised on all ranks together
    except BaseException as error:
        if not isinstance(error, KeyboardInterrupt):
            traceback.print_exc(file=sys.__stderr__)
        # The other ranks would wait for this one for ever.
        private.Abort(1)
    finally:
        private.Free()


def shareable(error: Exception) -> MajofastError:
    """Return any error as one that can be sent to another rank and shown as one line."""
    if isinstance(error, MajofastError):
        return error
    shared = MajofastError(f"{type(error).__name__}: {error}")
    shared.__cause__ = error
    return shared


def _attempt(action: Callable[[], Value]) -> tuple[Value | None, MajofastError | None]:
    try:
        return action(), None
    except Exception as error:
        return None, shareable(error)


def _unwrap(outcome: tuple[Any, MajofastError | None]) -> Any:
    value, error = outcome
    if error is not None:
        raise error
    return value


def _launched_communicator() -> Any:
    launched = launch()
    if launched is None:
        return None
    try:
        with launchers_library():
            from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        if launched.variable.startswith("OMPI") and "MPI4PY_LIBMPI" not in os.environ:
            raise MajofastError(
                f"the launcher is Open MPI's ({launched.variable} is set), whose library was not "
                "found, and it does not match the MPI library of any other MPI. Load Open MPI's "
                "module, or give the path of its libmpi in MPI4PY_LIBMPI"
            ) from error
        raise MajofastError(
            f"this process was started by an MPI launcher ({launched.variable} is set), but "
            f"mpi4py found no MPI library ({str(error).splitlines()[0]}). Load your cluster's MPI "
            "module, or install one with: pip install 'majofast[mpich]'"
        ) from error
    world = MPI.COMM_WORLD
    if world.size == 1 and (launched.size or launched.rank + 1) > 1:
        library = " ".join(MPI.Get_library_version().splitlines()[0].strip("\0").split())
        raise MajofastError(
            f"the launcher started several ranks ({launched.variable} is set), but each believes "
            f"it is alone: the launcher does not match the MPI library that mpi4py loaded "
            f"({library[:60]}). Use that library's own mpirun or, with srun, its --mpi option. "
            f"To run one process on purpose, unset {launched.variable}"
        )
    return world
