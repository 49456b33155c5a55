"""What decides whether the third cluster is the crossover band or the short wires.

    python benchmarks/third_cluster.py SWEEP.h5 CLUSTER_DIR

CLUSTER_DIR is the output of `majofast cluster SWEEP.h5`. Further autoencoders train on a sample.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression

from majofast.learn import Wires, find_phases
from majofast.learn.clustering import agreement, partition
from majofast.learn.naming import CLEAR_VISIBILITY, describe_clusters, window_visibility

SAMPLE, EPOCHS = 8000, 2
SHORT = 1.2


def show(title: str, wires: Wires, latents: np.ndarray, reference: dict | None = None) -> dict:
    """Print what the middle one of three clusters holds; return the labels for k = 2 and 3."""
    found = {k: partition(latents, k, sample_size=3000) for k in (2, 3)}
    order, clusters = describe_clusters(wires, {3: found[3].labels})[3]
    middle = found[3].labels == order[1]
    short = wires.length <= SHORT
    band = ~short & (np.abs(window_visibility(wires)) < CLEAR_VISIBILITY)
    cells = [title, ", ".join(cluster.name for cluster in clusters), f"{middle.mean():.0%}"]
    cells += [f"{middle[group].mean():.0%}" if group.any() else "" for group in (band, short)]
    cells.append(f"{short[middle].mean():.0%}")
    if reference:
        cells.append(", ".join(f"{agreement(found[k].labels, reference[k]):.2f}" for k in found))
    print(f"| {' | '.join(cells)} |", flush=True)
    return {k: found[k].labels for k in found}


def in_curve_metric(wires: Wires, latents: np.ndarray) -> np.ndarray:
    """The linear image of the latents whose distances best match those between the curves."""
    curves = wires.curves().reshape(len(wires), -1)
    fitted = LinearRegression().fit(latents, curves).predict(latents)
    return PCA(latents.shape[1], random_state=0).fit_transform(fitted)


def latents_of(wires: Wires, **options) -> np.ndarray:
    return find_phases(wires, [2], progress=False, **options).latents


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweep")
    parser.add_argument("clusters", type=Path)
    arguments = parser.parse_args()
    everything = Wires.from_sweep(arguments.sweep)
    wires = everything.sample(SAMPLE)
    full = np.load(arguments.clusters / "arrays.npz")["latents"][wires.rows]

    print("| latents | names | size | of the band | of the short | short share | Rand, k = 2, 3 |")
    linear = latents_of(wires, encoder="pca")
    reference = show("PCA", wires, linear)
    show("PCA, whitened", wires, linear / linear.std(axis=0), reference)
    runs = {"trained on all": full}
    for seed, size in ((1, 15), (2, 15), (3, 5), (4, 20)):
        options = {"seed": seed, "latent_size": size, "epochs": EPOCHS}
        runs[f"seed {seed}, {size} latents"] = latents_of(wires, **options)
    labels = {}
    for name, latents in runs.items():
        labels[name] = show(f"autoencoder, {name}", wires, latents, reference)
        show("the same in the curves' metric", wires, in_curve_metric(wires, latents), reference)
    for name, found in list(labels.items())[1:]:
        indices = [agreement(found[k], labels["trained on all"][k]) for k in (2, 3)]
        print(f"{name} against the full run: Rand {indices[0]:.2f}, {indices[1]:.2f}")
    for title, chosen in (
        ("without the short wires", everything.length > SHORT),
        ("L up to 3 µm", everything.length <= 3),
    ):
        part = everything[chosen].sample(SAMPLE)
        show(f"PCA, {title}", part, latents_of(part, encoder="pca"))


if __name__ == "__main__":
    main()
