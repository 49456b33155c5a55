import numpy as np
import pytest

import majofast as mf


@pytest.mark.parametrize(("length", "sites"), [(0.6, 60), (0.005, 1), (0.145, 15), (1.234, 123)])
def test_length_rounds_to_whole_sites_with_halves_up(length, sites):
    wire = mf.Nanowire(length)
    assert (wire.sites, wire.length) == (sites, sites / 100)


@pytest.mark.parametrize("zeeman", [0.0, 1.5])
def test_fermi_velocity_is_the_slope_of_a_fine_lattices_band(zeeman):
    wire = mf.Nanowire(1.0, spacing=0.1)
    k = np.linspace(1e-4, 1e-2, 100_001)
    band = 2 * wire.hopping * (1 - np.cos(k)) - np.hypot(zeeman, 2 * wire.spin_orbit * np.sin(k))
    slope = np.gradient(band, k)[np.argmin(np.abs(band - wire.mu))] * wire.spacing / 1000
    assert wire.fermi_velocity(zeeman) == pytest.approx(slope, rel=1e-4)
    assert wire.coherence_length(zeeman) == pytest.approx(slope / 0.2, rel=1e-4)
    assert wire.localization_length(2.0, zeeman) == pytest.approx(slope**2 / 4e-4, rel=1e-3)


def test_devices_sit_where_asked():
    wire = mf.Nanowire(0.1)
    dotted, well = mf.end_dot(wire, 0.03, 2.0, end="right")
    assert dotted.pairing.tolist() == [0.2] * 7 + [0.0] * 3
    assert well.tolist() == [0.0] * 7 + [-2.0] * 3
    assert mf.smooth_potential(wire, 3.0, 0.025)[2] == pytest.approx(3 * np.exp(-0.5))
    assert mf.shape_pairing(wire, [0, 9]).pairing == pytest.approx(0.2 * np.arange(10))


def test_wires_and_leads_are_values():
    assert {mf.Nanowire(0.02, delta=np.array([1, 2]))} == {mf.Nanowire(0.021, delta=[1.0, 2.0])}
    assert {mf.Leads(mu=[25, 25])} == {mf.Leads(mu=25.0, barrier_sites=0)} != {mf.Leads()}
