"""The simulated instrument, the scores and the rule for a verdict."""

import numpy as np
import pytest

from majofast.inference.curve_verdict import decide
from majofast.inference.instrument import blur, choose_fields
from majofast.inference.scores import calibration_error
from majofast.inference.zero_modes import find_runs
from majofast.measured import Curve


@pytest.mark.parametrize(("grid", "points"), [(193, 20), (193, 128), (32, 32), (512, 64), (33, 20)])
def test_chosen_fields_ascend_within_the_grid(grid, points):
    chosen = choose_fields(grid, 500, points, np.random.default_rng(0))
    assert chosen.shape == (500, points)
    assert (np.diff(chosen) > 0).all()
    assert chosen.min() == 0
    assert chosen.max() == grid - 1


def test_blur_has_the_stated_noise_and_hides_what_is_under_the_floor():
    def seen(level, noise):
        return blur(np.full((400, 50), level), noise, 0.005, np.random.default_rng(0))

    assert seen(0.1, 0.002).std() == pytest.approx(0.002, rel=0.02)
    np.testing.assert_array_equal(seen(1e-9, 0), seen(0.004, 0))


def test_calibration_error_of_honest_and_of_boastful_probabilities():
    random = np.random.default_rng(0)
    p = random.random(200_000)
    truth = random.random(len(p)) < p
    assert calibration_error(p, truth) < 0.005
    assert calibration_error(np.round(p), truth) == pytest.approx(0.25, abs=0.005)


@pytest.mark.parametrize(
    ("run", "p", "level", "verdict", "zero_modes"),
    [
        (slice(10, 13), 0.999, 0.0, "zero-mode", [(0.5, 0.6)]),
        (slice(10, 13), 0.6, 0.02, "zero-mode", [(0.5, 0.6)]),
        (slice(10, 12), 0.95, 0.0, "crossover", []),
        (slice(20, 21), 0.95, 0.0, "crossover", []),
        (slice(5, 20), 0.95, 0.05, "crossover", []),
        (slice(5, 20), 0.5, 0.0, "trivial", []),
    ],
)
def test_verdict_rule(run, p, level, verdict, zero_modes):
    p_topological = np.zeros(21)
    p_topological[run] = p
    found, runs = decide(Curve(np.linspace(0, 1, 21), np.full(21, level)), p_topological, 0.02)
    np.testing.assert_allclose(runs, zero_modes)
    assert found == verdict


def test_a_run_does_not_bridge_unmeasured_fields():
    zeeman, p = np.array([0.1, 0.12, 0.14, 0.9, 0.92]), np.array([0, 1, 1, 1, 1.0])
    assert find_runs(zeeman, p > 0.9) == ((0.12, 0.14), (0.9, 0.92))
    assert decide(Curve(zeeman, 0 * zeeman), p, 0.02) == ("crossover", ())
