"""How well `majofast inspect` measures simulated maps, family by family.

Run as `python benchmarks/measured_inspect.py [MAPS] [SEED]`. The methods were developed on seeds
below 100, and the default seed was not used for that.
"""

import sys

import numpy as np
import scipy
import xarray as xr
from lab_maps import FAULTS, Truth, lab_map, spoil

import majofast as mf
from majofast.measured import inspect_maps

SEED = 9160


def wire_map(seed, faults=FAULTS):
    """A disordered wire from majofast's own solver, with broad peaks."""
    random = np.random.default_rng(seed)
    wire = mf.Nanowire(random.choice([0.6, 1.0, 2.0]), mu=random.uniform(0, 1.5))
    potential = mf.gaussian_disorder(wire, random.uniform(0, 2), seed=int(random.integers(2**31)))
    zeeman, bias = np.linspace(0, 2, 60), np.linspace(-0.5, 0.5, 101)
    offset, width = random.uniform(-0.06, 0.06), random.uniform(0.02, 0.06)
    leads = mf.Leads(barrier_sites=1, barrier_height=random.uniform(30, 100))
    data = mf.conductance(
        wire, zeeman, potential, bias=bias - offset, leads=leads, dissipation=width / 2
    )
    # The leads shift and broaden the levels, so the truth is where the clean map bends down most.
    exact = mf.conductance(wire, zeeman, potential, bias=bias, leads=leads, dissipation=width / 2)
    folded = exact.g_ll.values + exact.g_ll.values[:, ::-1]
    bend = -np.diff(folded, 2)
    is_level = (bend > 0) & (bend == scipy.ndimage.maximum_filter1d(bend, 3))
    levels = np.where(is_level, np.abs(bias[1:-1]), np.nan)
    edge, values = np.full(len(zeeman), 0.45), data.g_ll.values
    truth = Truth(zeeman, bias, values, 0.01, offset, levels, edge, width, np.nan, np.empty(0))
    return spoil(truth, faults, random, scale=values.mean())


def inspected(truth):
    axes = {"field": ("field", truth.field, {"units": "T"}), "bias": truth.bias}
    return inspect_maps(xr.Dataset({"g_ll": (("field", "bias"), truth.conductance)}, axes))


def false_levels(truth, level, widths=1.0):
    """Where a level is found in the gap, over `widths` peak widths from its edge and any state."""
    slack = max(widths * truth.width, 1.5 * truth.step)
    near = (np.abs(truth.levels - level[:, None]) <= slack).any(axis=1)
    return (level < truth.edge - slack) & ~near


def score(truth):
    inspection = inspected(truth)
    end = inspection.ends["g_ll"]
    slack = max(truth.width / 2, 1.5 * truth.step)
    lowest = np.fmin.reduce(truth.levels, axis=1, initial=np.inf)
    inside = (lowest < truth.edge - truth.width) & np.isfinite(truth.coherence_peak)
    miss = abs(end.bias_offset.value - truth.offset)
    is_model = bool(np.isfinite(truth.coherence_peak))
    gap = truth.coherence_peak
    slopes = [g for state in end.states if (g := inspection.g_factor(state))]
    single = len(truth.g_factors) == 1 and slopes
    longest = single and max(slopes, key=lambda g: g.value / g.error)
    return {
        "False level, of fields": false_levels(truth, end.level),
        "Off by half a width, of fields": false_levels(truth, end.level, 0.5),
        "Offset within a step": [miss <= truth.step],
        "Offset within 2σ": [miss <= 2 * end.bias_offset.error],
        "Lowest state found, of fields": (np.abs(end.level - lowest) <= slack)[inside],
        "State listed in an empty gap": [bool(end.states)] * (is_model and not truth.levels.size),
        "Gap within 10%": [bool(end.gap and abs(end.gap.size.value - gap) <= 0.1 * gap)] * is_model,
        "g within 20%": [abs(longest.value / truth.g_factors[0] - 1) <= 0.2] if single else [],
    }


def main(count=200, seed=SEED):
    families = {"Broad peaks, white noise": lambda seed: lab_map(seed, ())}
    smoothed = (*FAULTS, "smoothing")
    families |= {f"+ {fault}": lambda seed, f=fault: lab_map(seed, (f,)) for fault in FAULTS}
    families["All four"] = lab_map
    families["All four, empty gap"] = lambda seed: lab_map(seed, states=0)
    families["All four, smoothed in both axes"] = lambda seed: lab_map(seed, smoothed)
    families["All four, simulated wires"] = wire_map
    families["The same, smoothed in both axes"] = lambda seed: wire_map(seed, smoothed)
    for number, (name, family) in enumerate(families.items()):
        scores = [score(family([int(seed), number, index])) for index in range(int(count))]
        if number == 0:
            print(f"| Maps | {' | '.join(scores[0])} |\n{'|---' * (len(scores[0]) + 1)}|")
        pooled = (np.concatenate([each[key] for each in scores]) for key in scores[0])
        cells = (
            f"{flags.mean():.{2 if flags.mean() < 0.02 else 1}%}" if len(flags) else "–"
            for flags in pooled
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
