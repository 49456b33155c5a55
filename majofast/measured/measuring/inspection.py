"""All that can be read off conductance maps."""

from dataclasses import dataclass, field, is_dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from majofast.errors import InputError
from majofast.measured.data import LOCAL, NONLOCAL
from majofast.measured.measuring.estimate import Estimate, estimate
from majofast.measured.measuring.fit import Fit
from majofast.measured.measuring.gap import Choice, Gap, choose_gap, gap_edges, measure_gap
from majofast.measured.measuring.offset import centred
from majofast.measured.measuring.peaks import Spectrum, find_peaks
from majofast.measured.measuring.plane import Plane, inspect_plane
from majofast.measured.measuring.states import (
    State,
    ZeroBiasPeak,
    has_zero_bias_peak,
    subgap_states,
    zero_bias_peaks,
)
from majofast.measured.measuring.traces import Placed, Traces, traces_of
from majofast.measured.measuring.transport import TransportGap, transport_gap
from majofast.measured.units import zeeman_per_tesla
from majofast.support import checks
from majofast.support.plain import jsonable

if TYPE_CHECKING:
    import xarray as xr

AGREEMENT = 0.5
_PLAUSIBLE_GAPS = (0.005, 10.0)  # meV


@dataclass(frozen=True)
class End(Placed):
    """What one local conductance shows. Energies are in meV, and positions in the axis's unit.

    Attributes
    ----------
    bias_offset
        Its error is 0 if it was given, and infinite if the map has no features to find it from.
    position, level, edge
        On each trace, the innermost peak or shoulder and the gap's edge; NaN where none is seen.
    zero_bias
        Whether each trace has a zero-bias peak.
    """

    bias_offset: Estimate
    zero_bias_peaks: list[ZeroBiasPeak]
    position: np.ndarray
    level: np.ndarray
    edge: np.ndarray
    zero_bias: np.ndarray
    resolution: float
    _spectrum: Spectrum = field(repr=False)
    _choice: Choice = field(repr=False)

    # The fit takes as long as all else together, and a verdict needs nothing that rests on it.
    @cached_property
    def _fitted(self) -> tuple[Gap | None, Fit | None]:
        return measure_gap(self._spectrum, self._choice)

    @property
    def gap(self) -> Gap | None:
        """None if no gap is seen, or on a map over a field none near zero field."""
        return self._fitted[0]

    @property
    def gap_energy(self) -> float | None:
        """The gap's size without its error, which needs no fit."""
        return self._choice.energy if np.isfinite(self._choice.energy) else None

    @property
    def fit(self) -> Fit | None:
        """The standard models of a tunnel spectrum, fitted to the gap's trace."""
        return self._fitted[1]

    @cached_property
    def states(self) -> list[State]:
        """The levels in the gap that can be followed from trace to trace."""
        return subgap_states(self._spectrum, self.edge, _lowest_edge(self.gap, self.fit))


class Agreement(NamedTuple):
    """Of the traces with a zero-bias peak at `either` end, `both` have one at both ends."""

    both: int
    either: int

    @property
    def share(self) -> Estimate | None:
        if not self.either:
            return None
        smoothed = (self.both + 1) / (self.either + 2)
        return estimate(self.both / self.either, np.sqrt(smoothed * (1 - smoothed) / self.either))

    @property
    def ends_agree(self) -> bool:
        return self.both >= AGREEMENT * self.either


