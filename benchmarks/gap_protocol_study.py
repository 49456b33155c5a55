"""The gap protocol beside our verdict, on the same simulated devices.

Run as `python benchmarks/gap_protocol_study.py [--devices N] [--varied N] [--model DIR]`, and
again to resume. Each device is simulated once, and kept in the folder with the protocol's regions.
Our verdict gets only the middle one of the three barrier settings.
"""

import argparse
from pathlib import Path

import map_devices
import numpy as np
import xarray as xr
from scipy import ndimage, stats

import majofast as mf
from majofast.inference.maps.calibration import runs
from majofast.inference.maps.decision import decide
from majofast.inference.maps.model import MapClassifier
from majofast.inference.maps.view import CHANNELS, Scan
from majofast.inference.zero_modes import inside
from majofast.measured import gap_protocol

ZEEMAN, GATE = 0.025 * np.arange(48), 0.06 * np.arange(-6, 18)  # meV
ENERGIES = 0.004 * (np.arange(-42, 42) + 0.5)
SPACING, KELVIN, LOSS, NOISE = 30, 0.04, 0.002, 1e-4
# What differs from the whole maps at ±0.15 mV in steps of 5 µV. Both methods get these.
MAPS = {
    "As simulated": {},
    "Fields up to 0.8 meV": {"fields": slice(33)},
    "Biases within ±0.08 mV": {"reach": 0.08},
    "Every other field and gate value": {"fields": slice(0, None, 2), "gates": slice(0, None, 2)},
    "Bias steps of 2.5 µV": {"step": 0.0025},
}
# What differs from the protocol's own thresholds.
THRESHOLDS = {
    "gap_share = 0.01": {"gap_share": 0.01},
    "gap_share = 0.2": {"gap_share": 0.2},
    "gapless_boundary = 0.3": {"gapless_boundary": 0.3},
    "One barrier setting": {"barriers": slice(1, 2)},
}


def draw(random):
    """An InAs-Al wire. Half are even, and the others have smooth barriers, dots or puddles."""
    ranges = {"delta": (0.15, 0.35), "alpha": (0.1, 0.3), "closing_field": (2, 6)}
    settings = {name: random.uniform(*limits) for name, limits in ranges.items()}
    wire = mf.Nanowire.named("InAs-Al", random.uniform(2, 3.6), mu=0, spacing=SPACING, **settings)
    sigma, seed = 0.1 * 25 ** random.random(), int(random.integers(2**31))
    potential = mf.gaussian_disorder(wire, sigma * np.sqrt(10 / SPACING), seed)
    kind = random.choice(["even", "barriers", "dots", "puddles"], p=[0.5, 0.2, 0.1, 0.2])
    for end in ("left", "right"):
        if kind == "barriers":
            sizes = random.uniform(0.3, 1.5), random.uniform(0.1, 0.3)
            potential = potential + mf.smooth_potential(wire, *sizes, end)
        if kind == "dots":
            wire, well = mf.end_dot(wire, random.uniform(0.08, 0.3), random.uniform(-1, 1), end)
            potential = potential + well
    if kind == "puddles":
        size, reach = random.uniform(0.1, 0.6), random.uniform(0.1, 0.4)
        potential = potential + mf.gaussian_disorder(wire, size, seed, correlation_length=reach)
    return wire, potential


def simulated(number):
    """Cold maps over (channel, barrier, gate, field, energy), and two truths at each point."""
    wire, potential = draw(np.random.default_rng([2207, number]))
    given = wire, ZEEMAN, potential - GATE[:, None]
    probe, maps = mf.Nanowire(1, mu=0.5, mass=wire.mass, spacing=SPACING), []
    for normal in (0.35, 0.6, 0.8):
        leads = mf.Leads(barrier_sites=1, normal_conductance=normal).metallic(probe)
        cold = mf.conductance(*given, bias=ENERGIES, leads=leads, dissipation=LOSS, threads=1)
        maps.append([cold[name].values for name in CHANNELS])
    return {
        "cold": np.array(maps, np.float32).swapaxes(0, 1),
        "length": wire.length,
        "strict": map_devices.truth(*given)[0],
        "ring": mf.ring_invariant(*given, threads=1) < 0,
    }


def measured(cold, number, fields=slice(None), gates=slice(None), reach=0.15, step=0.005):
    """The fields, the gate values, the biases, and the maps at a temperature and with noise."""
    bias = step * np.arange(-round(reach / step), round(reach / step) + 1)
    maps = map_devices.warmed(cold[:, :, gates, fields], ENERGIES, bias, KELVIN)
    maps += NOISE * np.random.default_rng(number).standard_normal(maps.shape, np.float32)
    return ZEEMAN[fields], GATE[gates], bias, maps


