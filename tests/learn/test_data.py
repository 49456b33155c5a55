import shutil

import h5py
import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

from majofast.errors import InputError
from majofast.learn import SweepDataset, Wires
from majofast.sweep import open_sweep, run_sweep


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_dataset_with_workers_equals_the_file(sweep, context):
    dataset = SweepDataset(sweep, sigma_max=0.6)
    assert dataset[-1]["sigma"] == pytest.approx(0.6)
    workers = 2 if context == "fork" else 1
    batches = list(DataLoader(dataset, 7, num_workers=workers, multiprocessing_context=context))
    with open_sweep(sweep) as file:
        for name in ("splitting", "visibility"):
            expected = file[name].sel(sigma=[0.2, 0.6]).values.reshape(-1, 37).astype("f4")
            np.testing.assert_array_equal(torch.cat([batch[name] for batch in batches]), expected)


def test_split_is_95_to_5_and_disjoint(wires):
    split = wires.split(seed=3)
    assert len(split.test) == 0.05 * len(wires)
    assert len(split.validation) > 0
    np.testing.assert_array_equal(
        np.sort(np.concatenate([part.rows for part in split])), wires.rows
    )


def test_split_keeps_one_disorder_pattern_on_one_side(config, tmp_path):
    path = tmp_path / "mu.h5"
    run_sweep(config.replace(mu=[0.5, 1], length=1, realizations=10), path, progress=False)
    for part in Wires.from_sweep(path).split():
        assert set(np.unique(part.patterns, return_counts=True)[1]) == {2}


def test_partial_sweep_is_refused_or_gives_only_finished_wires(sweep, wires, tmp_path):
    path = shutil.copy(sweep, tmp_path)
    with h5py.File(path, "r+") as file:
        file["done"][0] = 0
    with pytest.raises(InputError, match=r"partial sweep \(240 of 320"):
        SweepDataset(path)
    finished = Wires.from_sweep(path, partial=True)
    np.testing.assert_array_equal(finished.curves(), wires.within(0.6).curves())


def test_empty_range_and_too_few_wires(sweep, wires):
    with pytest.raises(InputError, match="no wire has sigma from 1 to 2"):
        Wires.from_sweep(sweep, sigma_min=1, sigma_max=2)
    with pytest.raises(InputError, match="too few wires"):
        wires[:10].split()


def test_dataset_gives_every_output_of_the_sweep(config, tmp_path):
    changes = {"outputs": ["conductance", "next_level"], "bias": "-0.1:0.1:5", "mu": [0.5, 1]}
    path = tmp_path / "maps.h5"
    run_sweep(config.replace(length=0.5, realizations=1, **changes), path, progress=False)
    dataset = SweepDataset(path)
    batch = next(iter(DataLoader(dataset, len(dataset))))
    with open_sweep(path) as file:
        for name in ("next_level", "g_ll", "g_lr", "g_rl", "g_rr"):
            expected = file[name].values.reshape(8, 37, -1).squeeze().astype("f4")
            np.testing.assert_array_equal(batch[name], expected)
    assert sorted(dataset.wires.values("mu")) == [0.5] * 4 + [1] * 4
    assert set(SweepDataset(path, channels=["g_ll"])[0]) == {"g_ll", "sigma", "length"}
    with pytest.raises(InputError, match="'g_ll'"):
        SweepDataset(path, channels=["conductance"])


def test_arrays_take_further_channels_and_no_masks(wires):
    given = wires.read("splitting"), wires.read("visibility"), wires.length, wires.sigma
    own = Wires.from_arrays(*given, doubled=2 * given[0])[5:9]
    np.testing.assert_array_equal(own.curves(["doubled"])[:, 0], 2 * given[0][5:9])
    for index in range(4):
        masked = [np.ma.masked_equal(x, x.max()) if i == index else x for i, x in enumerate(given)]
        with pytest.raises(InputError, match="masked"):
            Wires.from_arrays(*masked)
