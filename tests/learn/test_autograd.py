import tracemalloc

import numpy as np
import pytest
import torch

import majofast as mf
from majofast.learn import autograd, differentiable

WIRE, FIELDS = mf.Nanowire(0.3, spacing=50, mu=0.5), [0.9, 0.3]
PROBE = mf.Leads(barrier_sites=1, barrier_height=1.0)


def tensor(values):
    return torch.tensor(values, dtype=torch.float64, requires_grad=True)


def potentials(count, wire=WIRE):
    return tensor(np.random.default_rng(0).normal(0, 0.2, (count, wire.sites)))


@pytest.mark.parametrize(
    ("observable", "options"),
    [
        (mf.spectrum, {"levels": 2}),
        (mf.visibility, {}),
        (mf.conductance, {"bias": [0.1], "leads": PROBE}),
        (mf.supercurrent, {"phase": 1.0}),
        (mf.capacitance_shift, {"flux": 0.2}),
    ],
)
def test_gradcheck(observable, options):
    function = differentiable(observable, WIRE, FIELDS, threads=1, **options)
    given = potentials(2), tensor(0.4)
    assert torch.autograd.gradcheck(lambda v, mu: function(v, mu=mu), given)


def test_parameters_of_each_shape():
    function = differentiable(mf.conductance, WIRE, FIELDS, bias=0.1, leads=PROBE)
    given = {
        "alpha": tensor([0.3, 0.5]),
        "delta": tensor(np.linspace(0.1, 0.3, WIRE.sites)),
        "g_profile": tensor(np.linspace(0.8, 1, 2 * WIRE.sites).reshape(2, -1)),
        "barrier_height_left": tensor(1.5),
        "zeeman": tensor([0.8, 0.2]),
    }
    fixed = potentials(2).detach()

    def of(*values):
        return function(fixed, **dict(zip(given, values, strict=True)))

    assert torch.autograd.gradcheck(of, tuple(given.values()), fast_mode=True)
    own = {name: given[name].detach().numpy() for name in ("alpha", "delta", "g_profile")}
    second = WIRE.changed(own | {"alpha": 0.5, "g_profile": own["g_profile"][1]})
    leads = mf.Leads(barrier_sites=1, barrier_height=(1.5, 1.0))
    expected = mf.conductance(second, [0.8, 0.2], fixed[1].numpy(), bias=0.1, leads=leads)
    assert of(*given.values())[1, ..., 1].detach().numpy() == pytest.approx(expected.g_lr.values)


def test_one_wire_in_single_precision():
    potential = torch.zeros(WIRE.sites, requires_grad=True)
    levels = differentiable(mf.splitting, WIRE, FIELDS)(potential, mu=0.3)
    levels.sum().backward()
    assert (levels.shape, levels.dtype) == ((2,), torch.float32)
    expected = mf.gradient(mf.splitting, WIRE.changed({"mu": 0.3}), FIELDS).sum(axis=0)
    assert potential.grad.numpy() == pytest.approx(expected, rel=1e-6)


def test_the_backward_pass_holds_a_piece_of_the_jacobian(monkeypatch):
    monkeypatch.setattr(autograd, "_SLOPES_AT_ONCE", 2**17)
    wire, zeeman, bias = mf.Nanowire(2.0), np.linspace(0, 1, 20), np.linspace(-0.2, 0.2, 41)
    given = potentials(3, wire)
    values = differentiable(mf.conductance, wire, zeeman, bias=bias)(given)
    tracemalloc.start()
    values.sum().backward()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    whole = mf.gradient(mf.conductance, wire, zeeman, given.detach().numpy(), bias=bias)
    assert peak < whole.nbytes / 4
    expected = whole.to_array().sum(("variable", "zeeman", "bias"))
    assert given.grad.numpy() == pytest.approx(expected.values)


def test_bad_input():
    function = differentiable(mf.splitting, WIRE, FIELDS)
    for parameters, message in (
        ({"nu": 1.0}, "each keyword is 'nu'"),
        ({"mu": None}, "mu must be a tensor or numbers"),
        ({"mu": torch.zeros(2)}, r"mu has shape \(2,\)"),
        ({"delta": torch.zeros(WIRE.sites)}, "fits the wires and also the sites"),
    ):
        with pytest.raises(mf.InputError, match=message):
            function(potentials(WIRE.sites), **parameters)
    with pytest.raises(mf.InputError, match="to the function that"):
        differentiable(mf.splitting, WIRE, torch.ones(2, requires_grad=True))
