"""From a lab file to a verdict and its report."""

from dataclasses import asdict

from majofast.measured import Classification, Layout, classify, inspect_maps, read_curve
from majofast.measured.reading import Files, lab_paths
from majofast.studies.inspect import input_settings, source_name
from majofast.support.files import PathLike


def classify_file(
    path: Files,
    length: float,
    layout: Layout | None = None,
    *,
    model: PathLike | None = None,
    folder: PathLike | None = None,
    overwrite: bool = False,
) -> Classification:
    """Classify one lab file, or two for the two ends. Given a `folder`, write the report there."""
    # Reading comes before the slow imports, so that a fault in the file shows at once.
    paths, layout = lab_paths(path), layout or Layout()
    curve = read_curve(paths, layout)

    from majofast.inference.classifier import Classifier

    classifier = Classifier.pretrained() if model is None else Classifier.load(model)
    answer = classify(curve, length, model=classifier)
    if folder is not None:
        from majofast.report.verdict import verdict_report
        from majofast.studies.folder import result_folder

        summary = answer.to_dict()
        per_field = ("zeeman", "energy", "visibility", "p_topological")
        arrays = {name: summary[name] for name in per_field if summary[name] is not None}
        settings = {
            "analysis": "classify",
            **input_settings(paths, layout, {"zeeman": curve.zeeman, "energy": curve.energy}),
            "length": length,
            "model": asdict(classifier.calibration),
        }
        inspection = None if curve.dataset is None else inspect_maps(curve.dataset)
        summary["measurements"] = inspection and inspection.to_dict()
        with result_folder(folder, settings, overwrite=overwrite, reuse=False) as out:
            report = verdict_report(answer, source_name(paths), classifier.origin, inspection)
            out.finish(report, summary, arrays)
    return answer
