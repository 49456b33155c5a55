import numpy as np
import pytest

from majofast.chains import Kitaev
from majofast.errors import InputError
from majofast.learn.scan import Boundaries, CollapsedEncoderError, analyze_scan
from majofast.learn.scan.encoding import dominant_dimension, needed_dimension

QUICK = {"repeats": 1, "steps": 150, "latent_size": 2, "max_phases": 4}
PARAMETER = np.linspace(0, 1, 300)


def plateaus(parameter, shape=(6,)):
    """Three random samples, joined by quick crossovers at 0.3 and 0.65."""
    first, second, third = np.random.default_rng(0).normal(size=(3, *shape))
    early, late = ((1 + np.tanh((parameter - at) / 0.01)) / 2 for at in (0.3, 0.65))
    outer = np.multiply.outer
    return first + outer(early, second - first) + outer(late, third - second)


def assert_finds_the_crossovers(result):
    assert result.phases == 3
    for found in result.transitions.values():
        assert found == pytest.approx([0.3, 0.65], abs=0.015)


@pytest.mark.parametrize(("encoder", "shape"), [("ae", (6,)), ("ae", (5, 7)), ("vae", (3, 61))])
def test_all_routes_find_known_crossovers(encoder, shape):
    result = analyze_scan(plateaus(PARAMETER, shape), PARAMETER, encoder=encoder, **QUICK)
    assert_finds_the_crossovers(result)
    assert result.explained.min() > 0.9
    assert np.searchsorted([0.3, 0.65], result.seeds).tolist() == [0, 1, 2]


def test_noisy_shuffled_samples_in_any_unit():
    random = np.random.default_rng(1)
    parameter = random.permutation(PARAMETER)
    samples = plateaus(parameter) + 0.1 * random.normal(size=(300, 6))
    assert_finds_the_crossovers(analyze_scan(1e-20 * (samples + 1e9), parameter, **QUICK))


def test_a_phase_may_return_and_samples_may_be_numbers():
    samples = np.tanh((PARAMETER - 0.3) / 0.01) - np.tanh((PARAMETER - 0.65) / 0.01)
    result = analyze_scan(samples, PARAMETER, **QUICK)
    assert result.phases == 2
    for found in result.transitions.values():
        assert found == pytest.approx([0.3, 0.65], abs=0.015)


def test_the_sampler_fills_windows_around_the_seeds():
    asked = []

    def sampler(points):
        asked.extend(points)
        return plateaus(points, (4, 4))

    result = analyze_scan(plateaus(PARAMETER), PARAMETER, sampler=sampler, window=0.02, **QUICK)
    assert_finds_the_crossovers(result)
    windows, scan = np.reshape(asked[:6000], (3, 2000)), asked[6000:6300]
    assert np.abs(windows - result.seeds[:, None]).max(axis=1) == pytest.approx(0.01)
    assert scan == PARAMETER.tolist()


@pytest.mark.parametrize("fresh", [False, True])
def test_refinement_finds_a_transition_that_is_not_halfway_between_the_seeds(fresh):
    def sampler(points):
        return Kitaev(2 * points).network_input("I", 4)

    parameter = np.linspace(-0.3, 6, 701)
    result = analyze_scan(
        sampler(parameter), parameter, sampler=sampler if fresh else None, **QUICK
    )
    assert result.cnn.mean == pytest.approx([1], abs=0.01)
    assert abs(result.seed_cnn.mean[0] - 1) > 0.02
    np.testing.assert_allclose(result.probabilities.sum(axis=2), 1, atol=1e-6)


def test_a_seed_decides_the_result_and_repeats_differ():
    options = QUICK | {"repeats": 2, "steps": 60, "latent_size": None, "bottlenecks": [3]}
    first, second = (analyze_scan(plateaus(PARAMETER), PARAMETER, **options) for _ in range(2))
    assert first.summary() == second.summary()
    assert first.explained[0] != first.explained[1]
    assert first.dimensions == {3: [first.latent_size]}


def test_one_phase_is_not_split_unless_asked():
    parameter = np.linspace(1.5, 4, 200)
    samples = Kitaev(2 * parameter).network_input("II", 4)
    result = analyze_scan(samples, parameter)
    assert result.phases == 1
    assert result.transitions == {"kmeans": [], "cnn": [], "speed_peak": []}
    forced = analyze_scan(samples, parameter, phases=2, **QUICK)
    assert len(forced.kmeans.mean) == 1
    assert "No transition here" in forced.notes[0]


def test_a_collapsed_vae_gives_no_boundaries():
    with pytest.raises(CollapsedEncoderError, match="kl_weight"):
        analyze_scan(plateaus(PARAMETER), PARAMETER, encoder="vae", kl_weight=10, **QUICK)


def test_the_99_percent_rule():
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(5000, 4)))[0]
    assert needed_dimension(axes * np.sqrt([90, 8, 1.5, 0.5]) + 7) == 3
    assert dominant_dimension({2: [2, 2, 2], 4: [2, 2], 6: [3, 4], 8: [4]}) == 4


def test_statistics_leave_out_repeats_with_another_count():
    found = Boundaries.over([np.array([1.0, 5]), np.array([9.0]), np.array([3.0, 5])])
    assert (found.mean.tolist(), found.agreeing) == ([2, 5], 2)
    assert found.spread == pytest.approx([np.sqrt(2), 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoder": "pca"}, "'ae', 'vae'"),
        ({"repeats": 0}, "repeats must be"),
        ({"bottlenecks": []}, "bottlenecks"),
        ({"kl_weight": float("nan")}, "kl_weight"),
        ({"window": 0.1}, "together with a sampler"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(InputError, match=message):
        analyze_scan(plateaus(PARAMETER), PARAMETER, **options)


def test_a_phase_that_the_scan_barely_enters_is_kept():
    parameter = np.linspace(-5.8, 1.18, 701)
    result = analyze_scan(
        Kitaev(2 * parameter).network_input("I", 4), parameter, **QUICK, prominence=0.02
    )
    assert result.best_k == 2
    assert result.cnn.mean == pytest.approx([-1, 1], abs=0.02)
