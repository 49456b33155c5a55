import numpy as np
import pytest

from majofast.chains import SSH, Kitaev
from majofast.errors import InputError
from majofast.learn.scan import speed_peaks


def assert_within_a_step(chain, parameter, exact):
    found = speed_peaks(chain.network_input(), parameter).transitions
    assert found == pytest.approx(exact, abs=np.diff(np.sort(parameter)).max())


@pytest.mark.parametrize("delta", [0.05, 0.4, 1.0, -1.0, 2.5])
@pytest.mark.parametrize(
    ("span", "exact"),
    [
        ((-5, 5, 501), [-1, 1]),
        ((-1.7, 4.3, 333), [-1, 1]),
        ((0.23, 2.9, 40), [1]),
        ((-1.004, -0.989, 200), [-1]),
        ((1.2, 5, 300), []),
        ((-0.9, 0.7, 300), []),
    ],
)
def test_kitaev(span, exact, delta):
    parameter = np.linspace(*span)
    assert_within_a_step(Kitaev(2 * parameter, delta=delta), parameter, exact)


@pytest.mark.parametrize(("span", "exact"), [((0.13, 7.7, 411), [1]), ((0, 0.95, 100), [])])
def test_ssh(span, exact):
    parameter = np.linspace(*span)
    assert_within_a_step(SSH(parameter), parameter, exact)


def test_a_shuffled_uneven_scan():
    parameter = np.random.default_rng(0).uniform(-2, 3, 400)
    assert_within_a_step(Kitaev(2 * parameter), parameter, [-1, 1])


def test_speed_is_the_length_of_the_derivative():
    angle = np.geomspace(1, 3, 500)
    circle = speed_peaks(3 * np.stack([np.cos(angle), np.sin(angle)], axis=1), angle)
    assert circle.speed == pytest.approx(3, rel=1e-5)
    assert circle.transitions.size == 0


def test_a_jump_does_not_hide_a_gentler_transition():
    parameter = np.linspace(0, 1, 2000)
    samples = (parameter > 0.3) + np.tanh((parameter - 0.7) / 0.03)
    assert speed_peaks(samples, parameter).transitions == pytest.approx([0.3, 0.7], abs=5e-4)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("noise", [1e-4, 1e-2, 0.1])
def test_noise_neither_hides_nor_invents_transitions(noise, seed):
    random = np.random.default_rng(seed)
    for span, exact in [((-2.2, 3.1), [-1, 1]), ((1.5, 4), [])]:
        parameter = np.linspace(*span, 1000)
        samples = Kitaev(2 * parameter).network_input("I", 4)
        found = speed_peaks(samples + noise * random.normal(size=samples.shape), parameter)
        assert found.transitions == pytest.approx(exact, abs=0.1)


@pytest.mark.parametrize("size", [1, 3, 500])
@pytest.mark.parametrize("count", [50, 1000])
def test_pure_noise_has_no_transition(size, count):
    for seed in range(5):
        samples = np.random.default_rng(seed).normal(size=(count, size))
        assert speed_peaks(samples, np.arange(count)).transitions.size == 0


def test_constant_and_rounded_samples_have_no_transition():
    parameter = np.linspace(0, 1, 500)
    for samples in (np.zeros(500), np.ones(500), np.float32(1 + 1e-6 * parameter)):
        assert speed_peaks(samples, parameter).transitions.size == 0


@pytest.mark.parametrize(
    ("samples", "parameter", "options", "message"),
    [
        (np.ones((3, 30)), np.arange(30), {}, "one sample per parameter value"),
        (np.ones(5), np.arange(5), {}, "at least 20"),
        (np.ones(30), np.arange(30) // 2, {}, "more than once"),
        (np.ones(30) * 1j, np.arange(30), {}, "complex"),
        (np.r_[np.ones(29), np.nan], np.arange(30), {}, r"samples\[29\]"),
        ([[1], [1, 2]], [0, 1], {}, "different lengths"),
        (["a"] * 30, np.arange(30), {}, "real numbers"),
        (np.ones(30), np.arange(30), {"prominence": 2}, "prominence"),
        (np.ones(30), np.arange(30), {"smoothing": 50}, "smoothing"),
    ],
)
def test_bad_input(samples, parameter, options, message):
    with pytest.raises(InputError, match=message):
        speed_peaks(samples, parameter, **options)
