"""Conductance maps as the network sees them: in units that the maps themselves give."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

# Each end's local conductance, then the nonlocal one that its bias drives.
CHANNELS = ("g_ll", "g_rl", "g_rr", "g_lr")
INPUTS = ("one end", "both ends", "nonlocal")
MIN_FIELDS, MAX_FIELDS = 12, 48
BINS = 24
PLANES, CONDITIONS = 20, 16
_NOTHING = 1e-30  # the inverse of a smaller scale may overflow single precision
_LEAST_NOISE = 3e-5  # of the local conductances: what no lab could measure is no evidence

# Four times finer at zero bias than at the window's edge.
_EDGES = np.sinh(np.linspace(0, 2, BINS + 1)) / np.sinh(2)
_SIDES = (np.array([[[1]], [[-1]]]) * (_EDGES[1:] + _EDGES[:-1]) / 2).astype(np.float32)
_WIDTHS = np.diff(_EDGES).astype(np.float32)


@dataclass(frozen=True)
class Scan:
    """Maps over (`CHANNELS`, field, bias), with NaN for all that was not measured.

    Attributes
    ----------
    field
        Ascending from 0 or more, in any unit.
    bias
        Even and ascending, in mV from the true zero.
    window
        The largest |bias| that is looked at. It is the network's unit of energy.
    zeeman_per_field, length
        In meV and in µm, or None if unknown.
    has_unit
        Whether the conductances are in e²/h.
    """

    field: np.ndarray
    bias: np.ndarray
    conductances: np.ndarray
    window: float
    zeeman_per_field: float | None = None
    length: float | None = None
    has_unit: bool = False

    @cached_property
    def measured(self) -> np.ndarray:
        """Whether each of the `CHANNELS` is there."""
        return ~np.isnan(self.conductances).all(axis=(1, 2))

    @property
    def evidence(self) -> str:
        """Which of the `INPUTS` this is. A nonlocal map counts only beside both local ones."""
        measured = self.measured
        return INPUTS[int(measured[::2].all()) * (1 + int(measured[1::2].any()))]

    def at(self, rows: np.ndarray) -> "Scan":
        return replace(self, field=self.field[rows], conductances=self.conductances[:, rows])

    def mirrored(self) -> "Scan":
        """The same device with its ends exchanged."""
        return replace(self, conductances=self.conductances[[2, 3, 0, 1]])


class View(NamedTuple):
    """`image` is over (field, `BINS`, `PLANES`), and `conditions` over (field, `CONDITIONS`).

    `log_window` serves to put the disorder into meV.
    """

    image: np.ndarray
    conditions: np.ndarray
    log_window: np.ndarray


def view(scan: Scan) -> View:
    """What the network gets. Other units of field, bias or conductance give the same `image`."""
    even, odd, present = folded(scan)
    sizes = np.abs(even) + np.abs(odd)
    scales = np.array([_scale(size[there]) for size, there in zip(sizes, present, strict=True)])
    local_size = np.sqrt(scales[0] * scales[2])
    across = np.max(scales[1::2] * np.abs(odd[1::2]).any(axis=(1, 2)), initial=_NOTHING)
    evidence, noise = _above_noise(even[1::2], odd[1::2], present[1::2], local_size)
    # Conventions differ on the sign of a nonlocal conductance.
    signs = np.where(even.sum(axis=(1, 2)) < 0, -1, 1)
    even, odd = (part * (signs / scales).astype(np.float32)[:, None, None] for part in (even, odd))
    # A barrier's transmission can change a hundredfold with the field, so each trace is shown
    # at its own scale too: the even part of a local map, and the odd part of a nonlocal one.
    telling = np.stack([even[0], odd[1], even[2], odd[3]])
    own_scale = np.abs(telling).mean(axis=2, keepdims=True) + 0.003
    evidence[:2] *= signs[1::2, None, None]
    planes = np.concatenate([6 * even, 6 * odd, 1.5 * telling / own_scale, evidence])
    planes = np.copysign(np.log(1 + np.abs(planes)), planes)
    image = np.concatenate([planes[:12], present, planes[12:]]).transpose(1, 2, 0)
    conditions = _conditions(scan, scales, np.array([across, noise]) / local_size)
    log_window = np.log([scan.window / 0.3], dtype=np.float32)
    return View(image.astype(np.float32, order="C"), conditions, log_window)


def _above_noise(
    even: np.ndarray, odd: np.ndarray, present: np.ndarray, local_size: float
) -> tuple[np.ndarray, float]:
    """The nonlocal maps in units of their noise, and that noise.

    Where a gap closes, the states that cross the wire hardly couple to the leads, so the evidence
    lies far below the maps' own size. Inside the gap the odd part holds nothing but noise.
    """
    sizes = np.abs(odd[present])
    quiet = np.partition(sizes, len(sizes) // 4)[len(sizes) // 4] if len(sizes) else 0
    noise = max(4 * float(quiet), _LEAST_NOISE * local_size)
    return np.stack([*odd, np.hypot(*odd), np.hypot(*even)]) / np.float32(2 * noise), noise


def folded(scan: Scan) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The parts that are even and odd in bias, in bins of |bias|, and where there are data."""
    bias = (scan.bias / scan.window).astype(np.float32)
    step = (bias[-1] - bias[0]) / (len(bias) - 1)
    widths = np.maximum(_WIDTHS, step)
    weights = np.maximum(1 - np.abs(bias[:, None] - _SIDES) / widths, 0) * (step / widths)
    traces, shape = scan.conductances.reshape(-1, len(bias)), (2, len(CHANNELS), -1, BINS)
    if (is_missing := np.isnan(traces)).any():
        traces = np.where(is_missing, 0, traces)
    share = ((~is_missing).astype(np.float32) @ weights).reshape(shape)
    plus, minus = (traces @ weights).reshape(shape) / np.maximum(share, 1e-6)
    has_plus, has_minus = share > 0.25
    plus, minus = (
        np.where(has_plus, plus, minus * has_minus),
        np.where(has_minus, minus, plus * has_plus),
    )
    return (plus + minus) / 2, (plus - minus) / 2, (has_plus | has_minus)


