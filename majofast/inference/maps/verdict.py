"""From conductance maps to a verdict."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from majofast.errors import InputError
from majofast.inference.answer import Phase
from majofast.inference.maps.advice import MAJORANA, doubt
from majofast.inference.maps.answers import GateClassification, MapClassification
from majofast.inference.maps.calibration import Prediction, runs
from majofast.inference.maps.decision import decide
from majofast.inference.maps.model import MapClassifier
from majofast.inference.maps.preparation import field_axis, nearest_rows, scan_of
from majofast.inference.maps.profiles import FAMILIES
from majofast.inference.maps.view import Scan
from majofast.inference.protocol import gap_protocol
from majofast.inference.zero_modes import inside, widest
from majofast.measured.data import forward_fields
from majofast.measured.measuring.inspection import (
    End,
    Inspection,
    inspect_maps,
    over_field_and_bias,
)
from majofast.support.progress import Progress

if TYPE_CHECKING:
    import xarray as xr

# Under a zero mode, the nonlocal conductance must make a topological bulk this unlikely.
_EXCLUDED = 0.1
_GAP_BEYOND = "The topological gap is not given, since it may reach past the measured biases."


def classify_maps(
    maps: "xr.Dataset", length: float | None, model: MapClassifier
) -> MapClassification | GateClassification:
    """The answer for a Dataset from `read_maps` or `majofast.conductance`."""
    maps = over_field_and_bias(maps)
    if "gate" not in maps.dims:
        return classify_inspected(inspect_maps(maps), length, model)
    maps, answers = maps.sortby("gate"), []
    name, unit = maps.gate.attrs.get("long_name", "gate"), maps.gate.attrs.get("units")
    with Progress("Gate values") as bar:
        for number, value in enumerate(maps.gate.values):
            try:
                inspection = inspect_maps(maps.isel(gate=number, drop=True))
                answers.append(classify_inspected(inspection, length, model))
            except InputError as error:
                raise InputError(f"at {name} = {value:g}, ", error) from None
            bar.reach((number + 1) / maps.sizes["gate"])
    label = f"{name} ({unit})" if unit else name
    try:
        protocol = gap_protocol(maps)
        note = protocol.explanation
    except InputError as error:
        protocol, note = None, f"not run: {error}"
    return GateClassification(maps.gate.values, label, tuple(answers), protocol, note)


def classify_inspected(
    inspection: Inspection, length: float | None, model: MapClassifier
) -> MapClassification:
    """The answer for maps at one gate voltage."""
    maps = inspection.maps
    scan, notes = scan_of(inspection, length)
    seen = [_at_fields(inspection, end, end.level, scan) for end in inspection.ends.values()]
    answer = MapClassification(
        verdict="outside-model",
        length=length,
        data_notes=(*inspection.notes, *notes),
        evidence=scan.evidence,
        fields=scan.field,
        field_unit="meV" if scan.zeeman_per_field else inspection.field_unit,
        levels=np.fmin.reduce(seen),
        inspection=inspection,
    )
    if flat := [name for name in inspection.ends if _is_flat(maps[name])]:
        return replace(answer, reasons=(f"{flat[0]} does not change with both field and bias.",))
    prediction, refusal, windows, withheld = decide(scan, model)
    if prediction is not None:
        answer = replace(answer, nearest=model.gallery.nearest(scan))
    if prediction is None or refusal:
        return replace(answer, reasons=(str(refusal),))
    at_zero = {
        name: _at_fields(inspection, end, end.zero_bias, scan) == 1
        for name, end in inspection.ends.items()
    }
    answer = _with_verdict(replace(answer, windows=windows), prediction, at_zero)
    answer = _with_causes(_with_estimates(answer, prediction, scan.window), prediction, at_zero)
    if withheld:
        return replace(answer, reasons=(withheld.reason,), next_measurement=withheld.remedy)
    return answer


def _is_flat(conductance: "xr.DataArray") -> bool:
    return any(not (conductance.max(d) > conductance.min(d)).any() for d in ("field", "bias"))


def _at_fields(inspection: Inspection, end: End, values: np.ndarray, scan: Scan) -> np.ndarray:
    """What an end shows on each of its traces, at the scan's fields."""
    forward, _ = forward_fields(field_axis(inspection.maps)[0])
    given = inspection.maps.field.values
    order = np.argsort(given)
    own = forward[order[np.searchsorted(given, end.position, sorter=order)]]
    nearest = nearest_rows(own, np.argsort(own)[: np.isfinite(own).sum()], scan.field, 1)
    return np.where(nearest >= 0, values[nearest], np.nan)


def _with_verdict(
    answer: MapClassification, prediction: Prediction, at_zero: dict[str, np.ndarray]
) -> MapClassification:
    fields, p = answer.fields, prediction.p_topological
    near_zero = zero_modes = runs(fields, np.any(list(at_zero.values()), axis=0))
    if answer.evidence == "nonlocal":
        zero_modes = tuple(run for run in near_zero if p[inside(fields, (run,))].max() > _EXCLUDED)
    claims: dict[Phase, object] = {
        "topological": answer.windows,
        "zero-mode": zero_modes,
        "crossover": p.max() > 0.5,
        "trivial": True,
    }
    return replace(
        answer,
        verdict=next(verdict for verdict, holds in claims.items() if holds),
        p_topological=p,
        near_zero=near_zero,
        zero_modes=zero_modes,
    )


def _with_estimates(
    answer: MapClassification, prediction: Prediction, window: float
) -> MapClassification:
    lower, sigma, upper = np.exp(prediction.sigma).tolist()
    answer = replace(answer, sigma=sigma, sigma_interval=(lower, upper))
    if prediction.logit.max() <= 0:
        return answer
    lower, gap, upper = (window * prediction.gap[prediction.logit.argmax()] ** 2).tolist()
    if upper >= window:
        return replace(answer, data_notes=(*answer.data_notes, _GAP_BEYOND))
    return replace(answer, gap=gap, gap_interval=(lower, upper))


def _with_causes(
    answer: MapClassification, prediction: Prediction, at_zero: dict[str, np.ndarray]
) -> MapClassification:
    if not (candidates := answer.windows or answer.zero_modes or answer.near_zero):
        return answer
    rows = inside(answer.fields, (widest(candidates),))
    p = prediction.p_topological[rows]
    trivial = np.mean((1 - p)[:, None] * softmax(prediction.family[rows], axis=1), axis=0)
    causes = {MAJORANA: float(p.mean()), **dict(zip(FAMILIES, trivial.tolist(), strict=True))}
    causes = dict(sorted(causes.items(), key=lambda item: -item[1]))
    seen_at = [name for name, there in at_zero.items() if there[rows].mean() >= 0.5]
    alternative, next_measurement = doubt(answer.evidence, causes, seen_at)
    return replace(
        answer, causes=causes, alternative=alternative, next_measurement=next_measurement
    )
