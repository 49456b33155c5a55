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
