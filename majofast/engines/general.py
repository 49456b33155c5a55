"""The engine for any chain, with one wire in each SIMD lane.

Its kernels in csrc/general work as follows.

- Levels. The negative pivots of a block LDL† factorisation count the levels below an energy. Each
  level is predicted from its neighbours in field, and bracketed by counts, so none is skipped.
  Where the largest pivot's rounding would exceed the tolerance, the stretch of 32 sites that holds
  it is repeated in double-double, and for the smallest levels the whole count.
- States. Inverse iteration with a pivoted banded LU.
- Parity, ring invariant. Signs of Pfaffians, by pivoted elimination that stays antisymmetric to the
  bit.
- Conductance, visibility, `ldos`, decay length. The solutions that obey one end's boundary are
  carried along the wire and orthonormalised as they grow. A singular hopping is crossed through a
  null space. The Green's function of a part of the wire, which diverges behind a Majorana, is never
  formed.
- The same at zero energy, beside a trapped state. A random sum of the solutions detects resonances
  narrower than about 1e-6 of the hopping. The visibility and both conductances are then solved
  again between Majorana operators, by pivoted elimination that keeps particle-hole symmetry to the
  bit.
- Leads. Decaying modes from a Schur form, with one lead in each lane; travelling ones from H(k),
  sorted by velocity where bands cross.
- Checks. At every point, the leads' modes must have the right number and directions, and the
  scattering matrix must conserve the current to 1e-6. A point that fails is solved again, with a
  pivoted banded LU, and raises an error if it fails again.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from majofast.engines.bonds import inverted
from majofast.engines.compiled import core, instruction_set
from majofast.engines.engine import Engine
from majofast.engines.majoranas import majorana_weights
from majofast.models.chain import Chain, Complexes, Lead, Sparse, Term, summed
from majofast.support.checks import Floats, check_size

# Beyond this block, the lanes' work space would outgrow a laptop's memory.
_WIDEST = 256
_WITHOUT_LANES = ("parity", "ring_parity", "ring_invariant", "conducts", "lead_terms")
_DEARER = {"states": 12, "local_density": 2.5, "parity": 2, "ring_parity": 2, "ring_invariant": 2}
_NO_PROFILE = np.ones((1, 1, 1))
_ONE_ENERGY = np.zeros(1)


class GeneralEngine(Engine):
    @classmethod
    def cost(cls, chain: Chain, task: str) -> float | None:
        if chain.block > _WIDEST and task not in _WITHOUT_LANES:
            return None
        # Measured for the splitting and the visibility together, up to 12 subbands.
        return (8 + 6 * (chain.block / 4) ** 3) * _DEARER.get(task, 1)

    @classmethod
    def lanes(cls, task: str) -> int:
        return 1 if task in (*_WITHOUT_LANES, "states", "thermal_conductances") else 5

    @cached_property
    def _bonds(self) -> Sparse:
        entries, rows, columns = summed(self.chain.hopping)
        return Sparse(_once_if_even(entries), rows, columns)

    @cached_property
    def _leads(self) -> list[Any]:
        def blocks(lead: Lead | None) -> Any:
            return lead and (self.chain.lead_blocks(lead)[None, :, None], lead.is_paired)

        left, right = self.chain.leads
        first = blocks(left)
        second = first if right is left else blocks(right)
        # The core solves a lead once if both ends have the very same array.
        is_same = first and second and (second is first or all(map(np.array_equal, first, second)))
        return [first, first if is_same else second]

    def _call(self, *, crosses_bonds: bool = True) -> Any:
        chain, half = self.chain, self.chain.block // 2
        inverse, has_inverse = [], _NO_PROFILE
        if crosses_bonds:
            blocks, has_inverse = inverted(chain.blocks([Term("bonds", self._bonds)]), chain.block)
            inverse = [(False, _NO_PROFILE, _NO_PROFILE, *self._flat(blocks))]
        points = np.empty((len(chain.points), 3))
        points[:, 0] = chain.points.values[chain.points.along]
        points[:, 1], points[:, 2] = chain.pairing_scale, chain.parent_gap
        return core.GeneralCall(
            chain.sites,
            chain.block,
            chain.is_singlet,
            self.chain.unit,
            list(self._real_terms(chain.onsite)),
            list(self._real_terms([Term("bonds", self._bonds)])),
            inverse,
            has_inverse,
            _once_if_even(chain.couplings()),
            np.array(half if chain.electrons is None else chain.electrons, ndmin=3),
            chain.barriers,
            self._leads,
            chain.wires,
            points,
            instruction_set(),
            self.execution.threads,
            self.execution.report,
        )

    def _real_terms(self, terms: Sequence[Term]) -> Iterator[tuple[Any, ...]]:
        """As the core takes them: with real factors, and the pairing apart from the rest."""
        for _, matrix, weight, profile in terms:
            is_pairing = matrix.columns >= self.chain.block // 2
            factors = _NO_PROFILE if profile is None else np.array(profile, copy=None, ndmin=3)
            factors, kinds = _once_if_even(factors), set(is_pairing.tolist())
            for kind in kinds:
                part = matrix if len(kinds) == 1 else matrix.only(is_pairing == kind)
                entries, rows, columns = _once_if_even(part.entries), part.rows, part.columns
                for weights, first in _quadratures(np.asarray(weight).reshape(1, -1, 1)):
                    for own, second in _quadratures(factors):
                        turned = Sparse(first * second * entries, rows, columns)
                        yield kind, weights, own, *self._flat(self.chain.with_holes(turned))

    def _flat(self, blocks: Sparse) -> tuple[Complexes, NDArray[np.intp]]:
        return blocks.entries, blocks.rows * self.chain.block + blocks.columns

    def levels(self, count: int, with_states: bool = False) -> Floats:
        call = self._call(crosses_bonds=False)
        levels, operations = call.levels(self.chain.points.curve_length, count)
        self.execution.operations.update(operations)
        return levels

    def states(self, levels: Floats) -> tuple[NDArray[Any], Floats]:
        check_size("the factors for one wave function", 12 * self.chain.block**2 * self.chain.sites)
        states = self._call(crosses_bonds=False).states(levels)
        return self.chain.in_basis(states), majorana_weights(states, self.chain.is_singlet)

    def parity(self) -> Floats:
        return self._call(crosses_bonds=False).parity()

    def ring_parity(self) -> Floats:
        return self._call(crosses_bonds=False).ring_parity()

    def ring_invariant(self) -> Floats:
        return self._call(crosses_bonds=False).ring_invariant()

    def slowest_decay(self) -> Floats:
        return self._call().slowest_decay()

    def conducts(self) -> NDArray[np.bool_]:
        conducts = np.ones((1, len(self.chain.points), 2), bool)
        for end, lead in enumerate(self._leads):
            if end and lead is self._leads[0]:
                conducts[..., end] = conducts[..., 0]
            elif lead is not None and not lead[1]:
                conducts[..., end] = _crosses_zero(lead[0][0, :, 0] / self.chain.unit)
        if conducts.all():
            return conducts
        return conducts | (self.lead_terms(_ONE_ENERGY)[1][:, :, 0, :, 0] != 0)

    def visibility(self, dissipation: float) -> Floats:
        return self._call().scattering_summary(dissipation)[..., :2]

    def transmission(self, dissipation: float) -> Floats:
        return self._call().scattering_summary(dissipation)[..., 2]

    def conductances(self, energies: Floats, dissipation: float) -> Floats:
        return self._call().conductances(energies, dissipation)

    def thermal_conductances(self, biases: Floats, kt: float, dissipation: float) -> Floats:
        values, energies = self._call().thermal_conductances(biases, kt, dissipation)
        self.execution.operations["energies"] += energies
        return values

    def local_density(self, energies: Floats, dissipation: float) -> Floats:
        return self._call().local_density(energies, dissipation)

    def scattering(self, energies: Floats, dissipation: float) -> Complexes:
        return self._call().scattering_matrices(energies, dissipation)

    def lead_terms(self, energies: Floats) -> tuple[Complexes, Floats]:
        sigmas, channels = self._call(crosses_bonds=False).lead_terms(energies)
        return sigmas[None], channels[None]

    def green(self, energies: Complexes, dissipation: float, sites: list[int]) -> Complexes:
        return self._call().greens_function(energies, dissipation, sites)

    def green_from_end(self, energies: Complexes, dissipation: float, end: int) -> Complexes:
        check_size("the solutions along the wire", 32 * self.chain.block**2 * self.chain.sites)
        return self._call().green_from_end(energies, dissipation, bool(end))

    def green_slopes(
        self, energies: Floats, dissipation: float, ends: list[int], weights: Complexes
    ) -> Floats:
        check_size("the solutions along the wire", 64 * self.chain.block**2 * self.chain.sites)
        call, other = self._call(), self.chain.conjugated()
        transposed = call if other is self.chain else type(self)(other, self.execution)._call()
        return call.green_slopes(transposed, energies, dissipation, ends, weights)


def _once_if_even(table: Any) -> Any:
    """One site in place of many equal ones, which the core then need not read at every site."""
    first = table[:, :, :1]
    return first if table.shape[2] > 1 and (table == first).all() else table


def _quadratures(values: Any) -> list[tuple[Floats, complex]]:
    """The real and the imaginary part with their units, unless they vanish."""
    parts = [(values.real, 1), (values.imag, 1j)] if values.dtype.kind == "c" else [(values, 1)]
    return [(part, unit) for part, unit in parts if np.count_nonzero(part)]


def _crosses_zero(lead: Complexes) -> NDArray[np.bool_]:
    """Whether a band has other signs at k = 0 and at π, which spares the search for modes."""
    cell, both_ways = lead[:, 0], lead[:, 1] + lead[:, 1].conj().swapaxes(1, 2)
    at_zero, at_pi = cell + both_ways, cell - both_ways
    # As a rule the lowest band does. It lies below any diagonal entry, and in Gershgorin's discs.
    lowest_at_pi = 2 * at_pi.diagonal(0, 1, 2).real - np.einsum("pij->pi", np.abs(at_pi))
    crosses = (at_zero[:, 0, 0].real < -1e-6) & (lowest_at_pi > 1e-6).all(axis=1)
    if not crosses.all():
        bands = np.linalg.eigvalsh([at_zero[~crosses], at_pi[~crosses]])
        crosses[~crosses] = ((bands.min(axis=0) < -1e-6) & (bands.max(axis=0) > 1e-6)).any(axis=1)
    return crosses
