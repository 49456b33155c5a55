"""The general engine against Kwant and `eigsh` at 300 sites, in processor time on one thread.

Our time is the whole public call, and a peer's its solve alone, with its matrices built beforehand.
A Kwant model is timed twice: its first call also runs the model's Python functions at each field.
"""

import time

import kwant
import numpy as np
import peers
import pytest
import tinyarray
from scipy.sparse.linalg import eigsh

import majofast as mf

PROBE, BIAS = mf.Leads(barrier_sites=2, barrier_height=10.0), 0.03
WIRES = {
    "tilted": mf.Nanowire(3.0, field_angle=(0.1, 0.5)),
    "three subbands": mf.Nanowire(3.0, mu=14.0, subbands=3, width=0.12),
}


def timed(solve):
    began = time.process_time()
    return solve(), time.process_time() - began


def splitting(wire, fields, potential=None, leads=None):
    return mf.splitting(wire, fields, potential, threads=1)


def conductance(wire, fields, potential=None, leads=PROBE):
    data = mf.conductance(wire, fields, potential, bias=BIAS, leads=leads, threads=1)
    return data.to_array().values[..., 0].T


def compare(benchmark, record, solve, fields, build_peer, samples):
    """Records and returns the peer's time per point, from fields spread evenly over the curve."""
    runs = []
    benchmark.pedantic(lambda: runs.append(timed(solve)), rounds=3)
    ours, seconds = np.median([taken for _, taken in runs]) / len(fields), []
    for index in ((np.arange(samples) + 0.5) * len(fields) / samples).astype(int):
        theirs, taken = timed(build_peer(fields[index]))
        seconds.append(taken)
        assert np.ravel(runs[0][0][index]) == pytest.approx(np.ravel(theirs), abs=1e-6)
    record("µs per point", 1e6 * ours)
    record("ms per point of the peer", 1e3 * np.mean(seconds))
    record("times faster", np.mean(seconds) / ours)
    return np.mean(seconds)


@pytest.mark.parametrize("ours", [conductance, splitting])
@pytest.mark.parametrize("name", WIRES)
def test_nanowire(benchmark, record, name, ours):
    wire, fields = WIRES[name], np.linspace(0, 2, 512)
    potential = mf.gaussian_disorder(wire, 1.0, across="random")

    def build_peer(field):
        if ours is splitting:
            return eigsh_splitting(mf.hamiltonian(wire, field, potential, format="sparse"))
        return peers.kwant_conductance(wire, field, potential, BIAS, PROBE)

    compare(benchmark, record, lambda: ours(wire, fields, potential), fields, build_peer, 8)


def eigsh_splitting(matrix):
    return lambda: np.abs(eigsh(matrix, k=2, sigma=0, return_eigenvectors=False)).min()


def strip(fixed=None):
    """300 × 10 sites with disorder and the orbital effect, and all matrices built if `fixed`."""
    one, x, y, z = np.eye(2), np.eye(2)[::-1], np.array([[0, -1j], [1j, 0]]), np.diag([1, -1])
    tau_z, tau_x, sigma_z, forward, sideways = (
        tinyarray.array(np.kron(tau, sigma), complex)
        for tau, sigma in [
            (z, one),
            (x, one),
            (one, z),
            (z, 2.5j * y - 25 * one),
            (z, -2.5j * x - 25 * one),
        ]
    )
    lattice = kwant.lattice.square(norbs=4)
    disorder = np.random.default_rng(0).normal(0, 1.5, (300, 10)).tolist()

    def normal(site, zeeman):
        return 88 * tau_z + zeeman * sigma_z

    def paired(site, zeeman):
        return (97 + disorder[site.tag[0]][site.tag[1]]) * tau_z + zeeman * sigma_z + 0.2 * tau_x

    def along(site, _, zeeman):
        phase = 0.005 * zeeman * (site.tag[1] - 4.5)
        return float(np.cos(phase)) * forward + 1j * float(np.sin(phase)) * tinyarray.dot(
            tau_z, forward
        )

    def fill(builder, length, onsite):
        for site in (lattice(*tag) for tag in np.ndindex(length, 10)):
            builder[site] = onsite if fixed is None else onsite(site, fixed)
        for bond in list(kwant.builder.HoppingKind((1, 0), lattice)(builder)):
            builder[bond] = along if fixed is None else along(*bond, fixed)
        builder[kwant.builder.HoppingKind((0, 1), lattice)] = sideways
        return builder

    system = fill(kwant.Builder(), 300, paired)
    for step in (-1, 1):
        lead = kwant.Builder(kwant.TranslationalSymmetry((step, 0)), conservation_law=-tau_z)
        system.attach_lead(fill(lead, 1, normal))
    return system


@pytest.mark.parametrize("ours", [conductance, splitting])
def test_strip(benchmark, record, ours):
    wire, fields = mf.from_kwant(strip()), np.linspace(0, 2, 64)

    def solve():
        return ours(wire, fields, leads=mf.Leads())

    def build_peer(field):
        system = strip(float(field)).finalized()
        if ours is splitting:
            return eigsh_splitting(system.hamiltonian_submatrix(sparse=True).tocsc())
        return lambda: peers.conductances_of(kwant.smatrix(system, BIAS))

    first = timed(solve)[1] / len(fields)
    theirs = compare(benchmark, record, solve, fields, build_peer, 3)
    record("µs per point in the first call", 1e6 * first)
    record("times faster in the first call", theirs / first)


@pytest.mark.parametrize("ours", [conductance, splitting])
@pytest.mark.parametrize("sites", [300, 3_000, 30_000])
def test_length(benchmark, record, ours, sites):
    wire, fields = mf.Nanowire(sites / 100, field_angle=(0.1, 0.5)), np.linspace(0, 2, 128)
    potential = mf.gaussian_disorder(wire, 1.0)
    curve, seconds = benchmark.pedantic(timed, (lambda: ours(wire, fields, potential),))
    record("ns per site and field", 1e9 * seconds / (sites * len(fields)))
    assert np.isfinite(curve).all()
