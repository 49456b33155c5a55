import numpy as np
import pytest

import majofast as mf

SETTINGS = {
    **{"length": 0.6, "mu": 0, "delta": 0.15, "mass": 0.03, "spacing": 20, "lead_mu": 6},
    **{"barrier_sites": 1, "sigma": 0.5, "correlation_length": 0.05},
    **{"dissipation": 0.015, "noise": 0.002},
    "alpha": {"uniform": [0.05, 0.15]},
    "lever_arm": {"log_uniform": [8, 12]},
    "barrier_height": {"uniform": [2, 4]},
}


@pytest.fixture
def settings():
    return dict(SETTINGS)


@pytest.fixture
def measure():
    """The true potential and the noisy maps of a short wire, by way of `conductance` alone."""

    def measure(seed=0, noise=0.002, temperature=0.0, **changes):
        wire = mf.Nanowire(0.6, mu=0, delta=0.15, alpha=0.12, mass=0.03, spacing=20, **changes)
        leads = mf.Leads(mu=6, barrier_sites=1, barrier_height=(2.6, 3.3))
        potential = mf.gaussian_disorder(wire, 0.5, seed, correlation_length=0.05)
        gate, random = np.linspace(-0.05, 0.35, 64), np.random.default_rng(seed)
        options = {"bias": [-0.05, 0.05], "dissipation": 0.015, "temperature": temperature}
        gated = potential - 11 * gate[:, None]
        maps = mf.conductance(wire, [0.2, 0.5, 0.8], gated, leads=leads, **options)
        maps = maps.map(lambda own: own + random.normal(0, noise, own.shape))
        return potential, maps.rename(wire="gate").assign_coords(gate=gate)

    return measure