def _scale(sizes: np.ndarray) -> float:
    """A size that neither empty stretches nor a few spikes decide."""
    if not sizes.size or not sizes.max() > _NOTHING:
        return 1.0
    high = int(0.97 * len(sizes))
    return max(float(np.partition(sizes, high)[high]), 1e-3 * float(sizes.max()))


def _conditions(scan: Scan, scales: np.ndarray, relative_sizes: np.ndarray) -> np.ndarray:
    conditions = np.zeros((len(scan.field), CONDITIONS), np.float32)
    place = scan.field / scan.field[-1]
    conditions[:, 0], conditions[:, 1] = 2 * place - 1, np.log(32 * np.gradient(place)).clip(-2, 2)
    if scan.zeeman_per_field is not None:
        zeeman = scan.field * scan.zeeman_per_field / scan.window
        conditions[:, 2], conditions[:, 3] = 1, np.log(0.1 + zeeman / 3).clip(max=2.5)
        conditions[:, 4] = np.log(zeeman[-1] / 5).clip(-2.5, 2)
    if scan.length is not None:
        conditions[:, 5], conditions[:, 6] = 1, np.log(scan.length / 2).clip(-2, 1.7)
        # A wire with four times the gap and half the length gives the same maps.
        conditions[:, 12] = np.log(scan.length / 3 * np.sqrt(scan.window / 0.35)).clip(-2.5, 2) * 2
    if scan.has_unit:
        conditions[:, 7] = 1
        conditions[:, 8:12] = np.log10(scales).clip(-6, 1) / 2 * scan.measured
    if scan.evidence == "nonlocal":
        conditions[:, 13], conditions[:, 14:] = 1, np.log10(relative_sizes).clip(-5, 0.5) + 2
    return conditions
