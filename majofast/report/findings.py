"""An inspection in words, for the page and the terminal alike."""

import numpy as np

from majofast.measured.data import LOCAL
from majofast.measured.measuring.estimate import Estimate, runs
from majofast.measured.measuring.fit import Fit
from majofast.measured.measuring.inspection import End, Inspection
from majofast.measured.measuring.states import State, ZeroBiasPeak
from majofast.measured.measuring.transport import TransportGap

Rows = list[tuple[str, str]]

CAVEAT = (
    "These are features of the data, found with no model of the wire. A zero-bias peak, even at "
    "both ends, does not show a Majorana mode: trivial states make such peaks too."
)
_MOST_LISTED = 6


def findings(inspection: Inspection) -> dict[str, Rows]:
    """Named values under the title of each conductance."""
    sections = {"Measurement": [("What it is", kind(inspection))]}
    sections["Measurement"] += [("Warning", text) for text in inspection.warnings]
    sections |= {title(inspection, name): _end(inspection, name) for name in inspection.ends}
    sections |= {title(inspection, name): _plane(inspection, name) for name in inspection.planes}
    for name in inspection.slices[0].ends if inspection.slices else ():
        sections[title(inspection, name)] = _cube(inspection, name)
    if (agreement := inspection.agreement) is not None:
        text = "neither end has one"
        if agreement.share is not None:
            text = (
                f"the ends {'agree' if agreement.ends_agree else 'do not agree'}: both have one on "
                f"{agreement.both} of the {agreement.either} traces where either does "
                f"({agreement.share * 100}%)"
            )
        sections["Both ends"] = [("Zero-bias peaks", text)]
    for name, gap in inspection.transport_gaps.items():
        sections[title(inspection, name)] = _transport(inspection, gap)
    return sections


def kind(inspection: Inspection) -> str:
    """What was measured against what."""
    axes = " and ".join(axis_name(inspection, axis) for axis in inspection.axes)
    if inspection.planes:
        return f"a map at one bias, over {axes}"
    return f"bias against {axes}" if axes else "a single spectrum"


def axis_name(inspection: Inspection, axis: str) -> str:
    """Its kind, and the file's name for it if that says more."""
    own, general = inspection.maps[axis].attrs.get("long_name", ""), axis.rstrip("2")
    if axis == "field" or not own:
        return general
    return own if general == "setting" or general in own.casefold() else f"{general} {own}"


def title(inspection: Inspection, name: str) -> str:
    """What to call one of the conductances."""
    if name not in LOCAL:
        return f"Nonlocal conductance {name}"
    if len(inspection.maps.data_vars) == 1:
        return "Local conductance"
    return f"{'Left' if name == 'g_ll' else 'Right'} end, {name}"


def place(inspection: Inspection, value: float, axis: str | None = None) -> str:
    """A position along an axis, by default the inner one, with its unit."""
    axis = axis or inspection.axes[-1]
    # Enough digits to tell the steps of a narrow sweep apart.
    reach = float(np.ptp(inspection.maps[axis].values)) or 1.0
    number = round(value, 2 - int(np.floor(np.log10(reach))) + (axis == "field"))
    return f"{number + 0:.{3 if axis == 'field' else 7}g} {inspection.unit(axis)}".strip()


def _at(inspection: Inspection, value: float) -> str:
    return f" at {place(inspection, value)}" if inspection.axes else ""


def _conductance_unit(inspection: Inspection, name: str) -> str:
    unit = str(inspection.maps[name].attrs.get("units", ""))
    return unit.replace("^2", "²") or "in the file's unit"


def _end(inspection: Inspection, name: str) -> Rows:
    end, unit = inspection.ends[name], _conductance_unit(inspection, name)
    rows = [("Bias offset", _offset(end.bias_offset)), *_gap(inspection, end), *_fit(end.fit)]
    if inspection.axes:
        seen = int(np.isfinite(end.level).sum())
        rows.append(("Lowest level", f"seen on {seen} of {len(end.level)} traces"))
        numbered = list(enumerate(end.states, 1))
        longest = sorted(numbered, key=lambda pair: -len(pair[1].position))[:_MOST_LISTED]
        for number, state in sorted(longest, key=lambda pair: pair[0]):
            rows += _state(inspection, state, number)
        if (more := len(numbered) - len(longest)) or not numbered:
            text = f"{more} shorter ones too" if more else "none can be seen"
            rows.append(("Subgap states", text))
    widest = sorted(end.zero_bias_peaks, key=lambda peak: peak.start.value - peak.end.value)
    for peak in sorted(widest[:_MOST_LISTED], key=lambda peak: peak.start):
        rows += _peak(inspection, peak, unit)
    if (more := len(widest[_MOST_LISTED:])) or not widest:
        rows.append(("Zero-bias peaks", f"{more} shorter ranges too" if more else "none"))
    return rows


