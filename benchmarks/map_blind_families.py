"""Ten families of wires that might earn a false topological verdict: a blind test.

A model wrote this file after the training, with no sight of its world, and did not run the
classifier. The ranges were checked with `map_devices.truth` and the splitting alone. Some devices
are topological at some fields, so score them against that truth, field by field.

Run as `python benchmarks/map_verdicts.py --families map_blind_families`.
"""

from dataclasses import replace

import numpy as np

import majofast as mf


def bare(random, lengths, mus, **given):
    """An even wire of a material like InAs or InSb, with a length and a mu from these ranges."""
    drawn = {
        "delta": random.uniform(0.15, 0.3),
        "alpha": random.uniform(0.2, 0.6),
        "mass": random.uniform(0.014, 0.028),
        "spacing": 15.0,
    }
    return mf.Nanowire(random.uniform(*lengths), random.uniform(*mus), **(drawn | given))


def dirt(random, wire, sigmas=(0.02, 0.2), lengths=(0.01, 0.05), **given):
    """Correlated disorder, which is mild by default."""
    seed, length = int(random.integers(2**31)), random.uniform(*lengths)
    return mf.gaussian_disorder(wire, random.uniform(*sigmas), seed, 0, length, **given)


def bump(wire, centre, width):
    return np.exp(-0.5 * ((wire.positions - centre) / width) ** 2)


def caps(random, wire, lengths, edges):
    """A profile that is 1 over a stretch at each end, and 0 between them."""
    left, right = random.uniform(*lengths) * random.uniform(0.85, 1.15, 2)
    x = wire.positions
    return (1 + np.tanh(np.maximum(left - x, x - wire.length + right) / random.uniform(*edges))) / 2


def soft_barriers(random):
    """Like gates deplete both ends of a dense wire smoothly, and each binds quasi-Majoranas."""
    wire = bare(random, (1.5, 4.5), (2.0, 4.5))
    heights = wire.mu * random.uniform(0.8, 1.3) * random.uniform(0.93, 1.07, 2)
    widths = random.uniform(0.12, 0.4) * random.uniform(0.8, 1.2, 2)
    gates = heights[0] * bump(wire, 0, widths[0]) + heights[1] * bump(wire, wire.length, widths[1])
    return wire, gates + dirt(random, wire)


def andreev_band(random):
    """Gaps in the shell bind a band that closes and reopens, between ends with pinned levels."""
    wire = bare(random, (1.5, 3.5), (2.2, 4.0))
    count = random.integers(3, 8)
    pitch = 0.6 * wire.length / (count - 1)
    centres = 0.2 * wire.length + pitch * (np.arange(count) + random.normal(0, 0.04, count))
    holes = (abs(wire.positions[:, None] - centres) < pitch * random.uniform(0.15, 0.3)).any(axis=1)
    width = wire.length * random.uniform(0.05, 0.09)
    gates = (
        wire.mu * random.uniform(0.8, 1.2) * (bump(wire, 0, width) + bump(wire, wire.length, width))
    )
    # The shell lowers the g factor, so the bare parts feel the field most.
    g = np.where(holes | (gates > 0.2 * wire.mu), 1, random.uniform(0.3, 0.9))
    wire = replace(wire, delta=wire.delta * ~holes, g_profile=g)
    return wire, gates + dirt(random, wire, (0.01, 0.1))


def unscreened_ends(random):
    """A thick shell quenches the g factor in the middle, so only the end stretches invert."""
    wire = bare(random, (2.0, 5.0), (-0.2, 0.9))
    ends = caps(random, wire, (0.15 * wire.length, 0.28 * wire.length), (0.02, 0.15))
    quenched = random.uniform(0.3, 1.05) * np.hypot(wire.mu, wire.delta) / 2
    return replace(wire, g_profile=quenched + (1 - quenched) * ends), dirt(random, wire)


def severed(random):
    """Trapped charges cut a wire into inverted pieces, whose inner Majoranas fill the gap."""
    wire = bare(random, (2.5, 6.0), (-0.2, 1.0))
    potential = dirt(random, wire)
    for centre in random.uniform(0.3, 0.7, random.integers(1, 4)) * wire.length:
        potential += random.uniform(3, 7) * bump(wire, centre, random.uniform(0.04, 0.14))
    return wire, potential


def rashba_reversal(random):
    """Gates on opposite sides reverse the Rashba field, and the wall holds two more zero modes."""
    wire = bare(random, (3.0, 6.0), (-0.2, 1.2))
    wall = (wire.positions - random.uniform(0.3, 0.7) * wire.length) / random.uniform(0.02, 0.3)
    alpha = wire.alpha * (np.tanh(wall) + random.uniform(-0.25, 0.25))
    return replace(wire, alpha=alpha), dirt(random, wire)


def misaligned(random):
    """A field that leans towards the spin-orbit axis closes the gap, which hardly reopens."""
    angle = random.uniform(0.35, 1.1), random.uniform(-0.5, 0.5)
    wire = bare(random, (2.5, 5.0), (0.4, 1.5), spacing=25.0, field_angle=angle)
    gates = random.uniform(0, 1.2) * wire.mu * caps(random, wire, (0.1, 0.35), (0.05, 0.2))
    return wire, gates + dirt(random, wire, (0.02, 0.3))


def phase_slips(random):
    """Flux through the ground loop holds a break in the shell near π, where two Majoranas meet."""
    wire = bare(random, (3.0, 6.0), (-0.1, 1.0), spacing=25.0)
    x = wire.positions - random.uniform(0.3, 0.7) * wire.length
    phase = (np.pi + random.normal(0, 0.06)) * (x > 0)
    delta = wire.delta * (abs(x) > random.uniform(0.03, 0.2))
    return replace(wire, delta=delta, phase=phase), dirt(random, wire)


def even_subbands(random):
    """Two close subbands of a wide strip both invert, and leave two Majoranas at each end."""
    mass, step = random.uniform(0.02, 0.03), random.uniform(1.0, 1.8)
    width = np.pi * np.sqrt(3 * 38.0998212 / (mass * step)) / 1000
    given = {"mass": mass, "alpha": random.uniform(0.1, 0.25), "subbands": 2, "width": width}
    wire = bare(random, (1.2, 2.0), (0.45 * step, 0.55 * step), spacing=40.0, **given)
    return wire, dirt(random, wire, (0.02, 0.12), across="random")


def dying_parent(random):
    """The parent's gap collapses before the bulk inverts, and presses end dots' levels to zero."""
    closing = random.uniform(1.0, 2.1)
    given = {"parent_gap": random.uniform(0.22, 0.34), "delta": random.uniform(0.4, 0.9)}
    wire = bare(random, (1.0, 3.0), (closing, closing + 1.2), closing_field=closing, **given)
    dots = caps(random, wire, (0.1, 0.3), (0.02, 0.1))
    potential = wire.mu * random.uniform(0.6, 1.1) * dots + dirt(random, wire, (0.05, 0.4))
    return replace(wire, delta=wire.delta * (1 - random.uniform(0.5, 1) * dots)), potential


def short_puddles(random):
    """A short wire breaks into a few puddles, whose near-zero levels reach both leads."""
    wire = bare(random, (1.0, 1.8), (0.5, 2.5), alpha=random.uniform(0.1, 0.35))
    return wire, dirt(random, wire, (0.9, 2.2), (0.03, 0.12))


FAMILIES = {
    family.__name__: family
    for family in (
        soft_barriers,
        andreev_band,
        unscreened_ends,
        severed,
        rashba_reversal,
        misaligned,
        phase_slips,
        even_subbands,
        dying_parent,
        short_puddles,
    )
}
