"""Exact limits of the visibility and the conductance."""

from dataclasses import replace

import numpy as np
import pytest

import majofast as mf
from majofast.observables.energies import distinct_sizes
from majofast.observables.problem import Problem

PROBE = mf.Leads(barrier_sites=2, barrier_height=10.0)
KELVIN = 0.08617333262


@pytest.mark.parametrize("mu", [-0.5, 0.0, 1.0])
@pytest.mark.parametrize("closing_field", [None, 1.5])
def test_visibility_changes_sign_at_the_clean_boundary(mu, closing_field):
    wire = mf.Nanowire(300.0, mu=mu, closing_field=closing_field)
    field = wire.critical_field
    assert field**2 == pytest.approx(mu**2 + 0.04 * (1 - (field / (closing_field or np.inf)) ** 2))
    assert mf.visibility(wire, [field - 0.005, field + 0.005]) == pytest.approx([1, -1], abs=1e-6)


def test_visibility_behind_opaque_barriers(many_digits, monkeypatch):
    """Both the splitting and the coupling to the leads lie below rounding, and are comparable."""
    wire, leads = mf.Nanowire(30.0), mf.Leads(barrier_sites=30, barrier_height=10.0)
    potential = 0.3 * np.random.default_rng(1).standard_normal(wire.sites)
    expected = many_digits.visibility(wire, 1.2, potential, leads)
    assert abs(expected) < 0.9999
    for backend, name in [("scipy", ""), *(("core", name) for name in mf.instruction_sets())]:
        monkeypatch.setenv("MAJOFAST_ISA", name)
        found = mf.visibility(wire, 1.2, potential, leads=leads, backend=backend)
        assert found == pytest.approx([expected], abs=1e-7, rel=0)


def test_both_ends_see_the_same_visibility():
    wire, fields = mf.Nanowire(8.0), np.linspace(0, 2, 300)
    potential = 2 * np.random.default_rng(2).standard_normal(wire.sites)
    mirrored = mf.visibility(wire, fields, potential[::-1], leads=mf.Leads(mu=(5, 25)))
    found = mf.visibility(wire, fields, potential, leads=mf.Leads(mu=(25, 5)))
    assert found == pytest.approx(mirrored, abs=1e-7, rel=0)


def test_a_long_wire_has_a_quantised_zero_bias_peak():
    g = mf.conductance(
        mf.Nanowire(30.0), 1.3, leads=mf.Leads(mu=1.0, barrier_sites=3, barrier_height=20)
    )
    assert g.to_array().values.ravel() == pytest.approx([2, 0, 0, 2], abs=1e-9)


def test_particle_hole_relations_below_the_gap():
    wire = mf.Nanowire(1.0)
    potential = np.random.default_rng(3).standard_normal(wire.sites)
    g = mf.conductance(wire, [0.4, 1.3], potential, bias=np.linspace(-0.1, 0.1, 21), leads=PROBE)
    odd = {name: g[name].values - g[name].values[:, ::-1] for name in g}
    assert np.abs(odd["g_ll"]).max() > 1e-2
    assert odd["g_ll"] == pytest.approx(-odd["g_lr"], abs=1e-10)
    assert odd["g_rr"] == pytest.approx(-odd["g_rl"], abs=1e-10)


def test_a_bias_exactly_at_a_leads_band_edge_is_finite():
    wire = mf.Nanowire(0.5, alpha=0.0)
    g = mf.conductance(wire, 0.0, bias=[-1.0, -1.0 - 1e-12], leads=mf.Leads(mu=1.0))
    assert g.to_array().values == pytest.approx(0, abs=1e-5)


def test_thermal_average_matches_a_fine_grid():
    wire, bias, temperature = mf.Nanowire(1.0), np.array([-0.1, 0.0, 0.013]), 0.1
    energy = np.linspace(-0.3, 0.3, 30001)
    cold = mf.conductance(wire, 1.3, bias=energy, leads=PROBE).to_array().values[:, 0]
    width = KELVIN * temperature
    kernel = 1 / (4 * width * np.cosh((energy[:, None] - bias) / (2 * width)) ** 2)
    warm = mf.conductance(wire, 1.3, bias=bias, leads=PROBE, temperature=temperature)
    assert warm.to_array().values[:, 0] == pytest.approx(cold @ kernel * 2e-5, abs=1e-6)


@pytest.mark.parametrize("barrier_sites", [7, 9])
def test_a_resonance_far_narrower_than_the_step_keeps_its_area(barrier_sites):
    wire = mf.Nanowire(30.0)
    leads = mf.Leads(barrier_sites=barrier_sites, barrier_height=20.0)
    # The peak is the Lorentzian 2 γ² / (E² + γ²), so one point of its flank gives γ.
    flank = mf.conductance(wire, 1.3, bias=1e-6, leads=leads).g_ll.item()
    gamma, width = 1e-6 * np.sqrt(flank / (2 - flank)), KELVIN * 0.02
    assert gamma < width / 300
    warm = mf.conductance(wire, 1.3, bias=[-0.003, 0.007], leads=leads, temperature=0.02)
    expected = 2 * np.pi * gamma / (4 * width * np.cosh(warm.bias.values / (2 * width)) ** 2)
    assert warm.g_ll.values[0] == pytest.approx(expected, rel=0.01)


