"""The simulated world, its instrument, and a model for a device of one's own."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.linalg import eigvals_banded

import majofast as mf
from majofast.cli.main import main
from majofast.errors import InputError
from majofast.inference.maps import instrument, profiles, search, shipped
from majofast.inference.maps.calibration import held_logit, runs
from majofast.inference.maps.model import MapClassifier, hands
from majofast.inference.maps.simulated import World, truth, warmed, white_sigma
from majofast.inference.maps.training import Measurements
from majofast.inference.maps.view import MAX_FIELDS, Scan, view
from majofast.inference.maps.world import world_of
from majofast.measured import EXAMPLES, classify
from majofast.observables.transport import BOLTZMANN
from majofast.studies.map_devices import load_devices, simulate_devices
from majofast.studies.train_maps import train_map_classifier
from majofast.sweep import SweepConfig
from majofast.sweep import world as ranks
from majofast.sweep.plan import check_new, refuse_idle

DEVICE = {"length": 2, "spacing": 40, "sigma": 0.2, "mu": {"uniform": [0, 1]}, "zeeman": [0, 1.5]}


def test_no_two_parts_of_the_shipped_world_share_their_draws():
    parts = [part for device in shipped.devices().values() for part in world_of(device)]
    assert len({part.settings["seed"] for part in parts}) == len(parts)


@pytest.mark.parametrize(
    "change",
    [
        {"length": 0.5},
        {"length": 1},
        {"length": 4},
        {"length": [0.4, 3], "sigma": 0},
        {"delta": {"profile": [0.2, 0.3]}, "alpha": {"profile": [0.2, 0.3]}},
        {"device": "InAs-Al", "temperature": 0.03, "outputs": "conductance"},
        {"barrier_sites": 2, "normal_conductance": 0.3},
        {"subbands": 2, "width": 0.1},
    ],
)
def test_any_device_has_a_world(change):
    device = SweepConfig(**DEVICE | change, realizations=1000)
    configs = [SweepConfig(**part.settings) for part in world_of(device)]
    for config in configs:
        refuse_idle(config)
        assert device.bounds("length")[0] <= config.bounds("length")[0]
        assert config.bounds("length")[1] <= device.bounds("length")[1]
    wires = 1000 * len(device.length)
    assert wires <= sum(config.realizations for config in configs) <= wires + len(configs)


@pytest.mark.parametrize("count", [2, 3])
def test_wide_strips_hold_a_second_pair_of_majoranas(count):
    device = SweepConfig(**DEVICE | {"length": 3, "alpha": 0.2, "sigma": 0.02}, realizations=1000)
    world = World(world_of(device))
    part = [part.name for part in world.parts].index(f"{count}-subband strip")
    for bare in world.bare(part, range(4)):
        wire = bare.wire
        first = 38.0998 / wire.mass * (np.pi / (1000 * wire.width)) ** 2
        bottoms = first * (np.array([count - 1, count]) ** 2 - 1)
        assert np.hypot(wire.mu - bottoms, wire.delta).max() < 1.5
        clearance, _, _, second = truth(wire, np.array([1.5]), bare.potential)
        assert clearance < 1
        assert second < wire.delta / 4


def accepted_strips(**disorder):
    """A world and the number of its part of strips, whose sweep must pass under several seeds."""
    world = World(world_of(SweepConfig(**DEVICE | disorder | {"realizations": 1000})))
    part = [part.name for part in world.parts].index("2-subband strip")
    for seed in range(6):
        check_new(world.grids[part].config.replace(seed=seed))
    return world, part


def test_a_strip_that_its_disorder_overfills_is_gated_back_and_stops_no_training():
    world, part = accepted_strips(sigma=3, correlation_length=0.3)
    no_bumps = np.float32([[0.5, 1, 0.01, 0, 0, 0, 0, 0]])
    overfilled = (bare for bare in world.bare(part, range(30)) if not bare.device(no_bumps))
    assert all(np.isfinite(world.drawn(next(overfilled)).maps).all() for _ in range(4))


def test_a_wire_with_impurities_stops_no_training_on_its_strips():
    world, part = accepted_strips(impurity_density=10, impurity_amplitude=6)
    assert all(np.isfinite(world.drawn(bare).maps).all() for bare in world.bare(part, range(2)))


def test_a_conductance_that_underflows_is_seen_as_none():
    maps = np.ones((4, 12, 21), np.float32)
    maps[1::2] = 1e-42
    scan = Scan(np.linspace(0, 1, 12), np.linspace(-1, 1, 21), maps, 1.0, has_unit=True)
    assert all(np.isfinite(part).all() for part in view(scan))


WIRE = mf.Nanowire(5, mu=0.5, delta=0.22, alpha=0.4, spacing=25)
X = WIRE.positions
# Each wire's pairing and potential, and whether it is topological at a Zeeman energy of 1.2 meV.
PHASES = {
    "plain": (1, 0 * X, True),
    "depleted ends": (1, 10 * (np.abs(X - 2.5) > 2.3), True),
    "cut": (1, 15 * (np.abs(X - 2.2) < 0.1), False),
    "cut off centre": (1, 15 * (np.abs(X - 1.6) < 0.1), False),
    "trivial middle": (1, -3 * (np.abs(X - 2.5) < 1.2), False),
    "π junction": (np.sign(X - 2.5), 0 * X, False),
    "quasi-Majoranas": (1, 3 * np.exp(-((X / 0.6) ** 2)) - 3, False),
    "half is depleted": (1, 5 * (np.abs(X - 2.5) > 1.2), False),
}


@pytest.mark.parametrize(("pairing", "potential", "expected"), PHASES.values(), ids=PHASES)
def test_the_truth_is_one_pair_of_majoranas_around_one_bulk(pairing, potential, expected):
    wire = replace(WIRE, delta=0.22 * pairing)
    clearance, _, level, gap = truth(wire, np.array([0.3, 1.2]), 1.0 * potential)
    assert (clearance > 1).tolist() == [False, expected]
    levels = eigvals_banded(mf.hamiltonian(wire, 1.2, potential))[2 * wire.sites :]
    np.testing.assert_allclose([level[1], gap[1]], levels[:2], atol=1e-8)


def test_a_bump_is_the_box_that_its_row_describes():
    bumps = np.float32([[0.5, 0.1, 1e-4, 2, -1, -0.5, 0, 1], [1, 0.2, 1e-4, -1, 0, 0, -2, 0]])
    wire, potential = profiles.with_bumps(WIRE, 0 * X, bumps)
    middle, end = np.abs(X - 2.5) < 0.5, X > 4
    expected = 2 * middle - end, 0.22 * ~middle, 1 - middle / 2, 0.4 - 0.8 * end, 1.0 * middle
    found = potential, wire.delta, wire.g_profile, wire.alpha, wire.phase
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_random_profiles_span_all_scales_and_need_all_names():
    random = np.random.default_rng(0)
    drawn = np.array([profiles.draw_bumps(WIRE, 2, False, random) for _ in range(600)])
    names = {profiles.FAMILIES[profiles.family_of(WIRE, 2, bumps)] for bumps in drawn}
    assert set(profiles.FAMILIES) - names == {"short wire", "subbands"}
    for column in (profiles.POTENTIAL, profiles.PAIRING, profiles.G_FACTOR):
        sites = 2 * WIRE.sites * drawn[drawn[..., column] != 0, profiles.WIDTH]
        assert np.histogram(sites, [0, 3, 10, 30, 100, np.inf])[0].min() > 5


@pytest.fixture(scope="module")
def world():
    return World(world_of(SweepConfig(**DEVICE, realizations=60)))


@pytest.fixture(scope="module")
def devices(world):
    return [world.drawn(bare) for bare in world.bare(0, range(30))]


def test_stored_devices_are_those_drawn_and_a_lost_file_is_made_again(world, devices, tmp_path):
    simulate_devices(world, tmp_path, ranks.World(), 2, False)
    (tmp_path / "0-0.npy").unlink()
    simulate_devices(world, tmp_path, ranks.World(), 1, False)
    stored = {(one.part, one.row): one for one in load_devices(world, tmp_path)}
    assert len(stored) == sum(grid.rows for grid in world.grids)
    for device in devices:
        for own, kept in zip(device, stored[0, device.row], strict=True):
            np.testing.assert_allclose(own, kept, rtol=1e-6, atol=1e-30)


def test_the_instruments_thermal_average_is_the_solvers(world, devices):
    bare = min(world.bare(0, range(30)), key=lambda one: one.settings["dissipation"])
    device, bias = devices[bare.settings["realization"]], np.linspace(-0.25, 0.25, 41)
    wire, potential = profiles.with_bumps(bare.wire, bare.potential, device.bumps)
    probe = {"bias": bias, "leads": bare.leads, "dissipation": bare.settings["dissipation"]}
    exact = mf.conductance(wire, device.zeeman, potential, temperature=0.03, **probe)
    ours = warmed(device.conductances(np.arange(48)), device.bias, bias, BOLTZMANN * 0.03)
    for name, own in (("g_ll", ours[0]), ("g_rl", ours[1])):
        assert np.abs(own - exact[name].values).max() < 0.15 * np.abs(exact[name]).max()


def test_every_instrument_gives_a_finite_view(devices):
    random = np.random.default_rng(0)
    for number in range(200):
        device = devices[number % len(devices)]
        (rows,) = instrument.sweeps(1, instrument.field_count(random), random)
        scan = instrument.measure(
            instrument.severed(device) if number % 7 else device, rows, random
        )
        for seen in (scan, instrument.forge(scan, random)):
            assert all(np.isfinite(array).all() for array in view(seen))


def test_the_training_has_late_starts_and_holes():
    rows = instrument.sweeps(2000, 22, np.random.default_rng(0))
    assert np.mean(rows[:, 0] > 0.4 * rows[:, -1]) > 0.02
    assert np.mean(np.diff(rows).max(axis=1) > 0.25 * rows[:, -1]) > 0.02


def test_the_search_climbs_and_stays_among_trivial_devices(world, devices, monkeypatch):
    """A network stands in that is fooled by a low second level, and then by a high one."""
    monkeypatch.setattr(search, "careful_scan", lambda one, _: SimpleNamespace(field=0, of=one))
    monkeypatch.setattr(search, "raw_prediction", lambda _, scan: SimpleNamespace(logit=scan.of))
    monkeypatch.setattr(search, "is_deceptive", lambda device: True)
    gaps = []
    for sign in (-1, 1):
        monkeypatch.setattr(search, "held_logit", lambda _, one, sign=sign: sign * one.gap.mean())
        generations = search.search(None, world, devices, 6, np.random.default_rng(0))
        assert [len(each) for each in generations] == [6] * search.GENERATIONS
        assert not any(one.topological.any() for each in generations for one in each)
        gaps.append([one.gap.mean() for one in generations[-1]])
    assert np.median(gaps[0]) < 0.7 * np.median(gaps[1])


def test_threads_change_neither_the_batches_nor_the_search(world, devices, monkeypatch):
    monkeypatch.setattr(search, "is_deceptive", lambda device: True)
    network, outcomes = MapClassifier.pretrained().network, []
    for threads in (1, 64):
        random = np.random.default_rng(0)
        batches = list(Measurements(7 * devices, threads).epoch(random))
        *_, last = search.search(network, world, devices, 4, random, threads)
        outcomes.append([batches, [one.maps for one in last], random.random()])
    assert len(batches) == 3
    assert len(last) == 4
    np.testing.assert_equal(*outcomes)


def test_correlated_disorder_counts_by_its_integral():
    wire = mf.Nanowire(3000, spacing=20)
    for correlation in (0, 0.04):
        sums = mf.gaussian_disorder(wire, 1, correlation_length=correlation).reshape(-1, 100).sum(1)
        white = np.sqrt(np.mean(sums**2) / 100 * 20 / 10)
        assert white_sigma(
            {"sigma": 1, "spacing": 20, "correlation_length": correlation}
        ) == pytest.approx(white, rel=0.06)


def test_the_held_logit_is_the_highest_threshold_that_leaves_a_run():
    random = np.random.default_rng(0)
    for _ in range(30):
        fields, logits = (
            np.linspace(0, 1, count := random.integers(12, 60)),
            random.normal(size=count),
        )
        held = held_logit(fields, logits)
        assert runs(fields, logits >= held)
        assert not runs(fields, logits > held)


@pytest.mark.parametrize("count", [12, 49, 130, 5000])
def test_hands_cover_the_fields(count):
    for rows in hands(np.linspace(0, 1, count) ** 2):
        assert min(count, 30) <= len(rows) <= MAX_FIELDS
        assert rows[0] <= 0.05 * count < 0.9 * count <= rows[-1]


def test_device_file_to_verdict_on_maps(tmp_path, capsys):
    path, folder = tmp_path / "device.toml", tmp_path / "device"
    path.write_text(
        'length = 2\nspacing = 50\nsigma = 0.2\nmu = {uniform = [0, 1]}\nzeeman = "0:1.5:9"\n'
        "realizations = 100\n"
    )
    for _ in range(2):
        with pytest.raises(SystemExit) as stop:
            main(["run", str(path), "-o", str(folder), "--only", "maps", "--epochs", "1"])
        assert stop.value.code == 0
    assert "--model" in capsys.readouterr().out
    summary = json.loads((folder / "map-classifier" / "summary.json").read_text())
    assert summary["history"]["epochs"] >= 1
    assert "last_search" in summary

    # So few imitators cannot show that the trivial families are excluded.
    answer = classify(EXAMPLES / "simulated-matrix.csv", 3, g_factor=20, model=folder)
    assert answer.verdict == "zero-mode"
    assert answer.p_topological[answer.fields > 1.2].mean() > 0.5
    assert answer.nearest[0].settings["spacing"] == 50
    assert MapClassifier.load(folder).calibrations["nonlocal"].verdict_logit is None
    with pytest.raises(InputError, match="other settings"):
        train_map_classifier(SweepConfig.from_toml(path), folder, epochs=2)
    with pytest.raises(InputError, match="overwrite_sweep"):
        train_map_classifier(SweepConfig.from_toml(path, mu=0.5), folder, overwrite=True)
    assert MapClassifier.load(folder).origin["history"] == summary["history"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"realizations": 20}, "realizations"),
        ({"realizations": 10**6}, "realizations"),
        ({"delta": 0}, "delta above 0"),
        ({"potentials": np.zeros(50)}, "potentials"),
    ],
)
def test_a_device_that_cannot_serve_is_refused_before_any_work(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        train_map_classifier(SweepConfig(**DEVICE | change), tmp_path / "out")
    assert not (tmp_path / "out").exists()
