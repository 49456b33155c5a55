"""Verdicts on whole conductance maps, by the shipped model, for devices whose phase is known."""

import json
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import majofast as mf
from majofast.errors import InputError
from majofast.inference.maps.model import PRETRAINED, MapClassifier
from majofast.inference.maps.shipped import devices
from majofast.inference.maps.simulated import truth
from majofast.inference.maps.view import CHANNELS, Scan
from majofast.measured import classify, extract_level
from majofast.report.inspection import as_picture
from majofast.studies.classify import classify_file

ZEEMAN, BIAS = np.linspace(0, 2, 44), np.linspace(-0.35, 0.35, 101)
PROBE = mf.Leads(mu=25, barrier_sites=1, barrier_height=60)
TOPOLOGICAL = mf.Nanowire(length=4, mu=0.8, delta=0.25, alpha=0.4, closing_field=6)
# Its bulk is trivial up to 3 meV.
TRIVIAL = mf.Nanowire(length=5, mu=3, delta=0.25, alpha=0.4, closing_field=6)
INPUTS = {
    "nonlocal": ["g_ll", "g_lr", "g_rl", "g_rr"],
    "both ends": ["g_ll", "g_rr"],
    "one end": ["g_ll"],
}


def measure(wire, potential, seed=0):
    maps = mf.conductance(
        wire, ZEEMAN, potential, bias=BIAS, leads=PROBE, temperature=0.03, dissipation=0.003
    )
    random = np.random.default_rng(seed)
    return maps.map(lambda g: g + random.normal(0, 3e-4, g.shape), keep_attrs=True)


@pytest.fixture(scope="module")
def potential():
    return mf.gaussian_disorder(TOPOLOGICAL, 0.4, seed=2)


@pytest.fixture(scope="module")
def maps(potential):
    return measure(TOPOLOGICAL, potential)


@pytest.fixture(scope="module")
def answer(maps):
    return classify(maps, TOPOLOGICAL.length)


@pytest.fixture(scope="module", params=[(0.25, "left"), (0.25, "both"), (0.8, "both")], ids=str)
def imitator(request):
    barrier = mf.smooth_potential(TRIVIAL, 3.5, *request.param)
    return measure(TRIVIAL, mf.gaussian_disorder(TRIVIAL, 0.2, seed=1) + barrier)


def unitless(maps, energy=1.0, field=1.0, conductance=1.0):
    """The maps as a lab has them that knows neither its g-factor nor its amplifier's gain."""
    values = {name: (("field", "bias"), conductance * g.values) for name, g in maps.items()}
    return xr.Dataset(
        values, {"field": ("field", field * ZEEMAN, {"units": "T"}), "bias": energy * BIAS}
    )


def test_a_verdict_fits_no_trace_until_the_fit_is_asked_for(maps, monkeypatch):
    fitted = []
    monkeypatch.setattr("majofast.measured.measuring.gap.fit_trace", lambda *a: fitted.append(a))
    answer = classify(maps, TOPOLOGICAL.length)
    assert answer.to_dict()["verdict"] == "topological"
    assert not fitted
    end = answer.inspection.ends["g_ll"]
    assert (end.gap.size.value, end.fit, len(fitted)) == (end.gap_energy, None, 1)


def test_four_conductances_show_a_topological_bulk(answer, potential):
    is_topological = mf.ring_invariant(TOPOLOGICAL, ZEEMAN, potential) < 0
    assert answer.verdict == "topological"
    assert is_topological[answer.in_windows].all()
    assert np.mean((answer.p_topological > 0.5) == is_topological) > 0.9
    gap = mf.spectrum(TOPOLOGICAL, ZEEMAN, potential, levels=2)[answer.p_topological.argmax(), 1]
    assert answer.gap == pytest.approx(gap, rel=0.3)
    assert answer.gap_interval[0] < answer.gap < answer.gap_interval[1]
    assert answer.sigma_interval[0] < answer.sigma < answer.sigma_interval[1] < 1.5
    assert next(iter(answer.causes)) == "Majorana mode"
    assert sum(answer.causes.values()) == pytest.approx(1)
    assert json.loads(json.dumps(answer.to_dict(), allow_nan=False))["evidence"] == "nonlocal"