def graded_average(wire, field, potential, biases, thermal_energy, **options):
    """Gauss panels that are halved until the zero-temperature conductance is a polynomial."""
    nodes, weights = np.polynomial.legendre.leggauss(16)
    last_terms = np.linalg.inv(np.polynomial.legendre.legvander(nodes, 15))[-2:]
    width, total = 4 * thermal_energy, 0
    edges = np.arange(biases.min() - 18 * thermal_energy, biases.max() + 18 * thermal_energy, width)
    while len(edges):
        energy = edges[:, None] + width * (nodes + 1) / 2
        g = mf.conductance(wire, field, potential, bias=energy.ravel(), **options).to_array().values
        g = g.reshape(4, *energy.shape)
        rough = width * np.sqrt(np.abs(g @ last_terms.T).max(axis=(0, 2))) > 1e-6 * thermal_energy
        distance = np.abs(energy[~rough, :, None] - biases) / thermal_energy
        kernel = np.exp(-distance) / (1 + np.exp(-distance)) ** 2 / thermal_energy
        total += np.einsum("qpn,n,pnb->qb", g[:, ~rough], weights * width / 2, kernel)
        width /= 2
        edges = (edges[rough, None] + [0, width]).ravel()
    return total


@pytest.mark.parametrize("seed", range(16))
def test_thermal_averages_of_random_devices(seed, monkeypatch):
    random = np.random.default_rng(seed)
    monkeypatch.setenv("MAJOFAST_ISA", str(random.choice(mf.instruction_sets())))
    parent_gap = [None, 0.25][seed % 2]
    wire = mf.Nanowire(random.choice([0.3, 1.5, 4]), parent_gap=parent_gap, closing_field=2.5)
    potential = random.choice([0, 0.5, 3]) * random.standard_normal(wire.sites)
    options = {
        "leads": mf.Leads(random.choice([0.2, 25]), 2, random.choice([0, 10, 100])),
        "dissipation": random.choice([0, 0, 0.002]),
    }
    field, kelvin = random.choice([0, 0.5, 1.3]), random.choice([0.01, 0.03, 0.3])
    biases = np.linspace(-0.3, 0.26, 29)
    found = mf.conductance(wire, field, potential, bias=biases, temperature=kelvin, **options)
    expected = graded_average(wire, field, potential, biases, KELVIN * kelvin, **options)
    assert found.to_array().values[:, 0] == pytest.approx(expected, abs=1e-5, rel=0)


@pytest.mark.parametrize("seed", range(3))
def test_no_broadened_resonance_slips_through_a_thermal_map(seed):
    """With dissipation the conductance is analytic in a strip, and an even grid is exact."""
    wire, fields, biases = mf.Nanowire(3.0), np.linspace(0, 2, 64), np.linspace(-0.3, 0.3, 161)
    potential = np.random.default_rng(seed).standard_normal(wire.sites)

    def solve(**options):
        found = mf.conductance(wire, fields, potential, leads=PROBE, dissipation=0.002, **options)
        return found.to_array().values

    energies = 6e-4 * np.arange(-600, 601)
    kernel = np.cosh((energies[:, None] - biases) / (2 * KELVIN * 0.03)) ** -2
    expected = solve(bias=energies) @ (kernel / kernel.sum(axis=0))
    assert np.abs(solve(bias=biases, temperature=0.03) - expected).max() < 1e-5


@pytest.mark.parametrize(("length", "most"), [(3.0, 220), (30.0, 1100)])
def test_a_thermal_trace_needs_few_energies(length, most, operations):
    """Resolving the resonances by halving alone takes 2,500 and 30,000."""
    wire, fields = mf.Nanowire(length), np.linspace(0, 2, 8)
    potential = np.random.default_rng(0).standard_normal(wire.sites)
    task = "thermal_conductances", np.linspace(-0.3, 0.3, 161), KELVIN * 0.03, 0
    taken = operations(Problem(wire, fields, potential), *task, leads=PROBE)
    assert 0 < taken["energies"] < most * len(fields)


def test_a_trace_across_a_parents_gap_is_right_and_needs_few_energies(operations):
    """Panels in the energy itself would take three times as many."""
    wire, kt, biases = mf.Nanowire(0.4, parent_gap=0.3), KELVIN * 0.1, np.array([-0.3, 0.28, 0.33])
    given = wire, 0.9, np.random.default_rng(0).standard_normal(wire.sites)
    task = "thermal_conductances", biases, kt, 0
    assert operations(Problem(*given), *task, leads=PROBE)["energies"] < 600
    # Steps that shrink towards the gap resolve the resonances that pile up there.
    steps = np.linspace(-1, 1, 60_001)
    edges = 0.3 + 0.2 * np.sign(steps) * steps**4
    sizes, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    energies = np.append(-sizes, sizes)
    kernel = np.tile(widths, 2) / (4 * kt * np.cosh((energies - biases[:, None]) / (2 * kt)) ** 2)
    cold = mf.conductance(*given, bias=energies, leads=PROBE).to_array().values[:, 0]
    warm = mf.conductance(*given, bias=biases, leads=PROBE, temperature=0.1).to_array().values
    assert np.abs(warm[:, 0] - cold @ kernel.T).max() < 1e-5


def test_a_symmetric_bias_grid_is_solved_once_for_both_signs():
    assert len(distinct_sizes(np.linspace(-0.3, 0.3, 161), Problem(mf.Nanowire(1.0), 0))[0]) == 81


def test_a_junctions_zero_modes_undo_the_majoranas_sign(every_instruction_set):
    """At exactly zero energy each end sees two zero modes, however weakly the inner one couples."""
    wire = mf.Nanowire(20, mass=0.023, spacing=20, delta=np.repeat([-0.8, 0.8], 500))
    assert mf.visibility(wire, 1.42, leads=mf.Leads(mu=3)) == pytest.approx([1], abs=1e-7)
    along_mu = mf.parameter_map(wire, 1.42, mu=[0.5, 1.0]).visibility.values.ravel()
    singly = [mf.visibility(replace(wire, mu=mu), 1.42, backend="scipy")[0] for mu in (0.5, 1.0)]
    assert along_mu == pytest.approx(singly, abs=1e-7)