@dataclass(frozen=True)
class Inspection:
    """The measurements on a set of maps.

    Attributes
    ----------
    maps
        The Dataset that was inspected.
    ends, transport_gaps
        By "g_ll" and "g_rr", and by "g_lr" and "g_rl". Empty for a cube or a map at one bias.
    agreement
        None unless both ends were measured at the same settings.
    slices
        For a cube, the inspection at each value of its first axis.
    planes
        For a map at one bias, what each conductance shows.
    """

    maps: "xr.Dataset"
    ends: dict[str, End] = field(default_factory=dict)
    agreement: Agreement | None = None
    transport_gaps: dict[str, TransportGap] = field(default_factory=dict)
    slices: tuple["Inspection", ...] = ()
    planes: dict[str, Plane] = field(default_factory=dict)

    @property
    def axes(self) -> list[str]:
        """The names of what was stepped, the outer one first."""
        return _axes(self.maps)

    def unit(self, axis: str) -> str:
        """That of an axis. A field with none is a Zeeman energy."""
        return str(self.maps[axis].attrs.get("units", "meV" if axis == "field" else ""))

    @property
    def field_unit(self) -> str:
        return self.unit("field") if "field" in self.axes else ""

    @property
    def notes(self) -> list[str]:
        return str(self.maps.attrs.get("notes", "")).splitlines()

    @property
    def warnings(self) -> list[str]:
        """Why the numbers should not be trusted as they stand."""
        ends = [end for each in self.slices or [self] for end in each.ends.values()]
        gaps = [end.gap_energy for end in ends if end.gap_energy]
        if gaps and not _PLAUSIBLE_GAPS[0] <= (gap := np.median(gaps)) <= _PLAUSIBLE_GAPS[1]:
            return [
                f"A gap of {gap:.3g} meV is far from that of any conventional superconductor. The "
                "bias probably has a wrong unit, or its divider was forgotten."
            ]
        if "bias" in self.maps.dims and not _reaches_zero(self.maps):
            return ["The bias does not reach zero, so neither a gap nor a level can be measured."]
        return []

    def g_factor(self, state: State) -> Estimate | None:
        """The state's slope as |g| in E = g μB B / 2. It needs a magnetic field."""
        if state.slope is None or self.field_unit != "T":
            return None
        return state.slope * (np.sign(state.slope.value) / zeeman_per_tesla(1))

    def to_dict(self) -> dict[str, Any]:
        """The measurements in JSON types, as the command prints them."""
        summary: dict[str, Any] = {"axes": self.axes}
        summary |= {f"{axis}_unit": self.unit(axis) for axis in self.axes}
        summary["ends"] = {
            name: {
                **{key: value for key, value in vars(end).items() if not key.startswith("_")},
                "gap": end.gap,
                "fit": end.fit,
                "conductance_unit": self.maps[name].attrs.get("units", ""),
                "states": [{**vars(s), "g_factor": self.g_factor(s)} for s in end.states],
            }
            for name, end in self.ends.items()
        }
        summary["agreement"] = self.agreement and {
            **self.agreement._asdict(),
            "share": self.agreement.share,
            "ends_agree": self.agreement.ends_agree,
        }
        summary |= {"transport_gaps": self.transport_gaps, "planes": self.planes}
        summary = jsonable(_named(summary, self.axes[-1] if self.axes else ""))
        if self.slices:
            pairs = zip(self.maps[self.axes[0]].values.tolist(), self.slices, strict=True)
            summary["slices"] = [{self.axes[0]: at, **each.to_dict()} for at, each in pairs]
        return summary | {"warnings": self.warnings, "notes": self.notes}


def inspect_maps(
    maps: "xr.Dataset", *, bias_offset: float | None = None, gap: float | None = None
) -> Inspection:
    """Measure the offset, the gap, subgap states, zero-bias peaks and the transport gap.

    Parameters
    ----------
    maps
        From `read_maps`, or from `majofast.conductance` for one wire.
    bias_offset
        In mV. By default the one that `read_maps` was given, or else each end's centre of symmetry.
    gap
        In meV: take the pair of peaks nearest to this as the gap.
    """
    maps = _conductances(maps)
    gap = None if gap is None else checks.positive("`gap`", gap, "meV")
    bias_offset = maps.attrs.get("bias_offset") if bias_offset is None else bias_offset
    axes = _axes(maps)
    if len(axes) > 2 or ("bias" not in maps.dims and len(axes) != 2):
        raise InputError(f"maps must be over bias and up to two more axes, not {tuple(maps.dims)}.")
    if "bias" not in maps.dims:
        return Inspection(maps, planes={str(name): inspect_plane(maps[name]) for name in maps})
    if not _reaches_zero(maps):
        return Inspection(maps)
    if len(axes) == 2:
        maps = maps.sortby(axes[0])
        parts = (maps.isel({axes[0]: k}, drop=True) for k in range(maps.sizes[axes[0]]))
        slices = tuple(inspect_maps(part, bias_offset=bias_offset, gap=gap) for part in parts)
        counts = [each.agreement for each in slices if each.agreement]
        total = Agreement(*np.sum(counts, axis=0).tolist()) if counts else None
        return Inspection(maps, agreement=total, slices=slices)
    ends = {
        name: _inspect_end(traces_of(maps[name]), bias_offset, gap)
        for name in LOCAL
        if name in maps
    }
    gaps = {}
    for name in (name for name in NONLOCAL if name in maps):
        # The second letter is the end whose bias is swept.
        biased = ends.get(f"g_{name[3] * 2}") or next(iter(ends.values()), None)
        offset = biased.bias_offset.value if biased else bias_offset
        gaps[name] = transport_gap(centred(traces_of(maps[name]), offset)[0])
    return Inspection(maps, ends, _agreement(*ends.values()) if len(ends) == 2 else None, gaps)


