"""Test devices for verdicts on maps, which share no code and no draws with the training's world.

They lie on a 10 nm lattice, and are measured at 30 mK with the solver's own thermal average.
"""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.signal import lfilter
from scipy.special import expit

import majofast as mf
from majofast.inference.zero_modes import wide_runs

ZEEMAN, BIAS = np.linspace(0, 2, 50), np.linspace(-0.4, 0.4, 121)
NOISE = 0.001  # e²/h on each of the four conductances, before a lock-in's filter
WEAK = 0.9  # meV


class Device(NamedTuple):
    wire: mf.Nanowire
    potential: np.ndarray
    sigma: float = np.nan
    scale: float = 1.0
    noise: float = NOISE


def plain(random, length, mu, sigma, **changes):
    length, mu, sigma = (random.uniform(*limits) for limits in (length, mu, sigma))
    settings = {"delta": random.uniform(0.17, 0.28), "closing_field": random.uniform(3, 10)}
    if random.random() < 0.4:
        settings |= {"parent_gap": random.uniform(0.25, 0.34), "delta": random.uniform(0.2, 0.4)}
    settings |= {"alpha": random.uniform(0.25, 0.6), "mass": random.uniform(0.015, 0.024)}
    wire = mf.Nanowire(length, mu=mu, **settings | changes)
    across = "random" if wire.subbands > 1 else "even"
    potential = mf.gaussian_disorder(wire, sigma, int(random.integers(2**31)), across=across)
    return Device(wire, potential, sigma)


def cell(random, strongest=3.0):
    """A range of lengths and one of disorders: short or long, and weak or strong."""
    length = [(0.8, 2), (2, 7)][random.integers(2)]
    return {"length": length, "sigma": [(0.05, WEAK), (WEAK, strongest)][random.integers(2)]}


def ends(random):
    return [["left"], ["both"], ["left", "right"]][random.integers(3)]


def with_barriers(device, random, where):
    wire, potential = device[:2]
    for end in where:
        height = max(wire.mu, 0.5) * random.uniform(0.9, 1.3)
        width = random.uniform(0.1, min(0.4, wire.length / 5))
        potential = potential + mf.smooth_potential(wire, height, width, end)
    return device._replace(potential=potential)


def with_dots(device, random, where):
    wire, potential = device[:2]
    for end in where:
        depth = random.uniform(-wire.mu, 1.5)
        wire, well = mf.end_dot(wire, random.uniform(0.08, 0.35), depth, end)
        potential = potential + well
    return device._replace(wire=wire, potential=potential)


def smooth_barrier(random):
    return with_barriers(plain(random, mu=(2, 5), **cell(random)), random, ends(random))


def wide_barriers(widths):
    """Long, clean wires whose ends are both topological over about a decay length."""

    def one(random):
        device = plain(random, (6 * widths[1], 10 * widths[1]), (2, 3.5), (0.05, WEAK))
        height, width = device.wire.mu * random.uniform(0.8, 1.3), random.uniform(*widths)
        barriers = mf.smooth_potential(device.wire, height, width, "both")
        return device._replace(potential=device.potential + barriers)

    return one


def dot(random):
    return with_dots(plain(random, mu=(2, 4), **cell(random)), random, ends(random))


def disorder(random):
    return plain(random, mu=(0, 4), **cell(random, strongest=6) | {"sigma": (0.5, 6)})


def short_wire(random):
    return plain(random, mu=(0, 2.5), **cell(random) | {"length": (0.3, 0.8)})


def chain(random):
    """Half are as in arXiv:2210.03507: no field under the superconductor, and spin-orbit
    coupling only in the end dots. The others have even g and α, and wells."""
    is_published = random.random() < 0.5
    sigma = cell(random, strongest=2)["sigma"]
    device = plain(random, (2, 4.5), (0.5, 2) if is_published else (2, 3.5), sigma)
    count, share = int(random.integers(3, 8)), random.uniform(0.12, 0.3)
    depth = 0 if is_published else random.uniform(-device.wire.mu, 0)
    wire, wells = mf.bare_patches(device.wire, count, share, depth)
    potential = device.potential + wells
    if not is_published:
        device = device._replace(wire=wire, potential=potential)
        return [with_barriers, with_dots][random.integers(2)](device, random, ["both"])
    bulk = replace(wire, alpha=0, g_profile=1.0 * (wire.pairing == 0))
    dotted, well = mf.end_dot(bulk, random.uniform(0.2, 0.45), -wire.mu, "both")
    alpha, g = wire.alpha * (well != 0), 1.0 * (dotted.pairing == 0)
    return Device(replace(dotted, alpha=alpha, g_profile=g), potential + well, device.sigma)