@pytest.mark.parametrize("names", [["g_ll"], ["g_rr"], ["g_ll", "g_rl"], ["g_ll", "g_lr"]])
def test_one_end_never_decides(maps, names):
    answer = classify(maps[names], TOPOLOGICAL.length)
    assert (answer.verdict, answer.evidence, answer.windows) == ("zero-mode", "one end", ())
    assert "both ends" in answer.next_measurement


@pytest.mark.parametrize("evidence", INPUTS)
def test_a_smooth_barrier_fools_no_input(imitator, evidence):
    answer = classify(imitator[INPUTS[evidence]], TRIVIAL.length)
    assert answer.evidence == evidence
    assert answer.verdict in ("zero-mode", "trivial")
    assert answer.near_zero
    assert "smooth barrier" in answer.alternative
    assert evidence == "nonlocal" or "nonlocal" in answer.next_measurement


@pytest.mark.parametrize(("energy", "field", "conductance"), [(5, 0.3, 1e-9), (0.25, 40, 3e7)])
def test_there_is_no_scale_to_get_wrong(maps, energy, field, conductance):
    usual, other = classify(unitless(maps)), classify(unitless(maps, energy, field, conductance))
    assert (other.verdict, other.field_unit) == (usual.verdict, "T")
    np.testing.assert_allclose(other.p_topological, usual.p_topological, atol=1e-3)
    np.testing.assert_allclose(other.windows, field * np.array(usual.windows))
    assert other.gap == pytest.approx(energy * usual.gap, rel=1e-3)


SAME = {
    "ends exchanged": lambda m: m.rename(g_ll="g_rr", g_rr="g_ll", g_lr="g_rl", g_rl="g_lr"),
    "axes descending": lambda m: m.isel(zeeman=slice(None, None, -1), bias=slice(None, None, -1)),
    "axes transposed": lambda m: m.transpose("bias", "zeeman"),
    "field negative": lambda m: m.assign_coords(zeeman=-m.zeeman),
    "other nonlocal sign": lambda m: m.assign({k: m[k].copy(data=-m[k]) for k in ("g_lr", "g_rl")}),
}


@pytest.mark.parametrize("change", SAME.values(), ids=SAME)
def test_conventions_change_nothing(maps, answer, change):
    other = classify(change(maps), TOPOLOGICAL.length)
    np.testing.assert_allclose(other.p_topological, answer.p_topological, atol=1e-3)
    np.testing.assert_allclose(other.levels, answer.levels, atol=1e-6)


GRIDS = {
    "offset": lambda m: m.assign_coords(bias=m.bias + 0.03),
    "dense": lambda m: m.interp(zeeman=np.linspace(0, 2, 301), bias=np.linspace(-0.35, 0.35, 401)),
    "coarse": lambda m: m.isel(zeeman=slice(None, None, 2), bias=slice(None, None, 2)),
    "uneven": lambda m: m.isel(bias=np.r_[0:30:3, 30:70, 70:101:3], zeeman=np.r_[0:12:3, 12:44]),
    "holes": lambda m: m.where(np.random.default_rng(0).random((len(ZEEMAN), len(BIAS))) > 0.05),
    "one end stopped": lambda m: m.assign(
        {k: m[k].where(m.zeeman < 1.7) for k in ("g_rr", "g_lr")}
    ),
}


@pytest.mark.parametrize("change", GRIDS.values(), ids=GRIDS)
def test_any_grid_gives_the_transition(maps, potential, change):
    answer = classify(change(maps), TOPOLOGICAL.length)
    # A quarter of the points no longer show this wire's faint gap closing well enough.
    assert answer.verdict == ("zero-mode" if change is GRIDS["coarse"] else "topological")
    transition = answer.fields[np.argmax(answer.p_topological > 0.5)]
    first = ZEEMAN[np.argmax(truth(TOPOLOGICAL, ZEEMAN, potential)[0] > 1)]
    assert transition == pytest.approx(first, abs=0.15)


LACKING = {
    "zero-bias peak lasts": lambda m: m.assign(g_rr=m.g_rr.where(m.zeeman < 0.8)),
    "cannot show a bulk": lambda m: m[["g_ll", "g_rr"]],
}


