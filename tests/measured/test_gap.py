"""Which pair of peaks is the gap, what counts as one zero-bias peak, and the fit."""

import numpy as np
import pytest
import scipy
import xarray as xr

from majofast.errors import InputError
from majofast.measured import inspect_maps
from majofast.report.findings import findings

TESLA, BIAS = np.linspace(0, 1, 15), np.linspace(-1.5, 1.5, 241)
B, V = np.meshgrid(TESLA, BIAS, indexing="ij")


def pair(centre, width):
    return np.exp(-0.5 * ((np.abs(V) - centre) / width) ** 2)


def step(centre):
    return scipy.special.expit((np.abs(V) - centre) / 0.015)


def inspected(values, bias=BIAS, **options):
    noisy = values + np.random.default_rng(0).normal(0, 0.003, V.shape)
    axes = {"field": ("field", TESLA, {"units": "T"}), "bias": bias}
    return inspect_maps(xr.Dataset({"g_ll": (("field", "bias"), noisy)}, axes), **options)


def end(values, **options):
    return inspected(values, **options).ends["g_ll"]


def test_a_shoulder_is_listed_and_not_taken():
    values = 1 - 0.7 * pair(0, 0.14) + 0.12 * pair(0.27, 0.07) + 0.5 * pair(0.8, 0.15)
    gap = end(values).gap
    assert gap.size.value == pytest.approx(0.8, abs=0.02)
    assert [each.energy for each in gap.pairs] == pytest.approx([0.27, 0.8], abs=0.04)
    chosen = end(values, gap=0.3).gap
    assert (chosen.size.value, chosen.reason) == (gap.pairs[0].energy, "it was asked for")
    with pytest.raises(InputError, match=r"no pair of peaks is near: .*0\.8"):
        end(values, gap=300)


@pytest.mark.parametrize("inner", [0.3, 0.45, 0.7, 1.3])
def test_of_two_pairs_the_same_is_taken_and_the_error_covers_both(inner):
    gap = end((step(0.2) + step(0.6)) / 2 + inner * pair(0.2, 0.05) + 0.6 * pair(0.6, 0.05)).gap
    assert gap.size.value == pytest.approx(0.61, abs=0.02)
    assert gap.size.value - 2 * gap.size.error <= 0.2 < gap.pairs[0].energy < 0.25


def test_a_bright_state_in_a_hard_gap_adds_no_doubt():
    gap = end(step(0.58) + pair(0.6, 0.04) + 4 * pair(0.25, 0.03)).gap
    assert gap.size.value == pytest.approx(0.6, abs=0.015)
    assert gap.size.error < 0.05


def test_a_gap_on_a_background_that_rises_far_beyond_it():
    values = (0.1 + 0.9 * step(0.09) + pair(0.1, 0.025)) * (1 + 3 * V**2)
    assert end(values).gap.size.value == pytest.approx(0.1, abs=0.01)


def test_a_broad_peak_off_centre_is_one_peak():
    gapped = 1 - 0.8 * pair(0, 0.2) + pair(0.8, 0.1)
    found = end(np.where(B < 0.5, gapped, 1 + 0.7 / (1 + np.abs((V + 0.05) / 0.2) ** 1.5)))
    [peak] = found.zero_bias_peaks
    assert (peak.start.value, peak.end.value) == (0.5, 1.0)
    assert not found.level[TESLA >= 0.5].any()
    assert not end(np.where(B < 0.5, gapped, 1 + pair(0.1, 0.05))).zero_bias_peaks


