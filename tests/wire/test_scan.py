"""`scan` against a plain loop over wires."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import majofast as mf
from majofast.engines import choice

WIRE = mf.Nanowire(0.4, closing_field=3.0)
POTENTIAL, FIELDS = mf.gaussian_disorder(WIRE, 1.0), [1.3, -0.4, 1.3]
PROBE = mf.Leads(barrier_sites=2, barrier_height=8.0)
VALUES = {
    "mu": [1.5, -0.3, 0.4],
    "delta": [0.3, -0.1, 0],
    "alpha": [0.2, -0.6],
    "mass": [0.03, 0.015],
    "g_profile": [-1.2, 0.7],
    "closing_field": [1.0, 4.0],
    "phase": [0.0, 2.0],
    "field_theta": [0.0, 0.1],
    "spacing": [10.0, 10.01],
}
OBSERVABLES = [
    (mf.spectrum, {"levels": 2}, 1e-9),
    (mf.fermion_parity, {}, 0),
    (mf.ring_invariant, {}, 0),
    (mf.visibility, {}, 1e-9),
    (mf.thermal_conductance, {"leads": PROBE}, 1e-9),
    (mf.ldos, {"energy": [-0.1, 0.4], "dissipation": 0.01}, 1e-9),
    (mf.conductance, {"bias": [-0.2, 0, 0.35], "leads": PROBE}, 1e-9),
]


def changed(wire, values):
    values = dict(values)
    return replace(wire, field_angle=(values.pop("field_theta", 0), 0), **values)


def numbers(result):
    return np.asarray(result.to_array() if hasattr(result, "data_vars") else result)


@pytest.mark.parametrize("parent_gap", [None, 0.3])
@pytest.mark.parametrize(
    "names", [*zip(VALUES, [*VALUES][1:], strict=False), ("mass", "mu"), ("field_theta", "delta")]
)
def test_each_point_is_that_of_its_own_wire(names, parent_gap):
    wire, over = replace(WIRE, parent_gap=parent_gap), {name: VALUES[name] for name in names}
    for observable, options, tolerance in OBSERVABLES:
        found = mf.scan(observable, wire, FIELDS, POTENTIAL, over=over, **options)
        assert tuple(found.dims)[:3] == (*names, "zeeman") or hasattr(found, "data_vars")
        for values in itertools.product(*over.values()):
            point = dict(zip(names, values, strict=True))
            expected = observable(changed(wire, point), FIELDS, POTENTIAL, **options)
            own = found.sel(point)
            own = own.dropna("position") if "position" in own.dims else own
            np.testing.assert_allclose(numbers(own), numbers(expected), 1e-9, tolerance)


@pytest.mark.parametrize("parent_gap", [None, 0.3])
def test_states_and_gaps_of_each_point_belong_to_its_own_wire(parent_gap):
    wire, over = replace(WIRE, parent_gap=parent_gap), {"delta": [0.4, -0.2], "alpha": [0.2, 0.6]}
    states = mf.scan(mf.eigenstates, wire, -1.3, POTENTIAL, over=over, levels=1)
    gaps = mf.scan(mf.bulk_gap, wire, -1.3, over=over)
    for delta, alpha in itertools.product(*over.values()):
        own = replace(wire, delta=delta, alpha=alpha)
        state = states.sel(delta=delta, alpha=alpha).squeeze()
        level, vector = state.energy.item(), state.wavefunction.values.ravel()
        h = mf.hamiltonian(own, -1.3, POTENTIAL, format="sparse", energy=level)
        assert np.abs(h @ vector - level * vector).max() < 1e-8
        assert gaps.sel(delta=delta, alpha=alpha) == pytest.approx(mf.bulk_gap(own, -1.3))


def test_labels_and_several_potentials():
    over = {"alpha": [0.5, 0.2], "length": [0.4], "mu": np.arange(3)}
    found = mf.scan(mf.spectrum, WIRE, FIELDS, [POTENTIAL, 0 * POTENTIAL], over=over)
    assert found.dims == ("wire", "alpha", "length", "mu", "zeeman", "level")
    assert (found.name, found.units, found.alpha.units) == ("spectrum", "meV", "eV Å")
    assert found.alpha.values.tolist() == [0.5, 0.2]
    expected = mf.spectrum(replace(WIRE, mu=2, alpha=0.2), FIELDS)
    assert found[1, 1, 0, 2].values == pytest.approx(expected, abs=1e-9)


def test_leads_keywords_profiles_and_functions_of_ones_own():
    fitted = mf.Leads(barrier_sites=2, normal_conductance=0.3)
    over = {"temperature": [0, 0.1], "mu": [0.5, 2], "lead_mu": [4, 9]}
    found = mf.scan(mf.conductance, WIRE, 1.3, over=over, leads=fitted)
    expected = mf.conductance(
        replace(WIRE, mu=2), 1.3, leads=replace(fitted, mu=4), temperature=0.1
    )
    assert found.g_ll[1, 1, 0].item() == expected.g_ll.item()

    def spacing(wire, zeeman):
        return np.diff(mf.spectrum(wire, zeeman, levels=2))[:, 0]

    steps = [step * (np.arange(40) >= 20) for step in (1.0, 2.0)]
    found = mf.scan(spacing, WIRE, FIELDS, over={"phase": steps})
    assert found.dims == ("phase", "zeeman")
    assert np.array_equal(found[1], spacing(replace(WIRE, phase=steps[1]), FIELDS))


@pytest.mark.parametrize("names", [("mu", "alpha"), ("delta", "g_profile"), ("alpha", "mass")])
def test_a_map_is_one_call_of_the_fast_engine_with_few_counts(names, monkeypatch):
    calls, solve = [], choice.solve

    def recording(chain, execution, task, *arguments):
        calls.append((choice.cost(chain, task), execution.operations))
        return solve(chain, execution, task, *arguments)

    monkeypatch.setattr(choice, "solve", recording)
    monkeypatch.setenv("MAJOFAST_ISA", "baseline")
    wire = mf.Nanowire(1.0)
    over = {name: getattr(wire, name) * np.linspace(0.7, 1.3, 64) for name in names}
    mf.scan(mf.splitting, wire, 1.3, mf.gaussian_disorder(wire, 1.0), over=over)
    ((cost, operations),) = calls
    assert cost == 1
    assert operations["counts"] < 4 * 64**2


@pytest.mark.parametrize(
    ("over", "message"),
    [
        ({}, "over must give"),
        ({"Mu": [1]}, "over names 'Mu'"),
        ({"zeeman": [1]}, "the argument zeeman"),
        ({"mu": []}, "no values for mu"),
        ({"mu": [0, np.nan]}, r"mu\[1\] is nan"),
        ({"mass": [0.1, -1]}, "mass must be a positive"),
        ({"threads": [1]}, "both in over and a keyword"),
        ({"length": [0.4, 0.5]}, "potential has shape"),
        ({"mu": range(10**5), "alpha": np.zeros(10**5)}, "over the limit"),
    ],
)
def test_refusals_name_their_cause(over, message):
    with pytest.raises(mf.InputError, match=message):
        mf.scan(mf.splitting, WIRE, 1, POTENTIAL, over=over, threads=1)


def test_a_keyword_that_is_an_axis_of_the_result_comes_first():
    found = mf.scan(mf.conductance, WIRE, FIELDS, over={"bias": [0.1, 0], "mu": [0, 1]})
    assert tuple(found.sizes) == found.g_ll.dims == ("bias", "mu", "zeeman")
    assert found.bias.units == "mV"
    expected = mf.conductance(WIRE, FIELDS, bias=[0.1, 0]).g_ll.values.T
    np.testing.assert_allclose(found.g_ll.sel(mu=1), expected, atol=1e-9)
    with pytest.raises(mf.InputError, match="single numbers for bias"):
        mf.scan(mf.conductance, WIRE, 1, over={"bias": [[0, 0.1], [0.2, 0.3]]})


def test_results_with_fewer_levels_are_filled_up():
    found = mf.scan(mf.spectrum, WIRE, 1, over={"levels": [1, 2], "length": [0.4, 0.5]})
    lowest, second = mf.spectrum(WIRE, 1, levels=2)[0]
    expected = [[lowest, np.nan], [lowest, second]]
    np.testing.assert_allclose(found.sel(length=0.4, zeeman=1), expected, atol=1e-9)


def test_a_function_gets_a_potential_only_if_it_needs_one():
    over = {"mu": [0.5, 2]}
    for function in (lambda w, z, p: w.mu * (p is None), lambda w, z: w.mu):
        assert mf.scan(function, WIRE, 1, over=over).values.tolist() == [0.5, 2]
    assert mf.scan(lambda w, z, x: x, WIRE, 1, over={"x": [3, 4]}).values.tolist() == [3, 4]
    with pytest.raises(mf.InputError, match="cannot be called with a wire, the fields and a pot"):
        mf.scan(mf.bulk_gap, WIRE, 1, POTENTIAL, over=over)
    with pytest.raises(mf.InputError, match="unexpected keyword argument 'bias'"):
        mf.scan(mf.splitting, WIRE, 1, over=over, bias=0)


def test_a_tilt_counts_where_the_wire_itself_has_no_g_factor():
    tilted = {"field_angle": (0.2, 0.3), "phase": 0.4}
    for unfelt, over in (0.0, {"g_profile": [1.0]}), (np.arange(30) / 20, {"mu": [1.0]}):
        wire = mf.Nanowire(0.3, g_profile=unfelt, **tilted)
        assert not wire.is_single_band
        found = mf.scan(mf.conductance, wire, [-0.8, 0.8], over=over, bias=0.1).g_lr.squeeze()
        alone = wire.changed({name: values[0] for name, values in over.items()})
        expected = [mf.conductance(alone, field, bias=0.1).g_lr.item() for field in (-0.8, 0.8)]
        np.testing.assert_allclose(found, expected, atol=1e-12)