@pytest.mark.parametrize("cause", LACKING)
def test_missing_evidence_withholds_the_verdict(maps, cause):
    answer = classify(LACKING[cause](maps), TOPOLOGICAL.length)
    assert (answer.verdict, answer.windows) == ("zero-mode", ())
    assert cause in answer.explanation


@pytest.mark.parametrize(
    ("length", "bias", "zeeman"),
    [(4e-6, 1, 1), (4000, 1, 1), (4, 1e3, 1), (4, 1e-3, 1), (4, 1, 1e3)],
)
def test_a_wrong_unit_is_refused(maps, length, bias, zeeman):
    answer = classify(
        maps.assign_coords(bias=bias * maps.bias, zeeman=zeeman * maps.zeeman), length
    )
    assert answer.verdict == "outside-model"
    assert "unit" in answer.explanation


def test_no_gap_is_quoted_beyond_the_biases(maps):
    answer = classify(maps.sel(bias=slice(-0.07, 0.07)), TOPOLOGICAL.length)
    assert answer.p_topological.max() > 0.5
    assert (answer.gap, answer.gap_interval) == (None, None)
    assert any("past the measured biases" in note for note in answer.notes)


def test_ends_may_have_fields_of_their_own(maps):
    ends = maps[["g_ll", "g_rr"]].copy(deep=True)
    ends.g_ll[1::2] = ends.g_rr[::2] = np.nan
    answer = classify(ends, TOPOLOGICAL.length)
    assert answer.evidence == "both ends"
    assert answer.p_topological[answer.fields > 1.2].min() > 0.5 > answer.p_topological[:6].max()


NONSENSE = {
    "noise": lambda g, random: random.normal(1, 0.1, g.shape),
    "constant": lambda g, random: np.ones(g.shape),
    "points shuffled": lambda g, random: random.permutation(g.ravel()).reshape(g.shape),
    "fields shuffled": lambda g, random: g[random.permutation(len(g))],
    "biases shuffled": lambda g, random: g[:, random.permutation(g.shape[1])],
    "fields reversed": lambda g, random: g[::-1],
}


@pytest.mark.parametrize("evidence", ["nonlocal", "one end"])
@pytest.mark.parametrize("spoil", NONSENSE.values(), ids=NONSENSE)
def test_nonsense_is_refused(maps, spoil, evidence):
    spoilt = maps[INPUTS[evidence]].map(
        lambda g: g.copy(data=spoil(g.values, np.random.default_rng(1)))
    )
    answer = classify(spoilt, TOPOLOGICAL.length)
    assert (answer.verdict, answer.p_topological, answer.sigma) == ("outside-model", None, None)
    assert "--only maps" in answer.notes[-1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m[["g_lr"]], "no local conductance"),
        (lambda m: m.isel(zeeman=slice(0, 8)), "12 or more"),
        (lambda m: m.expand_dims(wire=2), "over field and bias"),
    ],
)
def test_maps_that_cannot_serve(maps, change, cause):
    with pytest.raises(InputError, match=cause):
        classify(change(maps))


def test_a_model_for_maps_takes_no_curve():
    with pytest.raises(InputError, match="--only curves"):
        classify((ZEEMAN, ZEEMAN), 3, model=MapClassifier.pretrained())


def test_the_nearest_devices_are_simulated_again_as_they_were_stored(answer):
    assert np.mean([one.topological.any() for one in answer.nearest]) > 0.5
    neighbour = answer.nearest[0]
    again = MapClassifier.pretrained().gallery.nearest(own_scan(neighbour.maps()), count=1)[0]
    assert again.settings == neighbour.settings
    assert again.likeness > 0.99


def test_no_nearest_device_is_a_strip_that_the_solvers_refuse(maps):
    gallery = MapClassifier.load(Path(__file__).parent / "stored-map-classifier").gallery
    nearest = gallery.nearest(own_scan(maps), count=8)
    assert 5 <= len(nearest) < 8
    for one in nearest:
        wire, potential = one._bare.wire, one._bare.potential
        assert np.isfinite(mf.splitting(wire, one.zeeman[[0, -1]], potential)).all()


def own_scan(maps):
    conductances = np.stack([maps[name].values for name in CHANNELS])
    return Scan(maps.zeeman.values, maps.bias.values, conductances, float(maps.bias[-1]))


