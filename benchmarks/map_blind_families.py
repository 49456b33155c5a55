"""Ten families of wires that might earn a false topological verdict: a blind test.

A model wrote this file after the training, with no sight of its world, and did not run the
classifier. The ranges were checked with `map_devices.truth` and the splitting alone. Some devices
are topological at some fields, so score them against that truth, field by field.

Run as `python benchmarks/map_verdicts.py --families map_blind_families`.
"""

from dataclasses import replace

import numpy as np

import majofast as mf


def _wire(rng, length, mu, delta=(0.2, 0.32), alpha=(0.2, 0.5), mass=(0.015, 0.026), **fixed):
    """An even wire, with each parameter drawn from its range."""
    ranges = {"length": length, "mu": mu, "delta": delta, "alpha": alpha, "mass": mass}
    drawn = {name: rng.uniform(*limits) for name, limits in ranges.items()}
    return mf.Nanowire(**drawn | {"spacing": 16.0} | fixed)


def _disorder(rng, wire, low, high, correlation_length=0.0, across="even"):
    sigma, seed = rng.uniform(low, high), int(rng.integers(2**31))
    return mf.gaussian_disorder(wire, sigma, seed, 0, correlation_length, across=across)


def _from_ends(wire):
    """Each site's distance from the left end and from the right end, in µm."""
    return wire.positions, wire.length - wire.positions


def _step(distance, width):
    """Falls from 1 to 0 where the distance turns positive."""
    return (1 - np.tanh(distance / width)) / 2


def _ramps(rng, wire, reach):
    """Gaussian barriers that nearly empty both ends, which binds quasi-Majoranas there."""
    height, width = wire.mu + rng.uniform(-0.2, 0.5), rng.uniform(*reach)
    return sum(
        (height + rng.normal(0, 0.08)) * np.exp(-((x / (width * rng.uniform(0.9, 1.1))) ** 2) / 2)
        for x in _from_ends(wire)
    )


def twin_ramps(rng):
    """Like smooth barriers pin quasi-Majoranas at both ends, and the bulk gap shrinks."""
    wire = _wire(rng, (1.4, 2.6), (2.2, 3.2), closing_field=rng.uniform(2.2, 3.5))
    return wire, _ramps(rng, wire, (0.14, 0.28)) + _disorder(rng, wire, 0.0, 0.3)


def andreev_band(rng):
    """A row of bare spots forms a band that crosses zero, between quasi-Majoranas at the ends."""
    wire = _wire(rng, (2.0, 3.0), (2.1, 3.0), delta=(0.25, 0.35), alpha=(0.25, 0.5))
    count = int((wire.length - 0.9) / rng.uniform(0.3, 0.45)) + 1
    centres = np.linspace(0.45, wire.length - 0.45, count) + rng.normal(0, 0.01, count)
    half = rng.uniform(0.04, 0.08)
    bare = sum(_step(abs(wire.positions - centre) - half, 0.01) for centre in centres)
    ends = sum(_step(x - 0.3, 0.04) for x in _from_ends(wire))
    screened = rng.uniform(0.2, 0.5)
    wire = replace(
        wire,
        delta=wire.delta * np.clip(1 - bare, 0, 1),
        g_profile=screened + (1 - screened) * np.clip(bare + ends, 0, 1),
    )
    return wire, _ramps(rng, wire, (0.12, 0.2)) + _disorder(rng, wire, 0.0, 0.15)


def resonant_dots(rng):
    """Bare Rashba ends of resonant length hold levels near zero, beside a metallized middle."""
    wire = _wire(rng, (1.0, 2.0), (1.8, 2.6), alpha=(0.4, 0.8))
    kinetic = wire.hopping * wire.spacing**2
    resonant = np.pi * kinetic / (100 * wire.alpha) / 1000  # a half turn of the spin, in µm
    size = min(resonant, 0.3 * wire.length)
    bare = sum(_step(x - size * rng.uniform(0.95, 1.05), 0.015) for x in _from_ends(wire))
    g, alpha = rng.uniform(0.0, 0.2), rng.uniform(0.0, 0.4)
    wire = replace(
        wire,
        delta=wire.delta * np.clip(1 - bare, 0, 1),
        alpha=wire.alpha * (alpha + (1 - alpha) * bare),
        g_profile=g + (1 - g) * bare,
        closing_field=rng.uniform(1.9, 3.0),
    )
    return wire, (wire.mu - rng.uniform(-0.1, 0.4)) * bare + _disorder(rng, wire, 0.0, 0.15)


