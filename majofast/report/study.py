"""The one report of `majofast run`."""

from collections.abc import Mapping

from majofast.report import clusters, predictions, verdict
from majofast.report.clusters import Arrays, Summary
from majofast.report.page import Report


def study_report(
    settings: Mapping[str, str],
    stages: Mapping[str, tuple[Summary, Arrays]],
    classifier: Summary | None,
    classifier_note: str,
) -> Report:
    """Set the results of the `stages` out in the order of the paper's figures."""
    report = Report("Learning the phase diagram of disordered Majorana nanowires")
    report.text(
        "The study of “Unreasonable effectiveness of unsupervised learning in identifying Majorana "
        "topology” (arXiv:2512.13825), on the wires simulated in this run. Figures carry the "
        f"numbers of their counterparts there. {predictions.TERMS}"
    )
    summary, arrays = stages["cluster"]
    report.heading("Phases without labels")
    clusters.add_method(report, summary)
    clusters.add_latent_space(report, summary, arrays, "Figure 2. ")
    clusters.add_diagrams(report, summary, arrays, "phase-diagrams", "Figure 3 (a–c). ")
    report.text(summary["naming_rule"])
    clusters.add_names(report, summary)
    for stage, heading, title in (
        ("cluster-weak", "Phases at weak disorder (σ ≤ 1 meV)", "Figure 3 (d–f). "),
        ("cluster-splitting", "Clusters from the splitting alone", "Figure S2. "),
    ):
        if stage in stages:
            summary, arrays = stages[stage]
            report.heading(heading)
            clusters.add_method(report, summary)
            clusters.add_diagrams(report, summary, arrays, stage, title)
            clusters.add_names(report, summary)

    for stage, heading, accuracy, errors in (
        ("train", "Predicting TV and disorder", "Figure 4 (b, c). ", "Figure S3. "),
        ("train-weak", "Predicting at weak disorder", "Figure 4 (d, e). ", "Figure S4. "),
    ):
        if stage in stages:
            summary, arrays = stages[stage]
            report.heading(heading)
            predictions.add_scores(report, summary)
            predictions.add_accuracy(report, summary, arrays, f"{stage}-accuracy", accuracy)
            predictions.add_error_maps(report, arrays, f"{stage}-errors", errors)
            if stage == "train":
                predictions.add_examples(report, arrays)
            predictions.add_chain(report, summary)
    if "train-weak" not in stages:
        report.text(
            "There is no separate study of weak disorder: it needs enough wires with σ ≤ 1 meV, "
            "and some with more."
        )

    report.heading("A classifier for measured curves")
    report.text(classifier_note)
    if classifier:
        verdict.add_test(report, {"Value": classifier["test"]})
    report.heading("Settings of the sweep")
    report.table(["setting", "value"], settings.items())
    return report