@pytest.mark.parametrize("imitator", [(0.25, "both")], indirect=True)
def test_a_gate_gives_a_map_and_one_value_alone_is_no_region(maps, imitator, tmp_path):
    def along_a_gate(*slices):
        table = xr.concat(
            slices, xr.DataArray(0.1 * np.arange(len(slices)), dims="gate", name="gate")
        )
        names = {name: f"{name} (e^2/h)" for name in maps} | {
            "zeeman": "Vz (meV)",
            "bias": "bias (mV)",
        }
        path = tmp_path / f"{len(slices)}.csv"
        table.to_dataframe().reset_index().rename(columns=names | {"gate": "gate (V)"}).to_csv(
            path, index=False
        )
        return path

    answer = classify_file(along_a_gate(imitator, maps, maps), 4, folder=tmp_path / "report")
    assert (answer.verdict, answer.region.tolist()) == ("topological", [False, True, True])
    assert answer.p_topological.shape == (3, len(ZEEMAN))
    assert answer.p_topological[0].mean() < 0.5 < answer.p_topological[1, 25:].min()
    assert (tmp_path / "report" / "figures" / "gate.png").exists()
    lone = classify(along_a_gate(maps, imitator), 4)
    assert (lone.verdicts[0], lone.verdict) == ("topological", "zero-mode")
    assert "false alarm" in lone.explanation
    assert not any("neighbouring gate" in one.next_measurement for one in answer.answers)


def test_the_chemical_potential_of_a_parameter_map_is_a_gate(maps):
    along_mu = maps.expand_dims(mu=[0.5, 0.6])
    answer = classify(along_mu, 4)
    assert (answer.verdict, answer.gate.tolist()) == ("topological", [0.5, 0.6])
    with pytest.raises(InputError, match="a map at each of 2 values"):
        extract_level(along_mu)


def test_a_picture_leaves_unmeasured_fields_blank(maps):
    kept = np.r_[0:10, 25:44]
    picture = as_picture(maps.g_ll.isel(zeeman=kept[::-1]), "zeeman", 400)
    is_blank = picture.isnull().all("bias").values
    assert picture.zeeman.values[is_blank] == pytest.approx(ZEEMAN[[10, 24]])
    assert np.array_equal(picture.values[:, ~is_blank].T, maps.g_ll.values[kept])


@pytest.mark.parametrize("kept", [np.r_[:6, 26:44], np.r_[15:44], np.r_[26:44]], ids=len)
def test_missing_fields_do_not_make_an_imitator_topological(imitator, kept):
    answer = classify(imitator.isel(zeeman=kept), TRIVIAL.length)
    assert answer.verdict in ("zero-mode", "trivial")
    assert any("No field was measured" in note for note in answer.notes) == (kept[0] == 0)


def test_a_hole_beyond_the_transition_splits_the_ranges(maps):
    answer = classify(maps.isel(zeeman=np.r_[:29, 37:44]), TOPOLOGICAL.length)
    assert answer.verdict == "topological"
    assert answer.windows[0][1] <= ZEEMAN[28] < ZEEMAN[37] <= answer.windows[-1][0]
    peaks = answer.inspection.ends["g_ll"].zero_bias_peaks
    assert [peak.end.value for peak in peaks[-2:]] == pytest.approx(ZEEMAN[[28, 43]])


def test_nonlocal_columns_of_zeros_are_no_evidence(maps, tmp_path):
    table = maps.assign(g_lr=0 * maps.g_lr, g_rl=0 * maps.g_rl).to_dataframe().reset_index()
    table.rename(columns={"zeeman": "Vz (meV)", "bias": "bias (mV)"}).to_csv(
        tmp_path / "maps.csv", index=False
    )
    answer = classify(tmp_path / "maps.csv", 4)
    assert answer.evidence == "both ends"
    assert sum("never changes" in note for note in answer.notes) == 2


def test_the_shipped_models_are_small_and_this_one_knows_its_devices():
    weights = PRETRAINED.parents[2].glob("**/pretrained/*")
    assert sum(path.stat().st_size for path in weights) < 10e6
    assert list(MapClassifier.pretrained().origin["devices"]) == list(devices())
