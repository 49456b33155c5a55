import json
from functools import partial, reduce
from pathlib import Path

import mpmath
import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import eigsh
from scipy.special import entr

from majofast.chains import SSH, Kitaev
from majofast.errors import InputError

CASES = json.loads((Path(__file__).parent / "reference.json").read_text())["cases"]


def assert_close(actual, expected, tolerance):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("case", CASES, ids=lambda c: f"{c['model']}-{c['params']}-{c['L']}")
def test_reference_values(case):
    chain, sites = {"kitaev": Kitaev, "ssh": SSH}[case["model"]](**case["params"]), case["L"]
    assert_close(chain.majorana_correlations(sites), case["mcm"], 1e-12)
    assert_close(chain.network_input("I", sites), (np.array(case["mcm"]) + 1) / 2, 1e-12)
    assert_close(chain.network_input("II", sites), case["bcm_eigenvalues"], 1e-12)
    assert_close(chain.entanglement_entropy(sites), case["entropy_nats"], 1e-9)
    if "bcm" in case:
        assert_close(chain.block_correlations(sites), case["bcm"], 1e-12)
        assert_close(chain.network_input("III", sites), case["type3_tau_1e_3"], 1e-9)


def ring_ground_state(chain, size, twist):
    """Diagonalise the many-body Hamiltonian of a ring whose last bond is multiplied by `twist`."""
    lower, sign, one = sp.csr_array([[0.0, 1], [0, 0]]), sp.diags_array([1.0, -1]), sp.eye_array(2)
    c = [
        reduce(partial(sp.kron, format="csr"), [sign] * j + [lower] + [one] * (size - j - 1))
        for j in range(size)
    ]
    half = 0 * c[0]
    for j, following in enumerate([*c[1:], twist * c[0]]):
        if isinstance(chain, Kitaev):
            half += (chain.delta * c[j] - chain.t * c[j].T) @ following
            half -= chain.mu / 2 * c[j].T @ c[j]
        else:
            half += (chain.w if j % 2 else chain.v) * c[j].T @ following
    start = np.random.default_rng(0).normal(size=2**size)
    return c, eigsh(half + half.T, k=1, which="SA", v0=start)[1][:, 0]


# The mean over periodic and antiperiodic rings differs from the infinite chain by z^(2 cells − r),
# where z is the zero of f nearest to the unit circle. The tolerances are of that size.
@pytest.mark.parametrize(
    ("chain", "tolerance"),
    [
        (Kitaev(mu=0.5), 1e-11),
        (Kitaev(mu=-7.0), 1e-11),
        (Kitaev(mu=0.3, t=1.1, delta=0.9), 1e-10),
        (Kitaev(mu=9.0, t=-0.7, delta=1.3), 1e-11),
        (SSH(v=0.1), 1e-10),
        (SSH(v=-9.0, w=0.8), 1e-10),
    ],
    ids=repr,
)
def test_exact_diagonalisation(chain, tolerance):
    size, sites = 12, 4
    majorana, block, entropy = 0, 0, 0
    for twist in (1, -1):
        c, state = ring_ground_state(chain, size, twist)
        d = np.array([v @ state for x in c[:sites] for v in (x + x.T, -1j * (x - x.T))])
        majorana -= (d.conj() @ d.T).imag / 2
        adjoints = np.array([v @ state for x in c[:sites] for v in (x.T, x)])
        block += adjoints @ adjoints.T / 2
        entropy += entr(np.linalg.svdvals(state.reshape(2**sites, -1)) ** 2).sum() / 2
    assert_close(chain.majorana_correlations(sites), majorana, tolerance)
    assert_close(chain.block_correlations(sites), block, tolerance)
    # The entropy is not linear in the correlations, so the two rings' errors cancel less well.
    assert_close(chain.entanglement_entropy(sites), entropy, 1e-6)


def coefficients(chain, sites):
    """g_r for r = 1 − sites … sites − 1."""
    k = chain.majorana_correlations(sites)[0::2, 1::2]
    return np.concatenate([k[0, :0:-1], k[:, 0]])


def test_critical_points_match_the_closed_form():
    r = np.arange(-99, 100)
    g = 2 * (-1.0) ** r / (np.pi * (1 - 2 * r))
    assert_close(coefficients(Kitaev(mu=2.0), 100), g, 1e-14)
    assert_close(coefficients(Kitaev(mu=-2.0), 100), -((-1.0) ** r) * g, 1e-14)
    assert_close(SSH(v=1.0).majorana_correlations(200)[0::4, 3], -g[99:], 1e-14)


