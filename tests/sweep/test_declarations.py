"""Whatever is declared reaches the device, the file and the docs, with no further list to keep."""

import ast
import runpy
from pathlib import Path

import numpy as np
import pytest

import majofast as mf
from majofast.errors import InputError
from majofast.recipes import axes, outputs
from majofast.recipes.nanowire import NANOWIRE
from majofast.support.parameters import Quantity
from majofast.sweep import SweepConfig, SweepFile, config, open_sweep
from majofast.sweep.grid import Grid
from majofast.sweep.plan import check_new
from majofast.sweep.simulate import compute

SETTINGS = NANOWIRE.settings
ROOT = Path(__file__).parents[2]
# A device in which every setting matters. One that cannot act beside these goes into APART.
BASE = {
    "sigma": 0.5,
    "length": 0.4,
    "zeeman": [0.6, 1.1],
    "realizations": 1,
    "kind": "dot+smooth",
    "dot_length": 0.05,
    "dot_depth": 0.4,
    "smooth_height": 0.8,
    "smooth_width": 0.1,
    "barrier_sites": 2,
    "barrier_height": 3.0,
    "outputs": ["conductance"],
    "bias": [0.05],
}
APART = {f"normal_conductance{end}": {"barrier_height": 0} for end in ("", "_right")}
APART |= {name: {"subbands": 2, "width": 0.1} for name in ("subbands", "width", "disorder_across")}
APART["field_phi"] = {"field_theta": 0.3}
APART |= {f"{k}_right": {"feature_end": "both"} for k in BASE if k.startswith(("dot_", "smooth_"))}
APART |= {name: {"patches": 2, "patch_share": 0.3} for name in SETTINGS if "patch" in name}
IMPURITIES = {"impurity_density": 30, "impurity_amplitude": 1}
APART |= dict.fromkeys([*IMPURITIES, "screening_length"], IMPURITIES)
APART["junction_parity"] = {"outputs": "free_energy", "junction_phase": 1}
PROBED = {"outputs": "quantum_capacitance", "readout_frequency": 1, "readout_linewidth": 0.01}
APART |= dict.fromkeys(axes.READOUT, PROBED)


def results(settings):
    grid = Grid(SweepConfig(**settings))
    found = compute(grid, grid.row_settings(np.arange(1)), None, threads=1)
    return np.concatenate([values.ravel() for values in found.values()])


def two_values(name):
    quantity, default = SETTINGS[name]
    if quantity.names:
        return quantity.names[-2:] if name == "junction_parity" else quantity.names[:2]
    if name == "phase":  # only its differences act
        return {"profile": [0, 1]}, {"profile": [0, 2]}
    if name == "impurity_density":
        return 30, 40
    if name == "width":
        return 0.1, 0.12
    if name == "covered_factor":
        return 1, 0.5
    start = BASE.get(name.removesuffix("_right"), default) or (1 if quantity.whole else 0.6)
    return start, start + 1 if quantity.whole else 1.25 * start


@pytest.mark.parametrize("name", SETTINGS)
def test_every_setting_changes_the_results(name):
    settings = BASE | APART.get(name, {})
    if name == "kind":
        settings |= {"kind": "smooth", "dot_length": None, "dot_depth": None}
        one, other = results(settings), results(BASE)
    else:
        one, other = (results(settings | {name: value}) for value in two_values(name))
    assert np.abs(one - other).max() > 1e-9


def test_the_dimensions_of_format_1_keep_their_order():
    stored = SweepFile(Path(__file__).with_name("format-1.sweep")).stored_settings
    assert [k for k in SETTINGS if k in stored] == [k for k in stored if k in SETTINGS]


def test_the_sweep_layer_names_no_parameter_and_no_output():
    names = {*SETTINGS, *NANOWIRE.lists, *outputs.OUTPUTS, *axes.AXES} - {
        "zeeman",
        "sigma",
    }  # which all recipes have
    for path in (ROOT / "majofast" / "sweep").glob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        used = {node.value for node in nodes if isinstance(node, ast.Constant)}
        used |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        assert not used & (names - {"kind"}), path  # NumPy's types have a kind too


