"""Set 20 gates from a fitted potential, try them on the true wire, and compare with CMA-ES.

    python benchmarks/tuned_gates.py long --wires 10

It takes the fits of fitted_wires.py. CMA-ES gets the same wire, gap and start, and runs until it
has 99% of the gap that the gradients reach.
"""

import argparse
import time

import cma
import numpy as np
from fitted_wires import FAMILIES, measured, outcomes

from majofast.fitting import gate_row, topological_gap, tune_gates
from majofast.support.cores import using_threads

ZEEMAN, GATES, MOST_SOLVES = 0.5, 20, 5000
MUS = np.linspace(-1, 1, 21)[:, None] * ZEEMAN


def solves_of_cma(wire, potential, gates, goal):
    starts = np.linalg.lstsq(gates.T, (-MUS - potential).T)[0].T
    start = starts[topological_gap(wire, ZEEMAN, potential + starts @ gates).argmax()]
    search = cma.CMAEvolutionStrategy(start, 0.1, {"seed": 1, "verbose": -9})
    while search.countevals < MOST_SOLVES:
        tried = search.ask()
        gaps = topological_gap(wire, ZEEMAN, potential + np.array(tried) @ gates)
        search.tell(tried, list(-gaps))
        if gaps.max() >= goal:
            break
    return len(starts) + search.countevals


def compared(family, number, fit):
    device, true, potential, _ = measured(family, number)
    values, fitted = true | fit["values"], np.array(fit["potential"])
    wire, true_wire = device.wire(values), device.wire(true)
    gates, true_gates = (gate_row(wire, GATES, own["lever_arm"]) for own in (values, true))
    began = time.process_time()
    tuning = tune_gates(wire, ZEEMAN, fitted, gates)
    between = time.process_time()
    solves = solves_of_cma(wire, fitted, gates, 0.99 * tuning.gap)
    ended, one_gate = time.process_time(), np.linspace(-1.5, 1.5, 301)[:, None]
    return {
        "µeV untuned": 1e3 * topological_gap(true_wire, ZEEMAN, potential),
        "µeV with the best single gate": 1e3
        * topological_gap(true_wire, ZEEMAN, potential - one_gate).max(),
        "µeV if clean": 1e3 * topological_gap(true_wire, ZEEMAN, 0 * potential - one_gate).max(),
        "µeV predicted": 1e3 * tuning.gap,
        "µeV tuned": 1e3
        * topological_gap(true_wire, ZEEMAN, potential + tuning.voltages @ true_gates),
        "solves": tuning.solves,
        "solves of CMA-ES": solves,
        "seconds": between - began,
        "seconds of CMA-ES": ended - between,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=FAMILIES)
    parser.add_argument("--wires", type=int, default=10)
    asked = parser.parse_args()
    with using_threads(1):
        fits = enumerate(outcomes(asked.family, asked.wires))
        rows = [compared(asked.family, k, fit) for k, fit in fits if fit["verdict"] == "good"]
    print(f"{len(rows)} wires, {sum(row['µeV untuned'] > 0 for row in rows)} topological untuned")
    print(f"{'':32}{'least':>9}{'median':>9}{'most':>9}")
    for name in rows[0]:
        spread = np.quantile([row[name] for row in rows], [0, 0.5, 1])
        print(f"{name:32}" + "".join(f"{value:9.4g}" for value in spread))
