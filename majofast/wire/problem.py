"""A wire, its fields and its potentials, checked and in the form that the core takes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from majofast.errors import InputError
from majofast.support.checks import MAX_POTENTIAL, Floats, axis, check_size, instance, real_array
from majofast.support.cores import thread_count
from majofast.support.progress import Progress
from majofast.wire.compiled import core, instruction_set
from majofast.wire.leads import Leads
from majofast.wire.model import Nanowire

# With this many fields, a curve along them is as fast as any.
_LONG_CURVE = 128


class Problem:
    """What every solver is given: potentials, and points of field and chemical potential.

    Every observable is even in the field, so each distinct |Vz| is solved once. The points form
    ascending curves, along which one level predicts the next.

    Attributes
    ----------
    zeeman
        The fields as they were asked for.
    fields, mus
        Of each point.
    dims
        The dimensions of a result `as_asked`.
    """

    def __init__(
        self,
        wire: Nanowire,
        zeeman: ArrayLike,
        potential: ArrayLike | None = None,
        threads: int | None = None,
        mu: Floats | None = None,
    ) -> None:
        self.wire = instance("wire", wire, Nanowire)
        self.zeeman = axis("zeeman", zeeman)
        self.threads = thread_count(threads)
        values = checked_potential(wire, potential)
        self.batched, self.potentials = values.ndim == 2, np.atleast_2d(values)
        self.size = len(self.potentials) * len(self.zeeman) * (1 if mu is None else len(mu))
        check_size("the result", self.size)
        self.dims = ("wire",) * self.batched + ("mu",) * (mu is not None) + ("zeeman",)

        self.fields, self._order = _distinct(np.abs(self.zeeman))
        self.mus: Floats | float = wire.mu
        self.curve_length = max(len(self.fields), 1)
        if mu is not None:
            mus, rows = _distinct(mu)
            along_mu = len(self.fields) < min(len(mus), _LONG_CURVE)
            grid = np.meshgrid(mus, self.fields, indexing="xy" if along_mu else "ij")
            numbers = np.arange(grid[0].size).reshape(grid[0].shape)
            self._order = (numbers.T if along_mu else numbers)[rows][:, self._order]
            self.curve_length = max(numbers.shape[1], 1)
            self.mus, self.fields = (values.ravel() for values in grid)

    def as_asked(self, solved: NDArray[Any]) -> NDArray[Any]:
        """Results over (wires, points, ...) in the caller's order and shape."""
        return solved[:, self._order] if self.batched else solved[0][self._order]

    def with_barriers(self, leads: Leads | None) -> tuple[Floats, Floats, tuple[int, ...]]:
        """The potentials and the pairing between the leads, and the sites of the two barriers."""
        widths = (0, 0) if leads is None else (leads.left.barrier_sites, leads.right.barrier_sites)
        if leads is None or not any(widths):
            return self.potentials, self.wire.pairing, widths
        heights = [contact.height(self.wire) for contact in leads.contacts]
        potentials = np.empty((len(self.potentials), self.wire.sites + sum(widths)))
        pairing, inside = (
            np.zeros(potentials.shape[1]),
            slice(widths[0], widths[0] + self.wire.sites),
        )
        potentials[:, : inside.start], potentials[:, inside.stop :] = heights
        potentials[:, inside], pairing[inside] = self.potentials, self.wire.pairing
        return potentials, pairing, widths

    def lead_mus(self, leads: Leads | None, matched: bool) -> list[Any]:
        """Each lead's μ at the points, or NaN where there is no lead."""
        if leads is None:
            return [np.nan, np.nan]
        return [
            np.nan
            if not contact.attached
            else contact.matched_mu(self.wire.hopping, self.mus, self.fields)
            if matched
            else contact.metallic_mu(self.wire)
            for contact in leads.contacts
        ]

    @contextmanager
    def solver(
        self, label: str, leads: Leads | None = None, *, matched: bool = False
    ) -> Iterator[Any]:
        """The core, set up for these wires and points. Slow work shows its progress."""
        wire = self.wire
        potentials, pairing, barriers = self.with_barriers(leads)
        points = _points(wire, self.fields, self.mus, self.lead_mus(leads, matched))
        with Progress(label) as progress:
            yield core.Call(
                wire.hopping,
                wire.spin_orbit,
                wire.parent_gap is not None,
                barriers,
                pairing,
                potentials,
                points,
                instruction_set(),
                self.threads,
                progress.reach,
            )

    def check_leads(self, leads: Leads, *, matched: bool = False) -> None:
        """Raise `InputError` unless every lead conducts at zero energy at every point."""
        instance("leads", leads, Leads)
        for contact, mu in zip(leads.contacts, self.lead_mus(leads, matched), strict=True):
            closed = lead_self_energy(self.wire, mu, self.fields)[1] == 0
            if contact.attached and closed.any():
                raise InputError(
                    f"a lead with mu={np.broadcast_to(mu, closed.shape)[closed][0]:g} meV has no "
                    f"open channel at zeeman={self.fields[closed][0]:g} meV; give the leads a mu "
                    f"inside their band, about 0 to {4 * self.wire.hopping:.4g} meV"
                )