def subbands(random):
    strip = {"subbands": int(random.choice([2, 2, 2, 3])), "width": random.uniform(0.13, 0.26)}
    lengths = [(0.6, 1.5), (1.5, 3.5)][random.integers(2)]
    device = plain(random, lengths, (1, 5), cell(random)["sigma"], **strip, spacing=15)
    return device if has_enough_subbands(device) else subbands(random)


def wide_strip(random):
    """Weakly disordered, with three subbands of which several turn topological in turn."""
    strip = {"subbands": 3, "width": random.uniform(0.12, 0.3), "alpha": random.uniform(0.1, 0.5)}
    device = plain(random, (2, 4), (0, 1.6), (0.05, 0.6), **strip, spacing=15)
    return device if has_enough_subbands(device) else wide_strip(random)


def has_enough_subbands(device):
    try:
        mf.fermion_parity(device.wire, ZEEMAN[-1], device.potential)
    except mf.InputError:
        return False
    return True


def high_mu(random):
    device = plain(random, mu=(5, 9), **cell(random), mass=random.uniform(0.03, 0.05))
    return with_barriers(device, random, ["both"])


def no_spin_orbit(random):
    return plain(random, mu=(0, 1.5), **cell(random), alpha=random.uniform(0, 0.02))


def tilted(random):
    """So far towards the spin-orbit field that the gap closes before the transition."""
    angle = (random.uniform(0.5, 1.2), 0)
    return plain(random, (1.5, 4), (0.5, 1.5), (0.05, WEAK), field_angle=angle)


def cut(random, heights=(6, 25), widths=(0.03, 0.12)):
    """Two topological wires in a row, with a barrier between them."""
    device = plain(random, (3, 6), (0, 1.2), (0.05, 0.6))
    place, width = random.uniform(0.25, 0.75) * device.wire.length, random.uniform(*widths)
    barrier = random.uniform(*heights) * np.exp(
        -(((device.wire.positions - place) / width) ** 2) / 2
    )
    return device._replace(potential=device.potential + barrier)


def trivial_middle(random):
    """A gate fills both spin bands over 40 to 60% of the wire, between two topological ends."""
    device = plain(random, (3, 6), (0, 1.2), (0.05, 0.6))
    from_middle = np.abs(device.wire.positions - device.wire.length / 2)
    covered = expit((random.uniform(0.2, 0.3) * device.wire.length - from_middle) / 0.025)
    return device._replace(potential=device.potential - random.uniform(2.5, 4) * covered)


def junction(random):
    """The pairing changes its sign somewhere in the middle."""
    device = plain(random, (3, 6), (0, 1.2), (0.05, 0.6))
    side = np.sign(device.wire.positions - random.uniform(0.3, 0.7) * device.wire.length)
    return device._replace(wire=replace(device.wire, delta=device.wire.delta * side))


def mixed(random):
    device = plain(random, (0.6, 7), (-0.3, 2.6), cell(random, strongest=4)["sigma"])
    feature = [None, None, with_barriers, with_dots][random.integers(4)]
    return feature(device, random, ends(random)) if feature and device.wire.length > 0.8 else device


def quiet(draw):
    return lambda random: draw(random)._replace(noise=NOISE / 10)


def scaled(draw, scale):
    """The same physics with all energies times `scale`, as far as a lattice allows."""

    def one(random):
        wire, potential, sigma, *_ = draw(random)
        names = ("mu", "delta", "closing_field", "parent_gap")
        energies = {k: getattr(wire, k) * scale for k in names if getattr(wire, k) is not None}
        sizes = {k: getattr(wire, k) / scale**0.5 for k in ("length", "spacing")}
        wire = replace(wire, **energies, **sizes, alpha=wire.alpha * scale**0.5)
        return Device(wire, scale * potential, sigma * scale**0.75, scale)

    return one


