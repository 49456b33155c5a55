"""The compiled core, and the instruction set and threads that it runs with."""

import os

from majofast._version import __version__
from majofast.errors import MajofastError
from majofast.support.checks import whole_number

_INTERFACE = 1
_REINSTALL = "reinstall majofast, for example with `pip install --force-reinstall --no-deps .`"
# Ranks on this node, as MPICH, Intel MPI, Open MPI and MVAPICH announce them.
_LOCAL_RANK_COUNTS = ("MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE")
MAX_THREADS = 4096

try:
    import majofast._core as core
except ImportError as error:
    raise ImportError(f"the compiled core of majofast is missing ({error}); {_REINSTALL}") from None
if (__version__, _INTERFACE) != (core.VERSION, core.INTERFACE):
    raise ImportError(f"the compiled core of majofast is from another version; {_REINSTALL}")

_USABLE = tuple(core.instruction_sets())


def instruction_sets() -> tuple[str, ...]:
    """The instruction sets that this processor can run, slowest first."""
    return _USABLE


def instruction_set() -> str:
    """The instruction set in use: the fastest, unless ``MAJOFAST_ISA`` names another."""
    name = os.environ.get("MAJOFAST_ISA", "").strip().lower() or _USABLE[-1]
    if name not in _USABLE:
        raise MajofastError(
            f"MAJOFAST_ISA is {name!r}, but this processor runs only {', '.join(_USABLE)}; "
            "choose one of those or unset it"
        )
    return name


def default_threads() -> int:
    """The cores that this process may use, shared out between the MPI ranks of its node."""
    on_node = os.cpu_count() or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else on_node
    return max(1, min(allowed, on_node // _ranks_on_node()))


def _ranks_on_node() -> int:
    for name in _LOCAL_RANK_COUNTS:
        if os.environ.get(name, "").isdigit():
            return max(1, int(os.environ[name]))
    # srun writes a list such as "32(x4),16"; the first count is the largest.
    count = os.environ.get("SLURM_STEP_TASKS_PER_NODE", "").split(",")[0].split("(")[0]
    return max(1, int(count)) if count.isdigit() else 1


def thread_count(threads: int | None) -> int:
    """The checked number of threads."""
    if threads is None:
        return default_threads()
    return whole_number("threads", threads, 1, MAX_THREADS)


def execution(threads: int | None) -> tuple[str, int]:
    """The last two arguments of every solver in the core."""
    return instruction_set(), thread_count(threads)