def check_leads(wire: Nanowire, zeeman: ArrayLike, leads: Leads) -> None:
    """Raise `InputError` unless the leads fit the wire and conduct at every field."""
    problem = Problem(wire, zeeman, threads=1)
    problem.check_leads(leads, matched=True)
    problem.with_barriers(leads)


def lead_self_energy(
    wire: Nanowire, filling: Floats | float, zeeman: Floats
) -> tuple[NDArray[np.complex128], Floats]:
    """A right lead's retarded electron self-energy in meV, (points, 2, 2), and its open channels.

    `filling` is the lead's μ plus the energy. The left lead's has its spin reversed.
    """
    points, one_site = _points(wire, zeeman, 0.0, [filling] * 2), np.zeros((1, 1))
    chain = (wire.hopping, wire.spin_orbit, False, (0, 0), one_site, one_site)
    (entries,) = core.Call(*chain, points, instruction_set(), 1, float).self_energy()
    return (entries[:, 0:6:2] + 1j * entries[:, 1:6:2])[:, [[0, 1], [1, 2]]], entries[:, 6]


def checked_potential(wire: Nanowire, potential: ArrayLike | None) -> Floats:
    if potential is None:
        return np.zeros(wire.sites)
    values = real_array("potential", potential, MAX_POTENTIAL)
    if values.ndim not in (1, 2) or values.shape[-1] != wire.sites:
        raise InputError(
            f"potential has shape {values.shape}, but this wire needs ({wire.sites},), "
            f"or (n, {wire.sites}) for n wires"
        )
    return values


def single_wire(
    caller: str, wire: Nanowire, zeeman: ArrayLike, potential: ArrayLike | None
) -> Problem:
    """The problem of one potential at one field."""
    problem = Problem(wire, zeeman, potential, threads=1)
    if problem.size != 1:
        raise InputError(
            f"{caller} takes one zeeman value and one potential, not {len(problem.zeeman)} and "
            f"{len(problem.potentials)}"
        )
    return problem


def _distinct(values: Floats) -> tuple[Floats, NDArray[np.intp] | slice]:
    """The ascending values, and the index that restores their order."""
    if (values[1:] > values[:-1]).all():
        return values, slice(None)
    return np.unique(values, return_inverse=True)


def _points(wire: Nanowire, fields: Floats, mus: Floats | float, lead_mus: list[Any]) -> Floats:
    """Rows of the core's `Point`."""
    columns = (fields, 2 * wire.hopping - mus, wire.pairing_scale(fields), wire.parent_gaps(fields))
    points = np.empty((len(fields), 6))
    for index, column in enumerate((*columns, *lead_mus)):
        points[:, index] = column
    return points
