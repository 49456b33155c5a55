"""The wide engine, on wires that are large enough for its iterations and its dissection.

test_engines.py has the invariants that all engines share. The oracles here are dense LAPACK, Kwant,
and the general engine, which has no step in common with this one.
"""

from collections import Counter

import numpy as np
import pytest

import majofast as mf
from majofast.engines import choice
from majofast.engines.engine import Execution
from majofast.engines.general import GeneralEngine
from majofast.engines.wide import leads
from majofast.engines.wide.engine import WideEngine
from majofast.engines.wide.factors import own_blas
from majofast.observables.problem import Problem

SEEDS = 14
kwant = pytest.importorskip("kwant")
ONE, X, Y, Z = np.eye(2), np.eye(2)[::-1], np.array([[0, -1j], [1j, 0]]), np.diag([1.0, -1])


def device(shape, mu=1.0, rashba=0.3, delta=0.3, spinful=True, hole=None, ends=(-1, 1), **options):
    """A square or cubic lattice with a hopping of 1, and perhaps a round `hole` in its middle."""
    spin = ONE if spinful else np.eye(1)
    tau_z, tau_x = np.kron(Z, spin), np.kron(X, spin)
    field = np.kron(ONE, X) if spinful else tau_z
    lattice = kwant.lattice.general(np.eye(len(shape)), norbs=len(tau_z)).sublattices[0]
    bottom = 2 + 2 * sum(np.cos(np.pi / (sites + 1)) for sites in shape[1:])

    def filled(builder, tags, pairing):
        block = (bottom - mu) * tau_z + pairing * tau_x
        builder[(lattice(*tag) for tag in tags)] = lambda site, zeeman: block + zeeman * field
        for step, own in zip(np.eye(len(shape), dtype=int), (Y, -X, 0 * X), strict=False):
            bond = np.kron(Z, 1j * rashba * own * spinful - ONE)[:: 2 - spinful, :: 2 - spinful]
            builder[kwant.builder.HoppingKind(tuple(step), lattice)] = bond
        return builder

    middle = np.array(shape) / 2
    tags = [tag for tag in np.ndindex(shape) if not hole or np.linalg.norm(tag - middle) > hole]
    builder = filled(kwant.Builder(), tags, delta)
    for side in ends:
        lead = kwant.Builder(kwant.TranslationalSymmetry(side * lattice.prim_vecs[0]))
        builder.attach_lead(filled(lead, np.ndindex(1, *shape[1:]), 0))
    return mf.from_kwant(builder, **options)


def random_device(seed):
    random = np.random.default_rng(seed)
    shape = [(40, 5), (110, 2), (12, 14), (14, 3, 4), (200, 1)][seed % 5]
    settings = {
        "mu": random.uniform(0.1, 1.5),
        "rashba": random.choice([0, 0.1, 0.6]),
        "delta": random.choice([0, 0.02, 0.4], p=[0.1, 0.3, 0.6]),
        "spinful": seed % 7 != 3,
        "hole": 2.5 if shape == (12, 14) and seed % 2 else None,
    }
    wire = device(
        shape, **settings, parent_gap=0.3 if seed % 6 == 5 and settings["delta"] else None
    )
    potential = random.choice([0, 0.01, 1]) * random.standard_normal(np.prod(shape) + 99)
    sites = next(iter(wire.potential_shapes()))[0]
    fields = np.append(0, random.uniform(0, 1.2, 2)) * (1 if settings["spinful"] else 0.05)
    return Problem(wire, fields, potential[:sites], is_even=False)


def solved(engine, chain, task, *arguments, operations=None):
    execution = Execution(1, float, Counter() if operations is None else operations)
    return getattr(engine(chain, execution), task)(*arguments)


def agree(chain, task, *arguments, **tolerance):
    found, expected = (solved(one, chain, task, *arguments) for one in (WideEngine, GeneralEngine))
    np.testing.assert_allclose(found, expected, **{"rtol": 0} | tolerance, err_msg=task)
    return found


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_closed_wire_agrees_with_the_general_engine(seed):
    chain = next(random_device(seed).chains())
    levels = agree(chain, "levels", [1, 2, 5][seed % 3], atol=1e-9)
    agree(chain, "local_density", np.array([0, 0.2]), 0.003, atol=1e-7)
    if levels.min() > 1e-9:
        agree(chain, "parity", atol=0)
        agree(chain, "ring_invariant", atol=0)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_open_wire_agrees_with_the_general_engine(seed):
    chain = next(random_device(seed).chains(mf.Leads()))
    energies = np.array([0, 0.07, 0.45])
    agree(chain, "conductances", energies, 0.0 if seed % 4 else 0.01, atol=1e-7)
    agree(chain, "visibility", 0.0, atol=1e-7)
    agree(chain, "local_density", energies, 0.0 if seed % 3 else 0.01, atol=1e-7, rtol=1e-6)
    agree(chain, "green", np.array([0.1, 0.3j]), 0.0, [7, 0], atol=1e-7, rtol=1e-6)