def test_a_close_pair_that_moves_is_no_zero_bias_peak():
    # Its jumps pass for noise at the fine scales, and the coarse ones fill its dip.
    centres = 0.085 + 0.03 * np.random.default_rng(2).standard_normal((len(TESLA), 1))
    values = sum(1 / (1 + ((V + sign * centres) / 0.07) ** 2) for sign in (1, -1))
    has_dip = values[:, len(BIAS) // 2] < 0.8 * values.max(axis=1)
    assert has_dip.sum() > 3
    assert not end(values).zero_bias[has_dip].any()


def test_the_start_of_a_peak_that_fades_in_has_an_error_to_match():
    [peak] = end(1 + np.clip((B - 0.2) / 0.3, 0, 1) * pair(0, 0.1)).zero_bias_peaks
    assert 0.2 < peak.start.value < 0.3
    assert peak.start.value + 2 * peak.start.error == pytest.approx(0.5, abs=0.04)
    assert peak.end.error < 0.04


def test_a_level_that_passes_along_a_gate_spoils_neither_the_hardness_nor_the_fit():
    values = tunnel_spectrum(0.5, 0.01, 0.3, 0, 0) + pair(1.3 * np.abs(B - 0.5), 0.03)
    maps = xr.Dataset({"g_ll": (("gate", "bias"), values)}, {"gate": TESLA, "bias": BIAS})
    found = inspect_maps(maps).ends["g_ll"]
    assert found.gap.hardness.value < 0.03
    assert abs(found.fit.delta.value - 0.5) < min(0.01, 2 * found.fit.delta.error)


def test_a_trace_that_stops_a_little_short_is_kept():
    values = np.where((B == 0) & (V < -1.4), np.nan, step(0.5) + pair(0.5, 0.05))
    assert end(values).gap.field == 0


def test_a_gap_that_no_superconductor_has_is_a_wrong_unit():
    values = step(0.5) + pair(0.5, 0.05)
    assert "wrong unit" in inspected(values, 100 * BIAS).warnings[0]
    assert not inspected(values).warnings


def tunnel_spectrum(delta, gamma, kelvin, transparency, splitting):
    """From the amplitudes of Andreev and normal reflection, as BTK give them."""
    energy, barrier = np.linspace(-3, 3, 12001), 1 / max(transparency, 1e-9) - 1
    total = 0
    for shift in (splitting, -splitting):
        z = np.abs(energy + shift) + 1j * gamma
        u2 = (1 + np.sqrt(z**2 - delta**2) / z) / 2
        v2 = 1 - u2
        denominator = np.abs(u2 + barrier * (u2 - v2)) ** 2
        andreev, normal = np.abs(u2 * v2), np.abs(u2 - v2) ** 2 * barrier * (barrier + 1)
        total += (1 + barrier) * (1 + (andreev - normal) / denominator) / 2
    kernel = np.cosh(np.clip((BIAS[:, None] - energy) / (0.1723467 * kelvin), -50, 50)) ** -2.0
    return kernel @ total / kernel.sum(axis=1)


@pytest.mark.parametrize(
    "truth",
    [
        (0.4, 0.01, 0.2, 0.0, 0.0),
        (0.3, 0.06, 0.3, 0.0, 0.0),
        (0.45, 0.005, 0.15, 0.4, 0.0),
        (0.35, 0.005, 0.2, 0.9, 0.0),
        (0.4, 0.015, 0.15, 0.0, 0.18),
        (0.4, 0.01, 0.15, 0.3, 0.07),
    ],
    ids=str,
)
def test_the_fit_recovers_its_parameters(truth):
    measured = end(1.7 * tunnel_spectrum(*truth) + 0 * B)
    fit = measured.fit
    assert not measured.states or truth[3]
    assert not fit.is_poor
    assert (fit.model, fit.splitting is None) == ("BTK" if truth[3] else "Dynes", not truth[4])
    found = fit.delta, fit.broadening, fit.temperature, fit.transparency, fit.splitting or (0, 0)
    for (value, _), true, slack in zip(
        found, truth, (0.003, 0.004, 0.03, 0.03, 0.003), strict=True
    ):
        assert value == pytest.approx(true, abs=slack)


def test_differentiating_a_current_makes_no_spin_splitting():
    slope = np.gradient(np.cumsum(tunnel_spectrum(0.4, 0.01, 0.1, 0, 0)))
    spectrum = xr.Dataset({"g_ll": ("bias", slope)}, {"bias": BIAS})
    assert inspect_maps(spectrum).ends["g_ll"].fit.splitting is None


@pytest.mark.parametrize("seed", range(4))
def test_the_error_of_delta_allows_for_a_shoulder(seed):
    height, centre = np.random.default_rng(seed).uniform([0.1, 0.2], [0.4, 0.33])
    delta = end(tunnel_spectrum(0.5, 0.07, 0.3, 0, 0) + height * pair(centre, 0.07)).fit.delta
    assert abs(delta.value - 0.5) <= 2 * delta.error < 0.1


def test_a_background_that_bends_is_fitted():
    fit = end(tunnel_spectrum(0.5, 0.01, 0.4, 0, 0) * (1 - 0.2 * V**2)).fit
    assert not fit.is_poor
    assert fit.delta.value == pytest.approx(0.5, abs=0.005)


def test_a_fit_that_misses_is_called_poor():
    inspection = inspected(tunnel_spectrum(0.5, 0.02, 0.2, 0, 0) + 1.5 * pair(0.2, 0.04))
    assert inspection.ends["g_ll"].fit.is_poor
    assert dict(findings(inspection)["Local conductance"])["Fit"].startswith("POOR")
