"""Tilts, profiles, phases and subbands, against stored cases, dense LAPACK, Kwant and limits."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
from scipy.linalg import block_diag, eig_banded, hessenberg

import majofast as mf
from majofast.engines.choice import ranked
from majofast.engines.single_band import SingleBandEngine, lead_self_energy
from majofast.observables.problem import Problem

CASES = json.loads(Path(__file__).with_name("general.json").read_text())
PROBE = mf.Leads(mu=(6.0, 4.0), barrier_sites=(1, 2), barrier_height=3.0)
ONE, X, Y, Z = np.eye(2), np.eye(2)[::-1], np.array([[0, -1j], [1j, 0]]), np.diag([1.0, -1])


def near(found, expected, tolerance):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


def table(data):
    return np.moveaxis(data.to_array().values, 0, -1)


class Unrecognised(mf.Nanowire):
    def chains(self, *arguments):
        return (replace(chain, basis=chain.basis.copy()) for chain in super().chains(*arguments))


def on_general_engine(wire):
    """The same wire, made to look like one that the fast engine cannot solve."""
    return Unrecognised(**asdict(wire))


def matrix(wire, zeeman, potential, energy=0.0, closing=0):
    """H + Σ(energy) - energy, written out from the definition with no code of majofast."""
    count, n, width = wire.sites, wire.subbands, 1000 * (wire.width or 1)
    delta, alpha, g, phase = (
        np.broadcast_to(x, count) for x in (wire.delta, wire.alpha, wire.g_profile, wire.phase)
    )
    even, shift = np.sqrt(max(1 - (zeeman / (wire.closing_field or np.inf)) ** 2, 0)), 0
    if wire.parent_gap:
        gap, z = wire.parent_gap * even, energy + 1e-150j
        even, shift = np.array([gap, z]) / np.sqrt((gap - z) * (gap + z))
    (theta, phi), modes, t = wire.field_angle, np.arange(1, n + 1), wire.hopping
    spin = X * np.cos(theta) + np.sin(theta) * (Y * np.cos(phi) + Z * np.sin(phi))
    k_y = [
        [-4j * a * b / (width * (a * a - b * b)) if (a + b) % 2 else 0 for b in modes]
        for a in modes
    ]
    bottom = np.diag(
        38.0998212 / wire.mass * (np.pi / width) ** 2 * (modes**2 - 1) + 2 * t - wire.mu
    )

    def site(j):
        own = potential[j] if np.ndim(potential[j]) else potential[j] * np.eye(n)
        tau = X * np.cos(phase[j]) + Y * np.sin(phase[j])
        alike = zeeman * g[j] * np.kron(ONE, spin) + even * delta[j] * np.kron(tau, ONE)
        alike = alike - (shift * abs(delta[j]) + energy) * np.eye(4)
        mixing = -100 * alpha[j] * np.kron(k_y, np.kron(Z, X))
        return np.kron(bottom + own, np.kron(Z, ONE)) + np.kron(np.eye(n), alike) + mixing

    bonds = np.roll(np.eye(count), 1, axis=1)
    bonds[-1] *= closing
    s = 100 * (alpha + np.roll(alpha, -1))[:, None] / (4 * wire.spacing)
    hops = sum(
        np.kron(factor * bonds, np.kron(np.eye(n), np.kron(Z, block)))
        for factor, block in ((-t, ONE), (-1j * s, Y))
    )
    return block_diag(*map(site, range(count))) + hops + hops.conj().T


def between_majoranas(h):
    site = np.array([[1, 1j, 0, 0], [0, 0, 1, 1j], [0, 0, 1, -1j], [-1, 1j, 0, 0]])
    turn = np.kron(np.eye(len(h) // 4), site)
    return (turn.conj().T @ h @ turn).imag / 2


def pfaffian_sign(h):
    """From an orthogonal reduction of the real, antisymmetric form of H."""
    reduced, basis = hessenberg(between_majoranas(h), calc_q=True)
    return np.prod(np.sign(reduced.diagonal(1)[::2])) * np.sign(np.linalg.det(basis))


def random_device(seed):
    random = np.random.default_rng(seed)
    subbands = int(random.integers(1, 4))
    sites = int(random.integers(1, 24 // subbands + 4))

    def profile(low, high):
        return random.uniform(low, high, sites if random.random() < 0.6 else None)

    wire = mf.Nanowire(
        sites * 0.025,
        spacing=25,
        mu=random.uniform(-0.5, 6),
        delta=profile(-0.2, 0.6),
        alpha=profile(-0.3, 0.8),
        g_profile=profile(-0.5, 1.5),
        phase=profile(0, 4),
        field_angle=random.uniform(-1, 1, 2),
        subbands=subbands,
        width=0.12 * subbands / 3,
        parent_gap=[None, 0.4, None, 1.3][seed % 4],
        closing_field=[None, None, 1.5][seed % 3],
    )
    across = "random" if seed % 5 < 2 else "even"
    potential = mf.gaussian_disorder(wire, random.choice([0, 0.5, 3]), seed, across=across)
    return wire, [0.0, *random.uniform(-1.5, 1.5, 2)], potential


@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.parametrize("stored", CASES, ids=[case["name"] for case in CASES])
def test_reference(stored):
    wire, leads = mf.Nanowire(**stored["wire"]), mf.Leads(**stored["leads"])
    given = wire, stored["zeeman"], stored["potential"]
    near(mf.spectrum(*given, levels=2), stored["levels"], 1e-9)
    near(mf.visibility(*given, leads=leads), stored["visibility"], 1e-7)
    assert mf.ring_invariant(*given).tolist() == stored["ring_invariant"]
    maps = mf.conductance(
        *given, bias=stored["bias"], leads=leads, dissipation=stored["dissipation"]
    )
    for name, values in maps.items():
        near(values, stored[name], 1e-6)
    density = mf.ldos(*given, energy=stored["ldos_energy"], dissipation=stored["ldos_dissipation"])
    near(density[-1], stored["ldos_at_last_field"], 1e-6)


@pytest.mark.parametrize("seed", range(40))
def test_the_closed_wire_against_lapack(seed):
    wire, fields, potential = random_device(seed)
    given, holes = (wire, fields, potential), 2 * wire.sites * wire.subbands
    states = mf.eigenstates(*given, levels=min(4, holes))
    density = mf.ldos(*given, energy=[-0.5, 0.0, 0.1], dissipation=0.01)
    rings, lengths = mf.ring_invariant(*given), mf.decay_length(*given)
    for i, field in enumerate(fields):

        def at(energy=0.0, closing=0, field=field):
            return matrix(wire, field, potential, energy, closing)

        gap = wire.parent_gaps(np.array(field))
        for k, level in enumerate(states.energy.values[i]):
            assert (np.linalg.eigvalsh(at(level - 1e-9)) < 0).sum() <= holes + k
            if level + 1e-9 < gap:
                assert (np.linalg.eigvalsh(at(level + 1e-9)) < 0).sum() > holes + k
            if level < 0.99 * gap:
                state = states.wavefunction.values[i, k].ravel()
                near([np.linalg.norm(state) - 1, np.linalg.norm(at(level) @ state)], 0, 1e-7)
        assert states.parity[i] == pfaffian_sign(at())
        assert rings[i] == pfaffian_sign(at(closing=1)) * pfaffian_sign(at(closing=-1))
        for energy, found in zip(density.energy.values, density.values[i], strict=True):
            green = np.linalg.inv(at(energy + 0.01j)).diagonal().reshape(wire.sites, -1, 4)
            near(found, green[..., :2].imag.sum(axis=(1, 2)) / np.pi, 1e-8)

        own = mf.hamiltonian(wire, field, potential, format="sparse", energy=0).toarray()
        near(own, at(), 1e-12)
        band = mf.hamiltonian(wire, field, potential, energy=0)
        near(eig_banded(band, eigvals_only=True), np.linalg.eigvalsh(own), 1e-10)
    assert (lengths > 0).all()


@pytest.mark.parametrize("seed", range(100, 116))
def test_the_open_wire_against_kwant(seed, kwant_conductances):
    wire, fields, potential = random_device(seed)
    bias, loss = [-0.45, 0.0, 0.07], [0.0, 0.02][seed // 4 % 2]
    found = table(mf.conductance(wire, fields, potential, bias=bias, leads=PROBE, dissipation=loss))
    for field, rows in zip(fields[1:], found[1:], strict=True):
        for energy, row in zip(bias, rows, strict=True):
            system = mf.to_kwant(wire, field, potential, PROBE, energy=energy, dissipation=loss)
            near(row, kwant_conductances(system, energy), 1e-8)
    options = {"dissipation": loss, "end": ["left", "right"][seed % 2]}
    given = wire, fields[1:], potential
    near(mf.visibility(*given, **options), mf.visibility(*given, backend="kwant", **options), 1e-8)


@pytest.mark.parametrize(
    ("length", "sigma", "settings"),
    [(1, 1, {}), (12, 0.5, {}), (40, 0, {}), (6, 4, {"parent_gap": 0.3, "closing_field": 1.7})],
)
def test_both_engines_agree(length, sigma, settings):
    wire, fields = mf.Nanowire(length, **settings), np.linspace(-0.2, 2, 12)
    potential = mf.gaussian_disorder(wire, sigma)
    bias = {"bias": [-0.4, 0, 0.05]}
    for solve, options, tolerance in [
        (mf.spectrum, {"levels": 2}, 1e-9),
        (mf.fermion_parity, {}, 0),
        (mf.ring_invariant, {}, 0),
        (mf.visibility, {}, 1e-7),
        (mf.visibility, {"leads": mf.Leads(barrier_sites=4, barrier_height=20)}, 1e-7),
        (mf.visibility, {"leads": mf.Leads(ends="right"), "dissipation": 0.01}, 1e-7),
        (mf.thermal_conductance, {}, 1e-7),
        (mf.ldos, {"energy": [-0.1, 0], "dissipation": 0.004}, 1e-7),
        (mf.ldos, {"energy": [-0.4, 0.25], "leads": PROBE}, 1e-5),
        (lambda *a: 1 / mf.decay_length(*a), {}, 1e-7),
        (lambda *a, **k: table(mf.conductance(*a, **k)), {"leads": PROBE, **bias}, 1e-7),
        (
            lambda *a, **k: table(mf.conductance(*a, **k)),
            {"leads": mf.Leads(ends="left"), "bias": [-0.4, 1e-5]},
            1e-7,
        ),
    ]:
        fast, general = (
            solve(w, fields, potential, **options) for w in (wire, on_general_engine(wire))
        )
        near(general, fast, tolerance)


def test_both_engines_give_the_same_majoranas_and_thermal_average():
    wire = mf.Nanowire(2.0, parent_gap=0.3)
    potential, both = mf.gaussian_disorder(wire, 1), (wire, on_general_engine(wire))
    fast, general = (mf.eigenstates(w, [0.5, 1.3], potential, levels=2) for w in both)
    for name in ("majorana_left", "majorana_right", "overlap"):
        near(general[name], fast[name], 1e-7)
    options = {"bias": [-0.3, 0, 0.1], "temperature": 0.05, "leads": PROBE}
    near(*(table(mf.conductance(w, 1.3, potential, **options)) for w in both), 3e-5)
    near(*(table(mf.conductance(w, 1.3, potential, bias=[-0.3, 0.3])) for w in both), 1e-5)


def test_coarse_lattices_keep_every_wave_of_their_leads():
    """The values are Kwant's. An exactly singular pivot once cost a lead one of its waves here."""
    wire = mf.Nanowire(2, mass=0.04, spacing=20)
    near(mf.conductance(replace(wire, field_angle=(0.05, 0)), 1.85, bias=0.33).g_ll, 0.844226, 1e-6)
    junction = replace(wire, phase=np.pi / 2 * (np.arange(100) >= 50))
    near(mf.visibility(junction, 1.998), -0.991812, 1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_both_engines_agree_on_dense_grids_of_coarse_lattices(seed):
    random = np.random.default_rng(seed)
    spacing, mass, alpha = random.uniform([15, 0.02, 0], [35, 0.06, 3])
    wire = mf.Nanowire(0.012 * spacing, spacing=spacing, mass=mass, alpha=alpha)
    given = np.linspace(0, wire.hopping, 81), mf.gaussian_disorder(wire, 0.3, seed)
    both, bias = (wire, on_general_engine(wire)), np.linspace(0, 0.4, 41)
    near(*(table(mf.conductance(w, *given, bias=bias)) for w in both), 1e-7)
    near(*(mf.visibility(w, np.linspace(0, wire.hopping, 1001), given[1]) for w in both), 1e-7)


def test_a_strip_needs_every_subband_that_its_electrons_fill():
    wire = mf.Nanowire(3, mu=20, subbands=2, width=0.1)
    empty, half_way = replace(wire, mu=1), -20.0 * (np.arange(300) < 150)
    for call in (
        lambda: mf.ring_invariant(wire, 1.0),
        lambda: mf.ring_invariant(replace(wire, mu=18), [0, 3]),
        lambda: mf.splitting(empty, 1.0, half_way),
        lambda: mf.parameter_map(empty, 1.0, mu=[1, 20]),
        lambda: mf.bulk_gap(replace(wire, subbands=1), 1.0),
    ):
        with pytest.raises(mf.InputError, match="set subbands=3 or more"):
            call()
    assert [mf.ring_invariant(replace(wire, subbands=n), 1.0) for n in (3, 6)] == [-1, -1]
    assert mf.splitting(empty, 1.0, mf.gaussian_disorder(empty, 50)) > 0  # noise fills none


def test_the_thermal_average_with_subbands():
    wire, _, potential = random_device(2)
    energies, kt = np.linspace(-0.25, 0.35, 3001), 0.08617333262 * 0.15
    options = {"leads": PROBE, "dissipation": 0.002}
    cold = table(mf.conductance(wire, 0.7, potential, bias=energies, **options))[0]
    weights = np.cosh((energies - 0.05) / (2 * kt)) ** -2
    warm = mf.conductance(wire, 0.7, potential, bias=0.05, temperature=0.15, **options)
    assert wire.subbands == 3
    near(table(warm)[0, 0], weights @ cold / weights.sum(), 2e-5)


def test_tiny_splittings_keep_their_digits_down_to_the_floor():
    found, exact = [], []
    for length in (4, 8, 12, 16, 18, 20, 22, 24, 50):
        wire = mf.Nanowire(length)
        exact += [*mf.splitting(wire, [1.2, 1.4, 1.9])]
        found += [*mf.splitting(on_general_engine(wire), [1.2, 1.4, 1.9])]
    found, exact = np.array([found, exact])
    resolved = exact > 1e-12
    assert exact[resolved].min() < 1e-11
    assert exact.min() < 1e-18
    np.testing.assert_allclose(found[resolved], exact[resolved], rtol=1e-6)
    assert found[~resolved].max() <= 1e-12


def test_the_parity_outlasts_a_splitting_that_underflows():
    wire, fields = mf.Nanowire(1200.0, spacing=40), np.linspace(1.1, 1.4, 6)
    assert not mf.splitting(wire, fields).any()
    assert np.array_equal(*(mf.fermion_parity(w, fields) for w in (wire, on_general_engine(wire))))


def test_a_long_wire_keeps_its_majoranas():
    wire = mf.Nanowire(60.0, field_angle=(0.03, 0.2), subbands=2, width=0.1)
    given = wire, 1.4, mf.gaussian_disorder(wire, 0.3, across="random")
    near(mf.conductance(*given, leads=mf.Leads(barrier_sites=3, barrier_height=30)).g_ll, 2, 1e-6)
    near(mf.visibility(*given), -1, 1e-7)
    state = mf.eigenstates(*given, levels=2).squeeze()
    assert state.energy[0] == 0
    assert state.energy[1] > 0.01
    assert state.overlap[0] < 1e-5
    near([state.majorana_left[0, :1000].sum(), state.majorana_right[0, -1000:].sum()], 1, 1e-6)


def exact_visibility(many_digits, wire, zeeman, potential, lead_mu, loss):
    """det(H + Σ_L† + Σ_R) / det(H + Σ_L + Σ_R) in 150 digits, for leads that feel no field."""
    closed = between_majoranas(matrix(wire, zeeman, potential))
    closed = (closed - closed.T) / 2 - (loss or 1e-70) * np.eye(len(closed))
    (electrons,), _ = lead_self_energy(wire.hopping, wire.spin_orbit, lead_mu, np.zeros(1))
    sigma = block_diag(electrons, -electrons.conj())
    sigma[2:, 2:] = -Y @ electrons.conj() @ Y
    # The leads act on one more site at each end, which is their own.
    cell = np.kron(Z, ONE) * (2 * wire.hopping - lead_mu)
    whole = np.pad(closed, 4)
    for first in (0, len(closed)):
        whole[first : first + 4, first + 4 : first + 8] = closed[:4, 4:8]
        whole[first + 4 : first + 8, first : first + 4] = closed[4:8, :4]
    whole[-4:, -4:] = between_majoranas(cell + sigma)
    pivots = []
    for left in (sigma.conj().T, sigma):
        whole[:4, :4] = between_majoranas(cell + left)
        rows = [{c: row[c] for c in np.flatnonzero(row).tolist()} for row in whole]
        pivots.append(list(many_digits.pivots(rows)))
    return float(np.prod([above / below for above, below in zip(*pivots, strict=True)]))


@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.parametrize(("jump", "loss", "wall"), [(0, 0, 14), (2, 0, 10), (0, 1e-15, 18)])
def test_majoranas_behind_opaque_walls_against_150_digits(many_digits, jump, loss, wall):
    sites = np.arange(130)
    inside, fields = abs(sites - 64.5) < 60, [0.9, 1.2, 1.5]
    wire = mf.Nanowire(
        7.8, spacing=60, mu=0.3, delta=0.5, field_angle=(0.1, 0.4), g_profile=1.0 * inside
    )
    wire = replace(wire, phase=jump * (sites > 50))
    potential = mf.gaussian_disorder(wire, 0.1) + wall * ~inside
    exact = [exact_visibility(many_digits, wire, field, potential, 1.0, loss) for field in fields]
    assert 0.01 < np.abs(exact).min() < 0.99
    near(
        mf.visibility(wire, fields, potential, leads=mf.Leads(mu=1), dissipation=loss), exact, 1e-9
    )


@pytest.mark.parametrize(("length", "wall"), [(30, 30), (60, 1e4)])
def test_a_visibility_beyond_rounding_agrees_with_the_fast_engine(length, wall):
    wire, fields = mf.Nanowire(length, spacing=20), np.linspace(1.1, 2, 6)
    potential = mf.gaussian_disorder(wire, 0.3) + wall * np.isin(range(wire.sites), [0, 1, 2])
    potential += potential[::-1]
    expected = mf.visibility(wire, fields, potential)
    assert expected.min() < -0.9
    near(mf.visibility(on_general_engine(wire), fields, potential), expected, 1e-7)


def test_a_long_π_junction_in_both_engines(many_digits):
    beyond = np.arange(3000) >= 1200
    flipped = mf.Nanowire(60, spacing=20, delta=np.where(beyond, -0.2, 0.2))
    given, leads = (1.690909, mf.gaussian_disorder(flipped, 1)), mf.Leads(mu=3, barrier_sites=0)
    exact = many_digits.visibility(flipped, *given, leads)
    assert abs(exact) < 0.9
    for wire in (flipped, mf.Nanowire(60, spacing=20, phase=np.pi * beyond)):
        near(mf.visibility(wire, *given, leads=leads), exact, 1e-7)


@pytest.mark.parametrize("length", [2, 16, 60])
@pytest.mark.parametrize("end", ["left", "right"])
@pytest.mark.parametrize("tilt", [0, 1e-12, 0.05])
def test_one_lead_sees_the_dip_at_zero_bias_however_narrow(length, end, tilt):
    """With one channel, det r = 1 allows no Andreev reflection."""
    wire = mf.Nanowire(length, spacing=40, field_angle=(tilt, 0.3))
    given, leads = (wire, 1.4, mf.gaussian_disorder(wire, 0.3)), mf.Leads(mu=0.5, ends=end)
    found = mf.conductance(*given, bias=[0, 5e-17, 1e-6], leads=leads)[f"g_{end[0] * 2}"][0]
    near(found[:2], 0, 1e-9)
    near(found[2], 2 * (length > 2), 1e-2)


@pytest.mark.parametrize("alpha", [0.0, 0.5])
@pytest.mark.parametrize("offset", [0, 1e-13, -1e-13, 1e-10, -1e-10, 1e-7, -1e-7, 1e-4])
def test_leads_at_band_edges_crossings_and_degeneracies(alpha, offset):
    """The fast engine has these leads in closed form. An edge is a square root in the energy."""
    wire = mf.Nanowire(0.2, alpha=alpha)
    t, potential = wire.hopping, mf.gaussian_disorder(wire, 1)
    bottom = 2 * t - 2 * np.hypot(t, wire.spin_orbit)
    for field in (0.0, 1e-9, 1e-6, 0.1, 1.0):
        for special in (bottom, field, -field, 2 * t, 4 * t - field):
            # Rounding acts like a change of up to 1e-12 meV in the energy, which shows at an edge.
            bias, leads = special + offset - 3 + np.array([0, -1e-12, 1e-12]), mf.Leads(mu=3.0)
            given = {"zeeman": field, "potential": potential, "bias": bias, "leads": leads}
            fast = table(mf.conductance(wire, **given))[0]
            in_small_gap = 1e-12 / field if field and abs(offset) < 1e-8 else 0
            try:
                general = table(mf.conductance(on_general_engine(wire), **given))[0]
            except mf.MajofastError:  # the check of the current notices an error that large
                assert in_small_gap > 0.9e-6
            else:
                near(general[0], fast[0], 1e-7 + in_small_gap + np.ptp(fast, axis=0).max())


@pytest.mark.parametrize("seed", range(8))
def test_uneven_alpha_and_g_in_both_engines(seed):
    random = np.random.default_rng(seed)
    sites, spacing = int(np.exp(random.uniform(1, 6.5))), random.uniform(5, 20)

    def profile(size):
        steps = random.uniform(-0.4, 1.2, 4)[np.sort(random.integers(4, size=sites))]
        return size * (steps + random.choice([0, 0.3]) * random.standard_normal(sites))

    parent = {"parent_gap": 0.3} if seed % 3 == 0 else {}
    wire = mf.Nanowire(
        sites * spacing / 1000,
        spacing=spacing,
        alpha=profile(0.5),
        g_profile=profile(1.5),
        **parent,
    )
    given = random.uniform(-2, 2, 5), mf.gaussian_disorder(wire, random.uniform(0, 2), seed)
    assert ranked(next(Problem(wire, *given).chains()), "levels")[0][1] is SingleBandEngine
    biases, lossy = {"bias": [-0.2, 0.05, 0.4], "leads": PROBE}, {"dissipation": 0.01}
    for solve, tolerance in [
        (mf.spectrum, 1e-9),
        (mf.ring_invariant, 0),
        (mf.fermion_parity, 0),
        (mf.visibility, 1e-7),
        (lambda *own: 1 / mf.decay_length(*own), 1e-5),
        (lambda *own: table(mf.conductance(*own, **biases)), 1e-6),
        (lambda *own: mf.ldos(*own, energy=0.1, leads=PROBE, **lossy), 1e-6),
        (lambda *own: mf.gradient(mf.conductance, *own, **biases, **lossy).g_lr, 1e-6),
        (lambda *own: mf.scan(mf.splitting, *own, over={"mass": [0.014, 0.02]}), 1e-9),
    ]:
        near(solve(wire, *given), solve(on_general_engine(wire), *given), tolerance)


@pytest.mark.parametrize(
    "settings",
    [{"field_angle": (2.0, np.pi / 2)}, {"g_profile": -1.3, "phase": 0.7}, {"g_profile": 0.8}],
)
def test_what_the_fast_engine_can_solve_goes_there(settings):
    wire = mf.Nanowire(0.4, alpha=np.full(40, 0.4), parent_gap=2.0, closing_field=3, **settings)
    fields, potential = [-1.2, 0.9], mf.gaussian_disorder(wire, 1)
    assert wire.is_single_band
    fast, general = (mf.eigenstates(w, fields, potential) for w in (wire, on_general_engine(wire)))
    near(fast.energy, general.energy, 1e-9)
    own = mf.hamiltonian(wire, -1.2, potential, format="sparse", energy=0.1).toarray()
    near(own - 0.1 * np.eye(160), matrix(wire, -1.2, potential, 0.1), 1e-12)
    overlaps = abs((fast.wavefunction.conj() * general.wavefunction).sum(["position", "component"]))
    near(overlaps.where(fast.density.notnull().all("position"), 1), 1, 1e-7)
    for solve in (mf.visibility, mf.bulk_gap):
        near(solve(wire, fields), solve(on_general_engine(wire), fields), 1e-8)
    near(mf.visibility(wire, fields, backend="scipy"), mf.visibility(wire, fields), 1e-8)
    near(mf.bulk_gap(wire, wire.critical_field), 0, 1e-9)


def test_a_topological_junction_is_4π_periodic():
    phases = np.linspace(0, 2 * np.pi, 41)
    wires = [
        mf.Nanowire(24.0, spacing=20, phase=phase * (np.arange(1200) >= 600)) for phase in phases
    ]
    level = np.array([mf.spectrum(wire, 1.3, levels=2)[0, 1] for wire in wires])
    # The junction's level crosses zero at π, so that each branch returns only after 4π.
    assert level[20] < 1e-5
    assert level[0] > 0.05
    near(level[[19, 21]], level[18] / 2, 1e-4)
    # A link that reflects opens the crossing in the trivial phase alone.
    link = 20.0 * (abs(np.arange(1200) - 599.5) < 1)
    lowest = mf.spectrum(wires[20], [0.1, 1.3], link, levels=2)
    assert lowest[0, 0] > 0.05
    assert lowest[1, 1] < 1e-5


def test_the_gap_closes_at_the_critical_tilt():
    critical = np.arcsin(0.2 / 1.4)  # Vz sin θ = Δ
    below, above = (mf.Nanowire(120.0, field_angle=(share * critical, 0)) for share in (0.9, 1.1))
    assert mf.bulk_gap(replace(below, field_angle=(0.999 * critical, 0)), 1.4) > 0
    assert mf.bulk_gap(replace(below, field_angle=(1.001 * critical, 0)), 1.4) == 0
    near(mf.spectrum(below, 1.4, levels=2)[0, 1], mf.bulk_gap(below, 1.4), 3e-4)
    assert mf.spectrum(above, 1.4, levels=2)[0, 1] < mf.bulk_gap(below, 1.4) / 10
    assert np.isfinite(mf.decay_length(below, 1.4))
    assert np.isinf(mf.decay_length(above, 1.4))
    assert np.isinf(replace(below, field_angle=(0.5, 0)).critical_field)


def test_the_phase_alternates_as_subbands_fill():
    wire = mf.Nanowire(6.0, mass=0.026, alpha=0.2, delta=0.25, subbands=3, width=0.12, spacing=20)
    edges = wire.subband_energies
    mu = np.sort([*edges, *(edges[1:] + edges[:-1]) / 2, -2, edges[-1] + 2])
    expected = [1, -1, 1, -1, 1, -1, 1]
    assert [mf.ring_invariant(replace(wire, mu=m), 0.6)[0] for m in mu] == expected
    assert np.sign(mf.parameter_map(wire, 0.6, mu=mu).visibility.values[:, 0]).tolist() == expected


@pytest.mark.parametrize("parent_gap", [None, 0.3])
def test_bulk_gap_is_the_lowest_level_of_a_large_ring(parent_gap):
    wire = mf.Nanowire(
        0.06,
        mu=4,
        spacing=20,
        subbands=2,
        width=0.12,
        field_angle=(0.1, 0.4),
        parent_gap=parent_gap,
    )
    (gap,), waves = mf.bulk_gap(wire, 0.9), np.exp(1j * np.linspace(-1.5, 1.5, 6001))[:, None, None]
    h = matrix(wire, 0.9, np.zeros(3), gap)
    bands = np.linalg.eigvalsh(h[:8, :8] + waves * h[:8, 8:16] + h[8:16, :8] / waves)
    assert gap > 0.005
    assert -1e-9 < bands[:, 4].min() < 1e-4


def test_results_are_the_same_for_any_threads_and_batches():
    wire = mf.Nanowire(0.6, subbands=2, width=0.1, field_angle=(0.2, 0.3), mu=2)
    potentials = [mf.gaussian_disorder(wire, sigma, across="random") for sigma in (0.1, 30, 3)]
    fields = np.linspace(-1, 2, 21)
    for solve in (
        mf.spectrum,
        mf.visibility,
        mf.decay_length,
        lambda *a, **k: mf.ldos(*a, dissipation=0.01, **k),
        lambda *a, **k: mf.conductance(*a, bias=[0, 0.1], **k).g_lr,
    ):
        alone = [solve(wire, fields, potential, threads=1) for potential in potentials]
        assert np.array_equal(solve(wire, fields, potentials, threads=3), alone)
        assert np.size(solve(wire, [], potentials)) == 0


def test_a_level_takes_few_counts(operations):
    wire, fields = mf.Nanowire(3.0, field_angle=(0.1, 0.5)), np.linspace(0, 2, 512)
    taken = operations(Problem(wire, fields, mf.gaussian_disorder(wire, 1), threads=1), "levels", 1)
    assert taken["counts"] < 5 * len(fields)
    assert taken["precise_counts"] < 0.2 * len(fields)


def test_a_long_wire_takes_few_counts_too(operations):
    wire, fields = mf.Nanowire(200, spacing=25, field_angle=(0.1, 0.5)), np.linspace(0, 0.6, 33)
    taken = operations(
        Problem(wire, fields, mf.gaussian_disorder(wire, 0.6), threads=1), "levels", 1
    )
    assert taken["counts"] < 20 * len(fields)  # a parabola alone takes 30
    assert taken["precise_counts"] < 0.5 * len(fields)


def test_disorder_across_the_strip_has_the_variances_of_white_noise():
    wire = mf.Nanowire(400.0, subbands=3, width=0.1)
    potential = mf.gaussian_disorder(wire, 2.0, across="random")
    # W ∫ φ_m² φ_m′² dy is 3/2 on the diagonal, and 1 off it.
    np.testing.assert_allclose(potential.var(axis=0), 4 * (1 + np.eye(3) / 2), rtol=0.03)
    smooth = {"sigma": 2.0, "correlation_length": 1.0}
    even = np.multiply.outer(mf.gaussian_disorder(wire, **smooth), np.eye(3))
    near(mf.gaussian_disorder(wire, across="random", **smooth), even, 1e-12)


def test_a_sweep_states_a_general_wire(tmp_path):
    settings = {"length": 0.5, "sigma": 1, "zeeman": [-0.7, 1.2], "realizations": 1, "width": 0.1}
    settings |= {"subbands": [1, 2], "field_theta": 0.2, "field_phi": 0.4, "g_profile": 1.1}
    config = mf.SweepConfig(phase={"profile": [0, 2]}, disorder_across="random", **settings)
    mf.run_sweep(config, tmp_path / "sweep.h5")
    wire = mf.Nanowire(0.5, subbands=2, width=0.1, field_angle=(0.2, 0.4), g_profile=1.1)
    wire = replace(wire, phase=np.linspace(0, 2, 50))
    expected = mf.splitting(wire, [-0.7, 1.2], mf.gaussian_disorder(wire, 1, across="random"))
    near(mf.open_sweep(tmp_path / "sweep.h5").splitting.sel(subbands=2).squeeze(), expected, 1e-9)
    assert not config.mismatches(wire, None)
    strange = {"subbands", "width", "field_theta", "field_phi", "g_profile", "phase"}
    assert set(mf.SweepConfig().mismatches(wire, None)) == strange


def test_a_sweep_varies_a_junctions_phase_difference(tmp_path):
    (tmp_path / "s.toml").write_text(
        "sigma = 0\nlength = 0.2\nzeeman = [1.2]\nrealizations = 1\nphase_difference = [0, 1, 3]"
    )
    config = mf.SweepConfig.from_toml(tmp_path / "s.toml")
    mf.run_sweep(config, tmp_path / "s.h5")
    found, is_right = mf.open_sweep(tmp_path / "s.h5").splitting.squeeze(), np.arange(20) >= 10
    for step in (0, 1, 3):
        wire = mf.Nanowire(0.2, phase=step * is_right)
        exact = np.linalg.eigvalsh(matrix(wire, 1.2, np.zeros(20)))[40]
        near(found.sel(phase_difference=step), exact, 1e-9)
        assert not config.mismatches(wire, None)
    for phase in (4 * is_right, np.linspace(0, 1, 20)):
        assert set(config.mismatches(mf.Nanowire(0.2, phase=phase), None)) == {"phase"}


LONG = mf.Nanowire(40, spacing=40, field_angle=(0.01, 0))
STRIP, UNEVEN = mf.Nanowire(0.05, subbands=2, width=0.1), mf.Nanowire(0.02, alpha=[0.1, 0.2])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mf.Nanowire(1, subbands=2), "needs a width"),
        (lambda: mf.Nanowire(1, subbands=65, width=1), "from 1 to 64"),
        (lambda: mf.Nanowire(1, field_angle=0.3), "a pair"),
        (lambda: mf.Nanowire(1, phase=[0, 1]), "each of the 100 sites"),
        (lambda: mf.splitting(STRIP, 1, np.zeros((5, 3, 3))), r"\(5, 2, 2\)"),
        (lambda: mf.splitting(STRIP, 1, np.tile([[0, 1], [2, 0]], (5, 1, 1))), "symmetric"),
        (lambda: mf.visibility(STRIP, 1, leads=mf.Leads(mu=-5)), "no open channel"),
        (lambda: mf.conductance(UNEVEN, 1, leads=mf.Leads(mu=(3, -5))), "no open channel"),
        (
            lambda: mf.conductance(
                STRIP, 1, leads=mf.Leads(barrier_sites=1, normal_conductance=0.5)
            ),
            "one band",
        ),
        (lambda: mf.ldos(LONG, 1.4, leads=mf.Leads(ends="left")), "rounding would decide the ldos"),
        (lambda: STRIP.critical_field, "formula for one band"),
        (lambda: UNEVEN.coherence_length(), "one alpha"),
        (lambda: mf.bulk_gap(UNEVEN, 1), "bulk_gap needs one alpha"),
    ],
)
def test_refusals_name_their_cause(call, message):
    with pytest.raises(mf.InputError, match=message):
        call()