def _offset(offset: Estimate) -> str:
    if np.isinf(offset.error):
        return "taken as 0: the map has no features to find it from"
    return f"{offset * 1e3} µV" + ("" if offset.error else ", as given")


def _gap(inspection: Inspection, end: End) -> Rows:
    is_field = inspection.axes == ["field"]
    label = "Zero-field gap" if is_field else "Gap"
    if (gap := end.gap) is None:
        return [(label, "none can be seen near zero field" if is_field else "none can be seen")]
    pairs = (
        f"{1e3 * p.energy:.0f}" + ("" if p.kind == "peak" else " (shoulder)") for p in gap.pairs
    )
    hardness = "not measured: the bias stops at the gap's edge"
    if gap.hardness is not None:
        hardness = f"the conductance in the gap is {gap.hardness * 100}% of that above it"
    rows = [
        (label, f"{gap.size * 1e3} µeV{_at(inspection, gap.position)}"),
        ("Pairs of peaks", f"at ± {', '.join(pairs)} µeV"),
        ("Why this pair", gap.reason),
        ("Hardness", hardness),
    ]
    if gap.closing_field is not None:
        closing = f"{gap.closing_field} {inspection.field_unit}, where it has filled halfway"
        rows.append(("The gap closes", closing))
    elif is_field:
        highest = place(inspection, np.abs(end.position).max())
        closing = f"not seen: it never fills halfway, up to {highest}"
        rows.append(("The gap closes", f"{closing}. One end can miss a closing in the bulk"))
    elif inspection.axes and len(seen := np.flatnonzero(np.isfinite(end.edge))):
        first, last = (
            f"{1e3 * end.edge[k]:.0f} µeV{_at(inspection, end.position[k])}" for k in seen[[0, -1]]
        )
        rows.append(("Coherence peaks", f"seen on {len(seen)} traces, from {first} to {last}"))
    return rows


def _fit(fit: Fit | None) -> Rows:
    if fit is None:
        return []
    model = fit.model + (" with a spin splitting" if fit.splitting else "")
    rows = [
        ("Fit", "POOR, so its numbers are only rough" if fit.is_poor else "good"),
        ("  Model", model),
        ("  Misfit", f"{fit.misfit:.1%} of the trace's range, beyond the noise"),
        ("  Δ", f"{fit.delta * 1e3} µeV"),
    ]
    if fit.splitting:
        rows.append(("  Spin splitting h", f"{fit.splitting * 1e3} µeV; the peaks are at Δ ± h"))
    return [
        *rows,
        ("  Broadening Γ", f"{fit.broadening * 1e3} µeV"),
        ("  Temperature", f"{fit.temperature * 1e3} mK"),
        ("  Transparency", str(fit.transparency)),
    ]