def test_the_indicators_of_a_named_device_are_outputs(run):
    names = [
        "ring_invariant",
        "decay_length",
        "bulk_gap",
        "thermal_conductance",
        "transport_gap",
        "ldos",
    ]
    axes = {
        "bias": "-0.4:0.4:21",
        "energy": [0, 0.1],
        "position": [0, 0.5, 1],
        "map_zeeman": [0.3, 1],
    }
    settings = BASE | axes | {"outputs": names, "device": "InAs-Al", "dissipation": 0.01}
    path = run(SweepConfig(**settings))
    row, (wire, leads, potential) = open_sweep(path).squeeze(), SweepFile(path).device(0)
    assert wire.parent_gap == 0.3
    given, on_map = (wire, BASE["zeeman"], potential), (wire, [0.3, 1], potential)
    maps = mf.conductance(*on_map, bias=np.linspace(-0.4, 0.4, 21), leads=leads, dissipation=0.01)
    for name, expected in {
        "ring_invariant": mf.ring_invariant(*given),
        "decay_length": mf.decay_length(*given),
        "bulk_gap": mf.bulk_gap(wire, BASE["zeeman"]),
        "thermal_conductance": mf.thermal_conductance(*given, leads=leads, dissipation=0.01),
        "transport_gap": mf.transport_gap(maps),
        "ldos": mf.ldos(*on_map, energy=[0, 0.1], dissipation=0.01)[..., [0, 20, 39]],
    }.items():
        np.testing.assert_allclose(row[name], expected, rtol=1e-6, err_msg=name)
    for change, message in (
        ({"dissipation": 0}, "needs a broadening"),
        ({"bias": [0.1]}, "both signs"),
    ):
        with pytest.raises(InputError, match=message):
            check_new(SweepConfig(**settings | change))


def test_a_tunnel_probe_does_not_hide_the_phase(run):
    plain = SweepConfig(
        sigma=0, length=3, zeeman="1.1:2:10", realizations=1, barrier_sites=3, barrier_height=30
    )
    probed, wire = plain.replace(outputs="conductance"), mf.Nanowire(3)
    through = mf.visibility(wire, plain.zeeman, leads=mf.Leads(barrier_sites=3, barrier_height=30))
    for number, (settings, expected) in enumerate(
        [
            (probed, mf.visibility(wire, plain.zeeman)),
            (plain, through),
            (probed.replace(visibility_through="barriers"), through),
        ]
    ):
        path = run(settings, f"{number}.h5")
        np.testing.assert_allclose(open_sweep(path).visibility.squeeze(), expected, atol=1e-7)
    with pytest.raises(InputError, match="visibility_through"):
        run(plain, "mixed.h5", grow_from=path.with_name("0.h5"))


def test_a_new_output_is_one_entry(small, run, monkeypatch):
    def profile(batch, zeeman, bias, temperature):
        scale = batch.potentials[:, 0, None, None] + temperature
        return scale * np.outer(zeeman, bias)

    entry = outputs.Output({"p": Quantity("p")}, profile, ("zeeman", "bias"), ("temperature",))
    monkeypatch.setitem(outputs.OUTPUTS, "profile", entry)
    allowed = config.SHARED["outputs"]._replace(quantity=Quantity("", names=tuple(outputs.OUTPUTS)))
    monkeypatch.setitem(config.SHARED, "outputs", allowed)
    settings = small.replace(outputs="profile", bias=[1, 2], temperature=3)
    path = run(settings.replace(realizations=4), "new.h5", grow_from=run(settings))
    first = np.array([SweepFile(path).device(row).potential[0] for row in range(16)])
    expected = (first[:, None, None] + 3) * np.outer(small.zeeman, [1, 2])
    np.testing.assert_allclose(open_sweep(path).p.values.reshape(16, 9, 2), expected, rtol=1e-6)


def test_a_named_device_supplies_defaults(monkeypatch):
    monkeypatch.setitem(NANOWIRE.tables["device"], "Test-Wire", {"mass": 0.03, "alpha": 0.1})
    assert SweepConfig(device="test-wire", alpha=0.2) == SweepConfig(mass=0.03, alpha=0.2)


