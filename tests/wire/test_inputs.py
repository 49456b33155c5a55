import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

import majofast as mf
from majofast.engines.compiled import core
from majofast.support.cores import default_threads

WIRE = mf.Nanowire(0.1)
SOLVERS = (mf.splitting, mf.visibility, mf.spectrum, mf.fermion_parity)


@pytest.mark.parametrize("solve", SOLVERS)
def test_any_kind_of_array_works(solve):
    potential = np.arange(20).reshape(10, 2)[::-1, 0]
    expected = solve(WIRE, np.array([0.0, 1.0]), potential.astype(float))
    assert np.array_equal(solve(WIRE, range(2), potential), expected)
    assert np.array_equal(solve(WIRE, np.float32([0, 5, 1])[::2], potential.tolist()), expected)
    assert solve(WIRE, 1, potential) == pytest.approx(expected[1:], abs=1e-9)
    assert solve(WIRE, []).shape[0] == 0
    assert solve(WIRE, [0, 1], np.empty((0, 10))).shape[:2] == (0, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mf.Nanowire(0), "length must be a positive"),
        (lambda: mf.Nanowire(float("nan")), "length must be a positive"),
        (lambda: mf.Nanowire("3"), "length must be a real number"),
        (lambda: mf.Nanowire(0.001), "0 sites"),
        (lambda: mf.Nanowire(1e9), "length is in µm"),
        (lambda: mf.Nanowire(1, mass=-1), "mass must be a positive"),
        (lambda: mf.Nanowire(1, mass=1.4e-32), "mass is 1.4e-32"),
        (lambda: mf.Nanowire(1, mu=np.inf), "mu is inf"),
        (lambda: mf.Nanowire(1, mu=10**400), "mu is"),
        (lambda: mf.Nanowire(1, delta=[0.2, 0.1]), "delta has shape"),
        (lambda: mf.Leads(barrier_sites=1.5), "barrier_sites must be a whole number"),
        (lambda: mf.Leads(mu=(1, 2, 3)), "pair"),
        (lambda: mf.splitting(3.0, 1.0), "wire must be a majofast.Nanowire"),
        (lambda: mf.splitting(WIRE, [1, np.nan]), r"zeeman\[1\] is nan"),
        (lambda: mf.splitting(WIRE, [[1.0]]), "zeeman has shape"),
        (lambda: mf.splitting(WIRE, 1j), "zeeman must hold real numbers"),
        (lambda: mf.splitting(WIRE, 1, np.zeros(9)), "potential has shape"),
        (lambda: mf.splitting(WIRE, 1, [[0] * 10, [0]]), "potential has rows"),
        (lambda: mf.splitting(WIRE, 1, np.full(10, 1e300)), r"potential\[0\]"),
        (lambda: mf.splitting(WIRE, 1, threads=0), "threads"),
        (lambda: mf.splitting(WIRE, np.zeros(10**5), np.zeros((10**4, 10))), "over the limit"),
        (lambda: mf.spectrum(WIRE, 1, levels=21), "levels must be a whole number from 1 to 20"),
        (lambda: mf.visibility(WIRE, [3, 0], leads=mf.Leads(mu=-2)), "no open channel at zeeman=0"),
        (lambda: mf.visibility(WIRE, 0, leads=mf.Leads(mu=(25, 500))), "no open channel"),
        (lambda: mf.visibility(WIRE, 1, backend="kwnt"), "backend is 'kwnt'"),
        (lambda: mf.hamiltonian(WIRE, [0, 1]), "one zeeman value"),
        (lambda: mf.hamiltonian(WIRE, 1, format="dense"), "format is 'dense'"),
        (lambda: mf.conductance(WIRE, 1, temperature=-1), "temperature"),
        (lambda: mf.conductance(WIRE, 1, leads=None), "leads must be"),
        (lambda: mf.gaussian_disorder(WIRE, -1), "sigma"),
        (lambda: mf.gaussian_disorder(WIRE, 1, seed=-1), "seed"),
        (lambda: mf.end_dot(WIRE, 0.06, 1, end="both"), "leaves nothing"),
        (lambda: mf.parameter_map(WIRE, 1, mu=0, temperature=1), "give a bias"),
        (lambda: mf.Leads(barrier_height=10), "give barrier_sites too"),
        (lambda: replace(mf.Leads(), barrier_height=(0, 10)), "give barrier_sites too"),
        (lambda: mf.Leads(normal_conductance=0.5), "give barrier_sites too"),
        (lambda: mf.Leads(None, 1, 5.0, 0.5), "give one of them"),
        (lambda: mf.conductance(WIRE, 1, leads=mf.Leads(None, 1, 0, 1.9)), "pass at most 1.09"),
        (lambda: mf.Leads(None, 1, 0, 0.5).metallic(replace(WIRE, mu=-1)), "carries no current"),
        (lambda: mf.conductance(mf.Nanowire(1, mass=0.023, spacing=50), 2), "smaller spacing"),
        (lambda: mf.Leads(ends="top"), "ends is 'top'"),
        (lambda: mf.visibility(WIRE, 1, leads=mf.Leads(ends="left")), "use ring_invariant"),
        (lambda: mf.thermal_conductance(WIRE, 1, leads=mf.Leads(ends="left")), "each end"),
        (lambda: mf.Nanowire(1, parent_gap=-0.3), "parent_gap must be a positive"),
        (lambda: mf.Nanowire.named("InSb", 1), "must be one of 'paper', 'InAs-Al'"),
        (lambda: mf.hamiltonian(mf.Nanowire.named("InAs-Al", 1), 0), "give such an energy="),
        (lambda: mf.ldos(WIRE, 1), "such as dissipation=0.004"),
        (lambda: mf.ldos(WIRE, range(9999), energy=range(9999), dissipation=1), "over the limit"),
        (lambda: mf.transport_gap(mf.conductance(WIRE, 1)), "biases of both signs"),
        (lambda: mf.transport_gap(np.zeros(3)), "g_lr or g_rl"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(mf.InputError, match=message):
        call()


class WithUnit(float):
    """As pint's, astropy's and unyt's quantities are, it converts to its bare number."""

    units = "nanometer"


class ArrayWithUnit(np.ndarray):
    unit = "T"


@pytest.mark.parametrize(
    "call",
    [
        lambda: mf.Nanowire(WithUnit(800)),
        lambda: mf.Nanowire(0.02, delta=[0.2, WithUnit(1)]),
        lambda: mf.Leads(mu=(1, WithUnit(1))),
        lambda: mf.splitting(WIRE, np.ones(2).view(ArrayWithUnit)),
        lambda: mf.splitting(WIRE, xr.DataArray([1.0], attrs={"units": "T"})),
        lambda: mf.splitting(WIRE, 1, [[WithUnit(1)] * 10]),
        lambda: mf.conductance(WIRE, 1, bias=xr.DataArray([1.0], attrs={"units": "V"})),
        lambda: mf.conductance(WIRE, 1, temperature=WithUnit(30)),
        lambda: mf.splitting(WIRE, WithUnit(1)),
        lambda: mf.greens_function(WIRE, 0, energy=np.full(2, 1j).view(ArrayWithUnit)),
        lambda: mf.greens_function(WIRE, 0, energy=[1j, WithUnit(1)]),
        lambda: mf.scan(mf.splitting, WIRE, 1, over={"length": [WithUnit(800)]}),
        lambda: mf.SweepConfig(length=WithUnit(800)),
        lambda: mf.SweepConfig(zeeman=np.ones(2).view(ArrayWithUnit)),
    ],
)
def test_a_unit_is_never_dropped(call):
    with pytest.raises(mf.InputError, match=r"carries the unit|is labelled as in"):
        call()


def test_extreme_input_gives_finite_numbers():
    random = np.random.default_rng(0)

    def extreme():
        return random.choice([0, 1e-310, 1e-150, 1e-9, 1, 1e3]) * random.choice([-1, 1])

    for _ in range(200):
        wire = mf.Nanowire(random.choice([0.01, 0.02, 0.4]), 1e3 * extreme(), extreme(), extreme())
        fields = [extreme() for _ in range(20)]
        potential = np.full(wire.sites, 1e5 * extreme())
        assert np.isfinite(mf.spectrum(wire, fields, potential, levels=2)).all()
        assert np.isfinite(mf.visibility(wire, np.clip(fields, -5, 5), potential)).all()


def test_the_core_checks_shapes_itself():
    def call(potentials=(1, 3), points=(4, 10), name="baseline", bonds=0):
        arrays = (np.zeros(3), [], np.ones(bonds)), np.zeros(potentials), np.ones(points)
        return core.Call(False, (0, 0), *arrays, name, 1, None)

    for wrong, message in [
        (lambda: call(potentials=(1, 4)), "potentials must be"),
        (lambda: call(points=(4, 5)), "points"),
        (lambda: call(bonds=3), "profile"),
        (lambda: call(name="mmx"), "instruction set"),
        (lambda: call().levels(3, 1), "curves must be whole"),
        (lambda: call().states(np.zeros((1, 5, 1))), "another call"),
    ]:
        with pytest.raises(ValueError, match=message):
            wrong()


def test_an_unknown_instruction_set_is_refused(monkeypatch):
    monkeypatch.setenv("MAJOFAST_ISA", "mmx")
    with pytest.raises(mf.MajofastError, match="MAJOFAST_ISA"):
        mf.splitting(WIRE, 1.0)


@pytest.mark.parametrize("name", ["MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE"])
def test_ranks_share_the_cores(monkeypatch, name):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setenv(name, "16" if name.startswith("MPI") else "16(x3),8")
    assert default_threads() == 4


@pytest.mark.parametrize("threads", [1, 3])
def test_ctrl_c_stops_a_long_solve(threads):
    """The timer's thread runs only if the GIL is free, and the whole solve would take hours."""
    timer = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            mf.splitting(mf.Nanowire(500.0), np.linspace(0, 2, 2_000_000), threads=threads)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_while_threads_wait_for_work_has_its_own():
    given = (mf.Nanowire(1.0), np.linspace(0, 2, 64))
    for _ in range(10):
        child = multiprocessing.get_context("fork").Process(
            target=mf.visibility, args=given, kwargs={"threads": 4}, daemon=True
        )
        mf.visibility(*given, threads=4)
        child.start()
        child.join(30)
        assert child.exitcode == 0


def test_importing_loads_nothing_heavy():
    heavy = "{'torch', 'matplotlib', 'mpi4py', 'kwant', 'numba', 'sklearn'}"
    check = f"import sys, majofast.cli.main; sys.exit(str({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True).stderr == b"set()\n"


def test_a_stale_core_asks_for_a_reinstall():
    stale = "import sys; sys.modules['majofast._core'] = None; import majofast"
    assert b"reinstall" in subprocess.run([sys.executable, "-c", stale], capture_output=True).stderr


def test_a_temperature_that_underflows_is_zero():
    assert mf.conductance(WIRE, 1, temperature=5e-324).equals(mf.conductance(WIRE, 1))
