"""Random profiles along a wire, as sums of bumps on every scale from one site to the whole length.

A bump is a box with Gaussian edges. It is a step if it passes an end, and a cut if it is high.
Its row holds a centre, a half width and an edge, in lengths of the wire. Then come what it adds
to the potential in meV, the shares that it adds to the pairing, g and α, and a phase.
"""

from dataclasses import replace

import numpy as np
from scipy.special import erf

from majofast.inference.instrument import Random, between
from majofast.models.nanowire import Nanowire

CENTRE, WIDTH, EDGE, POTENTIAL, PAIRING, G_FACTOR, ALPHA, PHASE = range(8)
MOST_BUMPS = 16
# Names for what could make a trivial zero mode. They explain a result, and limit no profile.
# Models store positions in this list.
FAMILIES = (
    *("disorder", "short wire", "smooth barrier", "dot", "Andreev chain", "subbands"),
    *("cut", "trivial stretch", "phase junction"),
)
_SHORT_WIRE, _NARROW = 1.0, 0.3  # µm
_FULLEST = 2.3  # hoppings; in a deeper well the lattice would show


def with_bumps(
    wire: Nanowire, potential: np.ndarray, bumps: np.ndarray
) -> tuple[Nanowire, np.ndarray]:
    """The wire and its potential with these profiles."""
    boxes, changes = _boxes(bumps, wire.positions / wire.length), {}
    for column, name in ((PAIRING, "delta"), (G_FACTOR, "g_profile"), (ALPHA, "alpha")):
        if bumps[:, column].any():
            factor = np.prod(1 + bumps[:, column, None] * boxes, axis=0)
            # A wire's g and α are their largest values, as where no superconductor lowers them.
            largest = 1 if column == PAIRING else max(1, factor.max())
            changes[name] = wire.profile(name) * factor / largest
    if bumps[:, PHASE].any():
        changes["phase"] = wire.profile("phase") + bumps[:, PHASE] @ boxes
    added = (bumps[:, POTENTIAL] @ boxes).clip(min(0, wire.mu - _FULLEST * wire.hopping))
    if potential.ndim > 1:
        added = added[:, None, None] * np.eye(wire.subbands)
    return replace(wire, **changes), potential + added