def protocol_regions(zeeman, gate, bias, maps, barriers=slice(None), **thresholds):
    dims, coordinates = ("barrier", "gate", "field", "bias"), {"field": zeeman, "gate": gate}
    named = {name: (dims, g[barriers]) for name, g in zip(CHANNELS, maps, strict=True)}
    whole = xr.Dataset(named, coordinates | {"bias": bias})
    return gap_protocol(whole, bias_offset=0, noise=3 * NOISE, **thresholds).pixels.regions.values.T


def prepare(number, is_varied, path):
    device = simulated(number)
    for name in MAPS if is_varied else list(MAPS)[:1]:
        seen = measured(device["cold"], number, **MAPS[name])
        device[name] = protocol_regions(*seen)
        if is_varied and not MAPS[name]:
            device |= {k: protocol_regions(*seen, **own) for k, own in THRESHOLDS.items()}
    map_devices.save(path, device | {"cold": device["cold"][:, 1:2]})


def our_regions(claimed):
    """As for a user, a gate value counts only beside a neighbour."""
    labels, _ = ndimage.label(claimed)
    joined = np.unique(labels[:-1][claimed[:-1] & claimed[1:]])
    return np.where(np.isin(labels, joined), labels, 0)


def our_decisions(device, number, model, **changes):
    zeeman, _, bias, maps = measured(device["cold"], number, **changes)
    known = bias[-1], 1.0, float(device["length"]), True
    return zeeman, [decide(Scan(zeeman, bias, g, *known), model) for g in maps[:, 0].swapaxes(0, 1)]


def report(title, method, found):
    """`found` holds each device's numbered regions, with its two truths at the same points."""
    masks = [(own == k, *truths) for own, *truths in found for k in np.unique(own[own > 0])]
    cells = [len(found), f"{np.mean([own.any() for own, *_ in found]):.1%}", len(masks)]
    for is_false in (
        [not strict[mask].any() for mask, strict, _ in masks],
        [not ring[mask].any() for mask, _, ring in masks],
    ):
        false = sum(is_false)
        most = stats.beta.ppf(0.95, false + 1, len(masks) - false) if false < len(masks) else 1
        cells.append(f"{false} = {false / max(len(masks), 1):.1%} (< {most:.1%})")
    points = [strict[mask] for mask, strict, _ in masks] or [[np.nan]]
    cells.append(f"{np.concatenate(points).mean():.1%}")
    print(f"| {title} | {method} | {' | '.join(map(str, cells))} |", flush=True)


def compare(name, paths, model):
    """Print both methods' rows for these maps, and for the whole maps those of other thresholds."""
    at = MAPS[name].get("gates", slice(None)), MAPS[name].get("fields", slice(None))
    theirs, ours, logits = {title: [] for title in (name, *THRESHOLDS)}, [], []
    for number, path in enumerate(paths):
        device = dict(np.load(path))
        truths = device["strict"][at], device["ring"][at]
        for title in theirs.keys() & device:
            theirs[title].append((device[title], *truths))
        zeeman, decisions = our_decisions(device, number, model, **MAPS[name])
        claimed = np.array([inside(zeeman, each.windows) for each in decisions])
        ours.append((our_regions(claimed), *truths))
        logits.append(np.where(claimed, [each.prediction.logit for each in decisions], -np.inf))
    report(name, "protocol", theirs[name])
    report(name, "ours", ours)
    if MAPS[name]:
        return
    possible = np.mean([our_regions(strict).any() for _, strict, _ in ours])
    print(f"Devices with a topological region: {possible:.1%}")
    titles = [title for title, found in theirs.items() if len(found) == len(paths)]
    for title in titles[1:]:
        report(title, "protocol", theirs[title])

    def stricter(threshold):
        for own, (_, *truths) in zip(logits, ours, strict=True):
            claimed = np.zeros(own.shape, bool)
            for gate in np.flatnonzero(own.max(axis=1) > threshold):
                claimed[gate] = inside(zeeman, runs(zeeman, own[gate] > threshold))
            yield our_regions(claimed), *truths

    for title in titles[:2]:
        wanted, low, high = sum(own.any() for own, *_ in theirs[title]), 0, 16
        while high - (middle := (low + high) / 2) > 0.01:
            is_enough = sum(own.any() for own, *_ in stricter(middle)) >= wanted
            low, high = (middle, high) if is_enough else (low, middle)
        report(f"At the yield of: {title}", f"ours, logit > {low:.2f}", list(stricter(low)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=2000)
    parser.add_argument("--varied", type=int, default=200, help="devices that get all variations")
    parser.add_argument("--model")
    parser.add_argument("--folder", type=Path, default=Path("results/gap-protocol"))
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    paths = [given.folder / f"{number}.npz" for number in range(given.devices)]
    for number, path in enumerate(paths):
        if not path.exists():
            prepare(number, number < given.varied, path)
    model = MapClassifier.load(given.model) if given.model else MapClassifier.pretrained()
    print("| Maps | Method | Devices | Yield | Regions | False | By the ring alone | True points |")
    compare(next(iter(MAPS)), paths, model)
    for name in MAPS:
        compare(name, paths[: given.varied], model)


if __name__ == "__main__":
    main()
