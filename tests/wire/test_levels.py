import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import eigvals_banded

import majofast as mf
from majofast.wire.levels import solve_levels
from majofast.wire.problem import Problem

FIELDS = np.linspace(0, 2, 512)


def noise(wire, sigma, seed=0):
    return sigma * np.random.default_rng(seed).standard_normal(wire.sites)


def lapack_levels(wire, zeeman, potential):
    return eigvals_banded(mf.hamiltonian(wire, zeeman, potential))[2 * wire.sites :]


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    sites=st.integers(1, 60),
    mu=st.floats(-5, 110),
    delta=st.floats(-1, 1),
    alpha=st.floats(-3, 3),
    spacing=st.sampled_from([1.0, 10.0, 50.0]),
    closing_field=st.sampled_from([None, 1.5]),
    sigma=st.sampled_from([0, 1, 30]),
    zeeman=st.lists(st.floats(-4, 4), min_size=1, max_size=20),
)
def test_levels_match_lapack(sites, mu, delta, alpha, spacing, closing_field, sigma, zeeman):
    wire = mf.Nanowire(sites * spacing / 1000, mu, delta, alpha, 0.01519, spacing, closing_field)
    potential, count = noise(wire, sigma), min(5, 2 * sites)
    expected = np.array([lapack_levels(wire, field, potential)[:count] for field in zeeman])
    found = mf.spectrum(wire, zeeman, potential, levels=count)
    assert found == pytest.approx(expected, abs=1e-9, rel=0)


@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.parametrize("sigma", [0, 1, 6])
def test_a_whole_curve_matches_lapack(sigma):
    wire = mf.Nanowire(0.6)
    potential = noise(wire, sigma)
    expected = [lapack_levels(wire, field, potential)[0] for field in FIELDS[::2]]
    assert mf.splitting(wire, FIELDS, potential)[::2] == pytest.approx(expected, abs=1e-9, rel=0)


@pytest.mark.parametrize("alpha", [0.5, -0.5])
@pytest.mark.parametrize("wall", [0, 1e3, 1e8])
def test_tiny_levels_keep_their_digits_across_walls(alpha, wall, many_digits):
    wire = mf.Nanowire(4.0, mu=0.0, delta=0.6, alpha=4 * alpha)
    potential = noise(wire, 0.5)
    potential[[170, 171]] += wall
    (level,) = mf.splitting(wire, 1.2, potential)
    assert level < 1e-3
    assert many_digits.is_lowest_level(level, wire, 1.2, potential)


def test_twin_segments_are_told_apart(many_digits):
    wire = mf.Nanowire(8.0)
    half = np.append(noise(mf.Nanowire(3.99), 0.5), 1e6)
    for imbalance in (1e-7, 1e-6, 1e-5):
        potential = np.concatenate([half, half[::-1] + imbalance])
        (level,) = mf.splitting(wire, 1.2, potential)
        assert many_digits.is_lowest_level(level, wire, 1.2, potential)


@pytest.mark.usefixtures("every_instruction_set")
def test_crowded_small_levels_take_the_safe_route():
    """Too small to square and too close for Lanczos. Without spin terms they are known exactly."""
    wire = mf.Nanowire(300.0, delta=0.002, alpha=0.0, mu=0.0)
    exact = np.hypot(0.002, 4 * wire.hopping * np.sin(np.pi / (2 * wire.sites + 2)) ** 2)
    level, operations = solve_levels(Problem(wire, 0.0, None), 1, 1)
    assert operations["bisected"] == 1
    assert level.item() == pytest.approx(exact, abs=1e-9, rel=0)


@pytest.mark.parametrize("alpha", [0.5, -0.5])
def test_a_level_below_the_double_range_is_zero(alpha):
    assert not mf.splitting(mf.Nanowire(1000.0, alpha=alpha), np.linspace(1.2, 1.3, 8)).any()


def test_kramers_pairs_are_both_counted():
    wire = mf.Nanowire(5.0)
    levels = mf.spectrum(wire, 0.0, noise(wire, 2), levels=6)[0]
    assert levels[::2] == pytest.approx(levels[1::2], abs=1e-9, rel=0)
    assert (np.diff(levels[::2]) > 1e-6).all()


def test_each_segment_brings_a_zero_mode():
    wire = mf.Nanowire(45.0)
    potential = np.where(np.arange(wire.sites) % 1500 < 20, 1e3, 0.0)
    levels = mf.spectrum(wire, 1.3, potential)[0]
    assert levels[2] < 1e-6 < 0.05 < levels[3]


def test_results_do_not_depend_on_threads_batch_or_order():
    wire = mf.Nanowire(2.0)
    potentials = np.array([noise(wire, sigma, seed) for seed, sigma in enumerate((0.5, 2, 5))])
    shuffle = np.random.default_rng(0).permutation(len(FIELDS))
    for solve in (mf.splitting, mf.visibility):
        alone = np.array([solve(wire, FIELDS, potential, threads=1) for potential in potentials])
        assert np.array_equal(solve(wire, FIELDS, potentials, threads=5), alone)
        assert np.array_equal(solve(wire, -FIELDS[shuffle], potentials), alone[:, shuffle])


def test_operation_counts_over_the_papers_range(monkeypatch):
    """Guards the speed without a clock: a cold start at every field needs over twice the passes."""
    monkeypatch.setenv("MAJOFAST_ISA", "baseline")  # the same two lanes on every machine
    totals, points = dict.fromkeys(("factorisations", "passes", "certificates", "bisected"), 0), 0
    for length in (1.0, 5.0, 12.0):
        wire = mf.Nanowire(length)
        potentials = [noise(wire, sigma) for sigma in (0.2, 1, 3, 6)]
        for name, count in solve_levels(Problem(wire, FIELDS, potentials), 1, None)[1].items():
            totals[name] += count
        points += len(potentials) * len(FIELDS)
    assert totals["factorisations"] < 1.3 * points
    assert totals["passes"] < 9 * points
    assert 0.5 * points < totals["certificates"] < 1.1 * points
    assert totals["bisected"] == 0


def test_parity_counts_the_filled_levels_of_a_normal_wire():
    wire = mf.Nanowire(0.9, delta=0.0)
    potential, fields = noise(wire, 1), np.linspace(0, 6, 40)
    electrons = np.arange(4 * wire.sites) % 4 < 2
    filled = [
        (np.linalg.eigvalsh(matrix.toarray()[electrons][:, electrons]) < 0).sum()
        for matrix in (mf.hamiltonian(wire, field, potential, format="sparse") for field in fields)
    ]
    assert len(set(filled)) > 1
    assert np.array_equal(mf.fermion_parity(wire, fields, potential), (-1) ** np.array(filled))


def test_parity_flips_where_a_tiny_splitting_crosses_zero():
    wire, fields = mf.Nanowire(60.0), np.linspace(1.3, 1.32, 400)
    level = mf.splitting(wire, fields)
    signed = level * mf.fermion_parity(wire, fields) / level.max()
    assert level.max() < 1e-25
    assert signed.min() < -0.3 < 0.3 < signed.max()
    assert np.abs(np.diff(signed, 2)).max() < 0.01


def test_parity_survives_a_splitting_below_the_double_range():
    """The sign of alpha decides which of the factorisation's numbers would underflow."""
    fields = np.linspace(1.2, 1.3, 24)
    parity = mf.fermion_parity(mf.Nanowire(1500.0), fields)
    assert set(parity) == {1, -1}
    assert np.array_equal(parity, mf.fermion_parity(mf.Nanowire(1500.0, alpha=-0.5), fields))