def _boxes(bumps: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each bump's shape at the `places`, with a top of 1."""
    centre, width, edge = bumps[:, :POTENTIAL].T[..., None].astype(float)
    distance, edge = places - centre, np.sqrt(2) * edge
    return (erf((width + distance) / edge) + erf((width - distance) / edge)) / erf(width / edge) / 2


def draw_bumps(wire: Nanowire, field: float, is_general: bool, random: Random) -> np.ndarray:
    """A few strong bumps and many weak ones, for a wire that is swept to the Zeeman energy `field`.

    Only if it `is_general` does the phase take any value, which is ten times as slow to simulate.
    """
    strong = random.choice(5, p=[0.28, 0.48, 0.16, 0.06, 0.02])
    bumps = [np.empty((0, 8))]
    bumps += [_strong(wire, field, is_general, random) for _ in range(strong)]
    if random.random() < 0.4:
        bumps.append(_weak(wire, field, random))
    drawn = np.concatenate(bumps)[: MOST_BUMPS - 1]
    # An experimentalist turns the gate under the whole wire until an end shows a peak.
    at_end = drawn[:, POTENTIAL] @ _boxes(drawn, np.zeros(1))[:, 0]
    shifts = [0, -at_end * random.uniform(0.6, 1.2), -field * random.uniform(0, 1.7)]
    shift = np.clip(random.choice(shifts, p=[0.47, 0.47, 0.06]), -2.2 * field, field)
    unused = np.tile([0.5, 1, 0.01, 0, 0, 0, 0, 0], (MOST_BUMPS - len(drawn), 1))
    unused[-1, POTENTIAL] = shift
    return np.concatenate([drawn, unused]).astype(np.float32)


def _strong(wire: Nanowire, field: float, is_general: bool, random: Random) -> np.ndarray:
    """One bump that can change the phase where it lies, with any copies."""
    site, kind = 1 / wire.sites, random.choice(4, p=[0.29, 0.33, 0.29, 0.09])
    centre, width = [
        (0, between(site, 0.3, random)),
        (random.uniform(0.07, 0.93), between(site / 2, 0.2, random)),
        (random.triangular(0.15, 0.5, 0.85), random.uniform(0.04, 0.35)),
        (1, random.uniform(0.15, 0.85)),
    ][kind]
    edge = np.clip(width * between(0.03, 1.5, random), site / 3, max(0.25, site))
    bump = np.array([centre, width, edge, 0, 0, 0, 0, 0])
    if is_general and random.random() < 0.6:
        bump[PHASE] = random.uniform(1.5, 4.8)
    elif (chance := random.random()) < 0.12:
        bump[G_FACTOR] = max(random.uniform(-1.3, 0.6), -1)
    elif chance < 0.15:
        bump[ALPHA] = random.choice([-2, -1, random.uniform(-1, 1)])
    elif chance < 0.45:
        changes = [-1, random.uniform(-1, -0.4), between(0.5, 7, random), -2]
        bump[PAIRING] = random.choice(changes, p=[0.48, 0.14, 0.22, 0.16])
        if bump[PAIRING] == -1 and random.random() < 0.15:
            bump[G_FACTOR], bump[ALPHA] = between(0.3, 20, random) * random.integers([1, 0], 2)
    if not bump[POTENTIAL:].any() or (bump[PAIRING:].min() > -2 and random.random() < 0.4):
        # A narrow barrier must be higher to matter.
        most = 2.4 * max(1, _NARROW / (2 * (width + edge) * wire.length))
        height = field * between(0.2, most, random)
        bump[POTENTIAL] = height * random.choice([-1, 1])

    chance = random.random()
    if chance < (0.65 if kind == 0 else 0.1):
        twin = varied(bump[None], random, 0.25 * random.integers(2))[0]
        return np.stack([bump, np.r_[1 - centre, twin[WIDTH:]]])
    if chance > 0.9 and kind == 1:
        chain = np.tile(bump, (count := int(random.integers(3, 9)), 1))
        chain[:, CENTRE] = (np.arange(count) + 0.5) / count
        chain[:, WIDTH:POTENTIAL] *= random.uniform(0.04, 0.25) / count / (width + edge)
        return chain
    return bump[None]


def _weak(wire: Nanowire, field: float, random: Random) -> np.ndarray:
    """Slopes and puddles."""
    count, strength = random.integers(1, 9), between(0.1, 2, random)
    widths = np.exp(np.log(1 / wire.sites) * random.random(count) ** 1.5) / 2
    edges = widths * random.uniform(0.1, 1.5, count)
    is_uneven = random.random(5) < [0.85, 0.5, 0.35, 0.1, 0]
    sizes = is_uneven * np.array([0.2 * field, 0.25, 0.12, 0.12, 0])
    heights = strength * random.normal(0, sizes, (count, 5))
    heights[:, 1:] = heights[:, 1:].clip(-1)
    return np.column_stack([random.random(count), widths, edges, heights])


def varied(bumps: np.ndarray, random: Random, step: float) -> np.ndarray:
    """The bumps a little moved, and with sizes that differ by about the share `step`."""
    moved = bumps * np.exp(random.normal(0, step, bumps.shape))
    moved[:, CENTRE] = bumps[:, CENTRE] + random.normal(0, step / 8, len(bumps))
    # A pairing that vanishes or changes its sign goes on doing so.
    is_kept = bumps[:, PAIRING] <= -1
    moved[:, PAIRING] = np.where(is_kept, bumps[:, PAIRING], moved[:, PAIRING].clip(-1))
    return moved.astype(np.float32)


def family_of(wire: Nanowire, field: float, bumps: np.ndarray) -> int:
    """The position in `FAMILIES` of the name that describes a wire with these bumps best."""
    sizes = np.abs(bumps[:, POTENTIAL:]) / [0.18 * field, 0.4, 0.25, 0.5, 1]
    strong = bumps[(sizes > 1).any(axis=1) & (bumps[:, WIDTH] < 0.9)]
    from_end = np.minimum(strong[:, CENTRE], 1 - strong[:, CENTRE])
    inner = strong[(from_end > 0.06) | (strong[:, WIDTH] > 0.3)]
    described = {
        "subbands": wire.subbands > 1,
        "short wire": wire.length < _SHORT_WIRE,
        "phase junction": (strong[:, [PAIRING, ALPHA]] < -1.2).any() or strong[:, PHASE].any(),
        "Andreev chain": np.sum(inner[:, PAIRING] < 0) > 2,
        "trivial stretch": (2 * (inner[:, WIDTH] + inner[:, EDGE]) * wire.length > 0.5).any(),
        "cut": len(inner),
        "dot": (strong[:, [POTENTIAL, PAIRING]] < 0).any(),
        "smooth barrier": len(strong),
        "disorder": True,
    }
    return FAMILIES.index(next(name for name, fits in described.items() if fits))
