"""Fit unseen simulated wires, and count the right, the refused and the wrong fits.

    python benchmarks/fitted_wires.py short long noisy warm foreign --wires 50

Each wire's result is added to a file in build/, so the same command resumes.
"""

import argparse
import json
import logging
import time
from pathlib import Path

import numpy as np

import majofast as mf
from majofast.fitting import Device, fit_device
from majofast.support.cores import using_threads

GATE, ZEEMAN, BIAS = np.arange(192) * 0.025 - 0.5, np.linspace(0.2, 0.8, 4), [-0.05, 0.05]
SEED = 3  # not one that the search was developed on
KNOWN = {
    **{"length": 2, "mu": 0, "delta": 0.15, "mass": 0.03, "alpha": 0.1, "spacing": 20},
    **{"lead_mu": 6, "barrier_sites": 1, "barrier_height": 3, "lever_arm": 1},
    **{"sigma": 0.5, "correlation_length": 0.05, "dissipation": 0.015, "noise": 0.002},
}
RANGES = {"alpha": [0.05, 0.15], "lever_arm": [0.8, 1.2], "barrier_height": [2, 4]}
FAMILIES = {
    "short": KNOWN,
    "long": KNOWN | {"length": 3} | {name: {"uniform": ends} for name, ends in RANGES.items()},
    "noisy": KNOWN | {"noise": 0.02},
    "warm": KNOWN | {"temperature": 0.05},
    "foreign": KNOWN,
}
# What the true wires of the last family have in turn, and the model lacks
FOREIGN = (
    {"subbands": 2, "width": 0.11},
    {"parent_gap": 0.3},
    {"field_theta": 0.1},
    {"temperature": 0.05},
    {"delta": 0.16},
)


def measured(family, number):
    """The device, its true settings and potential, and its noisy maps."""
    device = Device(**FAMILIES[family])
    random = np.random.default_rng([SEED, list(FAMILIES).index(family), number])
    true = device.values(random.normal(size=len(device.unknowns)))
    true |= FOREIGN[number % len(FOREIGN)] if family == "foreign" else {}
    wire = device.wire(true)
    potential = mf.gaussian_disorder(
        wire, 0.5, int(random.integers(2**32)), correlation_length=0.05
    )
    options = {name: true[name] for name in ("temperature", "dissipation")}
    gated = potential - true["lever_arm"] * GATE[:, None]
    maps = mf.conductance(wire, ZEEMAN, gated, bias=BIAS, leads=device.leads(true), **options)
    maps = maps.map(lambda own: own + random.normal(0, device.noise, own.shape))
    return device, true, potential, maps.rename(wire="gate").assign_coords(gate=GATE)


def outcome(family, number):
    device, true, potential, maps = measured(family, number)
    began = time.process_time()
    fit = fit_device(maps, device, descents=50) if family == "foreign" else fit_device(maps, device)
    found = {
        "verdict": fit.verdict,
        "seconds": time.process_time() - began,
        "descents": fit.descents,
    }
    if not fit.is_good:
        return found
    invariant = mf.ring_invariant(
        device.wire(true), ZEEMAN, potential - true["lever_arm"] * GATE[:, None]
    )
    fitted = mf.ring_invariant(
        fit.wire, ZEEMAN, fit.potential - fit.values["lever_arm"] * GATE[:, None]
    )
    return found | {
        "correlation": np.corrcoef(fit.potential, potential)[0, 1],
        "sites covered": np.mean(np.abs(fit.potential - potential) < 2 * fit.potential_error),
        "covered": [bool(abs(v - true[k]) < 2 * error) for k, (v, error) in fit.parameters.items()],
        "same invariant": np.mean(fitted == invariant),
        "potential": fit.potential.tolist(),
        "values": {name: one.value for name, one in fit.parameters.items()},
    }


def outcomes(family, wires):
    path = Path("build", f"fitted-{family}.jsonl")
    path.parent.mkdir(exist_ok=True)
    rows = list(map(json.loads, path.read_text().splitlines())) if path.exists() else []
    for number in range(len(rows), wires):
        rows.append(outcome(family, number))
        with path.open("a") as file:
            print(json.dumps(rows[-1]), file=file)
    return rows[:wires]


def summarise(family, rows):
    good, seconds = [row for row in rows if row["verdict"] == "good"], [r["seconds"] for r in rows]
    right = 0 if family == "foreign" else sum(row["correlation"] >= 0.99 for row in good)
    print(f"{family}: {len(rows)} wires, {right} right, {len(good) - right} wrong but called good")
    print(f"  seconds: median {np.median(seconds):.1f}, most {max(seconds):.1f}")
    if good:
        print(f"  lowest correlation {min(row['correlation'] for row in good):.5f}")
    for name in ("sites covered", "covered", "same invariant"):
        if np.size(values := [row[name] for row in good]):
            print(f"  {name} {np.mean(values):.2%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="+", choices=FAMILIES)
    parser.add_argument("--wires", type=int, default=50)
    asked = parser.parse_args()
    logging.getLogger("majofast").setLevel("WARNING")
    with using_threads(1):
        for family in asked.families:
            summarise(family, outcomes(family, asked.wires))
