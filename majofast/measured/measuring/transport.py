"""The transport gap: the lowest energy at which anything crosses the whole wire."""

from dataclasses import dataclass

import numpy as np
import scipy

from majofast.measured.measuring.curvature import binned, scatter, spread
from majofast.measured.measuring.traces import Placed, Traces
from majofast.observables.gaps import TRANSPORT_SHARE

_SIGNIFICANT = 4.5


@dataclass(frozen=True)
class TransportGap(Placed):
    """The gap and its error on each trace, in meV; NaN where no nonlocal signal is seen.

    Where `is_bound`, the noise lies above the threshold, and the gap may be smaller.
    """

    position: np.ndarray
    gap: np.ndarray
    error: np.ndarray
    is_bound: np.ndarray


def transport_gap(scan: Traces) -> TransportGap:
    """Where the odd part of a nonlocal conductance first passes 5% of its largest value.

    The map's bias offset must have been removed.
    """
    scan = binned(scan)
    reach = max(0, min(-scan.bias[0], scan.bias[-1]))
    energy = scan.step * np.arange(int(reach / scan.step + 1e-6) + 1)
    spline = scipy.interpolate.make_interp_spline(scan.bias, scan.conductance, k=1, axis=1)
    odd = (spline(energy) - spline(-energy)) / 2
    gap, error = np.full((2, len(odd)), np.nan)
    if len(energy) < 5:
        return TransportGap(scan.position, gap, error, np.zeros(len(odd), bool))
    # From the quietest energies, since moving peaks look like noise at the others.
    noise = np.quantile(spread(scatter(odd)[:, 1:], axis=0), 0.25) * 1.2
    sizes = np.abs(odd)
    thresholds = np.maximum(TRANSPORT_SHARE * sizes.max(axis=1), _SIGNIFICANT * noise)
    for row, (size, threshold) in enumerate(zip(sizes, thresholds, strict=True)):
        if size.max() > 1.5 * threshold:
            after = int(np.argmax(size > threshold))
            rise = size[after] - size[after - 1]
            gap[row] = energy[after] - scan.step * (size[after] - threshold) / rise
            error[row] = scan.step * np.hypot(0.5, noise / rise)
    is_bound = np.isfinite(gap) & (thresholds > TRANSPORT_SHARE * sizes.max(axis=1))
    return TransportGap(scan.position, gap, error, is_bound)
