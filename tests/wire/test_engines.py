"""One suite of invariants, for every engine and every kind of model that it accepts.

A new engine needs no line here. The oracle is dense LAPACK on the chain's matrix, which the models'
own tests tie to their definitions.
"""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import block_diag

import majofast as mf
from majofast.engines import choice
from majofast.engines.engine import Engine, Execution
from majofast.models.matrices import bond_matrix, site_matrix
from majofast.observables.problem import Problem

ONE, X, Y, Z = np.eye(2), np.eye(2)[::-1], np.array([[0, -1j], [1j, 0]]), np.diag([1.0, -1])
STEP = np.arange(24) >= 12
WAVY = 0.5 + 0.4 * np.sin(np.arange(24) ** 1.5 / 4) - 0.2 * STEP
ENERGIES = np.array([0.0, 0.11, 0.45])


def nanowire(**settings):
    leads = mf.Leads(mu=(4.0, 6.0), barrier_sites=(1, 2), barrier_height=2.0)
    return mf.Nanowire(0.48, spacing=20, **settings), leads


def kwant_model(singlet=False, lead_pairing=0.0, **options):
    kwant = pytest.importorskip("kwant")
    spin = np.eye(1) if singlet else ONE
    tau_z, tau_x = np.kron(Z, spin), np.kron(X, spin)
    field = tau_z if singlet else np.kron(ONE, X)
    lattice = kwant.lattice.square(10, norbs=len(tau_z))

    def hopping(to, start, zeeman):
        (dx, dy), y = to.tag - start.tag, to.tag[1]
        rashba = 0 if singlet else 0.3j * (dx * Y - dy * X)
        return np.kron(np.diag(np.exp(0.1j * zeeman * y * dx * Z.diagonal())) @ Z, rashba - spin)

    def filled(builder, sites, pairing):
        builder[sites] = lambda site, zeeman: 1.2 * tau_z + zeeman * field + pairing(site) * tau_x
        builder[lattice.neighbors()] = hopping
        return builder

    sites = [lattice(x, y) for x in range(7) for y in range(2 + (x == 3))]
    builder = filled(kwant.Builder(), sites, lambda site: 0.3 * (site.tag[1] > 0))
    for step, pairing in ((-10, 0.0), (10, lead_pairing)):
        lead = kwant.Builder(kwant.TranslationalSymmetry((step, 0)))
        builder.attach_lead(filled(lead, [lattice(0, 0), lattice(0, 1)], lambda _, p=pairing: p))
    return mf.from_kwant(builder, **options), mf.Leads()


MODELS = {
    "one band": nanowire,
    "parent": lambda: nanowire(parent_gap=0.3, closing_field=2.0, delta=0.3 * STEP),
    "turned": lambda: nanowire(field_angle=(2.0, np.pi / 2), phase=0.7, g_profile=-1.1),
    "tilted": lambda: nanowire(field_angle=(0.1, 0.4), alpha=np.linspace(0.2, 0.6, 24)),
    "uneven": lambda: nanowire(alpha=WAVY, g_profile=2 * WAVY[::-1] - 0.5),
    "uneven with a parent": lambda: nanowire(alpha=WAVY - 0.3, g_profile=WAVY, parent_gap=0.3),
    "junction": lambda: nanowire(phase=2.0 * STEP, parent_gap=0.4),
    "subbands": lambda: nanowire(subbands=2, width=0.12, mu=5.0),
    "kwant": kwant_model,
    "kwant with a parent": lambda: kwant_model(parent_gap=0.35),
    "kwant singlet": lambda: kwant_model(singlet=True),
    "kwant with a paired lead": lambda: kwant_model(lead_pairing=0.3),
}


class Trial:
    def __init__(self, engine, model):
        self.engine, (wire, self.leads) = engine, MODELS[model]()
        potentials = [mf.gaussian_disorder(wire, sigma) for sigma in (0.1, 0.5)]
        self.problem = Problem(wire, [-0.5, 0.2, 0.9], potentials, is_even=False)

    def chain(self, *, is_open=False):
        return next(self.problem.chains(self.leads if is_open else None))

    def solve(self, chain, task, *arguments, threads=1):
        is_offered = getattr(self.engine, task) is not getattr(Engine, task)
        if not is_offered or self.engine.cost(chain, task) is None:
            pytest.skip("not a task of this engine")
        return getattr(self.engine(chain, Execution(threads, float, Counter())), task)(*arguments)


@pytest.fixture(
    params=[(e, m) for e in choice.ENGINES for m in MODELS],
    ids=lambda p: f"{p[0].__name__}, {p[1]}",
)
def trial(request, monkeypatch):
    monkeypatch.setattr("majofast.engines.wide.engine._NARROWEST", 0)
    return Trial(*request.param)


def each(chain):
    for index in np.ndindex(chain.wires, len(chain.points)):
        yield index, chain.select(*np.array(index)[:, None])


