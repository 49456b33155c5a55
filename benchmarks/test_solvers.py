"""The solvers against their peers, in one run: `make bench`. Needs an idle machine.

Our time is the whole public call at 512 fields. A peer's is its solve alone, at two random fields
of each wire. Nothing here fails for being slow; the assertions check that both sides agree.
"""

import time
from dataclasses import replace
from functools import partial

import numpy as np
import peers
import pytest

import majofast as mf

FIELDS = np.linspace(0, 2, 512)
PROBE = mf.Leads(barrier_sites=2, barrier_height=10.0)
BIAS = 0.03
BIASES = np.linspace(-0.3, 0.3, 161)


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


def seconds_of(*calls, rounds=5):
    """Median processor times. The calls take turns, so that a drift in speed hits all alike."""
    times = []
    for _ in range(rounds + 1):
        marks = [time.process_time()] + [(call(), time.process_time())[1] for call in calls]
        times.append(np.diff(marks))
    return np.median(times[1:], axis=0)


@pytest.fixture(scope="module")
def short():
    wire = mf.Nanowire(3.0)
    return wire, np.array([mf.gaussian_disorder(wire, 1.0, realization=n) for n in range(512)])


def a_map(wire, potential, fields=FIELDS[::8], **options):
    return mf.conductance(wire, fields, potential, bias=BIASES, leads=PROBE, threads=1, **options)


def test_a_parent(record, wires, short):
    dressed = [(replace(wire, parent_gap=0.3), potential) for wire, potential in wires]
    for ours in (splitting, conductance):
        fixed, parent = seconds_of(
            *(
                lambda each=each, ours=ours: [ours(*one) for one in each]
                for each in (wires, dressed)
            )
        )
        record(f"{ours.__name__}, times the cost without", parent / fixed)
    wire, (potential, *_) = short
    for options in (
        {},
        {"dissipation": 0.002},
        {"dissipation": 0.002, "temperature": 0.03},
        {"temperature": 0.03},
    ):
        # A third of the biases lie above this gap.
        pair = (wire, replace(wire, parent_gap=0.2))
        fixed, parent = seconds_of(
            *(partial(a_map, one, potential, **options) for one in pair), rounds=2
        )
        record(f"map with {options}, times the cost without", parent / fixed)


def test_density_of_states(record, short):
    wire, (potential, *_) = short
    ours = partial(mf.ldos, wire, 1.3, potential, energy=BIASES[80:], leads=PROBE, threads=1)
    picked = BIASES[85::10]
    theirs = [peers.kwant_density(wire, 1.3, potential, energy, PROBE) for energy in picked]
    mine, kwants = seconds_of(ours, lambda: [solve() for solve in theirs], rounds=2)
    record("µs per energy", 1e6 * mine / 81)
    record("times faster than Kwant", kwants / len(picked) / (mine / 81))
    assert ours().values[0, 5] == pytest.approx(theirs[0](), abs=1e-6)


@pytest.mark.parametrize("dissipation", [0, 0.002])
def test_thermal_map(record, short, dissipation):
    wire, (potential, *_) = short
    long, options = mf.Nanowire(30.0), {"temperature": 0.03, "dissipation": dissipation}
    near, far, kwants = seconds_of(
        partial(a_map, wire, potential, **options),
        partial(a_map, long, mf.gaussian_disorder(long, 1.0), **options),
        peers.kwant_conductance(wire, 1.3, potential, BIAS, PROBE),
        rounds=2,
    )
    record("ms for 64 fields and 161 biases", 1e3 * near)
    record(
        "times faster than Kwant at those points alone, at zero temperature",
        kwants * 64 * 161 / near,
    )
    record("cost per site at 30 µm over that at 3 µm", far / near / 10)


@pytest.mark.parametrize(
    "solve",
    [mf.splitting, mf.visibility, partial(mf.conductance, leads=PROBE)],
    ids=["splitting", "visibility", "conductance"],
)
def test_batch_over_wires(record, short, solve):
    wire, potentials = short
    batch, curve = seconds_of(
        partial(solve, wire, 1.3, potentials, threads=1),
        partial(solve, wire, FIELDS, potentials[0], threads=1),
        rounds=20,
    )
    record("µs per wire", 1e6 * batch / len(potentials))
    record("times the cost of a field", batch / curve)


def test_an_axis_of_mu(record, short):
    wire, (potential, *_) = short
    along_mu, along_field = seconds_of(
        partial(mf.parameter_map, wire, 1.0, potential, mu=FIELDS, threads=1),
        partial(mf.parameter_map, wire, FIELDS, potential, mu=1.0, threads=1),
        rounds=20,
    )
    record("times the cost of a field axis", along_mu / along_field)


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