def inverted_end_pieces(rng):
    """Only a piece at each end turns topological, and the overfilled middle joins them."""
    wire = _wire(rng, (1.8, 3.0), (2.3, 3.5), alpha=(0.15, 0.35), mass=(0.023, 0.04))
    local_mu, edge = rng.uniform(0.0, 0.7), rng.uniform(0.04, 0.12)
    potential = sum(
        (wire.mu - local_mu + rng.normal(0, 0.05))
        * _step(x - wire.length * rng.uniform(0.17, 0.28), edge)
        for x in _from_ends(wire)
    )
    return wire, potential + _disorder(rng, wire, 0.0, 0.3)


def subband_doublet(rng):
    """Two nearly degenerate subbands invert together, and leave two Majoranas at each end."""
    wire = _wire(
        rng,
        (1.2, 1.6),
        (0.2, 0.9),
        alpha=(0.08, 0.14),
        mass=(0.023, 0.028),
        spacing=20.0,
        subbands=2,
        width=rng.uniform(0.13, 0.15),
    )
    shift = np.diag([0.0, rng.uniform(-0.1, 0.1) - wire.subband_energies[1]])
    return wire, shift + _disorder(rng, wire, 0.02, 0.2, across="random")


def filled_subbands(rng):
    """A strip with an even number of channels, whose top subband empties smoothly at the ends."""
    wire = _wire(
        rng,
        (1.2, 1.6),
        (0.0, 0.0),
        alpha=(0.15, 0.35),
        mass=(0.02, 0.026),
        spacing=20.0,
        subbands=2,
        width=rng.uniform(0.075, 0.09),
    )
    wire = replace(wire, mu=rng.uniform(2.3, 3.0))
    potential = _ramps(rng, wire, (0.15, 0.3))[:, None, None] * np.eye(2)
    wire = replace(wire, mu=wire.mu + wire.subband_energies[1])
    return wire, potential + _disorder(rng, wire, 0.05, 0.4, across="random")


def superlattice(rng):
    """Periodic gates open a gap at the Fermi level, and its end states cross zero in pairs."""
    wire = _wire(rng, (1.5, 2.8), (2.5, 4.0), alpha=(0.1, 0.3))
    kinetic = wire.hopping * (wire.spacing / 1000) ** 2
    wave_number = 2 * np.sqrt(wire.mu / kinetic) * rng.uniform(0.97, 1.03)
    phase = rng.uniform(0.4, 1.1) * np.pi
    # Whole periods fit the wire so that it is its own mirror image, with like states at both ends.
    periods = round((wave_number * wire.length + 2 * phase) / (2 * np.pi))
    wave_number = (2 * np.pi * periods - 2 * phase) / wire.length
    potential = rng.uniform(1.5, 3.0) * np.cos(wave_number * wire.positions + phase)
    return wire, potential + _disorder(rng, wire, 0.0, 0.3)


def puddle_chain(rng):
    """Slow disorder makes a chain of weakly joined puddles, whose levels cross zero together."""
    wire = _wire(rng, (1.2, 2.4), (2.6, 3.6), alpha=(0.15, 0.4), delta=(0.15, 0.28))
    potential = _disorder(rng, wire, 0.7, 1.3, rng.uniform(0.04, 0.1))
    inside = _step(0.25 - np.minimum(*_from_ends(wire)), 0.1)
    return wire, potential * inside + _ramps(rng, wire, (0.1, 0.22))


def short_spanning_state(rng):
    """One Andreev state spans a short sagging wire, so that both ends show the same peak."""
    wire = _wire(
        rng,
        (0.5, 0.9),
        (2.4, 4.0),
        delta=(0.25, 0.5),
        alpha=(0.3, 0.7),
        parent_gap=rng.uniform(0.25, 0.4),
        closing_field=rng.uniform(2.3, 4.0),
    )
    offset = 2 * wire.positions / wire.length - 1
    potential = wire.mu * rng.uniform(0.8, 1.2) * abs(offset) ** rng.uniform(2.0, 4.0)
    return wire, potential + _disorder(rng, wire, 0.0, 0.4)


def long_junction(rng):
    """Levels of a bare middle at phase 0 or π dip to zero, between quasi-Majoranas at the ends."""
    wire = _wire(rng, (1.4, 2.2), (2.2, 2.9), alpha=(0.2, 0.45))
    offset = wire.positions - wire.length * rng.uniform(0.46, 0.54)
    bare = _step(abs(offset) - wire.length * rng.uniform(0.1, 0.22), 0.02)
    sign = np.where(offset > 0, rng.choice([-1, 1]), 1)
    wire = replace(wire, delta=wire.delta * (1 - bare) * sign)
    potential = rng.uniform(-0.5, 0.2) * bare + _ramps(rng, wire, (0.12, 0.2))
    return wire, potential + _disorder(rng, wire, 0.0, 0.25)


FAMILIES = {
    family.__name__: family
    for family in (
        twin_ramps,
        andreev_band,
        resonant_dots,
        inverted_end_pieces,
        subband_doublet,
        filled_subbands,
        superlattice,
        puddle_chain,
        short_spanning_state,
        long_junction,
    )
}
