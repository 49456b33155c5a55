"""From a lab file to a verdict and its report."""

import hashlib
from dataclasses import asdict
from os import PathLike
from pathlib import Path

from majofast.measured import Classification, Layout, classify, read_curve


def classify_file(
    path: str | PathLike[str],
    length: float,
    layout: Layout | None = None,
    *,
    model: str | PathLike[str] | None = None,
    folder: str | PathLike[str] | None = None,
    overwrite: bool = False,
) -> Classification:
    """Classify a lab file and, given a `folder`, write the report, figures and summary there."""
    # Reading comes before the slow imports, so that a fault in the file shows at once.
    path, layout = Path(path), layout or Layout()
    curve = read_curve(path, layout)

    from majofast.inference.classifier import Classifier

    classifier = Classifier.pretrained() if model is None else Classifier.load(model)
    answer = classify(curve, length, model=classifier)
    if folder is not None:
        from majofast.report.verdict import verdict_report
        from majofast.studies.folder import result_folder

        settings = {
            "analysis": "classify",
            "file checksum": hashlib.sha256(path.read_bytes()).hexdigest()[:16],
            "length": length,
            "layout": asdict(layout),
            "model": asdict(classifier.calibration),
        }
        summary = answer.to_dict()
        per_field = ("zeeman", "energy", "visibility", "p_topological")
        arrays = {name: summary[name] for name in per_field if summary[name] is not None}
        with result_folder(folder, settings, overwrite=overwrite, reuse=False) as out:
            out.finish(verdict_report(answer, path.name, classifier.origin), summary, arrays)
    return answer
