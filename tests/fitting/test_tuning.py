import numpy as np
import pytest

import majofast as mf
from majofast.errors import InputError
from majofast.fitting import gate_row, topological_gap, tune_gates

WIRE = mf.Nanowire(2.0, mu=1.5, delta=0.15, alpha=0.2, mass=0.03, spacing=20)
POTENTIAL = mf.gaussian_disorder(WIRE, 0.5, correlation_length=0.05)


def test_all_gates_together_act_as_one():
    assert gate_row(WIRE, 7, lever_arm=40).sum(axis=0) == pytest.approx(-40)


def test_the_gates_reach_a_topological_maximum():
    gates = gate_row(WIRE, 12, lever_arm=50)
    tuning = tune_gates(WIRE, 0.5, POTENTIAL, gates, limit=0.05)
    tuned = POTENTIAL + tuning.voltages @ gates
    assert np.abs(tuning.voltages).max() <= 0.05 + 1e-12
    assert topological_gap(WIRE, 0.5, POTENTIAL) == 0
    assert mf.visibility(WIRE, 0.5, tuned, backend="scipy") < -0.9
    assert tuning.gap == pytest.approx(np.diff(mf.spectrum(WIRE, 0.5, tuned, levels=2)).item(), 0.1)
    nearby = (tuning.voltages + np.random.default_rng(0).normal(0, 1e-3, (100, 12))).clip(
        -0.05, 0.05
    )
    assert topological_gap(WIRE, 0.5, POTENTIAL + nearby @ gates).max() < 1.01 * tuning.gap


def test_weak_gates_beside_a_strong_one_do_their_part():
    row, strong = gate_row(WIRE, 8), gate_row(WIRE, 1, lever_arm=1000)
    alone = tune_gates(WIRE, 0.5, POTENTIAL, row).gap
    assert (
        tune_gates(WIRE, 0.5, POTENTIAL, np.vstack([row, strong, 0 * strong])).gap > 0.9 * alone > 0
    )


def test_no_gates_help_below_the_critical_field():
    assert tune_gates(WIRE, 0.1, POTENTIAL, gate_row(WIRE, 5)).gap == 0


def test_gates_of_another_wire_are_refused():
    with pytest.raises(InputError, match="100 values"):
        tune_gates(WIRE, 0.5, POTENTIAL, gate_row(mf.Nanowire(3.0), 5))
