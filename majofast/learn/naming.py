"""Names for clusters, from the TV of their own wires."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from majofast.learn.wires import Wires

PHASES = ("topological", "crossover", "trivial")
CLEAR_VISIBILITY = 0.5
NEEDED_SHARE, MINOR_SHARE = 0.6, 0.1
NAMING_RULE = (
    "Names come from TV alone. Each wire's TV is averaged over the fields where TV < 0 is at least "
    "half as common as it ever gets. Below −0.5 the wire counts as topological, above +0.5 as "
    "trivial, and between as crossover. A cluster takes the name that 60% of its wires have, "
    "unless over a tenth are in the opposite phase. Otherwise its name lists each phase that "
    "holds over a tenth of it."
)


@dataclass(frozen=True)
class Cluster:
    """A cluster's name and the evidence for it.

    Attributes
    ----------
    shares
        The share of its wires that count as each of `PHASES`.
    visibility
        Its mean TV at each field.
    """

    name: str
    wires: int
    shares: dict[str, float]
    visibility: np.ndarray


def window_visibility(wires: Wires) -> np.ndarray:
    """Each wire's mean TV over the fields where these wires are topological, if they ever are."""
    negative = np.zeros(wires.fields)
    for chunk in wires.chunks():
        negative += (chunk.read("visibility") < 0).sum(axis=0)
    window = negative >= negative.max() / 2
    return np.concatenate([c.read("visibility")[:, window].mean(axis=1) for c in wires.chunks()])


def describe_clusters(
    wires: Wires, labels: Mapping[int, np.ndarray]
) -> dict[int, tuple[np.ndarray, list[Cluster]]]:
    """By k, the cluster numbers from the most topological to the least, and those clusters."""
    scores = window_visibility(wires)
    phases = np.digitize(scores, [-CLEAR_VISIBILITY, CLEAR_VISIBILITY])
    totals = {k: np.zeros((k, wires.fields)) for k in labels}
    start = 0
    for chunk in wires.chunks():
        visibility, part = chunk.read("visibility"), slice(start, start := start + len(chunk))
        for k, total in totals.items():
            total += np.eye(k, dtype="f4")[labels[k][part]].T @ visibility

    described = {}
    for k, label in labels.items():
        sizes = np.bincount(label, minlength=k)
        order = np.argsort(np.bincount(label, scores, k) / sizes, kind="stable")
        clusters = []
        for index in order:
            counts = np.bincount(phases[label == index], minlength=len(PHASES))
            shares = dict(zip(PHASES, (counts / sizes[index]).tolist(), strict=True))
            mean = totals[k][index] / sizes[index]
            clusters.append(Cluster(_name(shares), int(sizes[index]), shares, mean))
        described[k] = order, clusters
    return described


def _name(shares: Mapping[str, float]) -> str:
    largest = max(shares, key=shares.__getitem__)
    opposite = {"topological": shares["trivial"], "trivial": shares["topological"]}
    if shares[largest] >= NEEDED_SHARE and opposite.get(largest, 0) <= MINOR_SHARE:
        return largest
    *first, last = (phase for phase in PHASES if shares[phase] > MINOR_SHARE)
    return f"{', '.join(first)} or {last}"
