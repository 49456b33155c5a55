"""Averages against xarray's, and the command that draws them."""

import numpy as np
import pytest

from majofast.cli.main import main
from majofast.errors import InputError
from majofast.studies.plot import plot_sweep
from majofast.sweep import SweepFile, averages, open_sweep, run_sweep


@pytest.fixture(scope="module")
def maps(small, tmp_path_factory, unfinish):
    config = small.replace(mu=[1, -0.5, 0], outputs="conductance", bias="-0.2:0.2:5")
    path = tmp_path_factory.mktemp("maps") / "maps.h5"
    run_sweep(config.replace(map_zeeman="0:2:4"), path, progress=False)
    unfinish(path, [0, 1, 2, 10])
    return path


def drawn(figure):
    return figure.axes[0].collections[0].get_array().filled(np.nan).T


@pytest.mark.parametrize("seed", range(12))
def test_averages_are_xarrays(maps, seed, monkeypatch):
    monkeypatch.setattr(averages, "READ_VALUES", 50)
    random = np.random.default_rng(seed)
    result = ("visibility", "g_lr")[seed % 2]
    data = open_sweep(maps)[result]
    data = data.rename(map_zeeman="zeeman") if result == "g_lr" else data
    *kept, fixed = random.permutation(data.dims)[: 2 + seed % 3].tolist()
    expected = data.isel({fixed: 1}).astype(float)
    expected = expected.mean([name for name in expected.dims if name not in kept])
    found = averages.average(SweepFile(maps), result, kept, {fixed: 1})
    np.testing.assert_allclose(found.values, expected.transpose(*kept), rtol=1e-12, atol=1e-15)


def test_drawn_settings_are_binned(mixed, run):
    data = open_sweep(path := run(mixed)).splitting
    found = averages.average(SweepFile(path), "splitting", ["kind", "delta"], {})
    bins = np.minimum((data.delta - 0.15) / 0.15 * 16, 15).astype(int)
    for i, kind in enumerate(found.axes["kind"]):
        expected = [data.where((data.kind == kind) & (bins == j)).mean() for j in range(16)]
        np.testing.assert_allclose(found.values[i], expected, rtol=1e-12)
    assert plot_sweep(path, "kind", "sigma", mean=["zeeman", "mu"]).axes


def test_the_map_shows_the_named_wire_with_its_axes_in_order(maps):
    at = {"sigma": 1.9, "length": 0.9, "realization": 2}
    figure = plot_sweep(maps, "zeeman", "mu", show="splitting", at=at)
    expected = open_sweep(maps).splitting.sel(at, method="nearest").sortby("mu")
    np.testing.assert_array_equal(drawn(figure), expected.transpose("zeeman", "mu"))
    assert "sigma = 2 meV" in figure.get_suptitle()


def test_further_axes_and_results_get_panels(maps):
    figure = plot_sweep(maps, "zeeman", "bias", at={"mu": 0, "length": 0.9})
    titles = [panel.get_title() for panel in figure.axes if panel.get_title()]
    assert titles == 4 * ["sigma = 0.3 meV"] + 4 * ["sigma = 2 meV"]


def test_the_two_ends_share_their_colours(maps):
    at = {"sigma": 2, "length": 0.9, "mu": 0, "realization": 2}
    figure = plot_sweep(maps, "zeeman", "bias", at=at)
    ll, lr, rl, rr = (panel.collections[0] for panel in figure.axes[:4])
    assert ll.get_array().max() != rr.get_array().max()
    assert ll.get_clim() == rr.get_clim() != lr.get_clim() == rl.get_clim()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": "alpha"}, "no axis alpha; choose among"),
        ({"y": "zeeman"}, "named twice"),
        ({"show": "next_level"}, "has no next_level"),
        ({"at": {"mu": 7}}, "the sweep has -0.5 to 1"),
        ({"at": {"sigma": 0.3, "length": 0.3, "mu": 1}}, "none of these wires is finished"),
    ],
)
def test_bad_requests_are_explained(maps, options, message):
    with pytest.raises(InputError, match=message):
        plot_sweep(maps, **options)


def test_the_command_keeps_a_file_that_it_was_not_told_to_write(maps, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (mine := tmp_path / "maps-visibility-zeeman-mu.png").write_text("mine")
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["plot", str(maps), "--y", "mu", "--mean", "sigma", "--mean", "length"])
    assert mine.read_text() == "mine"
    assert (tmp_path / "maps-visibility-zeeman-mu-2.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(SystemExit, match=r"--at zeeman=1, or average it with --mean zeeman"):
        main(["plot", str(maps), "--x", "sigma", "--y", "mu"])
