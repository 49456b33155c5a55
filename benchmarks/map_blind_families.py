"""Ten families of faulty devices, written without sight of the map classifier or its training.

Score them with `python benchmarks/map_verdicts.py --families map_blind_families`. They are a test
set: no family is changed after its score is known. Lengths are in µm, and energies in meV.
"""

from dataclasses import replace

import numpy as np

import majofast as mf


def plain_wire(random, mu, length=(2, 4.5)):
    """An even wire, with μ and length drawn from these ranges, and its sites' positions."""
    wire = mf.Nanowire(
        random.uniform(*length),
        mu=random.uniform(*mu),
        delta=random.uniform(0.15, 0.3),
        alpha=random.uniform(0.2, 0.5),
        mass=random.uniform(0.015, 0.026),
    )
    return wire, np.linspace(0, wire.length, wire.sites)


def roughness(random, wire, sigma=(0.05, 0.4), correlation_length=0.0):
    seed = int(random.integers(2**31))
    return mf.gaussian_disorder(wire, random.uniform(*sigma), seed, 0, correlation_length)


def from_each_end(x):
    return x, x[::-1]


def step(x, width):
    return (1 + np.tanh(x / width)) / 2


def lever_arm_gradient(random):
    """The density rises along the wire, so that only a part of it ever turns topological."""
    wire, x = plain_wire(random, mu=(-0.5, 0.8))
    ramp = -random.uniform(3, 6) * x / wire.length
    return wire, ramp[:: random.choice([-1, 1])] + roughness(random, wire)


def charge_puddles(random):
    """Remote charges break the wire into smooth puddles, which turn topological one by one."""
    wire, _ = plain_wire(random, mu=(0, 1.5), length=(3, 6))
    puddles = roughness(random, wire, (1.3, 2.5), random.uniform(0.08, 0.25))
    return wire, puddles + roughness(random, wire)


def metallised_core(random):
    """A shell that couples strongly, except near the ends, lowers g and α and raises the gap."""
    wire, x = plain_wire(random, mu=(0.5, 1.1))
    left, right = (step(d - random.uniform(0.3, 0.7), 0.06) for d in from_each_end(x))
    core = left * right
    weight = 1 - random.uniform(0.75, 0.9) * core
    delta = 0.15 + random.uniform(0.08, 0.15) * core
    wire = replace(wire, g_profile=weight, alpha=wire.alpha * weight, delta=delta)
    return wire, roughness(random, wire)


def parent_collapse(random):
    """The field closes the parent's gap about where the wire would turn topological."""
    wire, x = plain_wire(random, mu=(1.1, 1.9))
    closing = random.uniform(0.85, 1.1) * np.hypot(wire.mu, wire.delta)
    wire = replace(wire, parent_gap=random.uniform(0.25, 0.4), closing_field=closing)
    tails = sum(
        random.uniform(0.5, 1.2) * np.exp(-d / random.uniform(0.15, 0.4)) for d in from_each_end(x)
    )
    return wire, tails + roughness(random, wire)


def rashba_domains(random):
    """The electric field, and with it α, reverses at one or two walls, which bind zero modes."""
    wire, x = plain_wire(random, mu=(0, 1.2), length=(2.5, 5))
    walls = random.uniform(0.2, 0.8, random.integers(1, 3)) * wire.length
    sign = np.tanh((x[:, None] - walls) / random.uniform(0.03, 0.15)).prod(axis=1)
    return replace(wire, alpha=wire.alpha * sign), roughness(random, wire)


def peeled_shell(random):
    """The shell has lost contact over a long inner stretch, whose levels fill the gap."""
    wire, x = plain_wire(random, mu=(0.2, 1.3), length=(3, 5.5))
    middle, half = random.uniform([0.42, 0.18], [0.58, 0.3]) * wire.length
    bare = step(half - abs(x - middle), 0.03)
    wire = replace(wire, delta=wire.delta * (1 - random.uniform(0.93, 1) * bare))
    return wire, random.uniform(-0.6, 0.6) * bare + roughness(random, wire)


def helical_overhangs(random):
    """Bare ends turn helical beside a dense, trivial bulk, and pin levels near zero."""
    wire, x = plain_wire(random, mu=(2.2, 4), length=(1.8, 4))
    edge = random.uniform(0.03, 0.15)
    bare = [step(random.uniform(0.15, 0.6) - d, edge) for d in from_each_end(x)]
    potential = sum((wire.mu - random.uniform(-0.2, 0.8)) * end for end in bare)
    wire = replace(wire, delta=wire.delta * (1 - np.maximum(*bare)))
    return wire, potential + roughness(random, wire)


def accidental_kitaev_chain(random):
    """In a depleted wire, a row of donors traps coupled levels that cross zero in the field."""
    wire, x = plain_wire(random, mu=(-3, -2.1), length=(1.5, 2.5))
    places = np.linspace(0.08, wire.length - 0.08, round(wire.length / random.uniform(0.2, 0.35)))
    places += random.normal(0, 0.02, places.size)
    depths = random.uniform(1.2, 2) - wire.mu + random.normal(0, 0.4, places.size)
    wells = np.exp(-(((x[:, None] - places) / random.uniform(0.05, 0.08)) ** 2) / 2)
    return wire, roughness(random, wire) - wells @ depths


def stacking_faults(random):
    """Sharp faults cut a wire of weak spin-orbit coupling into Fabry-Pérot cavities."""
    wire, _ = plain_wire(random, mu=(0.3, 2), length=(1.5, 3.5))
    wire = replace(wire, alpha=random.uniform(0.08, 0.2), parent_gap=random.uniform(0.3, 0.4))
    faults = random.random(wire.sites) < random.uniform(0.02, 0.06)
    return wire, faults * random.uniform(5, 20, wire.sites) + roughness(random, wire)


def screening_current(random):
    """A supercurrent winds the phase, and its Doppler shift closes the induced gap."""
    wire, x = plain_wire(random, mu=(0.3, 1.5), length=(1.5, 3))
    doppler_shift = random.uniform(0.6, 1.1) * wire.delta
    # ħ v_F in meV µm at zero field, with the Rashba part.
    velocity = np.sqrt(4 * 38.1 / wire.mass * wire.mu + (100 * wire.alpha) ** 2) / 1000
    return replace(wire, phase=2 * doppler_shift / velocity * x), roughness(random, wire)


FAMILIES = {
    "lever-arm gradient": lever_arm_gradient,
    "charge puddles": charge_puddles,
    "metallised core": metallised_core,
    "parent collapse": parent_collapse,
    "Rashba domains": rashba_domains,
    "peeled shell": peeled_shell,
    "helical overhangs": helical_overhangs,
    "accidental Kitaev chain": accidental_kitaev_chain,
    "stacking faults": stacking_faults,
    "screening current": screening_current,
}