@pytest.mark.parametrize("length", [70, 120, 170, 400])
def test_a_tiny_splitting_keeps_its_digits_and_its_two_majoranas(length):
    chain = next(Problem(device((length, 3), mu=0.1, rashba=0.25), [0.55]).chains())
    expected = solved(GeneralEngine, chain, "levels", 2)
    levels = solved(WideEngine, chain, "levels", 2)
    assert expected[0, 0, 0] < 1e-4 < expected[0, 0, 1]
    np.testing.assert_allclose(levels, expected, rtol=2e-6, atol=0)
    weights = solved(WideEngine, chain, "states", levels)[1][0, 0, 0]
    assert sorted(weights[:, : length // 2].sum(axis=1).round(3)) == [0, 1]
    agree(chain, "parity", atol=0)


def test_degenerate_levels_are_all_found_with_orthogonal_states():
    """Kramers' pairs, in a square whose mirror makes pairs of those."""
    wire = device((12, 12), rashba=0, ends=())
    state = mf.eigenstates(wire, 0.0, levels=7).isel(zeeman=0)
    matrix = mf.hamiltonian(wire, 0.0, format="sparse").toarray()
    np.testing.assert_allclose(state.energy, np.linalg.eigvalsh(matrix)[288:295], atol=1e-9)
    vectors = state.wavefunction.values
    np.testing.assert_allclose(vectors.conj() @ vectors.T, np.eye(7), atol=1e-8)
    np.testing.assert_allclose(
        vectors @ matrix.T, state.energy.values[:, None] * vectors, atol=1e-8
    )


def test_zero_energy_is_right_beside_a_majorana():
    settings = {"shape": (600, 3), "mu": 0.1, "rashba": 0.25}
    chain = next(Problem(device(**settings), [0.1, 0.55]).chains(mf.Leads()))
    assert np.allclose(agree(chain, "visibility", 0.0, atol=1e-9)[0, :, 0], [1, -1])
    # With one lead, the far Majorana decides the result, and this engine leaves it to the next.
    chain = next(Problem(device(**settings, ends=[-1]), [0.1, 0.55]).chains(mf.Leads()))
    found = solved(WideEngine, chain, "conductances", np.zeros(1), 0.0)[0, :, 0, 0]
    assert np.isnan(found).tolist() == [False, True]
    agree(chain, "conductances", np.zeros(1), 1e-6, atol=1e-6)


def test_a_temperature_agrees_with_the_general_engine():
    chain = next(Problem(device((6, 9), mu=0.4), [0.4]).chains(mf.Leads()))
    agree(chain, "thermal_conductances", np.array([0, 0.02]), 0.003, 0.0, atol=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_a_halved_lead_has_kwants_self_energy(seed):
    random = np.random.default_rng(seed)
    wire = device((2, 12), mu=random.uniform(0.1, 4), rashba=random.choice([0, 0.4]))
    chain, energy = next(Problem(wire, [0.2]).chains(mf.Leads())), random.uniform(-0.3, 0.3)
    cell, bond = lead = chain.lead_blocks(chain.leads[1])[0]
    with own_blas():
        sigmas, _ = leads._by_halving(cell - energy * np.eye(24), bond, 7)
        contacts = leads.contacts(lead, energy + 0j)
    for sigma, contact, inwards in zip(sigmas, contacts, (bond, bond.conj().T), strict=True):
        expected = kwant.physics.selfenergy(cell - energy * np.eye(24), inwards)
        np.testing.assert_allclose(contact.sigma, expected, atol=1e-8)
        # Near a resonance the halving loses digits, and `contacts` must notice.
        assert np.abs(sigma - expected).max() < 1e-6
        width = contact.waves @ contact.waves.conj().T
        np.testing.assert_allclose(width, 1j * (expected - expected.conj().T), atol=1e-8)


def test_a_block_beyond_the_general_engine_agrees_with_kwant():
    wire = device((3, 9, 9), mu=0.6, length_unit=10)
    assert wire.block == 324
    system, params = wire.system, {"zeeman": 0.3}
    s = kwant.smatrix(system, 0.05, params=params)
    found = mf.scattering_matrix(wire, 0.3, energy=0.05)[0, 0]
    through = found[found.outgoing_lead == "right", found.incoming_lead == "left"]
    assert float((np.abs(through) ** 2).sum()) == pytest.approx(s.transmission(1, 0), abs=1e-8)
    density = kwant.ldos(system, 0.05, params=params).reshape(3, -1, 4)[..., :2].sum(axis=(1, 2))
    np.testing.assert_allclose(mf.ldos(wire, 0.3, energy=0.05, leads=mf.Leads())[0, 0], density)
    with pytest.raises(mf.InputError, match="no decay_length"):
        mf.decay_length(wire, 0.3)


def test_the_work_stays_small():
    wire, operations = device((60, 8), mu=0.2, delta=0.05), Counter()
    potential = np.random.default_rng(0).normal(0, 0.05, (2, 480))
    problem = Problem(wire, np.linspace(0.1, 0.11, 16), potential)
    solved(WideEngine, next(problem.chains()), "levels", 1, operations=operations)
    assert operations["factorisations"] < 1.3 * 32
    assert operations["solves"] < 6 * 32
    chain = next(problem.chains(mf.Leads()))
    solved(WideEngine, chain, "visibility", 0.0, operations=operations)
    assert operations["leads"] == 16


def test_one_point_takes_one_complex_factorisation():
    wire, operations = device((60, 8), mu=0.2, delta=0.05), Counter()
    chain = next(Problem(wire, 0.1, np.random.default_rng(0).normal(0, 0.05, 480)).chains())
    solved(WideEngine, chain, "levels", 1, operations=operations)
    assert (operations["real factorisations"], operations["factorisations"]) == (1, 1)


def test_few_solves_go_to_the_engine_without_lanes():
    def first(width, *arguments):
        return choice.ranked(next(Problem(device((4, width)), [0]).chains()), *arguments)[0][1]

    assert [first(10, "levels", solves) for solves in (1, 64)] == [WideEngine, GeneralEngine]
    assert [first(width, "levels", 64) for width in (2, 20)] == [GeneralEngine, WideEngine]
