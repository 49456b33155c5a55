"""The parent superconductor's self-energy, against dense LAPACK, Kwant and its limits."""

from dataclasses import replace

import numpy as np
import pytest

import majofast as mf

PROBE = mf.Leads(mu=(6.0, 4.0), barrier_sites=(1, 2), barrier_height=3.0)


def random_device(seed, most_sites=40):
    random = np.random.default_rng(seed)
    sites = random.integers(1, most_sites)
    profile = random.choice([np.ones(sites), random.uniform(-1, 1, sites), np.arange(sites) > 5])
    wire = mf.Nanowire(
        sites * 0.03,
        mu=random.uniform(-0.5, 2),
        delta=random.choice([0.05, 0.3, 2.0]) * profile,
        alpha=random.uniform(-0.6, 0.6),
        spacing=30,
        closing_field=[None, 1.5][seed % 2],
        parent_gap=random.choice([0.02, 0.25, 1.3]),
    )
    fields = [0.0, *random.uniform(-1.5, 1.5, 2), 1.4999, 1.5, 1.9]
    return wire, fields, random.choice([0, 0.3, 3]) * random.standard_normal(sites)


@pytest.mark.parametrize("seed", range(40))
def test_levels_solve_the_nonlinear_problem(seed, dense):
    wire, fields, potential = random_device(seed)
    found = mf.spectrum(wire, fields, potential, levels=min(4, 2 * wire.sites))
    for field, levels in zip(fields, found, strict=True):
        gap = dense.parent_gap(wire, field)[0]
        assert levels.max() <= gap * (1 + 1e-9)
        for k, level in enumerate(levels):
            if level > 1e-9:
                assert dense.levels_below(level - 1e-9, wire, field, potential) <= k
            if level + 1e-9 < gap:
                assert dense.levels_below(level + 1e-9, wire, field, potential) > k


@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.parametrize("dot", [0, 0.3])
def test_tiny_levels_keep_their_digits(dot, many_digits):
    wire, well = mf.end_dot(mf.Nanowire(4.0, mu=0.0, delta=0.4, parent_gap=0.3), dot, 0.5)
    fields = np.linspace(0.45, 1.2, 130)
    levels = mf.splitting(wire, fields, well)
    order = np.argsort(levels)
    assert levels[order[0]] < 1e-6
    for index in order[[0, 20, 60, 100, 129]]:
        assert many_digits.is_lowest_level(levels[index], wire, fields[index], well)


@pytest.mark.parametrize("seed", range(12))
def test_states_are_null_vectors(seed, dense):
    wire, fields, potential = random_device(seed)
    states = mf.eigenstates(wire, fields, potential, levels=2)
    for index, field in enumerate(fields):
        gap = dense.parent_gap(wire, field)[0]
        for energy, state in zip(
            states.energy.values[index], states.wavefunction.values[index], strict=True
        ):
            if energy >= gap * (1 - 1e-12):
                assert np.isnan(state).all()
            elif energy < 0.99 * gap:
                matrix = dense.matrix(wire, field, potential, energy)
                assert np.linalg.norm(state) == pytest.approx(1)
                assert np.linalg.norm(matrix @ state.ravel()) < 2e-9 * (1 + 500 * wire.gap / gap)
                ours = mf.hamiltonian(wire, field, potential, format="sparse", energy=energy)
                assert ours.toarray() - energy * np.eye(len(matrix)) == pytest.approx(
                    matrix, abs=1e-8
                )


@pytest.mark.parametrize("seed", range(8))
def test_transport_matches_kwant(seed, dense, kwant_conductances):
    wire, fields, potential = random_device(seed, 25)
    dissipation = [0, 0, 0.004][seed % 3]
    biases = wire.parent_gap * np.array([-1.4, -1.0001, 0, 0.3, 0.9999, 2])
    options = {"leads": PROBE, "dissipation": dissipation}
    found = mf.conductance(wire, fields, potential, bias=biases, **options).to_array()
    for index in (1, 5):
        system = mf.to_kwant(wire, fields[index], potential, **options)
        for bias, ours in zip(biases, found.values[:, index].T, strict=True):
            expected = kwant_conductances(system, bias, params={"energy": bias})
            assert ours == pytest.approx(expected, abs=1e-7, rel=0)

        z = biases[0] + 1j * dissipation
        closed = mf.to_kwant(wire, fields[index], potential, energy=z.real, dissipation=z.imag)
        matrix = closed.finalized().hamiltonian_submatrix() - z.real * np.eye(4 * wire.sites)
        assert matrix == pytest.approx(dense.matrix(wire, fields[index], potential, z), abs=1e-9)
    for end in ("left", "right"):
        expected = mf.visibility(wire, fields[1::2], potential, end=end, backend="kwant", **options)
        for backend in ("core", "scipy"):
            ours = mf.visibility(wire, fields[1::2], potential, end=end, backend=backend, **options)
            assert ours == pytest.approx(expected, abs=1e-7, rel=0)


@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.parametrize("seed", range(0, 12, 2))
def test_a_bias_at_the_parents_gap_gives_the_limit(seed):
    """Near the gap the conductance is a series in the square root of the dissipation."""
    wire, fields, potential = random_device(seed)
    options = {"bias": [-wire.parent_gap, wire.parent_gap], "leads": PROBE}

    def at(dissipation):
        g = mf.conductance(wire, fields[:3], potential, dissipation=dissipation, **options)
        return g.to_array().values

    assert at(0) == pytest.approx(2 * at(1e-18) - at(4e-18), abs=1e-6, rel=0)


def test_a_huge_parent_gap_is_the_fixed_pairing():
    fixed, fields = mf.end_dot(mf.Nanowire(2.0), 0.2, 0)[0], np.linspace(0, 2, 70)
    potential = np.random.default_rng(0).standard_normal(fixed.sites)
    for solve, tolerance in [
        (mf.spectrum, 1e-9),
        (mf.visibility, 0),
        (mf.fermion_parity, 0),
        (lambda *given: mf.conductance(*given, bias=[0.1], leads=PROBE).to_array().values, 1e-7),
        (lambda *given: mf.ldos(*given, energy=0.1, dissipation=0.01).values, 1e-7),
    ]:
        found = solve(replace(fixed, parent_gap=1e12), fields, potential)
        assert found == pytest.approx(solve(fixed, fields, potential), abs=tolerance, rel=0)


def test_the_parent_closes_and_the_coupling_stays():
    wire = mf.Nanowire(30.0, mu=0.5, parent_gap=0.3, closing_field=0.6)
    assert wire.critical_field == np.hypot(0.5, 0.2)
    assert mf.visibility(wire, wire.critical_field + np.array([-0.03, 0.03])) == pytest.approx(
        [1, -1], abs=1e-3
    )
    assert not mf.spectrum(wire, [0.6, 2.0]).any()
    assert (mf.visibility(wire, [0.6, 2.0]) >= 0).all()


def test_named_devices():
    assert mf.Nanowire.named("paper", 3) == mf.Nanowire(3)
    assert mf.Nanowire.named("inas-pb", 2, mu=0.4) == mf.Nanowire(
        2, mu=0.4, delta=0.8, alpha=0.14, mass=0.023, parent_gap=1.3
    )
