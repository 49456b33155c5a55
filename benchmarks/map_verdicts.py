"""Verdicts on maps of simulated test devices, beside two baselines.

Run as `python benchmarks/map_verdicts.py [--model DIR] [--folder DIR] [FAMILY ...]`. The maps
are kept in the folder, and one that is there is not simulated again.

With `--families MODULE`, it scores those of a file in this folder instead. That file has a dict
`FAMILIES`, from each name to a function that takes a NumPy random generator and returns a
`Nanowire` and its potential. They are measured from 0 to 2 meV, and within ±0.4 mV.
"""

import argparse
import importlib
import time
import zlib
from dataclasses import replace
from functools import partial
from pathlib import Path

import map_devices as devices
import numpy as np

from majofast.inference.maps.model import MapClassifier
from majofast.inference.maps.verdict import classify_inspected
from majofast.inference.scores import calibration_error, share
from majofast.inference.zero_modes import wide_runs
from majofast.measured import classify, inspect_maps

IMITATORS = {
    "smooth barrier": devices.smooth_barrier,
    "wide barriers": devices.wide_barriers((0.4, 1.5)),
    "dot": devices.dot,
    "disorder": devices.disorder,
    "short wire": devices.short_wire,
    "Andreev chain": devices.chain,
    "subbands": devices.subbands,
    "high μ": devices.high_mu,
    "no spin-orbit": devices.no_spin_orbit,
    "tilted field": devices.tilted,
}
# How each is drawn, and how many there are.
FAMILIES = {
    "topological": (devices.topological, 200),
    "topological, quiet": (devices.quiet(devices.topological), 50),
    "topological, energies × 0.3": (devices.scaled(devices.topological, 0.3), 30),
    "topological, energies × 5": (devices.scaled(devices.topological, 5), 30),
    "trivial middle": (devices.trivial_middle, 160),
    "trivial middle, quiet": (devices.quiet(devices.trivial_middle), 60),
    "cut": (devices.cut, 60),
    "weak link": (partial(devices.cut, heights=(2, 6), widths=(0.02, 0.05)), 60),
    "π junction": (devices.junction, 60),
    "wide strip": (devices.wide_strip, 100),
    **{k: (devices.imitating(draw), 60 if "barrier" in k else 30) for k, draw in IMITATORS.items()},
    "mixed": (devices.mixed, 150),
}
INPUTS = {"four": ("g_ll", "g_lr", "g_rl", "g_rr"), "two": ("g_ll", "g_rr"), "one": ("g_ll",)}
COLUMNS = (
    *("Devices", "Count", "With a topological field", "Claimed", "Falsely"),
    *("Claimed fields that are topological", "Gap coverage", "Refused", "Curve", "Peaks"),
)


def simulated(family, draw, number, seed, folder):
    path = folder / f"{seed}-{zlib.crc32(family.encode()):08x}-{number}.npz"
    if not path.exists():
        random = np.random.default_rng([seed, zlib.crc32(family.encode()), number])
        wire, potential, sigma, scale, _ = device = devices.Device(*draw(random))
        topological, gap = devices.truth(wire, devices.ZEEMAN * scale, potential)
        known = {"gap": gap, "topological": topological, "sigma": sigma, "length": wire.length}
        devices.save(path, known | {"scale": scale, "maps": devices.measured(device, random)})
    with np.load(path) as stored:
        return dict(stored)


def judged(device, model, fewer_inputs=(), fields=slice(None)):
    """The device with our answers, and whether each baseline calls it topological."""
    length, maps = float(device["length"]), devices.dataset(device["maps"], device["scale"])
    began = time.process_time()
    whole = inspect_maps(maps.isel(zeeman=fields))
    device["four"] = classify_inspected(whole, length, model)
    device["seconds"] = time.process_time() - began
    for name in fewer_inputs:
        ends = {end: whole.ends[end] for end in INPUTS[name]}
        part = replace(whole, maps=whole.maps[list(ends)], ends=ends, transport_gaps={})
        device[name] = classify_inspected(part, length, model)
    left, right = whole.ends.values()
    width = 0.1 * device["scale"]
    device["peaks"] = bool(wide_runs(left.position, left.zero_bias & right.zero_bias, width))
    level = np.fmin(left.level, right.level)
    windows = classify((left.position, level), length).windows if np.isfinite(level).any() else ()
    device["curve"] = any(high - low >= 0.1 for low, high in windows)
    return device


