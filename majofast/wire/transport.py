"""The local and non-local differential conductance."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from majofast.support.checks import Floats, axis, check_size, instance, number
from majofast.wire.compiled import core, execution
from majofast.wire.labels import coordinate, settings_of
from majofast.wire.leads import DEFAULT_LEADS, MIRROR, Leads, check_leads, for_core, self_energy
from majofast.wire.model import Nanowire
from majofast.wire.problem import Chain, Problem, padded
from majofast.wire.thermal import thermal_average

if TYPE_CHECKING:
    import xarray as xr

BOLTZMANN = 0.08617333262  # meV/K
CONDUCTANCES = ("g_ll", "g_lr", "g_rl", "g_rr")
_POINTS_PER_CALL = 8192


def conductance(
    wire: Nanowire,
    zeeman: ArrayLike,
    potential: ArrayLike | None = None,
    *,
    bias: ArrayLike = 0.0,
    leads: Leads = DEFAULT_LEADS,
    temperature: float = 0.0,
    dissipation: float = 0.0,
    threads: int | None = None,
) -> "xr.Dataset":
    """The conductance matrix g_ij = dI_i/dV_j in e²/h, with the superconductor grounded.

    At zero temperature g_ij = δ_ij N_i - T_ee(i←j) + T_he(i←j) at the energy of the bias.

    Parameters
    ----------
    wire, zeeman, potential, threads
        As for `splitting`.
    bias
        Bias in mV, which is the energy in meV.
    leads
        The leads and the tunnel barrier at each end.
    temperature
        In kelvin. The thermal average has its own adaptive energy grid, so it does not depend on
        the steps of `bias`, and is accurate to about 1e-5 e²/h.
    dissipation
        η in meV. The wire's sites, not the barriers', get the on-site term -iη.

    Returns
    -------
    xarray.Dataset
        ``g_ll``, ``g_lr``, ``g_rl`` and ``g_rr`` over (zeeman, bias), or (wire, zeeman, bias).
    """
    import xarray as xr

    problem = Problem(wire, zeeman, potential)
    biases = axis("bias", bias)
    leads = instance("leads", leads, Leads).metallic(wire)
    check_leads(wire, problem.fields, leads)
    temperature = number("temperature", temperature, 0, 1e3, "K")
    dissipation = number("dissipation", dissipation, 0, unit="meV")
    chain = problem.chain.with_barriers(leads)
    check_size("the result", 4 * len(chain.onsite) * len(problem.zeeman) * len(biases))
    settings = execution(threads)

    values = np.empty((len(chain.onsite), len(problem.fields), len(biases), 4))
    for index in range(len(values)) if values.size else ():
        one = Chain(wire, chain.onsite[index : index + 1], chain.pairing)
        scatterer = _Scatterer(one, leads, dissipation, settings)
        values[index] = scatterer.on_grid(problem.fields, biases, BOLTZMANN * temperature)

    result = problem.as_asked(values)
    dims = ("wire", "zeeman", "bias")[-(result.ndim - 1) :]
    return xr.Dataset(
        {name: (dims, result[..., k], {"units": "e^2/h"}) for k, name in enumerate(CONDUCTANCES)},
        {"zeeman": coordinate("zeeman", problem.zeeman), "bias": coordinate("bias", biases)},
        {**settings_of(wire, leads), "temperature": temperature, "dissipation": dissipation},
    )


class _Scatterer:
    """One wire between its leads."""

    def __init__(
        self, chain: Chain, leads: Leads, dissipation: float, settings: tuple[str, int]
    ) -> None:
        self._wire, self._leads = chain.wire, leads
        self._dissipation, self._settings = dissipation, settings
        # Seen from the right lead, the wire is its mirror image seen from the left.
        self._views = (
            (chain.compiled(), leads.left, leads.right),
            (chain.mirrored().compiled(), leads.right, leads.left),
        )

    def on_grid(self, fields: Floats, biases: Floats, thermal_energy: float) -> Floats:
        """The four conductances over (fields, biases, 4)."""
        if thermal_energy > 0:
            curves = (partial(self.at, field) for field in fields)
            return np.array([thermal_average(curve, biases, thermal_energy) for curve in curves])
        energies, order = np.unique(np.abs(biases), return_inverse=True)
        both_signs = self.at(fields.repeat(len(energies)), np.tile(energies, len(fields)))
        return both_signs.reshape(len(fields), -1, 2, 4)[:, order, (biases < 0).astype(int)]

    def at(self, zeeman: Floats | float, energy: Floats) -> Floats:
        """The conductances over (points, sign of the energy, 4). One solve gives both signs."""
        zeeman = np.broadcast_to(zeeman, energy.shape)
        result = np.empty((len(energy), 2, 4))
        for start in range(0, len(energy), _POINTS_PER_CALL):
            part = slice(start, start + _POINTS_PER_CALL)
            solved = self._solve(padded(zeeman[part]), padded(energy[part]))
            result[part] = solved[: len(energy[part])]
        return result

    def _solve(self, zeeman: Floats, energy: Floats) -> Floats:
        wire, t, s = self._wire, self._wire.hopping, self._wire.spin_orbit
        on_right = {
            mu: [for_core(self_energy(t, s, mu + sign * energy, zeeman), t, s) for sign in (1, -1)]
            for mu in {self._leads.left.mu, self._leads.right.mu}
        }
        (g_ll, g_rl), (g_rr, g_lr) = (
            core.scatter(
                compiled,
                zeeman,
                wire.pairing_scale(zeeman),
                energy,
                [sigma[MIRROR] for sigma in on_right[near.mu]] + on_right[far.mu],
                self._dissipation,
                (near.barrier_sites, near.barrier_sites + wire.sites),
                *self._settings,
            )
            .reshape(2, 2, -1)
            .swapaxes(0, 1)
            for compiled, near, far in self._views
        )
        return np.array([g_ll, g_lr, g_rl, g_rr]).T
