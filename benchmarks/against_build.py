"""This build against another, in processor time on one thread. Needs an idle machine.

    python benchmarks/against_build.py OTHER/.venv/bin/python [WORD ...]

The two take turns at each call, so that a drift in the machine's speed hits both alike. Words pick
the calls whose names hold one of them.
"""

import os
import subprocess
import sys
import time
from functools import partial

import numpy as np

import majofast as mf

ROUNDS = 5


def calls():
    random, fields, few = np.random.default_rng(0), np.linspace(0, 2, 512), np.linspace(0, 2, 64)
    sigmas = random.permutation(np.linspace(0.1, 6, 25))
    wires = [mf.Nanowire(length) for length in np.linspace(0.6, 15, 25)]
    paper = [(w, s * random.standard_normal(w.sites)) for w, s in zip(wires, sigmas, strict=True)]
    wire, long = mf.Nanowire(3.0), mf.Nanowire(750.0)
    many, rough = random.standard_normal((512, wire.sites)), random.standard_normal(long.sites)
    probe = mf.Leads(mu=25, barrier_sites=2, barrier_height=10)

    def over_paper(solve):
        return lambda threads: [solve(w, fields, v, threads=threads) for w, v in paper]

    def in_a_loop(solve):
        """At 200 points, one by one, each with its own field and potential."""
        points = list(zip(np.linspace(0, 2, 200).tolist(), many[:200], strict=True))

        def loop(threads):
            options = {} if solve is mf.hamiltonian else {"threads": threads}
            for field, potential in points:
                solve(wire, field, potential, **options)

        return loop

    def gap(zeeman, **parameters):
        own = mf.Nanowire(3.0, **parameters)
        return lambda threads: mf.bulk_gap(own, zeeman)

    def curve(solve, zeeman=fields, options=None, **parameters):
        return partial(solve, mf.Nanowire(3.0, **parameters), zeeman, many[0], **options or {})

    wave = 1 + 0.3 * np.sin(np.arange(wire.sites) / 17)
    uneven = {"g": {"g_profile": wave}, "alpha": {"alpha": 0.5 * wave}}
    parent, tilt = {"parent_gap": 0.3}, {"field_angle": (0.1, 0.3)}
    looped = (mf.splitting, mf.visibility, mf.ring_invariant, mf.conductance, mf.hamiltonian)
    bias = np.linspace(-0.3, 0.3, 161)
    across_gap = {"bias": 1.5 * bias, "leads": probe, "temperature": 0.03}
    strip = {"subbands": 3, "width": 0.12, "mu": 7.0}
    a_map = partial(mf.conductance, wire, few, many[0], bias=bias, leads=probe)
    return {
        "splitting, paper's wires": over_paper(mf.splitting),
        "visibility, paper's wires": over_paper(mf.visibility),
        "four levels, paper's wires": over_paper(mf.spectrum),
        "eigenstates, 64 fields": partial(mf.eigenstates, wire, few, many[0]),
        "map at zero temperature": a_map,
        "map at 30 mK": partial(a_map, temperature=0.03),
        "map at 30 mK and 2 µeV": partial(a_map, temperature=0.03, dissipation=0.002),
        "splitting, 512 potentials": partial(mf.splitting, wire, 1.3, many),
        "visibility, 512 potentials": partial(mf.visibility, wire, 1.3, many),
        "conductance, 512 potentials": partial(mf.conductance, wire, 1.3, many, leads=probe),
        **{
            f"splitting, 75,000 sites, σ {sigma}": partial(
                mf.splitting, long, fields, sigma * rough
            )
            for sigma in (0.1, 0.5, 1, 2, 4)
        },
        **{
            f"{solve.__name__}, uneven {name}": curve(solve, **parameters)
            for solve in (mf.splitting, mf.ring_invariant)
            for name, parameters in uneven.items()
        },
        "splitting, parent": curve(mf.splitting, **parent),
        "map at 30 mK across a parent's gap": curve(mf.conductance, few, across_gap, **parent),
        "splitting, tilted": curve(mf.splitting, **tilt),
        "conductance, tilted": curve(mf.conductance, fields, {"bias": 0.1}, **tilt),
        "splitting, three subbands": curve(mf.splitting, few, **strip),
        "conductance, three subbands": curve(mf.conductance, few, {"bias": 0.1}, **strip),
        **{f"{solve.__name__} in a loop": in_a_loop(solve) for solve in looped},
        "bulk gap, 512 fields": gap(fields),
        "bulk gap, parent, 512 fields": gap(fields, **parent),
        "bulk gap, parent, one field": gap(1.3, **parent),
        "bulk gap, tilt, 512 fields": gap(fields, **tilt),
        "bulk gap, tilt, one field": gap(1.3, **tilt),
        "bulk gap, both, 64 fields": gap(few, **parent, **tilt),
    }


def serve():
    known = calls()
    for line in sys.stdin:
        began = time.process_time()
        known[line.strip()](threads=1)
        print(time.process_time() - began, flush=True)


def compare(other, words):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    options["env"] = os.environ | {"OMP_NUM_THREADS": "1"}
    with (
        subprocess.Popen([other, __file__], **options) as theirs,
        subprocess.Popen([sys.executable, __file__], **options) as ours,
    ):

        def seconds(process, name):
            print(name, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        print(f"{'call':38}{'other, ms':>10}{'this, ms':>10}{'ratio':>8}")
        for name in calls():
            if not words or any(word in name for word in words):
                times = [
                    [seconds(each, name) for each in (theirs, ours)] for _ in range(ROUNDS + 1)
                ]
                before, after = 1e3 * np.median(times[1:], axis=0)
                print(f"{name:38}{before:10.2f}{after:10.2f}{before / after:8.1f}", flush=True)


if __name__ == "__main__":
    compare(sys.argv[1], sys.argv[2:]) if sys.argv[1:] else serve()
