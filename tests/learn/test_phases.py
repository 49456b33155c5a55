from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.metrics import silhouette_score

from majofast.errors import InputError
from majofast.learn import PhaseModel, Wires, find_phases
from majofast.learn.clustering import best_k, partition, partitions
from majofast.learn.diagram import Plane
from majofast.learn.naming import describe_clusters


def wires_with(levels, random):
    """Wires whose TV steps from 1 to `levels` halfway. Sigma and E_s say nothing."""
    visibility = np.ones((len(levels), 20))
    visibility[:, 10:] = np.clip(
        np.c_[levels] + 0.05 * random.normal(size=(len(levels), 10)), -1, 1
    )
    splitting = 0.1 * random.random(visibility.shape)
    return Wires.from_arrays(
        splitting, visibility, np.ones(len(levels)), random.random(len(levels))
    )


@pytest.mark.parametrize(
    ("clusters", "names"),
    [
        ([[1], [-1], [0]], ["topological", "crossover", "trivial"]),
        ([[1], [0.8]], ["trivial", "trivial"]),
        ([[-0.8], [-1]], ["topological", "topological"]),
        # A mean of zero is no crossover if every wire is clearly one or the other.
        ([[1], [-1, 1], [-1]], ["topological", "topological or trivial", "trivial"]),
        ([[1, 1, -1], [1, -1]], ["topological or trivial"] * 2),
        ([[-1, 0], [1, 0]], ["topological or crossover", "crossover or trivial"]),
        ([[-1, 0, 1], [1]], ["topological, crossover or trivial", "trivial"]),
    ],
)
def test_names_need_evidence(random, clusters, names):
    levels = np.concatenate([np.resize(cluster, 30) for cluster in clusters])
    k = len(clusters)
    _, described = describe_clusters(wires_with(levels, random), {k: np.arange(k).repeat(30)})[k]
    assert [cluster.name for cluster in described] == names


@pytest.mark.parametrize("encoder", ["pca", "autoencoder"])
def test_recovers_planted_phases_and_survives_saving(random, tmp_path, encoder):
    phase = random.integers(3, size=150)
    wires = wires_with(phase - 1.0, random)
    phases = find_phases(wires, [2, 3, 4], encoder=encoder, epochs=15, progress=False)
    assert phases.best_k == 3
    np.testing.assert_array_equal(phases.labels[3], phase)
    flat = wires.curves().reshape(150, -1)
    expected = PCA(15, svd_solver="full").fit(flat).explained_variance_ratio_.sum()
    assert phases.linear_variance == pytest.approx(expected, abs=1e-4)
    phases.model.save(tmp_path)
    names = PhaseModel.load(tmp_path).classify(wires.read("splitting"), wires.read("visibility"), 3)
    np.testing.assert_array_equal(names, np.array(["topological", "crossover", "trivial"])[phase])


def test_autoencoders_latents_keep_the_distances_between_curves(wires):
    curves = wires.curves()
    phases = find_phases(wires, [2], epochs=10, progress=False)
    fitted = LinearRegression().fit(phases.latents, flat := curves.reshape(len(wires), -1))
    distances = pdist(phases.latents)
    np.testing.assert_allclose(distances, pdist(fitted.predict(phases.latents)), atol=0.1)
    assert np.abs(distances - pdist(flat)).mean() < 0.1 * distances.mean()
    decoded = phases.model.encoder.decode(torch.from_numpy(phases.latents)).detach().numpy()
    assert np.mean((decoded - curves) ** 2) < 1.2 * phases.training["training_loss"][-1]


def test_sampled_silhouette_is_close_to_the_full_one(random):
    points = random.normal(size=(1500, 2)) + 6 * np.eye(3, 2)[random.integers(3, size=1500)]
    found = partitions(points, [2, 3, 4], sample_size=500)
    assert best_k(found) == 3
    assert found[3].silhouette == pytest.approx(silhouette_score(points, found[3].labels), abs=0.02)


def test_too_few_wires_for_k(random):
    with pytest.raises(InputError, match="too few wires for k = 6"):
        find_phases(wires_with(np.zeros(5), random))
    with pytest.raises(InputError, match="too few distinct"):
        partition(np.ones((50, 2)), 2)


def test_majority_vote():
    plane = Plane.of(np.array([2, 2, 2, 1, 1.0]), np.array([5, 5, 5, 3, 5.0]))
    winners, agreement = plane.vote(np.array([0, 1, 0, 1, 2]))
    np.testing.assert_array_equal(winners, [[1, 2], [-1, 0]])
    np.testing.assert_allclose(agreement, [[1, 1], [np.nan, 2 / 3]])


def test_plane_over_words():
    plane = Plane.of(np.array(["plain", "dot", "dot"], object), np.array([-1.0, 2, 2]))
    assert list(plane.x) == ["dot", "plain"]
    np.testing.assert_array_equal(plane.total(np.ones(3)), [[0, 2], [1, 0]])


def test_drawn_values_are_binned(random):
    plane = Plane.of(random.random(100), np.ones(100))
    assert plane.total(np.ones(100)).shape == (16, 1)
    assert plane.total(np.ones(100)).sum() == 100


def test_format_1_stays_readable():
    model = PhaseModel.load(Path(__file__).with_name("format-1"))
    visibility = np.ones((3, 20))
    visibility[:, 10:] = [[0], [1], [-1]]
    names = model.classify(np.full((3, 20), 0.09), visibility, k=3)
    assert list(names) == ["crossover", "trivial", "topological"]