def _state(inspection: Inspection, state: State, number: int) -> Rows:
    lowest = np.flatnonzero(state.energy == state.energy.min())
    is_dip = state.energy.min() < 0.5 * state.energy[[0, -1]].min()
    shown = [0, lowest[len(lowest) // 2], -1] if is_dip else [0, -1]
    course = ", then ".join(
        f"{1e3 * state.energy[k]:.0f} µeV{_at(inspection, state.position[k])}" for k in shown
    )
    rows = [(f"Subgap state {number}", course)]
    if state.slope is None or state.fitted is None:
        return [*rows, ("  Slope", "cannot be measured")]
    slope = f"{state.slope * 1e3} µeV per {inspection.unit(inspection.axes[0]) or 'unit'}"
    if inspection.field_unit:
        g_factor = inspection.g_factor(state)
        slope = f"dE/dVz = {state.slope}" if g_factor is None else f"|g| = {g_factor}"
    span = " to ".join(place(inspection, at) for at in state.fitted)
    return [*rows, ("  Slope", f"{slope}, fitted from {span}")]


def _peak(inspection: Inspection, peak: ZeroBiasPeak, unit: str) -> Rows:
    shape = [
        ("  Height", f"{peak.height} {unit}"),
        ("  Largest height", f"{peak.highest:.3g} {unit}"),
        ("  Width", f"{peak.width * 1e3} µV"),
    ]
    if not inspection.axes:
        return [("Zero-bias peak", "seen"), *shape]
    first, last = (place(inspection, end.value) for end in (peak.start, peak.end))
    if first == last:
        return [("Zero-bias peak", f"on one trace, at {first}"), *shape]
    length = place(inspection, peak.end.value - peak.start.value)
    span = f"{first} (± {peak.start.error:.2g}) to {last} (± {peak.end.error:.2g})"
    return [("Zero-bias peak", f"from {span}"), ("  Lasts for", length), *shape]


def _cube(inspection: Inspection, name: str) -> Rows:
    outer, inner = inspection.axes
    ends, settings = [each.ends[name] for each in inspection.slices], inspection.maps[outer].values
    gaps = [1e3 * end.gap_energy for end in ends if end.gap_energy]
    rows = [("Gap", "none can be seen")]
    if gaps:
        text = f"{np.median(gaps):.0f} µeV, from {min(gaps):.0f} to {max(gaps):.0f}"
        rows = [("Gap", f"{text}, seen at {len(gaps)} of the {len(ends)} values of the {outer}")]
    present = zero_bias_plane(inspection, name) == 1
    rows.append(("Zero-bias peaks", f"on {present.sum()} of {present.size} traces"))
    others = inspection.maps[inner].values
    for along, across, flags in ((outer, inner, present.T), (inner, outer, present)):
        own, other = (settings, others) if along == outer else (others, settings)
        spans = [
            (own[run][-1] - own[run][0], own[run][0], at)
            for at, line in zip(other, flags, strict=True)
            for run in runs(line, own)
        ]
        if spans:
            length, first, at = max(spans)
            text = " to ".join(place(inspection, end, along) for end in (first, first + length))
            rows.append((f"Longest along {along}", f"{text}, at {place(inspection, at, across)}"))
    return rows


def zero_bias_plane(inspection: Inspection, name: str) -> np.ndarray:
    """Over a cube's two axes: 1 with a zero-bias peak, 0 with none, and NaN with no trace."""
    axis = inspection.maps[inspection.axes[1]].values.tolist()
    seen = (
        dict(zip(s.ends[name].position, s.ends[name].zero_bias, strict=True))
        for s in inspection.slices
    )
    return np.array([[flags.get(at, np.nan) for at in axis] for flags in seen], float)


def _plane(inspection: Inspection, name: str) -> Rows:
    plane, unit = inspection.planes[name], _conductance_unit(inspection, name)
    where = " and ".join(place(inspection, at, axis) for axis, at in plane.highest_at.items())
    rows = [("Highest", f"{plane.highest:.3g} {unit}, at {where}")]
    if plane.near_quantum is not None and name in LOCAL:
        rows.append(("Within 5% of 2e²/h", f"{plane.near_quantum:.1%} of the map"))
    for axis, spacings in plane.spacings.items():
        [other] = (axis_name(inspection, each) for each in inspection.axes if each != axis)
        low, high = (
            f"{s} {inspection.unit(axis)} apart" if s else "none that are regular" for s in spacings
        )
        text = f"{low} at the lowest {other}, and {high} at the highest"
        rows.append(("Resonances", f"along {axis_name(inspection, axis)}: {text}"))
    return rows


def _first_closing(gap: np.ndarray, error: np.ndarray) -> int:
    """The bottom of the first dip that is as deep as any, within three typical errors.

    Overlapping Majoranas make later dips, and taking one of those would hide a reopening.
    """
    is_low = gap - gap.min() <= 3 * np.median(error)
    dip = runs(is_low, np.arange(len(gap)))[0]
    return int(dip.start + np.argmin(gap[dip]))


def _transport(inspection: Inspection, gap: TransportGap) -> Rows:
    seen = np.flatnonzero(np.isfinite(gap.gap))
    if not len(seen):
        return [("Transport gap", "no signal that is odd in bias stands out of the noise")]

    def at(row: int) -> str:
        size = Estimate(gap.gap[row], gap.error[row]) * 1e3
        bound = "at most " if gap.is_bound[row] else ""
        return f"{bound}{size} µeV{_at(inspection, gap.position[row])}"

    if inspection.field_unit:
        seen = seen[np.argsort(np.abs(gap.position[seen]))]
    smallest = _first_closing(gap.gap[seen], gap.error[seen])
    rows = [("Transport gap", at(seen[0])), ("Smallest", at(seen[smallest]))][: len(seen)]
    if len(later := seen[smallest + 1 :]):
        # Held for two traces, since the signal may pass through zero on one.
        held = np.minimum(gap.gap[later], gap.gap[seen[smallest:-1]])
        first = smallest + int(np.argmax(held))
        largest = min(seen[first : first + 2], key=lambda row: gap.gap[row])
        rows.append(("Largest after that", f"{at(largest)}, held for two traces"))
    if missing := len(gap.gap) - len(seen):
        rows.append(("No signal", f"on {missing} of {len(gap.gap)} traces"))
    return rows
