"""Disordered Rashba wires of every width. The peer imports this in an older Python."""

import itertools

import kwant
import numpy as np
import tinyarray

# The sites along each direction, the first of which is the wire's own
SHAPES = {
    "one band": (300,),
    "tilted": (300,),
    "strip 3": (300, 3),
    "strip 10": (300, 10),
    "strip 16": (300, 16),
    "strip 20": (300, 20),
    "strip 40": (300, 40),
    "strip 64": (320, 64),
    "wire 6×6": (100, 6, 6),
    "wire 11×11": (100, 11, 11),
}
BIAS, LEVELS = 0.03, 4
TILTS = {"tilted": 0.1}  # of the field towards the spin-orbit field, in radians
HOPPING, RASHBA, MU, DELTA, SIGMA = 25.0, 2.5, 3.0, 0.2, 1.5  # meV
ONE, X, Y, Z = np.eye(2), np.eye(2)[::-1], np.array([[0, -1j], [1j, 0]]), np.diag([1, -1])


def disorder(name):
    return np.random.default_rng(0).normal(0, SIGMA, SHAPES[name])


def builder(name, fixed=None):
    """With the field `zeeman` as a parameter, or with all matrices built at a `fixed` one."""
    length, *across = shape = SHAPES[name]
    direction = np.cos(TILTS.get(name, 0)) * X + np.sin(TILTS.get(name, 0)) * Y
    tau_z, tau_x, field = (
        tinyarray.array(np.kron(*pair), complex) for pair in [(Z, ONE), (X, ONE), (ONE, direction)]
    )
    lattice = kwant.lattice.general(10 * np.eye(len(shape)), norbs=4).sublattices[0]
    bottom = 2 * HOPPING * (1 + sum(np.cos(np.pi / (sites + 1)) for sites in across))
    potential = disorder(name)

    def normal(site, zeeman):
        return float(bottom - 4 * MU) * tau_z + zeeman * field

    def paired(site, zeeman):
        level = float(bottom - MU + potential[tuple(site.tag)])
        return level * tau_z + zeeman * field + DELTA * tau_x

    def filled(system, slices, onsite):
        for tag in itertools.product(range(slices), *map(range, across)):
            system[lattice(*tag)] = onsite if fixed is None else onsite(lattice(*tag), fixed)
        for step, spin in zip(np.eye(len(shape), dtype=int), (Y, -X, 0 * X)):  # noqa: B905
            bond = tinyarray.array(np.kron(Z, 1j * RASHBA * spin - HOPPING * ONE))
            system[kwant.builder.HoppingKind(tuple(step), lattice)] = bond
        return system

    system = filled(kwant.Builder(), length, paired)
    for side in (-1, 1):
        symmetry = kwant.TranslationalSymmetry(side * lattice.prim_vecs[0])
        system.attach_lead(filled(kwant.Builder(symmetry, conservation_law=-tau_z), 1, normal))
    return system
