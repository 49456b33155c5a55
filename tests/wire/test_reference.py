"""Values from LAPACK, 2000-bit arithmetic and Kwant, on every instruction set."""

import numpy as np
import pytest

import majofast as mf


def arguments(case):
    return mf.Nanowire(**case["wire"]), case["zeeman"], case["potential"]


@pytest.mark.usefixtures("every_instruction_set")
class TestCore:
    def test_splitting(self, case):
        error = np.abs(mf.splitting(*arguments(case)) - case["splitting"])
        assert (error <= case["splitting_tolerance"]).all()

    def test_visibility(self, case):
        found = mf.visibility(*arguments(case), leads=mf.Leads(**case["leads"]))
        assert found == pytest.approx(case["visibility"], abs=1e-7, rel=0)

    def test_levels(self, levels_case):
        expected = np.array(levels_case["levels"])
        found = mf.spectrum(*arguments(levels_case), levels=expected.shape[1])
        assert found == pytest.approx(expected, abs=1e-9, rel=0)

    def test_conductance(self, bias_case):
        found = mf.conductance(
            *arguments(bias_case), bias=bias_case["bias"], leads=mf.Leads(**bias_case["leads"])
        )
        for name in ("g_ll", "g_lr", "g_rl", "g_rr"):
            assert found[name].values == pytest.approx(np.array(bias_case[name]), abs=1e-6, rel=0)


def test_scipy_backend(case):
    found = mf.visibility(*arguments(case), leads=mf.Leads(**case["leads"]), backend="scipy")
    assert found == pytest.approx(case["visibility"], abs=1e-7, rel=0)


@pytest.mark.usefixtures("every_instruction_set")
def test_parent(parent_case):
    case, (wire, zeeman, potential) = parent_case, arguments(parent_case)
    given, leads = (wire, zeeman, potential), mf.Leads(**case["leads"])
    found = {
        "levels": (mf.spectrum(*given, levels=2), 1e-9),
        "visibility": (mf.visibility(*given, leads=leads), 1e-7),
        "ring_invariant": (mf.ring_invariant(*given), 0),
    }
    maps = mf.conductance(*given, bias=case["bias"], leads=leads, dissipation=case["dissipation"])
    found |= {name: (values, 1e-6) for name, values in maps.items()}
    density = mf.ldos(*given, energy=case["ldos_energy"], dissipation=case["ldos_dissipation"])
    found["ldos_at_last_field"] = density[-1], 1e-6
    for name, (values, tolerance) in found.items():
        assert np.abs(np.asarray(values) - case[name]).max() <= tolerance, name