def test_a_profile_is_spread_along_each_wire(run):
    settings = SweepConfig(**BASE | {"length": [0.3, 0.5], "delta": {"profile": [0.1, 0.3]}})
    with SweepFile(run(settings)) as file:
        assert file.config == settings
        pairing = file.device(1).wire.pairing
    np.testing.assert_allclose(pairing[5:], np.linspace(0.1, 0.3, 50)[5:])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"barrier_height": 10}, "set barrier_sites too"),
        ({"barrier_height": {"uniform": [0, 5]}, "barrier_sites": 0}, "set barrier_sites too"),
        ({"barrier_height_right": 3}, "barrier_height_right does nothing"),
        ({"barrier_height_right": 3, "barrier_sites": 2, "barrier_sites_right": 0}, "sites_right"),
        ({"barrier_height": 1, "barrier_height_right": 3, "barrier_sites_right": 2}, "height does"),
        ({"feature_end": ["left", "both"]}, "feature_end does nothing"),
        ({"sigma": 0, "correlation_length": 0.1}, "there is no disorder"),
        ({"delta": 0, "closing_field": 2}, "there is no pairing"),
        ({"phase": [0, 1]}, "only its differences act"),
        ({"dot_depth_right": 1}, "no right end has it"),
        ({"patches": 3}, "set patch_share above 0"),
        ({"field_phi": 1}, "set field_theta too"),
        ({"width": 0.1}, "set subbands above 1"),
        ({"disorder_across": "random"}, "set subbands above 1"),
        ({"bias": "0:1:3"}, 'bias does nothing.*add "conductance"'),
        ({"temperature": 0.03}, "temperature does nothing"),
        ({"dissipation": [0, 0.1]}, "dissipation does nothing"),
        ({"map_zeeman": 1}, "map_zeeman does nothing"),
    ],
)
def test_a_setting_that_can_do_nothing_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        check_new(SweepConfig(**settings))


@pytest.mark.parametrize(
    ("settings", "leads"),
    [
        ({"barrier_sites": [0, 2]}, mf.Leads()),
        ({"barrier_sites_right": 2}, mf.Leads(barrier_sites=(0, 2), barrier_height=10)),
    ],
)
def test_a_height_that_some_barrier_has_is_accepted(settings, leads):
    check_new(accepted := SweepConfig(barrier_height=10, **settings))
    built = Grid(accepted).device(0).leads
    assert (built.left.barrier_sites, built.right.barrier_sites) == (0, leads.right.barrier_sites)


def test_devices_are_compared_with_a_sweeps_ranges():
    trained = SweepConfig(mu={"uniform": [0, 2]}, barrier_sites_right=2)
    assert not trained.mismatches(mf.Nanowire(99, mu=1.5), mf.Leads(barrier_sites=(0, 2)))
    found = trained.mismatches(mf.Nanowire(1, mu=3, closing_field=2), mf.Leads(mu=(None, 25)))
    assert set(found) == {"mu", "closing_field", "lead_mu_right", "barrier_sites_right"}


def test_the_tables_in_the_docs_follow_the_declarations():
    for page, text in runpy.run_path(ROOT / "docs" / "update_tables.py")["pages"]().items():
        assert page.read_text() == text, "run python docs/update_tables.py"


def test_each_end_has_its_own_feature_and_patches_belong_to_the_bulk():
    settings = {"length": 1, "sigma": 0, "kind": "dot", "feature_end": "both", "dot_length": 0.1}
    settings |= {"dot_depth": 1, "dot_length_right": 0.2, "dot_depth_right": 2}
    settings |= {"patches": 1, "patch_share": 0.2, "patch_depth": 3, "covered_factor": 0.5}
    (row,) = Grid(SweepConfig(**settings)).row_settings(np.arange(1))
    wire, _, potential = NANOWIRE.device(row)
    wells = -np.repeat([1, 0, 3, 0, 2], [10, 30, 20, 20, 20])
    np.testing.assert_array_equal(potential, wells)
    np.testing.assert_array_equal(wire.pairing, 0.2 * (wells == 0))
    np.testing.assert_array_equal(wire.g_profile, np.where(wells, 1, 0.5))
    bulk = NANOWIRE.device(NANOWIRE.without_feature(row))
    np.testing.assert_array_equal(bulk.potential, np.where(wells == -3, -3, 0))
