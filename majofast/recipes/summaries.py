"""Results that are too large or too complex for a sweep, cut down to a few real numbers.

Each function is called as a solver is. Its last axis counts through the variables of an output.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from majofast.errors import InputError
from majofast.models.dot import Dot
from majofast.observables.bands import bands, bulk_gap
from majofast.observables.capacitance import quantum_capacitance
from majofast.observables.density import ldos
from majofast.observables.green import greens_function
from majofast.observables.scattering import scattering_matrix
from majofast.observables.states import eigenstates
from majofast.support.checks import Floats

# Wave functions and matrices are held for so many points at a time.
_POINTS_AT_ONCE = 64


def in_parts(solve: Callable[[Floats], Any], zeeman: Floats, points: int = 1) -> np.ndarray:
    """Call `solve` for a few fields at a time, each of which has so many further `points`."""
    fields = max(1, _POINTS_AT_ONCE // points)
    parts = (solve(zeeman[start : start + fields]) for start in range(0, len(zeeman), fields))
    return np.concatenate(list(parts), axis=1)


def lowest_state(wire: Any, zeeman: Floats, potentials: Floats, threads: int) -> Floats:
    """The overlap of its Majoranas, their polarisation, and its quasiparticle weight."""
    state = eigenstates(wire, zeeman, potentials, levels=1, threads=threads).isel(level=0)
    product = state.polarization_left.values.conj() * state.polarization_right.values
    return np.stack([state.overlap.values, product.real, state.quasiparticle_weight.values], -1)


def end_to_end(wire: Any, zeeman: Floats, potentials: Floats, **options: Any) -> Floats:
    """The norms of the Green's function at the left end, across the wire, and at the right end."""
    green = np.asarray(greens_function(wire, zeeman, potentials, **options))
    left, right = slice(green.shape[-1] // 2), slice(green.shape[-1] // 2, None)
    blocks = [green[..., left, left], green[..., right, left], green[..., right, right]]
    return np.stack([np.linalg.norm(block, axis=(-2, -1)) for block in blocks], -1)


def fates(wire: Any, zeeman: Floats, potentials: Floats, **options: Any) -> Floats:
    """How many of the left lead's electrons are reflected and transmitted, as what."""
    s = scattering_matrix(wire, zeeman, potentials, **options)
    is_left, is_hole = s.outgoing_lead.values == "left", s.outgoing_kind.values == "hole"
    if not is_left.any():
        raise InputError(
            "scattering_matrix stores what becomes of the electrons of a lead on the left, but "
            "this wire has none"
        )
    chances = np.abs(s.values) ** 2 * s.is_open.values[..., None, :]
    sources = chances[..., is_left & ~is_hole]
    # Summed in order, so that channels which only other wires of the batch have change no bit.
    arriving = sum(np.moveaxis(sources, -1, 0), np.zeros(chances.shape[:-1]))
    targets = [is_left & ~is_hole, is_left & is_hole, ~is_left & ~is_hole, ~is_left & is_hole]
    nothing = np.zeros(arriving.shape[:-1])
    return np.stack([sum(np.moveaxis(arriving[..., one], -1, 0), nothing) for one in targets], -1)


def density(wire: Any, zeeman: Floats, potentials: Floats, position: Floats, **options: Any) -> Any:
    """The local density of states on the sites nearest to each `position`, from 0 to 1."""
    values = np.asarray(ldos(wire, zeeman, potentials, **options))
    return values[..., np.rint(position * (values.shape[-1] - 1)).astype(int)]


def clean_gap(wire: Any, zeeman: Floats, potentials: Floats, threads: int) -> Floats:
    """The bulk gap, which no potential changes."""
    gaps = bulk_gap(wire, zeeman, threads=threads)
    return np.broadcast_to(gaps, (len(potentials), *gaps.shape))


def lowest_bands(wire: Any, zeeman: Floats, potentials: Floats, k: Floats, threads: int) -> Floats:
    """The upper two of the four bands nearest zero energy, which no potential changes."""
    upper = bands(wire, zeeman, k, levels=4, threads=threads)[..., 2:]
    return np.broadcast_to(upper, (len(potentials), *upper.shape))


def readout(wire: Any, zeeman: Floats, potentials: Floats, row: Any, **options: Any) -> Any:
    """The complex capacitance of both parities, for the dot and the probe of a row."""
    left, right = row["readout_coupling"], row["readout_coupling_right"]
    dot = Dot((left, left if right is None else right), row["readout_lever_arm"])
    probe = {name: row[f"readout_{name}"] for name in ("frequency", "linewidth")}
    if probe["frequency"] and not probe["linewidth"]:
        raise InputError("readout_frequency needs a readout_linewidth in meV, such as 0.001")
    return quantum_capacitance(
        wire, zeeman, potentials, dot=dot, temperature=row["temperature"], **probe, **options
    )
