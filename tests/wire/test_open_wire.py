"""Exact limits of the visibility and the conductance."""

import numpy as np
import pytest

import majofast as mf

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


def test_a_map_holds_the_single_results():
    wire, mus, fields = mf.Nanowire(0.6), [0.5, -0.2], [1.0, 0.0, 0.4]
    potential = np.random.default_rng(4).standard_normal((2, wire.sites))
    data = mf.parameter_map(wire, fields, potential, mu=mus, bias=[0.0, 0.1], leads=PROBE)
    assert data.g_lr.dims == ("wire", "mu", "zeeman", "bias")
    line, gated = data.sel(mu=-0.2), mf.Nanowire(0.6, mu=-0.2)
    assert np.array_equal(line.splitting, mf.splitting(gated, fields, potential))
    assert np.array_equal(line.visibility, mf.visibility(gated, fields, potential, leads=PROBE))
    single = mf.conductance(gated, fields, potential, bias=[0.0, 0.1], leads=PROBE)
    assert np.array_equal(line.g_lr, single.g_lr)


def test_gap_protocol_layout(tmp_path):
    bias = np.linspace(0.02, -0.02, 5)
    data = mf.parameter_map(mf.Nanowire(0.6), [1.0, 0.0], mu=[2.0, 1.0], bias=bias)
    protocol = mf.to_gap_protocol(data, g_factor=-10, lever_arm=50, mu_at_zero_gate=1.0)
    assert protocol.g_rl.dims == ("cutter_pair_index", "B", "V", "bias")
    assert protocol.B.values == pytest.approx([0, 3.4552], abs=1e-4)
    assert protocol.V.values == pytest.approx([0, 0.02])
    assert protocol.g_rl[0, 1, 0, 0] == data.g_rl.sel(zeeman=1.0, mu=1.0, bias=-0.02)
    assert protocol.L_SI[0, 1, 1] == data.visibility.sel(zeeman=1.0, mu=2.0)
    protocol.to_netcdf(tmp_path / "map.nc", engine="h5netcdf")
    for unfit in (data.isel(bias=[0, 4]), data.isel(bias=[0, 1])):
        with pytest.raises(mf.InputError, match="symmetric about zero"):
            mf.to_gap_protocol(unfit, g_factor=10, lever_arm=50)