def matrix(one, energy=0.0, closing=0.0):
    """H + Σ(energy) - energy, without leads."""
    bonds = bond_matrix(one, one.bond_blocks())
    bonds += closing * bond_matrix(one, one.bond_blocks(), closing=True)
    h = site_matrix(one, one.site_blocks(energy)) + bonds + bonds.conj().T
    return h.toarray() - energy * np.eye(h.shape[0])


def green(one, energy):
    """With the leads' self-energies, from halving a lead just off the real axis."""
    h = matrix(one, energy)
    for end, lead in enumerate(one.leads):
        if lead is not None:
            sigma = self_energy(one, lead, end, energy)
            own = slice(-one.block, None) if end else slice(one.block)
            h[own, own] += sigma
    return -np.linalg.inv(h)


def self_energy(one, lead, end, energy):
    cell, bond = (one.dense(one.blocks(terms))[0, 0, 0] for terms in (lead.onsite, lead.hopping))
    z, out = (energy + 1e-10j) * np.eye(one.block), bond if end else bond.conj().T
    surface, bulk, ahead, back = cell, cell, out, out.conj().T
    for _ in range(45):
        g = np.linalg.inv(z - bulk)
        surface, bulk = surface + ahead @ g @ back, bulk + ahead @ g @ back + back @ g @ ahead
        ahead, back = ahead @ g @ ahead, back @ g @ back
    return out @ np.linalg.inv(z - surface) @ out.conj().T


def scattering(one, energy):
    """Over (end, electron or hole, orbital), twice."""
    sigma = block_diag(*(self_energy(one, one.leads[end], end, energy) for end in (0, 1)))
    widths, vectors = np.linalg.eigh(1j * (sigma - sigma.conj().T))
    root = vectors * np.sqrt(widths * (widths > 1e-6)) @ vectors.conj().T
    ends = np.r_[: one.block, -one.block : 0]
    return np.eye(len(ends)) - 1j * root @ green(one, energy)[np.ix_(ends, ends)] @ root


def near(found, expected, tolerance):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


def test_no_level_is_skipped_and_each_state_solves_its_equation(trial):
    chain = trial.chain()
    levels = trial.solve(chain, "levels", 3)
    states, weights = trial.solve(chain, "states", levels)
    for index, one in each(chain):
        holes, gap = one.sites * one.block // 2, one.at_points(one.parent_gap)[0]
        for k, level in enumerate(levels[index]):
            assert (np.linalg.eigvalsh(matrix(one, level - 1e-9)) < 0).sum() <= holes + k
            if level < 0.99 * gap:
                assert (np.linalg.eigvalsh(matrix(one, level + 1e-9)) < 0).sum() > holes + k
                state = (states[index][k] @ one.basis).ravel()
                near(matrix(one, level) @ state, 0, 1e-7)
                near([np.linalg.norm(state), *weights[index][k].sum(axis=1)], 1, 1e-9)


