"""Trivial wires whose zero mode looks like a Majorana's are never called topological."""

import numpy as np
import pytest

import majofast as mf
from majofast.measured import classify, extract_level

# Its bulk is trivial up to 3 meV.
WIRE = mf.Nanowire(length=5, mu=3, delta=0.25, alpha=0.4, closing_field=6)
ZEEMAN, BIAS = np.linspace(0, 2, 48), np.linspace(-0.35, 0.35, 141)
PROBE = mf.Leads(mu=25, barrier_sites=1, barrier_height=60)


@pytest.mark.parametrize("both_ends", [False, True])
def test_smooth_barrier_gets_zero_mode_from_every_input(both_ends):
    barrier = mf.smooth_potential(WIRE, 3.5, 0.25)
    potential = mf.gaussian_disorder(WIRE, 0.2, seed=1) + barrier + both_ends * barrier[::-1]
    g = mf.conductance(WIRE, ZEEMAN, potential, bias=BIAS, leads=PROBE, dissipation=0.006)
    curve = ZEEMAN, mf.splitting(WIRE, ZEEMAN, potential)
    answers = [classify(x, 5) for x in (curve, extract_level(g[["g_ll"]]), extract_level(g))]
    for answer in answers:
        assert answer.verdict == "zero-mode"
        assert "smooth barrier" in answer.alternative
        assert "nonlocal" in answer.next_measurement
        assert answer.alternative in answer.to_dict()["reason"]
    assert "both ends" in answers[1].next_measurement
    assert ("Both ends" if both_ends else "chiefly g_ll") in answers[2].alternative


@pytest.mark.parametrize("mu", [0.6, 0.66])
def test_two_subbands_that_close_their_gaps_together_are_not_topological(mu):
    strip = {"mass": 0.025, "spacing": 40, "subbands": 2, "width": 0.186}
    wire = mf.Nanowire(2, mu, delta=0.2, alpha=0.2, **strip)
    potential, leads = (
        mf.gaussian_disorder(wire, 0.1, seed=1),
        mf.Leads(barrier_sites=1, barrier_height=4),
    )
    assert np.mean(mf.ring_invariant(wire, ZEEMAN, potential) == 1) > 0.9
    g = mf.conductance(wire, ZEEMAN, potential, bias=BIAS, leads=leads, dissipation=0.004)
    answer = classify(g, 2)
    assert answer.verdict in ("zero-mode", "trivial")
    assert answer.p_topological.max() < 0.5
