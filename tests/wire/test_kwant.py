"""Live comparisons with Kwant, for every kind of device."""

from dataclasses import replace

import numpy as np
import pytest

import majofast as mf

kwant = pytest.importorskip("kwant")

WIRE = mf.Nanowire(1.2)
PROBE = mf.Leads(mu=(25.0, 8.0), barrier_sites=(2, 5), barrier_height=(10.0, 3.0))
ROUGH = np.random.default_rng(0).standard_normal(WIRE.sites)
DEVICES = {
    "disorder": (WIRE, ROUGH, mf.Leads()),
    "unequal ends": (WIRE, ROUGH, PROBE),
    "dot": (*mf.end_dot(WIRE, 0.3, 1.0), PROBE),
    "smooth": (WIRE, mf.smooth_potential(WIRE, 2.0, 0.2, "both"), PROBE),
    "shaped pairing": (mf.shape_pairing(WIRE, [1.5, -0.5, 1.0]), ROUGH, PROBE),
    "closing gap": (mf.Nanowire(1.2, closing_field=1.5), ROUGH, PROBE),
    "no spin-orbit": (mf.Nanowire(1.2, alpha=0.0), ROUGH, mf.Leads()),
    "lead near its band bottom": (WIRE, ROUGH, mf.Leads(mu=0.11)),
    "lead near its band top": (mf.Nanowire(1.2, alpha=-2.0), ROUGH, mf.Leads(mu=99.0)),
}
FIELDS = [0.0, 0.05, -0.7, 1.3, 1.8]
every_device = pytest.mark.parametrize(
    ("wire", "potential", "leads"), DEVICES.values(), ids=DEVICES
)


@every_device
def test_visibility(wire, potential, leads):
    expected = mf.visibility(wire, FIELDS, potential, leads=leads, backend="kwant")
    for backend in ("core", "scipy"):
        found = mf.visibility(wire, FIELDS, potential, leads=leads, backend=backend)
        assert found == pytest.approx(expected, abs=1e-7, rel=0)


@every_device
def test_hamiltonian_and_levels(wire, potential, leads):
    matrix = mf.to_kwant(wire, 1.3, potential).finalized().hamiltonian_submatrix()
    ours = mf.hamiltonian(wire, 1.3, potential, format="sparse").toarray()
    assert np.abs(ours - matrix).max() < 1e-13
    expected = np.linalg.eigvalsh(matrix)[2 * wire.sites :][:4]
    assert mf.spectrum(wire, 1.3, potential)[0] == pytest.approx(expected, abs=1e-9, rel=0)


@every_device
@pytest.mark.parametrize("dissipation", [0.0, 0.01])
def test_conductance(wire, potential, leads, dissipation, kwant_conductances):
    biases, fields = [-0.13, 0.0, 0.02], [0.0, -1.3]
    found = mf.conductance(
        wire, fields, potential, bias=biases, leads=leads, dissipation=dissipation
    ).to_array()
    for field in fields:
        system = mf.to_kwant(wire, field, potential, leads)
        for site in list(system.sites()):
            if 0 <= site.tag[0] < wire.sites:
                system[site] = system[site] - 1j * dissipation * np.eye(4)
        for bias in biases:
            ours = found.sel(zeeman=field, bias=bias).values
            assert ours == pytest.approx(kwant_conductances(system, bias), abs=1e-7, rel=0)


@pytest.mark.parametrize("spacing", [30, 50, 80])
def test_gaps_deep_inside_a_coarse_lattices_band(
    spacing, every_instruction_set, kwant_conductances
):
    wire, leads = mf.Nanowire(12, alpha=2, spacing=spacing), mf.Leads(mu=1)
    wire = replace(wire, mu=min(4, 2 * wire.hopping))
    for field in (0.4, 0.7) if spacing == 80 else (1.2, 1.95):
        ours = mf.conductance(wire, field, bias=0.25, leads=leads).to_array().values.ravel()
        expected = kwant_conductances(mf.to_kwant(wire, field, leads=leads), 0.25)
        assert ours == pytest.approx(expected, abs=1e-7, rel=0)