@pytest.mark.parametrize("mu", [0.0, 0.3, -1.2, 1.999999])
def test_no_pairing_gives_the_fermi_sea(mu):
    r, fermi = np.arange(-29, 30), np.arccos(-mu / 2)
    expected = 2 * fermi / np.pi * np.sinc(fermi * r / np.pi) - (r == 0)
    assert_close(coefficients(Kitaev(mu, delta=0.0), 30), expected, 1e-12)


@pytest.mark.parametrize(
    ("mu", "delta"),
    [
        (2 + 1e-9, 1),
        (-2 + 1e-5, 0.2),
        (0.7, 0.01),
        (0.7, 1e-3),
        (1e-3, 1e-7),
        (-1.999, 1e-4),
        (1, 50),
    ],
)
def test_hard_integrands_match_adaptive_quadrature(mu, delta):
    def integrand(k):
        f = mu + 2 * mpmath.cos(k) + 2j * delta * mpmath.sin(k)
        return (mpmath.expj(-3 * k) * f / abs(f)).real

    with mpmath.workdps(25):
        fermi = mpmath.acos(max(-1, min(1, -mu / 2)))
        expected = mpmath.quad(integrand, [0, fermi, mpmath.pi], maxdegree=8) / mpmath.pi
    assert_close(coefficients(Kitaev(mu, delta=delta), 4)[-1], float(expected), 1e-13)


@pytest.mark.parametrize(("chain", "charge"), [(Kitaev(mu=2.0), 0.5), (SSH(v=1.0), 1.0)])
def test_critical_entropy_gives_the_central_charge(chain, charge):
    growth = chain.entanglement_entropy(200) - chain.entanglement_entropy(100)
    assert 3 * growth / np.log(2) == pytest.approx(charge, abs=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_spectrum_and_eigenvectors_are_those_of_the_block_matrix(seed):
    rng = np.random.default_rng(seed)
    chain = Kitaev(*rng.normal(size=3)) if seed % 2 else SSH(*rng.normal(size=2))
    sites = int(rng.integers(1, 12)) * (2 - seed % 2) + seed % 2
    values, vectors = np.linalg.eigh(chain.block_correlations(sites))
    weights = np.exp(-((values[:, None] - values) ** 2) / 2e-6)
    assert_close(chain.entanglement_spectrum(sites), values, 1e-13)
    assert_close(chain.network_input("III", sites), vectors**2 @ weights / weights.sum(0), 1e-10)


def test_literal_eigenvectors():
    chain = Kitaev(mu=1.7, delta=0.6)
    vectors = np.linalg.eigh(chain.block_correlations(3))[1]
    assert_close(chain.network_input("III", 3, tau=0), vectors**2, 1e-10)


def test_a_scan_equals_its_points():
    mu = np.linspace(-4, 4, 5000).reshape(2, -1)
    scan = Kitaev(mu, delta=0.5).network_input("I", 6, dtype=np.float32)
    assert (scan.shape, scan.dtype) == ((2, 2500, 12, 12), np.float32)
    for index in [(0, 0), (0, 1820), (1, 1596), (1, 2499)]:
        assert_close(scan[index], Kitaev(mu[index], delta=0.5).network_input("I", 6), 1e-7)


@pytest.mark.parametrize("unit", [1e-200, 1e-23, 1e200])
def test_the_energy_unit_does_not_matter(unit):
    scaled = Kitaev(0.4 * unit, unit, 0.7 * unit).majorana_correlations()
    assert_close(scaled, Kitaev(0.4, 1, 0.7).majorana_correlations(), 1e-14)


def test_isolated_sites_are_not_entangled():
    assert Kitaev(mu=1.0, t=0.0, delta=0.0).entanglement_entropy() == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Kitaev(mu=[0, np.nan]), r"mu\[1\] is nan"),
        (lambda: Kitaev(delta=1j), "delta must be"),
        (lambda: SSH(w=[1, 2]), "w must be"),
        (lambda: SSH(v=0, w=0), "no unique ground state"),
        (lambda: SSH().majorana_correlations(5), "even"),
        (lambda: Kitaev().block_correlations(0), "sites must be"),
        (lambda: Kitaev().block_correlations(2.5), "whole number"),
        (lambda: Kitaev().network_input("IV"), "'I', 'II', 'III'"),
        (lambda: Kitaev().network_input("III", tau=-1), "tau"),
        (lambda: Kitaev(np.zeros(10**5)).majorana_correlations(1000), "in pieces"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
