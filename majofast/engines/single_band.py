"""The fast engine, for one Rashba band that keeps its chiral symmetry. Its kernels are in csrc."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from majofast.engines.compiled import core, instruction_set
from majofast.engines.engine import Engine, Execution
from majofast.engines.single_band_gap import Band, single_band_gap
from majofast.models.chain import I_SIGMA_Y, Chain, Complexes, Indices, Lead, Term
from majofast.models.terms import site_basis
from majofast.support.checks import Floats, check_size
from majofast.support.elementwise import is_ever

# The terms that it knows, and whether each may differ between sites.
_ONSITE = {
    "mass": False,
    "mu": False,
    "zeeman_x": True,
    "zeeman_z": True,
    "delta": True,
    "potential": True,
}
_ONSITE_OF_BULK = _ONSITE | {"zeeman_y": False}  # whose gap needs no chiral symmetry
_HOPPING = {"mass": False, "alpha": True}
# The columns of the core's `Point`
_ZEEMAN, _ONSITE_ENERGY, _SCALE, _PARENT, _LEFT_MU, _RIGHT_MU, _T, _S, _WEIGHT, _PLACE = range(10)
_TRAPPED_BELOW = 1e-6  # meV
_AS_GOOD_AS_ZERO = 1e-14  # meV
_MOST_DRIFT = 0.4  # of the logarithm of the scales in csrc/kernels/interface.hpp
_EVEN = np.empty(0)


class SingleBandEngine(Engine):
    """It turns the field along +x and makes the pairing real, and turns the states back."""

    @classmethod
    def cost(cls, chain: Chain, task: str) -> float | None:
        if chain.basis is not site_basis(1):
            return None
        onsite = _ONSITE_OF_BULK if task == "bulk_gap" else _ONSITE
        for terms, known in ((chain.onsite, onsite), (chain.hopping, _HOPPING)):
            for name, _, weight, profile in terms:
                if name not in known:
                    if is_ever(weight):
                        return None
                elif profile is not None and not (known[name] and profile.dtype.kind == "f"):
                    return None
        mass, alpha, *_ = chain.hopping
        return 1.0 if alpha.profile is None or _drift(mass, alpha) < _MOST_DRIFT else None

    def __init__(self, chain: Chain, execution: Execution) -> None:
        super().__init__(chain, execution)
        terms = self._terms = {term.name: term for term in chain.onsite}
        mass, alpha, *_ = chain.hopping
        along, up = self._field = self._weight("zeeman_x"), self._weight("zeeman_z")
        _, _, self._delta, profile = terms["delta"]
        self._pairing = np.ones(chain.sites) if profile is None else profile
        self._potentials = np.asarray(terms["potential"].profile)[:, 0]

        left, right = chain.leads
        points = self._points = np.empty((len(chain.points), 10))
        points[:, _ZEEMAN] = np.hypot(along, up) if "zeeman_z" in terms else abs(along)
        points[:, _ONSITE_ENERGY] = terms["mass"].weight + terms["mu"].weight
        points[:, _SCALE], points[:, _PARENT] = chain.pairing_scale, chain.parent_gap
        points[:, _LEFT_MU], points[:, _RIGHT_MU] = _lead_mu(left), _lead_mu(right)
        points[:, _T], points[:, _S] = -mass.weight, -alpha.weight
        points[:, _WEIGHT] = abs(self._delta)
        points[:, _PLACE] = chain.points.values[chain.points.along]

        self._g_factors = self._spin_orbits = _EVEN
        if (profile := terms["zeeman_x"].profile) is not None:
            self._g_factors = self._within_one(profile, _ZEEMAN)
        if alpha.profile is not None:
            of_leads = [
                lead.hopping[1].weight / alpha.weight if lead else 0 for lead in chain.leads
            ]
            self._spin_orbits = self._within_one(
                np.append(alpha.profile, of_leads), _S, chain.sites
            )

    def _within_one(self, profile: Floats, column: int, measured: int | None = None) -> Floats:
        """Moves the largest size among the first values of a profile into the points."""
        largest = np.abs(profile[:measured]).max() or 1.0
        self._points[:, column] *= largest
        return profile / largest

    def _weight(self, name: str) -> Any:
        return self._terms[name].weight if name in self._terms else 0.0

    def _call(self) -> Any:
        chain, execution = self.chain, self.execution
        profiles = self._pairing, self._g_factors, self._spin_orbits
        wires = (chain.has_parent, chain.barriers, profiles, self._potentials)
        return core.Call(
            *wires, self._points, instruction_set(), execution.threads, execution.report
        )

    def levels(self, count: int, with_states: bool = False) -> Floats:
        levels, operations = self._call().levels(self.chain.points.curve_length, count)
        self.execution.operations.update(operations)
        return levels

    def states(self, levels: Floats) -> tuple[NDArray[Any], Floats]:
        states, weights = self._call().states(levels)
        along, up = (self.chain.at_points(part) for part in self._field)
        if (is_turned := (along < 0) | (up != 0)).any():
            halves = np.arctan2(up, along)[is_turned, None, None, None] / 2
            turns = np.cos(halves) * np.eye(4) + np.sin(halves) * np.kron(np.eye(2), I_SIGMA_Y.T)
            states[:, is_turned] = states[:, is_turned] @ turns
        if np.any(self._delta != abs(self._delta)):
            phases = np.sign(self.chain.at_points(np.conj(self._delta)))
            states = states.astype(phases.dtype, copy=False)
            states[..., 2:] *= np.where(phases, phases, 1)[:, None, None, None]
        return states, weights

    def parity(self) -> Floats:
        return self._call().parity()

    def ring_invariant(self) -> Floats:
        return self._call().ring_invariant()

    def slowest_decay(self) -> Floats:
        return self._call().slowest_decay()

    def bulk_gap(self) -> Floats:
        columns, at_points = self._points.T, self.chain.at_points
        mu, tilt = at_points(-self._weight("mu")), at_points(self._weight("zeeman_y"))
        field = np.hypot(columns[_ZEEMAN], tilt)
        pairing = abs(self._pairing[0]) * columns[_WEIGHT] * columns[_SCALE]
        band = Band(columns[_T], columns[_S], mu, field, tilt, pairing, columns[_PARENT])
        return single_band_gap(band)[None]

    def conducts(self) -> NDArray[np.bool_]:
        points = self._points
        conducts = np.empty((1, len(points), 2), bool)
        conducts.fill(True)
        columns = points[0].tolist() if len(points) == 1 else points.T
        for end in (0, 1):
            # The lower spin band crosses the Fermi level if that lies between its ends.
            g = abs(self._g_factors[-end]) if len(self._g_factors) else 1
            filling = columns[_LEFT_MU + end] + g * columns[_ZEEMAN]
            if is_ever(is_doubtful := (filling < 1e-6) | (filling > 3.9 * columns[_T])):
                doubtful = np.flatnonzero(is_doubtful)
                t, s, mu, zeeman = points[doubtful].T[[_T, _S, _LEFT_MU + end, _ZEEMAN]]
                s *= self._spin_orbits[end - 2] if len(self._spin_orbits) else 1
                conducts[0, doubtful, end] = lead_self_energy(t, s, mu, g * zeeman)[1] != 0
        return conducts

    def visibility(self, dissipation: float) -> Floats:
        call = self._call()
        if dissipation:
            return call.scattering_summary(dissipation)[..., :2]
        result = call.visibility()[..., None].repeat(2, axis=-1)
        if _changes_sign(self._terms["delta"]) or _changes_sign(self.chain.hopping[1]):
            # A sign change traps two zero modes of one sector, whose tails the walk rounds away.
            result[~(self.levels(1)[..., 0] >= _TRAPPED_BELOW)] = np.nan
        if is_ever(self.chain.parent_gap == 0):
            is_normal = self._points[:, _PARENT] == 0
            result[:, is_normal] = call.scattering_summary(0.0)[:, is_normal, :2]
        return result

    def transmission(self, dissipation: float) -> Floats:
        return self._call().scattering_summary(dissipation)[..., 2]

    def conductances(self, energies: Floats, dissipation: float) -> Floats:
        return self._call().conductances(energies, dissipation)

    def conductance_slopes(self, energies: Floats, dissipation: float, rows: Indices) -> Floats:
        check_size("the solutions along the wire", 2200 * self.chain.sites)
        return self._call().conductance_slopes(energies, dissipation, rows)

    def thermal_conductances(self, biases: Floats, kt: float, dissipation: float) -> Floats:
        values, energies = self._call().thermal_conductances(biases, kt, dissipation)
        self.execution.operations["energies"] += energies
        return values

    def local_density(self, energies: Floats, dissipation: float) -> Floats:
        density = self._call().local_density(energies, dissipation)
        if not dissipation and (at_zero := energies < _AS_GOOD_AS_ZERO).any():
            # Where the scattering matrix fails its checks, a zero mode is hidden from the leads.
            density[np.isnan(self.transmission(0.0))[..., None] & at_zero] = np.nan
        return density


def _drift(mass: Term, alpha: Term) -> float:
    """How far the core must scale the sites to make all bonds equal."""
    squares = np.log1p((np.max(np.abs(alpha.weight / mass.weight)) * alpha.profile) ** 2)
    squares -= squares.max()
    squares[::2] *= -1
    return np.ptp(np.cumsum(squares))


def _changes_sign(term: Term) -> bool:
    return term.profile is not None and term.profile.min() < 0 < term.profile.max()


def _lead_mu(lead: Lead | None) -> Any:
    for term in lead.onsite if lead else ():
        if term.name == "mu":
            return -term.weight
    return np.nan


def lead_self_energy(
    hopping: Any, spin_orbit: Any, filling: Any, zeeman: Floats
) -> tuple[Complexes, Floats]:
    """A right lead's retarded electron self-energy in meV, (points, 2, 2), and its open channels.

    `filling` is the lead's μ plus the energy. The left lead's has its spin reversed.
    """
    points, one_site = np.zeros((len(zeeman), 10)), np.zeros((1, 1))
    points[:, _ZEEMAN], points[:, _T], points[:, _S] = zeeman, hopping, spin_orbit
    points[:, _LEFT_MU] = points[:, _RIGHT_MU] = filling
    call = core.Call(
        False, (0, 0), (one_site, _EVEN, _EVEN), one_site, points, instruction_set(), 1, None
    )
    (entries,) = call.self_energy()
    return (entries[:, 0:6:2] + 1j * entries[:, 1:6:2])[:, [[0, 1], [1, 2]]], entries[:, 6]