def parity(one, closing):
    """The determinant of the Bogoliubov transformation, which is -1 for an odd ground state."""
    vectors = np.linalg.eigh(matrix(one, 0.0, closing))[1]
    positive = vectors[:, len(vectors) // 2 :].reshape(one.sites, 2, one.block // 2, -1)
    u, v = (positive[:, part].reshape(len(vectors) // 2, -1) for part in (0, 1))
    return np.linalg.det(np.block([[u, v.conj()], [v, u.conj()]])).real


def test_parities_are_those_of_the_ground_state(trial):
    chain = trial.chain()
    parities, rings = trial.solve(chain, "parity"), trial.solve(chain, "ring_invariant")
    for index, one in each(chain):
        expected = [1, 1] if one.is_singlet else [parity(one, 0), parity(one, 1) * parity(one, -1)]
        near([parities[index], rings[index]], expected, 1e-6)


def test_the_density_is_that_of_the_inverse(trial):
    for chain, loss in ((trial.chain(), 0.01), (trial.chain(is_open=True), 0.0)):
        found = trial.solve(chain, "local_density", ENERGIES[1:], loss)
        for index, one in each(chain):
            is_real = np.arange(one.block) < np.reshape(
                one.electrons if one.electrons is not None else one.block // 2, (-1, 1)
            )
            for k, sign in np.ndindex(2, 2):
                g = green(one, (-1) ** sign * ENERGIES[1 + k] + 1j * loss).diagonal()
                expected = -(g.reshape(one.sites, -1).imag * is_real).sum(axis=1) / np.pi
                near(found[index][k, sign], expected, 1e-5)


@pytest.mark.parametrize("sites", [[-1, 0], [2, 0, 5]])
def test_the_greens_function_is_the_inverse(trial, sites):
    energies = np.array([0.07j, -0.2 + 0.01j, 0.5 + 1j])
    for chain in (trial.chain(), trial.chain(is_open=True)):
        own = np.array(sites) % chain.sites
        found = trial.solve(chain, "green", energies, 0.0, own.tolist())
        orbitals = np.add.outer(own * chain.block, np.arange(chain.block)).ravel()
        for index, one in each(chain):
            near(found[index], [green(one, z)[np.ix_(orbitals, orbitals)] for z in energies], 1e-7)


def test_transport_follows_from_the_scattering_matrix(trial):
    chain = trial.chain(is_open=True)
    conductances = trial.solve(chain, "conductances", ENERGIES, 0.0)
    visibility, heat = (trial.solve(chain, task, 0.0) for task in ("visibility", "transmission"))
    assert trial.solve(chain, "conducts").all()
    for index, one in each(chain):
        block, half = one.block, one.block // 2
        for k, sign in np.ndindex(len(ENERGIES), 2):
            s = scattering(one, (-1) ** sign * ENERGIES[k])
            sums = (np.abs(s) ** 2).reshape(2, 2, half, 2, 2, half).sum(axis=(2, 5))[..., 0]
            expected = (half * np.eye(2) - sums[:, 0] + sums[:, 1]).ravel()
            count = 1 if one.leads[1].is_paired else 4
            near(conductances[index][k, 4 * sign :][:count], expected[:count], 1e-5)
        s = scattering(one, 0.0)
        near(visibility[index][0], np.linalg.det(s[:block, :block]), 1e-5)
        near(heat[index], (np.abs(s[:block, block:]) ** 2).sum(), 1e-5)


def test_the_scattering_matrix_is_unitary_unless_the_wire_absorbs(trial):
    chain = trial.chain(is_open=True)
    found = trial.solve(chain, "scattering", np.array([-0.11, 0.0]), 0.0)
    near(np.linalg.svd(found, compute_uv=False), 1, 1e-9)
    for index, one in each(chain):
        near(found[index][0], scattering(one, -0.11), 1e-5)
    lossy = np.linalg.svd(trial.solve(chain, "scattering", ENERGIES, 0.01), compute_uv=False)
    assert lossy.min() < 0.99 < lossy.max() < 1 + 1e-9


def test_the_gap_is_where_the_first_band_begins(trial):
    try:
        bulk = trial.problem.wire.bulk("test")
    except mf.InputError:
        pytest.skip("this model has no bulk")
    chain = next(Problem(bulk, [-0.5, 0.9], is_even=False, is_ring=True).chains())
    gaps = trial.solve(chain, "bulk_gap")
    for index, one in each(chain):
        inside = matrix(one, gaps[index])
        bond = bond_matrix(one, one.bond_blocks(), closing=True).toarray()
        forward = np.multiply.outer(np.exp(1j * np.linspace(-np.pi, np.pi, 8001)), bond)
        bands = np.linalg.eigvalsh(inside + forward + forward.conj().swapaxes(1, 2))
        assert gaps[index] > 0
        assert -1e-9 < bands[:, len(inside) // 2].min() < 1e-4


@pytest.mark.parametrize(
    "task",
    [("levels", 2), ("slowest_decay",), ("conductances", ENERGIES, 0.0), ("visibility", 0.0)],
    ids=lambda task: task[0],
)
def test_threads_and_other_wires_change_no_bit(trial, task):
    chain = trial.chain(is_open=task[0] in ("conductances", "visibility"))
    together = trial.solve(chain, *task, threads=3)
    for wire in range(chain.wires):
        alone = replace(chain.select(np.array([wire]), np.arange(3)), points=chain.points)
        assert np.array_equal(trial.solve(alone, *task)[0], together[wire])


def test_what_one_engine_cannot_vouch_for_goes_to_the_next(monkeypatch):
    class Hasty(Engine):
        @classmethod
        def cost(cls, chain, task):
            return 0.1

        def conductances(self, energies, dissipation):
            values = np.full((self.chain.wires, len(self.chain.points), len(energies), 8), 7.0)
            values[1, 1, 0] = values[0, 2, 1] = np.nan
            return values

    wire, _ = nanowire()
    given = wire, [0, 1, 2], [mf.gaussian_disorder(wire, sigma) for sigma in (0.1, 0.5)]
    exact = mf.conductance(*given, bias=[0, 0.1]).g_ll.values
    monkeypatch.setattr(choice, "ENGINES", [*choice.ENGINES, Hasty])
    found = mf.conductance(*given, bias=[0, 0.1]).g_ll.values
    assert np.argwhere(found != 7).tolist() == [[0, 2, 1], [1, 1, 0]]
    assert np.array_equal(found[found != 7], exact[found != 7])
    monkeypatch.setattr(choice, "ENGINES", [Hasty])
    monkeypatch.setattr(Problem, "_check_leads", lambda *_: None)
    with pytest.raises(mf.MajofastError, match="fails its checks"):
        mf.conductance(*given, bias=[0, 0.1])
