"""End to end: conductance maps at 30 mK, written as lab files, through extraction to a verdict.

Run as `python benchmarks/measured_maps.py [FOLDER] [WIRES]`. The sweep and the files are kept in
FOLDER, and a file that is there is not simulated again.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from majofast import Leads, conductance
from majofast.inference.classifier import PRETRAINED
from majofast.inference.examples import bulk_labelled
from majofast.inference.instrument import blur
from majofast.inference.scores import calibration_error, share
from majofast.inference.verdict import CONFIDENT
from majofast.inference.zero_modes import widest
from majofast.learn import Wires
from majofast.measured import classify, zeeman_per_tesla
from majofast.sweep import SweepConfig, SweepFile, run_sweep
from majofast.wire.transport import BOLTZMANN

SEED = 7030
G_FACTOR = 20.0
BIAS = np.linspace(-0.4, 0.4, 161)
PROBE = Leads(barrier_sites=1, barrier_height=100.0)
TEMPERATURE, DISSIPATION = 0.03, 0.002  # K, meV
THERMAL = BOLTZMANN * TEMPERATURE
NOISE = 0.002  # e²/h


def warm_conductance(wire, zeeman, potential, bias):
    """g_ll and g_rr at 30 mK. Dissipation keeps every peak wide enough for one fixed energy grid,
    which costs a fifth of the adaptive one; `check_thermal_average` compares the two."""
    steps = np.ceil((np.abs(bias).max() + 12 * THERMAL) / DISSIPATION)
    energy = DISSIPATION * np.arange(-steps, steps + 1)
    cold = conductance(wire, zeeman, potential, bias=energy, leads=PROBE, dissipation=DISSIPATION)
    kernel = DISSIPATION / (4 * THERMAL) / np.cosh((energy[:, None] - bias) / (2 * THERMAL)) ** 2
    return {end: cold[end].values @ kernel for end in ("g_ll", "g_rr")}


def check_thermal_average(wire, zeeman, potential):
    settings = {"leads": PROBE, "temperature": TEMPERATURE, "dissipation": DISSIPATION}
    exact = conductance(wire, zeeman, potential, bias=BIAS, **settings).g_ll.values
    error = np.abs(warm_conductance(wire, zeeman, potential, BIAS)["g_ll"] - exact).max()
    print(f"The fixed grid differs from the adaptive one by at most {error:.1e} e²/h.")


def lab_table(wire, zeeman, potential, random, bias=BIAS):
    """Both ends' noisy conductance in long form, over tesla and a bias with an unknown offset."""
    simulated = warm_conductance(wire, zeeman, potential, bias - random.uniform(-0.02, 0.02))
    tesla, volts = np.meshgrid(zeeman / zeeman_per_tesla(G_FACTOR), bias, indexing="ij")
    table = {"B (T)": tesla.ravel(), "bias (mV)": volts.ravel().round(9)}
    for end in ("g_ll", "g_rr"):
        values = simulated[end].ravel()
        table[f"{end} (e^2/h)"] = values + random.normal(0, NOISE, values.shape)
    return pd.DataFrame(table)


def report(title, answers, wires, rows):
    """One line of the table: `answers` against the truth, over the wires in `rows`."""
    p, level = np.full((2, len(rows), len(wires.zeeman)), np.nan)
    covered, wrong = [], []
    for line, row in enumerate(rows):
        answer = answers[row]
        at = np.abs(answer.zeeman[:, None] - wires.zeeman).argmin(axis=1)
        level[line, at] = answer.energy
        if answer.p_topological is not None:
            p[line, at] = answer.p_topological
            covered.append(answer.sigma_interval[0] <= wires.sigma[row] <= answer.sigma_interval[1])
        if answer.verdict == "zero-mode":
            low, high = widest(answer.zero_modes)
            inside = at[(answer.zeeman >= low) & (answer.zeeman <= high)]
            wrong.append(np.mean(wires.read("visibility")[row, inside] < 0) <= 0.5)
    truth, answered = wires.read("visibility")[rows] < 0, np.isfinite(p)
    print(
        f"| {title} | {len(rows)} "
        f"| {share(np.abs(level - wires.read('splitting')[rows]).ravel() < 0.01):.0%} "
        f"| {1 - len(covered) / len(rows):.1%} "
        f"| {calibration_error(p[answered], truth[answered]):.3f} "
        f"| {share(truth[p > CONFIDENT]):.1%} | {share(p[truth] > CONFIDENT):.1%} "
        f"| {share(covered):.1%} | {sum(wrong)} of {len(wrong)} |"
    )


def main(folder="results/measured", count=150, seed=SEED):
    folder, count = Path(folder, f"maps-{seed}"), int(count)
    folder.mkdir(parents=True, exist_ok=True)
    settings = {"seed": int(seed), "realizations": count, "zeeman": "0:2:64"}
    config = SweepConfig.from_toml(PRETRAINED / "training.toml", **settings)
    run_sweep(config, folder / f"{count}.h5", progress=False)
    sweep = SweepFile(folder / f"{count}.h5")
    wires = bulk_labelled(Wires.from_sweep(sweep.path))
    wire, _, potential = sweep.device(0)
    check_thermal_average(wire, wires.zeeman[::8], potential)
    ideal = blur(wires.read("splitting"), 0.002, 0.005, np.random.default_rng(config.seed))
    routes = {"True lowest level": [], "Map of one end": [], "Maps of both ends": []}
    for row, length in enumerate(wires.length):
        if not (path := folder / f"{row}.csv").exists():
            wire, _, potential = sweep.device(row)
            random = np.random.default_rng([config.seed, row])
            table = lab_table(wire, wires.zeeman, potential, random)
            table.to_csv(path, index=False, float_format="%.6g")
        answers = [
            classify((wires.zeeman, ideal[row]), length),
            classify(path, length, g_factor=G_FACTOR, conductance="g_ll"),
            classify(path, length, g_factor=G_FACTOR),
        ]
        for route, answer in zip(routes.values(), answers, strict=True):
            route.append(answer)
    print("| Input | Wires | Level within 10 µeV | Refused | Calibration | Precision ", end="")
    print("| Found | Coverage | Trivial `zero-mode` |")
    short = wires.length <= 3
    for name, rows in {"": short | ~short, ", L ≤ 3 µm": short, ", L > 3 µm": ~short}.items():
        for title, answers in routes.items():
            report(title + name, answers, wires, np.flatnonzero(rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
