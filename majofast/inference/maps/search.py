"""An evolutionary search for trivial devices that fool a network."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from majofast.inference.instrument import Random
from majofast.inference.maps import instrument
from majofast.inference.maps.calibration import held_logit
from majofast.inference.maps.model import raw_prediction
from majofast.inference.maps.network import MapNetwork
from majofast.inference.maps.profiles import FAMILIES, POTENTIAL, varied
from majofast.inference.maps.simulated import Bare, Device, World
from majofast.inference.maps.training import is_deceptive
from majofast.inference.maps.view import Scan
from majofast.support.progress import tracked
from majofast.support.workers import quiet_pool

GENERATIONS = 4
# Without a margin, it would end at wires that miss the truth by a hair.
MOST_CLEARANCE = 0.8
_CANDIDATES, _ATTEMPTS = 4, 6  # for each device of a generation

Child = tuple[Bare, np.ndarray]  # a wire and its bumps


def search(
    network: MapNetwork,
    world: World,
    devices: Sequence[Device],
    size: int,
    random: Random,
    threads: int | None = None,
) -> list[list[Device]]:
    """Generations of up to `size` trivial devices, each bred from the most deceptive so far.

    The first parents are among the `devices`. A child has its parent's profiles with other sizes,
    mostly on another wire that was topological, so that no accident of one wire is bred.
    """

    def ranked(group: Sequence[Device]) -> list[tuple[float, Device]]:
        scans = (careful_scan(device, random) for device in group)
        heights = [held_logit(s.field, raw_prediction(network, s).logit) for s in scans]
        return list(zip(heights, group, strict=True))

    def child(parent: Device, may_stay: bool) -> Child:
        stays = may_stay and random.random() < 0.3
        host = parent if stays else hosts[int(random.integers(len(hosts)))]
        bumps = varied(parent.bumps, random, random.uniform(0.05, 0.3))
        bumps[:, POTENTIAL] *= host.field / parent.field
        return world.bare(host.part, [host.row])[0], bumps

    hosts = [device for device in devices if device.topological.mean() > 0.25] or devices
    trivial = [d for d in devices if d.clearance.max() <= MOST_CLEARANCE and is_deceptive(d)]
    # A strip deceives by its subbands, which a child on another wire would not inherit.
    trivial = [device for device in trivial if FAMILIES[device.family] != "subbands"]
    pool = ranked([trivial[k] for k in random.permutation(len(trivial))[: _CANDIDATES * size]])
    generations: list[list[Device]] = []
    for number in tracked(range(GENERATIONS), "Searching for devices that fool it"):
        best = sorted(pool, key=lambda pair: -pair[0])[: -(-size * (number + 1) // 5)]
        parents = random.integers(len(best), size=_ATTEMPTS * size) if best else ()
        children = (child(best[k][1], may_stay=number > 0) for k in parents)
        generations.append(_first_trivial(children, size, threads))
        pool += ranked(generations[-1])
    return generations


def _first_trivial(children: Iterator[Child], size: int, threads: int | None) -> list[Device]:
    """No more children are drawn than could be needed, so the threads change no later draw."""
    found: list[Device] = []
    with quiet_pool(threads) as pool:
        while turn := list(islice(children, size - len(found))):
            found += filter(None, pool.map(lambda one: one[0].device(one[1], MOST_CLEARANCE), turn))
    return found


def careful_scan(device: Device, random: Random) -> Scan:
    """All four conductances at all fields, through a good instrument."""
    return instrument.measure(device, np.arange(len(device.zeeman)), random, "nonlocal", True)
