"""Gradients against differences of the observables, and against dense LAPACK."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import majofast as mf
from majofast.models.points import Points
from majofast.observables.gradients import levels, rules, transport
from majofast.observables.gradients.variables import with_values

ONE, X, Y, Z = np.eye(2), np.eye(2)[::-1], np.array([[0, -1j], [1j, 0]]), np.diag([1.0, -1])
SITES = 15
RAMP = np.linspace(0, 1, SITES)
PROBE = mf.Leads(mu=(4.0, 6.0), barrier_sites=(1, 2), barrier_height=(2.0, 1.0))
FIELDS = np.array([0.9, -0.35])


def nanowire(**settings):
    return mf.Nanowire(SITES * 0.04, spacing=40, mu=settings.pop("mu", 0.5), **settings)


def kwant_model(singlet=False, lead_pairing=0.0, **options):
    """A strip with a bulge, an orbital field, and a parameter that is an array."""
    kwant = pytest.importorskip("kwant")
    spin = np.eye(1) if singlet else ONE
    tau_z, tau_x = np.kron(Z, spin), np.kron(X, spin)
    field = np.eye(2) if singlet else np.kron(ONE, X)
    lattice = kwant.lattice.square(10, norbs=len(tau_z))

    def hopping(to, start, zeeman, alpha):
        (dx, dy), y = to.tag - start.tag, to.tag[1]
        rashba = 0 if singlet else 1j * np.sin(alpha) * (dx * Y - dy * X)
        return np.kron(np.diag(np.exp(0.1j * zeeman * y * dx * Z.diagonal())) @ Z, rashba - spin)

    def filled(builder, sites, pairing):
        def onsite(site, zeeman, mu, delta, rows):
            normal = (rows[site.tag[1]] - mu) * tau_z + zeeman * field * (not singlet)
            return normal + delta * pairing(site) * tau_x

        builder[sites], builder[lattice.neighbors()] = onsite, hopping
        return builder

    sites = [lattice(x, y) for x in range(6) for y in range(2 + (x == 3))]
    builder = filled(kwant.Builder(), sites, lambda site: site.tag[1] > 0)
    for step, pairing in ((-10, 0.0), (10, lead_pairing)):
        lead = kwant.Builder(kwant.TranslationalSymmetry((step, 0)))
        builder.attach_lead(filled(lead, [lattice(0, 0), lattice(0, 1)], lambda _, p=pairing: p))
    params = {"mu": -1.2, "delta": 0.3, "alpha": 0.3, "rows": np.array([0.0, 0.1, -0.2])}
    return mf.from_kwant(builder, params=params, **options)


PROFILES = {"delta": 0.3 * RAMP**8 + 0.01, "alpha": 0.3 + 0.2 * RAMP, "g_profile": 1 - RAMP / 3}
# Each model, and what its gradients are taken by besides the potential
MODELS = {
    "one band": (lambda: nanowire(closing_field=2.0), "mu delta alpha zeeman field_theta mass"),
    "parent": (lambda: nanowire(parent_gap=0.3, closing_field=2.0), "parent_gap delta zeeman"),
    "profiles": (
        lambda: nanowire(field_angle=(0.1, 0.4), phase=RAMP, parent_gap=0.4, **PROFILES),
        "delta alpha g_profile phase field_phi",
    ),
    "subbands": (lambda: nanowire(subbands=2, width=0.15, mu=3.5), "width"),
    "kwant": (kwant_model, "alpha rows zeeman"),
    "kwant with a parent": (lambda: kwant_model(parent_gap=0.35), "delta parent_gap"),
    "kwant singlet": (lambda: kwant_model(singlet=True), "delta"),
    "kwant with a paired lead": (lambda: kwant_model(lead_pairing=1.0), "delta"),
}
DOT = {"dot": mf.Dot((0.2, 0.3)), "detuning": [-0.05, 0.1], "flux": 0.3}
# Each observable with its options, the share of the largest slope by which differences may miss,
# and their step. A noisier observable needs a longer one.
OBSERVABLES = {
    "levels": (mf.spectrum, {"levels": 3}, 2e-6, 2e-4),
    "visibility": (mf.visibility, {"dissipation": 0.01}, 1e-6, 2e-4),
    "conductance": (mf.conductance, {"bias": [0.11, 0, -0.45, 0.11]}, 1e-6, 2e-4),
    "thermal": (mf.conductance, {"bias": [-0.1, 0.02], "temperature": 0.1}, 2e-4, 1e-3),
    "supercurrent": (mf.supercurrent, {"phase": [0.7, 2.9], "temperature": 0.05}, 2e-6, 2e-3),
    "fixed parity": (mf.supercurrent, {"phase": 1.2, "parity": -1}, 1e-5, 1e-3),
    "capacitance": (mf.quantum_capacitance, DOT, 1e-5, 2e-4),
}


@cache
def model(name):
    return MODELS[name][0]()


def as_array(result):
    return np.asarray(result.to_array() if hasattr(result, "data_vars") else result)


def differences(function, step):
    near, far = (as_array(function(h)) - as_array(function(-h)) for h in (step, 2 * step))
    return (8 * near - far) / (12 * step)


def along(slopes, direction):
    return np.tensordot(as_array(slopes), direction, np.ndim(direction))


def compare(observable, wire, zeeman, potential, wrt, share, step=2e-4, **options):
    """The gradient along a random direction of the variable."""
    leads, options = options.get("leads"), options | {"threads": 1}
    value = potential if wrt == "potential" else 0.0 if wrt == "zeeman" else None
    if value is None:
        value = wire.value_of(wrt) if wrt in wire.parameters else options.pop("value")
    direction = np.random.default_rng(1).uniform(-1, 1, np.shape(value))
    if direction.ndim == 3:
        direction = direction + direction.swapaxes(1, 2)
    direction *= value if wrt in ("mass", "width") else 1

    def moved(h):
        own = value + h * direction
        if wrt in ("potential", "zeeman"):
            given = (zeeman, own) if wrt == "potential" else (zeeman + own, potential)
            return observable(wire, *given, **options)
        changed, moved_leads = with_values(wire, leads, {wrt: own})
        with_leads = {"leads": moved_leads} if leads else {}
        return observable(changed, zeeman, potential, **options | with_leads)

    expected = differences(moved, step)
    found = along(mf.gradient(observable, wire, zeeman, potential, wrt=wrt, **options), direction)
    rounding = 2e-10 / step if observable is mf.supercurrent else 1e-8  # it has 1e-10 nA
    assert found == pytest.approx(expected, abs=share * np.abs(expected).max() + rounding), wrt


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("name", OBSERVABLES)
def test_each_observable_of_each_model(name, kind):
    (observable, options, share, step), wire = OBSERVABLES[name], model(kind)
    if name == "fixed parity" and ("singlet" in kind or "lead" in kind):
        pytest.skip("its parity is not conserved")
    if name == "capacitance" and "singlet" in kind:
        pytest.skip("it has no parity")
    if name in ("conductance", "thermal") and "kwant" not in kind:
        options = options | {"leads": PROBE}
    if name == "thermal" and "lead" in kind:  # Each of that lead's band edges takes many energies.
        options = {"bias": 0.02, "temperature": 0.02}
    potential, names = mf.gaussian_disorder(wire, 0.3), ["potential", *MODELS[kind][1].split()]
    is_slow = name not in ("levels", "visibility", "conductance")
    for wrt in names[: 1 if "kwant" in kind else 3] if name == "thermal" else names:
        compare(observable, wire, FIELDS[: 2 - is_slow], potential, wrt, share, step, **options)


@pytest.mark.parametrize("settings", [{}, {"parent_gap": 0.25, "closing_field": 1.2}])
@pytest.mark.parametrize("dissipation", [0, 0.003])
def test_long_wires_with_barriers(every_instruction_set, settings, dissipation):
    wire, leads = mf.Nanowire(3.0, **settings), mf.Leads(barrier_sites=3, barrier_height=(9, 30))
    potential = mf.gaussian_disorder(wire, 1.0) + 40 * (np.abs(np.arange(300) - 100) < 3)
    options = {"bias": np.linspace(-0.3, 0.3, 7), "leads": leads, "dissipation": dissipation}
    zeeman = np.array([0.0, 0.6, 1.1, 1.4])
    compare(mf.conductance, wire, zeeman, potential, "potential", 1e-5, 1e-6, **options)
    compare(mf.conductance, wire, zeeman, potential, "delta", 1e-5, 1e-5, **options)


@pytest.mark.parametrize(
    ("wrt", "value", "leads"),
    [
        ("barrier_height", 2.0, mf.Leads(barrier_sites=2, barrier_height=2.0)),
        ("barrier_height_right", 1.0, PROBE),
        ("lead_mu_left", 4.0, PROBE),
        ("normal_conductance", 0.5, mf.Leads(barrier_sites=1, normal_conductance=0.5)),
        ("mu", None, mf.Leads(barrier_sites=1, normal_conductance=0.5)),
        ("potential", None, mf.Leads(ends="right")),
    ],
)
def test_the_leads(wrt, value, leads):
    wire, options = nanowire(), {"leads": leads} | ({"value": value} if value else {})
    potential = mf.gaussian_disorder(wire, 0.3)
    compare(mf.conductance, wire, FIELDS, potential, wrt, 1e-6, bias=[0.05, 0.3], **options)
    options |= {"end": "right", "dissipation": 0.02}
    compare(mf.visibility, wire, FIELDS, potential, wrt, 1e-6, **options)


def test_potentials_within_a_slice():
    random = np.random.default_rng(0)
    between = random.normal(0, 0.1, (SITES, 2, 2))
    for wire, potential in (
        (model("subbands"), between + between.swapaxes(1, 2)),
        (model("kwant"), random.normal(0, 0.1, 13)),
    ):
        compare(mf.splitting, wire, FIELDS, potential, "potential", 2e-6)
        compare(mf.conductance, wire, FIELDS, potential, "potential", 1e-6, bias=0.1)


def test_a_model_that_gives_its_points_in_parts(monkeypatch):
    wire, zeeman = nanowire(closing_field=2.0), np.linspace(0.1, 1, 5)
    whole, parts = mf.gradient(mf.splitting, wire, zeeman, wrt="alpha"), Points.parts
    most = iter(np.tile([5, 2, 3], 1000).tolist())
    monkeypatch.setattr(Points, "parts", lambda points, _: parts(points, next(most)))
    assert mf.gradient(mf.splitting, wire, zeeman, wrt="alpha") == pytest.approx(whole)


def test_further_forms_of_the_responses():
    wire, options = nanowire(), {"phase": [np.pi, 8.0], "parity": 1, "temperature": 0.2}
    potential = mf.gaussian_disorder(wire, 0.3)
    compare(mf.supercurrent, wire, FIELDS, potential, "potential", 1e-5, **options)
    compare(mf.free_energy, wire, FIELDS, potential, "alpha", 1e-5, **options)
    compare(mf.capacitance_shift, wire, FIELDS, potential, "potential", 1e-4, **DOT)


def test_a_fixed_parity_at_the_crossing():
    """At φ = π the level of a long topological junction vanishes, but its current is smooth."""
    wire, options = mf.Nanowire(6.0, mu=0, delta=0.5), {"parity": 1}
    potential, phases = mf.gaussian_disorder(wire, 0.3), np.pi + np.array([-0.01, 0, 0.01])
    for found in (
        mf.supercurrent(wire, 1.0, potential, phase=phases, **options),
        mf.gradient(mf.supercurrent, wire, 1.0, potential, wrt="delta", phase=phases, **options),
    ):
        assert found.values[0, 1] == pytest.approx(found.values[0, ::2].mean(), rel=1e-4)


def test_levels_against_lapack(dense):
    wire = mf.Nanowire(0.6)
    potential = mf.gaussian_disorder(wire, 1.0)
    states = np.linalg.eigh(dense.matrix(wire, 1.2, potential))[1][:, 2 * wire.sites :][:, :4]
    charges = (states.T.reshape(4, wire.sites, 4) ** 2) @ [1, 1, -1, -1]
    assert mf.gradient(mf.spectrum, wire, 1.2, potential)[0] == pytest.approx(charges, abs=1e-10)


def test_capacitance_against_lapack(dense):
    """The oracle sums over all states of the loop. The Majoranas of this wire barely overlap."""
    wire, dot, zeeman, fluxes = mf.Nanowire(1.5, spacing=50, mu=0, alpha=0.3), mf.Dot(0.3), 0.5, 0.2
    potential, direction = (mf.gaussian_disorder(wire, s, seed=k) for k, s in enumerate((0.05, 1)))
    tau_z, bond = np.kron(Z, ONE), 0.3 * dense.hop(wire) / wire.hopping

    def ground_state(h):
        loop = np.pad(dense.matrix(wire, zeeman, potential + h * direction) + 0j, (4, 0))
        loop[:4, :4] = (0.02 + zeeman) * tau_z + zeeman * np.kron(ONE, X)
        loop[4:8, :4], loop[-4:, :4] = (
            bond.T,
            np.exp(1j * np.pi * fluxes * tau_z.diagonal())[:, None] * bond,
        )
        values, vectors = np.linalg.eigh(loop)
        above, below = vectors[:4, values > 0], vectors[:4, values < 0]
        gaps = np.subtract.outer(values[values > 0], values[values < 0])
        return 0.1602176634 * 0.25 * (np.abs(above.conj().T @ tau_z @ below) ** 2 / gaps).sum()

    options = {"dot": dot, "detuning": 0.02, "flux": fluxes}
    both = mf.quantum_capacitance(wire, zeeman, potential, **options).values.ravel()
    slopes = along(
        mf.gradient(mf.quantum_capacitance, wire, zeeman, potential, **options), direction
    )
    found = slopes.ravel()[np.abs(both - ground_state(0)).argmin()]
    assert found == pytest.approx(differences(ground_state, 1e-3), rel=1e-5)


def test_capacitance_with_a_level_near_zero():
    wire = mf.Nanowire(6.0, mu=0, delta=0.5)
    potential = mf.gaussian_disorder(wire, 0.3)
    options = {"dot": mf.Dot(0.2), "detuning": [-0.01, 0.003], "flux": [0, 0.02, 0.5]}
    compare(mf.quantum_capacitance, wire, np.ones(1), potential, "potential", 1e-5, 1e-3, **options)


def test_a_tiny_splitting_keeps_its_digits():
    wire = mf.Nanowire(6.0, mu=0, delta=0.5)
    assert 0 < mf.splitting(wire, 1.0)[0] < 1e-9
    expected = differences(lambda h: mf.splitting(replace(wire, mu=h), 1.0), 1e-3)
    assert mf.gradient(mf.splitting, wire, 1.0, wrt="mu") == pytest.approx(
        expected, rel=1e-2, abs=0
    )


@pytest.mark.parametrize("settings", [{}, {"parent_gap": 0.3}, {"field_angle": (0.3, 0)}])
def test_crossings_give_the_slopes_for_a_rising_variable(settings):
    wire = nanowire(**settings)
    kramers = np.diff(mf.spectrum(wire, [0, 1e-5], levels=3), axis=0) / 1e-5
    found = mf.gradient(mf.spectrum, wire, 0, wrt="zeeman", levels=3)
    assert found[0, 0] < 0 < found[0, 1]
    assert found == pytest.approx(kramers, abs=3e-4)

    fields = np.linspace(0.3, 1.5, 200)
    for _ in range(7):
        flip = np.flatnonzero(np.diff(mf.fermion_parity(wire, fields)))[0]
        fields = np.linspace(*fields[flip : flip + 2], 40)
    at_zero = fields[[0, -1]]
    rising = [mf.splitting(wire, at_zero, 1e-4 * unit) / 1e-4 for unit in np.eye(SITES)]
    assert mf.gradient(mf.splitting, wire, at_zero) == pytest.approx(np.transpose(rising), abs=1e-4)


def test_a_level_at_the_parents_gap_moves_with_it():
    wire, count = nanowire(parent_gap=0.05, delta=0.0, mu=-2.0), {"levels": 2}
    assert mf.gradient(mf.spectrum, wire, 0.1, wrt="parent_gap", **count) == pytest.approx(1)
    assert not mf.gradient(mf.spectrum, wire, 0.1, **count).any()


def test_a_gap_that_has_just_closed_stays_closed():
    wire = nanowire(parent_gap=0.3, closing_field=1.0)
    assert not mf.splitting(wire, [1.0, 1.001]).any()
    found = mf.gradient(mf.splitting, wire, [0.5, 1.0, 1.5], wrt="zeeman")
    assert found[0] != 0 == found[1] == found[2]


def test_the_capacitance_at_zero_field_has_the_slope_for_a_rising_one():
    wire, options = nanowire(), {"detuning": 0.03, "flux": [0, 0.2]}
    potential = mf.gaussian_disorder(wire, 0.3)
    values = mf.quantum_capacitance(wire, [0, 1e-5, 2e-5], potential, **options).values
    found = mf.gradient(mf.quantum_capacitance, wire, [1, 0], potential, wrt="zeeman", **options)
    expected = np.tensordot([-3, 4, -1], values, 1) / 2e-5
    assert found.sel(zeeman=0).values == pytest.approx(expected, rel=1e-3)


def test_narrow_resonances_at_a_temperature():
    wire, leads = mf.Nanowire(1.5), mf.Leads(barrier_sites=4, barrier_height=25.0)
    options = {"bias": np.linspace(-0.3, 0.3, 9), "leads": leads, "temperature": 0.05}
    potential = mf.gaussian_disorder(wire, 2.0)
    compare(mf.conductance, wire, FIELDS, potential, "potential", 2e-4, 1e-3, **options)


@pytest.mark.parametrize("wrt", ["potential", "mu", "alpha"])
def test_batches_and_their_pieces_agree_with_single_wires(wrt, monkeypatch):
    wire, zeeman = nanowire(), [0.9, 0.2, 0.9]
    potentials = [mf.gaussian_disorder(wire, 0.3, seed=seed) for seed in range(2)]
    cases = [(mf.splitting, {}), (mf.visibility, {}), (mf.conductance, {"bias": [0.1, -0.1, 0]})]
    for observable, options in cases:

        def solve(*given, observable=observable, options=options):
            found = mf.gradient(observable, wire, *given, wrt=wrt, **options)
            return np.asarray(getattr(found, "g_lr", found))

        singly = np.array([[solve(field, own)[0] for field in zeeman] for own in potentials])
        assert solve(zeeman, potentials) == pytest.approx(singly, abs=1e-8)
        with monkeypatch.context() as patch:
            for module in (levels, rules):
                patch.setattr(module, "_ENTRIES_AT_ONCE", 1)
                patch.setattr(transport, "solves_at_once", lambda *_: 1)
            assert solve(zeeman, potentials) == pytest.approx(singly, abs=1e-8)


def test_labels():
    wire = nanowire()
    found = mf.gradient(mf.conductance, wire, [0.3, 0.1], np.zeros((3, SITES)), bias=[0.1, -0.1])
    assert found.g_ll.dims == ("wire", "zeeman", "bias", "position")
    assert found.g_ll.units == "e^2/h per meV"
    assert found.zeeman.values.tolist() == [0.3, 0.1]
    assert found.position.values == pytest.approx(wire.positions)
    current = mf.gradient(mf.supercurrent, wire, 0.3, wrt="mu", phase=[1, 2])
    assert (current.dims, current.units) == (("zeeman", "phase"), "nA per meV")
    assert mf.gradient(mf.splitting, wire, []).shape == (0, SITES)
    assert mf.gradient(mf.conductance, wire, 1, bias=[]).g_ll.shape == (1, 0, SITES)


@pytest.mark.parametrize(
    ("observable", "options", "message"),
    [
        (mf.ring_invariant, {}, "must be one of majofast's splitting"),
        (mf.splitting, {"wrt": "length"}, "wrt is 'length', but must be one of"),
        (mf.splitting, {"wrt": "barrier_height"}, "must be one of"),
        (mf.splitting, {"wrt": "parent_gap"}, "unset"),
        (mf.conductance, {"wrt": "lead_mu"}, "unset"),
        (mf.conductance, {"temperature": -1}, "temperature"),
        (mf.quantum_capacitance, {"temperature": 0.1}, "only the static capacitance"),
    ],
)
def test_bad_input(observable, options, message):
    with pytest.raises(mf.InputError, match=message):
        mf.gradient(observable, nanowire(), 0.5, **options)