def over_field_and_bias(maps: "xr.Dataset") -> "xr.Dataset":
    """The conductances alone, over ([gate,] field, bias), as a verdict needs them."""
    if "mu" in getattr(maps, "dims", ()) and "gate" not in maps.dims:  # as from `parameter_map`
        maps = maps.rename(mu="gate")
    maps = _conductances(maps)
    if set(maps.dims) - {"gate"} != {"field", "bias"}:
        raise InputError(
            f"a verdict or a curve needs maps over field, bias and at most a gate, not over "
            f"{' and '.join(map(str, maps.dims))}. `majofast inspect` measures them as they are."
        )
    if not _reaches_zero(maps):
        raise InputError("the bias range does not reach zero.")
    return maps


def _conductances(maps: "xr.Dataset") -> "xr.Dataset":
    names = [name for name in (*LOCAL, *NONLOCAL) if name in getattr(maps, "data_vars", ())]
    if not names:
        raise InputError("maps must be a Dataset with some of g_ll, g_lr, g_rl and g_rr.")
    maps = maps[names].rename({"zeeman": "field"} if "zeeman" in maps.dims else {})
    if "wire" in maps.dims:
        raise InputError("maps must be one wire's, over field and bias: try isel(wire=0).")
    return maps.squeeze("gate") if maps.sizes.get("gate") == 1 else maps


def _axes(maps: "xr.Dataset") -> list[str]:
    dims = next(iter(maps.data_vars.values())).dims
    return sorted((str(dim) for dim in dims if dim != "bias"), key=lambda dim: dim == "field")


def _reaches_zero(maps: "xr.Dataset") -> bool:
    low, high = float(maps.bias.min()), float(maps.bias.max())
    return max(low, -high) <= 0.2 * (high - low) or "bias_offset" in maps.attrs


def _inspect_end(scan: Traces, bias_offset: float | None, wanted_gap: float | None) -> End:
    spectrum, offset = find_peaks(scan, bias_offset)
    edges = gap_edges(spectrum)
    choice = choose_gap(spectrum, edges, wanted_gap)
    zero_bias = has_zero_bias_peak(spectrum, choice.energy)
    peaks = zero_bias_peaks(spectrum, zero_bias)
    by_trace = spectrum.position, spectrum.lowest, edges, zero_bias
    return End(offset, peaks, *by_trace, spectrum.resolution, spectrum, choice)


def _lowest_edge(gap: Gap | None, fit: Fit | None) -> float:
    """The inner peaks of a hard gap that is split by spin are its edge, and no states in it."""
    if gap is None:
        return np.inf
    is_hard = gap.hardness is not None and gap.hardness.value < 0.1
    if is_hard and fit and fit.splitting and fit.misfit < 0.08:
        return fit.delta.value - fit.splitting.value
    return gap.size.value


def _agreement(left: End, right: End) -> Agreement | None:
    """On the traces of the end that has fewer, each against the other's nearest."""
    coarse, fine = sorted((left, right), key=lambda end: len(end.position))
    shared = (coarse.position >= fine.position[0]) & (coarse.position <= fine.position[-1])
    if not shared.any():
        return None
    one = coarse.zero_bias[shared]
    other = np.interp(coarse.position[shared], fine.position, fine.zero_bias) >= 0.5
    return Agreement(int(np.sum(one & other)), int(np.sum(one | other)))


def _named(value: Any, axis: str) -> Any:
    """Records as mappings, with each position under the name of its axis."""
    if hasattr(value, "_asdict") or is_dataclass(value):
        value = vars(value) if is_dataclass(value) else value._asdict()
    if isinstance(value, dict):
        hidden = () if axis == "field" else ("g_factor", "closing_field")
        named = {axis if key == "position" else key: item for key, item in value.items()}
        return {key: _named(item, axis) for key, item in named.items() if key and key not in hidden}
    return [_named(item, axis) for item in value] if isinstance(value, list) else value
