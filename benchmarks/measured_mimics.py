"""Verdicts on trivial wires whose smooth barrier holds a zero mode, and on topological ones.

Run as `python benchmarks/measured_mimics.py [WIRES]`.
"""

import sys
from collections import Counter

import numpy as np
from measured_maps import BIAS, NOISE, warm_conductance

import majofast as mf
from majofast.inference.instrument import blur
from majofast.measured import ConductanceMap, classify, extract_level

SEED = 7040
ZEEMAN = np.linspace(0, 2, 48)
# The range of μ in meV, and the ends with a barrier. Above 2 meV, all these fields are trivial.
FAMILIES = {
    "Trivial, barrier at one end": ((2, 4), 1),
    "Trivial, barrier at both ends": ((2, 4), 2),
    "Topological, no barrier": ((0.3, 1.2), 0),
}
VERDICTS = ("topological", "zero-mode", "crossover", "trivial", "outside-model")


def answers(mu_range, ends, random):
    """For one random wire, the answers from its curve, one end's map and both ends' maps."""
    mu, length = random.uniform(*mu_range), random.uniform(2, 6)
    wire = mf.Nanowire(length, mu=mu, delta=0.25, alpha=0.4, closing_field=6)
    potential = mf.gaussian_disorder(wire, random.uniform(0, 0.5), seed=int(random.integers(2**31)))
    for end in range(ends):
        barrier = mf.smooth_potential(wire, mu * random.uniform(1, 1.3), random.uniform(0.15, 0.4))
        potential = potential + (barrier[::-1] if end else barrier)
    level = blur(mf.splitting(wire, ZEEMAN, potential)[None], 0.002, 0.005, random)[0]
    maps = [
        ConductanceMap(ZEEMAN, BIAS, values + random.normal(0, NOISE, values.shape), name)
        for name, values in warm_conductance(wire, ZEEMAN, potential, BIAS).items()
    ]
    inputs = (ZEEMAN, level), extract_level(maps[0]), extract_level(*maps)
    return [classify(data, wire.length) for data in inputs]


def main(count=60):
    print(f"| Wires | Input | {' | '.join(VERDICTS)} | Has a field with p > 0.9 |")
    for number, (name, family) in enumerate(FAMILIES.items()):
        rows = [
            answers(*family, np.random.default_rng([SEED, number, n])) for n in range(int(count))
        ]
        for title, found in zip(("Curve", "One end", "Both ends"), np.transpose(rows), strict=True):
            counts = Counter(answer.verdict for answer in found)
            cells = [counts[verdict] for verdict in VERDICTS] + [
                sum(bool(a.windows) for a in found)
            ]
            print(f"| {name} | {title} | {' | '.join(f'{n / len(found):.0%}' for n in cells)} |")
        sys.stdout.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