def holds_gap(row, name="four"):
    low, high = row[name].gap_interval
    return low <= row["gap"][row[name].p_topological.argmax()] <= high


def line(title, rows):
    """A claim is false if none of its fields is topological."""
    claims = [row for row in rows if row["four"].verdict == "topological"]
    claimed = [row["topological"][row["four"].in_windows] for row in claims]
    columns = (
        [row["topological"].any() for row in rows],
        [row["four"].verdict == "topological" for row in rows],
        [not fields.any() for fields in claimed] + [False] * (len(rows) - len(claims)),
        [field for fields in claimed for field in fields],
        [holds_gap(row) for row in claims if row["four"].gap_interval],
        [row["four"].verdict == "outside-model" for row in rows],
        *([row[name] for row in rows] for name in ("curve", "peaks")),
    )
    cells = " | ".join(
        f"{sum(each)}/{len(each)} = {share(each):.1%}" if each else "" for each in columns
    )
    print(f"| {title} | {len(rows)} | {cells} |", flush=True)


def with_fields_missing(rows, model):
    for title, kept in (("from 0.8 meV", np.r_[20:50]), ("without 0.5 to 1.3", np.r_[:12, 33:50])):
        cut = [row | {k: row[k][kept] for k in ("topological", "gap")} for row in rows[:60]]
        line(f"  {title}", [judged(row, model, fields=kept) for row in cut])


def calibration(rows, name):
    rows = [row for row in rows if row[name].p_topological is not None]
    p = np.concatenate([row[name].p_topological for row in rows])
    error = calibration_error(p, np.concatenate([row["topological"] for row in rows]))
    sigmas = [(row[name].sigma_interval, row["sigma"]) for row in rows]
    sigma = share([low <= true <= high for (low, high), true in sigmas])
    gap = share([holds_gap(row, name) for row in rows if row[name].gap])
    print(f"| {name} | {len(rows)} | {error:.3f} | {sigma:.1%} | {gap:.1%} |")


def nonsense(rows, model):
    random = np.random.default_rng(0)
    spoilers = {
        "White noise": lambda g: random.normal(1, 0.1, g.shape),
        "Points shuffled": lambda g: random.permuted(g.reshape(4, -1), axis=1).reshape(g.shape),
        "Fields shuffled": lambda g: g[:, random.permutation(g.shape[1])],
        "Biases shuffled": lambda g: g[:, :, random.permutation(g.shape[2])],
        "Random walks (not in training)": lambda g: 5 + random.normal(0, 0.1, g.shape).cumsum(2),
        "Fields reversed": lambda g: g[:, ::-1],
    }
    print("| Maps | Refused, of four | Of one | Called topological |")
    for title, spoil in spoilers.items():
        sets = [(devices.dataset(spoil(r["maps"]), 1), float(r["length"])) for r in rows[:15]]
        four = [classify(maps, length, model=model).verdict for maps, length in sets]
        one = [classify(maps[["g_ll"]], length, model=model).verdict for maps, length in sets]
        counts = four.count("outside-model"), one.count("outside-model"), four.count("topological")
        print(f"| {title} | {' | '.join(f'{count / len(sets):.0%}' for count in counts)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FAMILY")
    parser.add_argument("--families", metavar="MODULE")
    parser.add_argument("--count", type=int, help="of devices in each family")
    parser.add_argument("--model")
    parser.add_argument("--folder", type=Path, default=Path("results/map-devices"))
    parser.add_argument("--seed", type=int, default=1702)
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    model = MapClassifier.load(given.model) if given.model else MapClassifier.pretrained()
    families = FAMILIES
    if given.families:
        families = {
            k: (v, 100) for k, v in importlib.import_module(given.families).FAMILIES.items()
        }
    print(f"| {' | '.join(COLUMNS)} |")
    for family in given.names or families:
        (draw, count), fewer_inputs = families[family], ("two", "one") * (family == "mixed")
        rows = [
            judged(simulated(family, draw, number, given.seed, given.folder), model, fewer_inputs)
            for number in range(given.count or count)
        ]
        line(family, rows)
        if family in ("topological", "trivial middle", "wide barriers"):
            with_fields_missing(rows, model)
        if family == "mixed":
            print(f"Seconds for four maps: {np.median([row['seconds'] for row in rows]):.2f}")
            print("| Input | Count | Calibration error | σ coverage | Gap coverage |")
            for name in INPUTS:
                calibration(rows, name)
            nonsense(rows, model)


if __name__ == "__main__":
    main()
