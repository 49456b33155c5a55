"""The solvers against their peers, in one run: `make bench`. Needs an idle machine.

Our time is the whole public call at 512 fields. A peer's is its solve alone, at two random fields
of each wire. Nothing here fails for being slow; the assertions check that both sides agree.
"""

import time

import numpy as np
import peers
import pytest

import majofast as mf

FIELDS = np.linspace(0, 2, 512)
PROBE = mf.Leads(barrier_sites=2, barrier_height=10.0)
BIAS = 0.03


@pytest.fixture(scope="module")
def wires():
    """Each of the paper's 25 lengths once, with sigmas spread evenly over its range."""
    sigmas = np.random.default_rng(0).permutation(np.linspace(0.1, 6, 25))
    wires = [mf.Nanowire(length) for length in np.linspace(0.6, 15, 25)]
    return [(w, mf.gaussian_disorder(w, sigma)) for w, sigma in zip(wires, sigmas, strict=True)]


def splitting(wire, potential, threads=1):
    return mf.splitting(wire, FIELDS, potential, threads=threads)


def visibility(wire, potential, threads=1):
    return mf.visibility(wire, FIELDS, potential, threads=threads)


def four_levels(wire, potential):
    return mf.spectrum(wire, FIELDS, potential, threads=1)


def conductance(wire, potential):
    data = mf.conductance(wire, FIELDS, potential, bias=BIAS, leads=PROBE, threads=1)
    return data.to_array().values[..., 0].T


PEERS = {
    splitting: {"banded LU with ARPACK": peers.banded_lu_splitting, "eigsh": peers.eigsh_levels},
    visibility: {"solve_banded": peers.banded_solve_visibility, "Kwant": peers.kwant_visibility},
    four_levels: {"eigsh": lambda *point: peers.eigsh_levels(*point, levels=4)},
    conductance: {"Kwant": lambda *point: peers.kwant_conductance(*point, BIAS, PROBE)},
}


@pytest.mark.parametrize("ours", PEERS)
def test_against_peers(benchmark, record, wires, ours):
    curves = benchmark.pedantic(lambda: [ours(*wire) for wire in wires], rounds=3)
    per_point = benchmark.stats["median"] / (len(wires) * len(FIELDS))
    record("µs per point", 1e6 * per_point)
    for name, build in PEERS[ours].items():
        random, seconds = np.random.default_rng(1), []
        for (wire, potential), curve in zip(wires, curves, strict=True):
            for index in random.integers(len(FIELDS), size=2):
                solve = build(wire, FIELDS[index], potential)
                began = time.perf_counter()
                theirs = solve()
                seconds.append(time.perf_counter() - began)
                assert np.ravel(curve[index]) == pytest.approx(np.ravel(theirs), abs=1e-6)
        record(f"ms per point of {name}", 1e3 * np.mean(seconds))
        record(f"times faster than {name}", np.mean(seconds) / per_point)


@pytest.mark.parametrize("ours", [splitting, visibility])
@pytest.mark.parametrize("sites", [1_500, 15_000, 150_000])
def test_sites(benchmark, record, ours, sites):
    wire = mf.Nanowire(sites / 100)
    potentials = [mf.gaussian_disorder(wire, sigma) for sigma in (0.5, 3.0)]
    curves = benchmark.pedantic(ours, (wire, potentials), rounds=1 + 15_000 // sites)
    record("ns per site and field", 1e9 * benchmark.stats["median"] / (sites * curves.size))
    assert np.isfinite(curves).all()


@pytest.mark.parametrize("ours", [splitting, visibility])
@pytest.mark.parametrize("potentials", [1, 16])
def test_two_threads(benchmark, record, wires, ours, potentials):
    batches = [(wire, np.tile(potential, (potentials, 1))) for wire, potential in wires[::3]]
    seconds = {1: [], 2: []}

    def both():
        """Alternates, so that a drift in the machine's speed hits both alike."""
        curves = {}
        for threads, times in seconds.items():
            began = time.perf_counter()
            curves[threads] = [ours(*batch, threads) for batch in batches]
            times.append(time.perf_counter() - began)
        return curves

    curves = benchmark.pedantic(both, rounds=2 + 8 // potentials)
    record("speed-up", np.median(np.divide(seconds[1], seconds[2])))
    assert np.array_equal(curves[1], curves[2])
