from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import eigvals_banded

import majofast as mf
from majofast.observables.problem import Problem, Scanned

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
    wall = np.where(np.arange(wire.sites) == 0, 1e9, 0)  # which makes the plain counts coarse
    exact = np.hypot(0.002, 4 * wire.hopping * np.sin(np.pi / (2 * wire.sites)) ** 2)
    problem = Problem(wire, 0.0, wall)
    level = problem.solve("levels", "levels", 1)
    assert problem.operations["precise_counts"] > 0
    assert level.item() == pytest.approx(exact, abs=1e-9, rel=0)


@pytest.mark.parametrize("alpha", [0.5, -0.5])
def test_a_level_below_the_double_range_is_zero(alpha):
    assert not mf.splitting(mf.Nanowire(1000.0, alpha=alpha), np.linspace(1.2, 1.3, 8)).any()


@pytest.mark.parametrize("sites", [2, 20, 60])
@pytest.mark.parametrize("alpha", [0, 0.5, -5])
def test_a_fourfold_level_is_not_undercut(sites, alpha):
    """At the band's centre Lanczos all but breaks down, and its next Ritz value loses digits."""
    wire = mf.Nanowire(sites / 100, mu=2 * mf.Nanowire(1).hopping, alpha=alpha)
    for field in (0, 1e-12, 1e-8, 2e-7):
        expected = lapack_levels(wire, field, None)[0]
        assert mf.splitting(wire, field) == pytest.approx(expected, abs=1e-9, rel=0)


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
    for solve in (
        mf.splitting,
        mf.spectrum,
        mf.visibility,
        mf.decay_length,
        mf.thermal_conductance,
    ):
        one_field = [solve(wire, 1.3, potential) for potential in potentials]
        assert np.array_equal(solve(wire, 1.3, potentials), one_field)
        alone = np.array([solve(wire, FIELDS, potential, threads=1) for potential in potentials])
        assert np.array_equal(solve(wire, FIELDS, potentials, threads=5), alone)
        assert np.array_equal(solve(wire, -FIELDS[shuffle], potentials), alone[:, shuffle])


def operations_per_point(problems, levels=1):
    totals, points = Counter(), 0
    for problem in problems:
        problem.operations.clear()
        problem.solve("levels", "levels", levels)
        totals.update(problem.operations)
        points += problem.size * levels
    return {name: total / points for name, total in totals.items()}


def test_operation_counts(monkeypatch):
    """Guards the speed without a clock. Bisection would need some 30 counts for each level."""
    monkeypatch.setenv("MAJOFAST_ISA", "baseline")  # the same two lanes on every machine
    wires = [mf.Nanowire(length) for length in (1.0, 5.0, 12.0)]
    paper = [Problem(w, FIELDS, [noise(w, sigma) for sigma in (0.2, 1, 3, 6)]) for w in wires]
    lowest = operations_per_point(paper)
    assert lowest["counts"] < 3.1
    assert lowest["factorisations"] < 0.25
    assert lowest["passes"] < 1.3
    assert lowest["precise_counts"] == 0
    higher = operations_per_point(paper, 4)
    assert higher["counts"] < 4.6
    assert higher["precise_counts"] < 0.1

    wire = wires[1]
    along_mu = operations_per_point([Problem(Scanned(wire, {"mu": FIELDS}), 1.0, noise(wire, 1))])
    assert along_mu["counts"] < 3.1
    assert along_mu["factorisations"] < 0.5
    dressed = replace(wire, parent_gap=0.3)
    with_parent = operations_per_point([Problem(dressed, FIELDS, noise(wire, 1))])
    assert with_parent["counts"] < 4
    assert with_parent["precise_counts"] == 0


def test_a_long_wire_takes_few_counts(monkeypatch):
    """Aiming with a parabola alone takes 13."""
    monkeypatch.setenv("MAJOFAST_ISA", "baseline")
    wire = mf.Nanowire(400.0)
    work = operations_per_point([Problem(wire, np.linspace(0, 0.5, 64), noise(wire, 0.3))])
    assert work["counts"] < 9


@pytest.mark.parametrize("difference", [1e-4, 1e-3, 1e-2, 0.1])
def test_a_small_level_with_a_close_neighbour_is_not_taken_for_clear(difference):
    """Two separate wires. The lower splitting must be found, though Lanczos first sees a blend."""
    left, right, wall = np.zeros(650), np.full(650, 1e-3 * difference), np.full(3, 1e6)
    fields, halves = np.linspace(1.2, 1.6, 40), [np.append(left, wall), np.append(wall, right)]
    expected = mf.splitting(mf.Nanowire(6.53), fields, halves).min(axis=0)
    assert 1e-5 < np.median(expected) < 5e-4
    found = mf.splitting(mf.Nanowire(13.03), fields, np.concatenate([left, wall, right]))
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=0)


@pytest.mark.usefixtures("every_instruction_set")
def test_a_batch_of_wires_fills_the_lanes():
    wire = mf.Nanowire(3.0)
    potentials = np.random.default_rng(0).standard_normal((256, wire.sites))
    work = operations_per_point([Problem(wire, 1.3, potentials, threads=1)])
    assert work["factorisations"] < 1.1
    assert work["counts"] < 1.5


@pytest.mark.parametrize("sites", [1, 2, 3, 5])
@pytest.mark.parametrize("height", [1e2, 1e4, 1e6])
def test_short_wires_under_huge_potentials(sites, height, many_digits):
    wire, random = mf.Nanowire(sites / 100), np.random.default_rng(sites)
    for shape in (np.ones(sites), (-1.0) ** np.arange(sites), random.uniform(-1, 1, sites)):
        for field in (0.0, 0.7):
            for k, level in enumerate(
                mf.spectrum(wire, field, height * shape, levels=2 * sites)[0]
            ):
                error = max(1e-9, 2e-15 * level)
                below = partial(
                    many_digits.levels_below, wire=wire, zeeman=field, potential=height * shape
                )
                assert below(level - error) <= k < below(level + error)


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
