"""From a lab file to a verdict and its report."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from majofast.inference.maps.answers import GateClassification, MapClassification
from majofast.inference.verdict import AnyAnswer, Model, answer_for, model_for
from majofast.measured import Curve, Layout, inspect_maps
from majofast.measured.reading.files import Files, lab_paths, naming, read_measurement
from majofast.studies.inspect import input_settings, source_name
from majofast.support.checks import positive
from majofast.support.files import PathLike

if TYPE_CHECKING:
    from majofast.report.page import Report

_ARRAYS = ("gate", "fields", "zeeman", "energy", "visibility", "p_topological")


def classify_file(
    path: Files,
    length: float | None = None,
    layout: Layout | None = None,
    *,
    model: PathLike | None = None,
    folder: PathLike | None = None,
    overwrite: bool = False,
) -> AnyAnswer:
    """Classify one lab file, or two for the two ends. Given a `folder`, write the report there."""
    # Reading comes before the slow imports, so that a fault in the file shows at once.
    length = None if length is None else positive("length", length, "µm")
    paths, layout = lab_paths(path), layout or Layout()
    data = read_measurement(paths, layout)
    classifier = model_for(data, model)
    with naming(paths):
        answer = answer_for(data, length, classifier)
    if folder is not None:
        from majofast.studies.folder import result_folder

        read = {"zeeman": data.zeeman, "energy": data.energy} if isinstance(data, Curve) else data
        settings = {
            "analysis": "classify",
            **input_settings(paths, layout, {str(k): v for k, v in read.items()}),
            "length": length,
            "model": _fingerprint(classifier),
        }
        arrays = {k: values for k in _ARRAYS if (values := getattr(answer, k, None)) is not None}
        with result_folder(folder, settings, overwrite=overwrite, reuse=False) as out:
            out.finish(*_described(answer, source_name(paths), classifier), arrays)
    return answer


def _fingerprint(model: Model) -> dict[str, Any]:
    from majofast.inference.classifier import Classifier

    return asdict(
        model.calibration if isinstance(model, Classifier) else model.calibrations["nonlocal"]
    )


def _described(answer: AnyAnswer, source: str, model: Model) -> "tuple[Report, dict[str, Any]]":
    from majofast.report.map_verdict import map_report
    from majofast.report.verdict import verdict_report

    if isinstance(answer, GateClassification):
        return map_report(answer, source, model.origin), answer.to_dict()
    if isinstance(answer, MapClassification):
        inspection, report = answer.inspection, map_report(answer, source, model.origin)
        return report, answer.to_dict() | {"measurements": inspection.to_dict()}
    seen = None if answer.curve.dataset is None else inspect_maps(answer.curve.dataset)
    summary = answer.to_dict() | {"measurements": seen and seen.to_dict()}
    return verdict_report(answer, source, model.origin, seen), summary
