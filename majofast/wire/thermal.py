"""Thermal broadening on an energy grid that refines itself around narrow resonances."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import legendre

from majofast.support.checks import Floats

_NODES, _WEIGHTS = legendre.leggauss(16)
_LAST_COEFFICIENTS = np.linalg.inv(legendre.legvander(_NODES, len(_NODES) - 1))[-2:]
_PANEL = 4.0  # widest panel in units of kT, over which the thermal kernel is smooth
_WINDOW = 16.0  # in units of kT: the kernel's weight beyond it is 2e-7
_TOLERANCE = 1e-5


def thermal_average(
    at_energies: Callable[[Floats], Floats], biases: Floats, thermal_energy: float
) -> Floats:
    """∫ g(E) (-f'(E - bias)) dE over (biases, quantities).

    `at_energies` takes positive energies, and returns g over (energies, sign, quantities).
    """
    # Below this the window is lost in the rounding of the bias.
    thermal_energy = max(thermal_energy, 1e-13 * np.abs(biases).max(), 1e-200)
    centres = biases / thermal_energy
    energies, weighted = _resolve(
        lambda scaled: at_energies(scaled * thermal_energy), _panels_around(np.abs(centres))
    )
    energies = np.concatenate([-energies[::-1], energies])
    weighted = np.concatenate([weighted[::-1, 1], weighted[:, 0]])

    result = np.empty((len(biases), weighted.shape[1]))
    windows = np.searchsorted(energies, centres[:, None] + [-_WINDOW, _WINDOW])
    for row, (first, last) in enumerate(windows):
        kernel = 0.25 / np.cosh((energies[first:last] - centres[row]) / 2) ** 2
        result[row] = kernel @ weighted[first:last]
    return result


def _panels_around(centres: Floats) -> Floats:
    """Left edges of the widest panels that the windows around `centres` touch."""
    reach = np.arange(-_WINDOW / _PANEL, _WINDOW / _PANEL + 1)
    indices = np.unique(np.floor(centres / _PANEL)[:, None] + reach)
    return indices[indices >= 0] * _PANEL


def _resolve(function: Callable[[Floats], Floats], edges: Floats) -> tuple[Floats, Floats]:
    """Ascending Gauss nodes, and the function's values there times their weights.

    A resonance of width γ that falls between the nodes of a panel of width w shows only as a misfit
    of (γ/w)², while its area is γ. So a panel is halved until w √misfit is small, not w · misfit.
    """
    kept_nodes, kept_values = [], []
    width = _PANEL
    while len(edges):
        nodes = edges[:, None] + width * (_NODES + 1) / 2
        values = function(nodes.ravel())
        by_panel = values.reshape(*nodes.shape, -1)
        misfit = np.abs(_LAST_COEFFICIENTS @ by_panel).max(axis=(1, 2))
        unresolved = width * np.sqrt(misfit) > _TOLERANCE
        kept_nodes.append(nodes[~unresolved].ravel())
        weighted = by_panel[~unresolved] * (_WEIGHTS[:, None] * width / 2)
        kept_values.append(weighted.reshape(-1, *values.shape[1:]))
        width /= 2
        edges = (edges[unresolved, None] + [0, width]).ravel()
    all_nodes = np.concatenate(kept_nodes)
    order = np.argsort(all_nodes)
    return all_nodes[order], np.concatenate(kept_values)[order]
