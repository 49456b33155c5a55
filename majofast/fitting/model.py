"""The conductances of a device, and their slopes, as functions of one vector of scores.

The vector holds the weights of the potential's modes and then the scores of the unknown settings.
Its prior is standard normal.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from majofast.errors import InputError
from majofast.fitting.data import Data
from majofast.fitting.device import Device
from majofast.measured.units import zeeman_per_tesla
from majofast.observables.gradients.gradient import gradient
from majofast.observables.transport import conductance, thermal_energy
from majofast.support.checks import Floats

_STEP = 1e-6  # of a score
_WINDOW = 12  # in kT
_MOST_KT = 10  # in dissipations


class DeviceModel:
    """`is_rough` averages over the temperature with two energies, and solves slopes in float32."""

    def __init__(self, device: Device, modes: Floats, *, is_rough: bool = False) -> None:
        self.device, self.modes, self._is_rough = device, modes, is_rough
        self.mode_count = modes.shape[1]
        self.size = self.mode_count + len(device.unknowns)

    def potential(self, scores: Floats) -> Floats:
        return scores[..., : self.mode_count] @ self.modes.T

    def values(self, scores: Floats) -> dict[str, Any]:
        return self.device.values(scores[self.mode_count :])

    def conductances(self, scores: Floats, data: Data) -> Floats:
        """In the shape of the data's values."""
        arguments, options, weights = self._call(scores, data)
        solved = conductance(*arguments, **options)
        return np.stack([solved.variables[name].values for name in data.names], axis=1) @ weights.T

    def with_slopes(
        self, scores: Floats, data: Data, *, by_settings: bool = True
    ) -> tuple[Floats, NDArray[Any]]:
        """The residual and its slopes, over a further axis. Both are zero at missing points."""
        kind = np.float32 if self._is_rough else np.float64
        found, modes = self.conductances(scores, data), self.modes.astype(kind)
        arguments, options, weights = self._call(scores, data)
        solved = gradient(conductance, *arguments, **options)
        count = self.size if by_settings else self.mode_count
        slopes = np.empty((*found.shape, count), kind)
        is_warm = self.values(scores)["temperature"] > 0
        for number, name in enumerate(data.names):
            by_site = solved.variables[name].values.astype(kind, copy=False)
            if is_warm:
                by_site = weights.astype(kind) @ by_site
            by_mode = by_site.reshape(-1, len(modes)) @ modes
            slopes[:, number, ..., : self.mode_count] = by_mode.reshape(*by_site.shape[:-1], -1)
        # For one number, a difference is cheaper than a gradient.
        for place in range(self.mode_count, count):
            moved = scores + _STEP * (np.arange(self.size) == place)
            slopes[..., place] = (self.conductances(moved, data) - found) / _STEP
        slopes[np.isnan(data.values)] = 0
        return np.nan_to_num(found - data.values), slopes

    def energy_count(self, scores: Floats, data: Data) -> int:
        """How many energies stand for the biases."""
        return self._call(scores, data)[2].shape[1]

    def _call(self, scores: Floats, data: Data) -> tuple[tuple[Any, ...], dict[str, Any], Floats]:
        """The arguments of `conductance`, and the weights of its energies in each bias."""
        values = self.values(scores)
        biases, kt = data.bias - (values["bias_offset"] or 0), thermal_energy(values["temperature"])
        energies, weights = thermal_rule(biases, kt, values["dissipation"], self._is_rough)
        potentials = gated(self.potential(scores), values, data.gate)
        return (
            (self.device.wire(values), zeeman_of(data.field, values), potentials),
            {
                "bias": energies,
                "leads": self.device.leads(values),
                "dissipation": values["dissipation"],
            },
            weights,
        )


def gated(potential: Floats, values: Mapping[str, Any], gate: Floats) -> Floats:
    """The potential at each gate voltage."""
    return potential - values["lever_arm"] * (gate[:, None] - values["gate_offset"])


def zeeman_of(field: Floats, values: Mapping[str, Any]) -> Floats:
    return field * zeeman_per_tesla(values["g_factor"]) if values["g_factor"] else field


def thermal_rule(
    biases: Floats, kt: float, dissipation: float, is_rough: bool = False
) -> tuple[Floats, Floats]:
    """Energies, and weights over (biases, energies) that give the thermal average.

    The dissipation keeps the conductance smooth, so even steps reach 1e-4 e²/h, several times
    faster than the adaptive grid that `conductance` needs for any wire.
    """
    if kt < 1e-6 * dissipation:
        return biases, np.eye(len(biases))
    if kt > _MOST_KT * dissipation:
        raise InputError(
            f"kT is {kt:.3g} meV and the dissipation {dissipation:.3g} meV, but a fit needs a "
            f"dissipation of at least kT / {_MOST_KT}; the temperature is in kelvin"
        )
    if is_rough:
        spread = np.pi / np.sqrt(3) * kt  # the window's standard deviation
        return np.append(biases - spread, biases + spread), np.tile(np.eye(len(biases)), 2) / 2
    step = min(1.5 * kt, 0.55 * dissipation)
    reach = np.ceil(_WINDOW * kt / step)
    energies = step * np.unique(np.rint(biases[:, None] / step) + np.arange(-reach, reach + 1))
    weights = np.cosh(np.minimum(np.abs(energies - biases[:, None]) / (2 * kt), 100)) ** -2
    return energies, weights / weights.sum(axis=1, keepdims=True)