def truth(wire, zeeman, potential):
    """Where the wire is topological as docs/measured.md defines it, and its second level."""
    quarter = wire.sites // 4
    inner = np.arange(quarter, wire.sites - quarter)
    profiles = {k: wire.profile(k)[inner] for k in ("delta", "alpha", "g_profile", "phase")}
    middle = replace(wire, length=len(inner) * wire.spacing / 1000, **profiles)
    along = 0 if potential.ndim == 3 else -1
    has_bulk = mf.ring_invariant(middle, zeeman, potential.take(inner, along), threads=1) == -1
    first, second = np.moveaxis(mf.spectrum(wire, zeeman, potential, levels=2, threads=1), -1, 0)
    pairing, parent = wire.gap, wire.parent_gap
    induced = pairing if parent is None else pairing * parent / (pairing + parent)
    topological = has_bulk & (second > 3 * first) & (second > induced / 8)
    if (fields := np.atleast_2d(topological).any(axis=0)).any():
        states = mf.eigenstates(wire, zeeman[fields], potential, levels=1, threads=1)
        left, right = (states[f"majorana_{k}"].values @ wire.positions for k in ("left", "right"))
        topological[..., fields] &= (right - left)[..., 0] > wire.length / 2
    return topological, second


def imitating(draw):
    """Only devices that are trivial at every field, with a level under 20 µeV over 0.12 meV."""

    def one(random):
        while True:
            wire, potential, *_ = device = draw(random)
            is_low = mf.splitting(wire, ZEEMAN, potential) < 0.02
            if wide_runs(ZEEMAN, is_low, 0.12) and not truth(wire, ZEEMAN, potential)[0].any():
                return device

    return one


def topological(random):
    """Weakly disordered wires whose ring invariant is -1 over 0.3 meV or more."""
    while True:
        device = plain(random, (2, 7), (0, 1.6), (0, WEAK))
        if wide_runs(ZEEMAN, mf.ring_invariant(device.wire, ZEEMAN, device.potential) < 0, 0.3):
            return device


def tunnel_leads(wire, scale, random):
    # A single, filled band stands in for wires that have no normal conductance of their own.
    probe = mf.Nanowire(1, mu=max(wire.mu, 0.5 * scale), mass=wire.mass, spacing=wire.spacing)
    for _ in range(100):
        lead = mf.Leads(barrier_sites=2, normal_conductance=np.exp(random.uniform(-3, -0.2, 2)))
        with suppress(mf.InputError):  # more than this wire passes even without a barrier
            return replace(lead.metallic(probe), mu=None)
    raise RuntimeError(f"no barrier gives {probe} a tunnel conductance")


def measured(device, random):
    """The four conductances with an offset and noise."""
    wire, scale = device.wire, device.scale
    is_costly = wire.subbands > 1 or not wire.is_even("phase") or any(wire.field_angle)
    leads = tunnel_leads(wire, scale, random)
    loss = scale * (0.002 if wire.parent_gap or is_costly else random.choice([0, 0.002]))
    bias = scale * (BIAS + random.uniform(-0.015, 0.015))
    settings = {"leads": leads, "dissipation": loss, "threads": 1}
    given = wire, ZEEMAN * scale, device.potential
    if is_costly:  # an even grid is four times cheaper, and right within 1% at this step
        energies = np.arange(-185, 186) * 0.0024
        cold = mf.conductance(*given, bias=energies, **settings).to_dataarray().values
        maps = warmed(cold, energies, bias, 0.03)
    else:
        maps = mf.conductance(*given, bias=bias, temperature=0.03, **settings).to_dataarray().values
    return maps + lfilter([0.7], [1, -0.3], random.normal(0, device.noise, maps.shape))


def warmed(cold, energies, bias, kelvin):
    kernel = 1 / np.cosh((energies[:, None] - bias) / (2 * 0.0861733 * kelvin)) ** 2
    kernel = (kernel / kernel.sum(axis=0)).round(12).astype(cold.dtype)
    return (cold.reshape(-1, len(energies)) @ kernel).reshape(*cold.shape[:-1], -1)


def save(path, arrays):
    np.savez(path.with_suffix(".part.npz"), **arrays)
    path.with_suffix(".part.npz").rename(path)


def dataset(maps, scale):
    names = ("g_ll", "g_lr", "g_rl", "g_rr")
    variables = {
        k: (("zeeman", "bias"), g, {"units": "e^2/h"}) for k, g in zip(names, maps, strict=True)
    }
    return xr.Dataset(variables, {"zeeman": ZEEMAN * scale, "bias": BIAS * scale})
