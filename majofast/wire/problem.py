"""A wire, its fields and its potentials, checked and in the form that the core takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from majofast.errors import InputError
from majofast.support.checks import MAX_POTENTIAL, Floats, axis, check_size, instance, real_array
from majofast.wire.compiled import core
from majofast.wire.leads import Leads
from majofast.wire.model import Nanowire


@dataclass(frozen=True)
class Chain:
    """The sites between the two ends: 2t - μ + V for each wire, and the pairing."""

    wire: Nanowire
    onsite: Floats
    pairing: Floats

    def compiled(self) -> Any:
        return core.Wires(self.wire.hopping, self.wire.spin_orbit, self.onsite, self.pairing)

    def mirrored(self) -> "Chain":
        return Chain(self.wire, self.onsite[:, ::-1], self.pairing[::-1])

    def with_barriers(self, leads: Leads) -> "Chain":
        left, right = leads.left, leads.right
        if not left.barrier_sites + right.barrier_sites:
            return self
        widths = (left.barrier_sites, right.barrier_sites)
        flat = 2 * self.wire.hopping - self.wire.mu
        heights = (flat + left.barrier_height, flat + right.barrier_height)
        onsite = np.pad(self.onsite, ((0, 0), widths), constant_values=((0, 0), heights))
        return Chain(self.wire, onsite, np.pad(self.pairing, widths))


class Problem:
    """What every solver is given.

    Every observable is even in the field, so each distinct |Vz| is solved once, in ascending order.
    """

    def __init__(self, wire: Nanowire, zeeman: ArrayLike, potential: ArrayLike | None) -> None:
        self.wire = instance("wire", wire, Nanowire)
        self.zeeman = axis("zeeman", zeeman)
        values = checked_potential(wire, potential)
        self.batched = values.ndim == 2
        onsite = np.atleast_2d(2 * wire.hopping - wire.mu + values)
        check_size("the result", len(onsite) * len(self.zeeman))
        self.chain = Chain(wire, onsite, wire.pairing)
        self.fields, self._order = np.unique(np.abs(self.zeeman), return_inverse=True)
        self.pairing_scale = wire.pairing_scale(self.fields)

    def as_asked(self, solved: NDArray[Any]) -> NDArray[Any]:
        """Results over (wires, distinct fields, ...) in the caller's order and shape."""
        return (solved if self.batched else solved[0]).take(self._order, axis=int(self.batched))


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
    problem = Problem(wire, zeeman, potential)
    if len(problem.zeeman) != 1 or len(problem.chain.onsite) != 1:
        raise InputError(
            f"{caller} takes one zeeman value and one potential, not {len(problem.zeeman)} and "
            f"{len(problem.chain.onsite)}"
        )
    return problem


def padded(values: Floats) -> Floats:
    """`values` with the last repeated until they fill whole SIMD vectors."""
    return np.concatenate([values, values[-1:].repeat(-len(values) % core.LANES)])
