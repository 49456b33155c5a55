"""The one place where an engine is chosen: the cheapest that can solve a task gets it."""

from functools import cache
from typing import Any

import numpy as np

from majofast.engines.bloch import BlochEngine
from majofast.engines.compiled import core
from majofast.engines.engine import AT_ENERGIES, Engine, Execution
from majofast.engines.general import GeneralEngine
from majofast.engines.single_band import SingleBandEngine
from majofast.engines.wide.engine import WideEngine
from majofast.errors import InputError, MajofastError
from majofast.models.chain import Chain

ENGINES: list[type[Engine]] = [SingleBandEngine, GeneralEngine, WideEngine, BlochEngine]


def able_engines(chain: Chain, task: str) -> list[tuple[float, type[Engine]]]:
    """Those that can solve the task, with their costs."""
    able = []
    for engine in _offering(task, *ENGINES):
        if (cost := engine.cost(chain, task)) is not None:
            able.append((cost, engine))
    return able


def ranked(chain: Chain, task: str, solves: float = np.inf) -> list[tuple[float, type[Engine]]]:
    """The engines that can do so many `solves` of the task with their costs, cheapest first."""
    if not (able := able_engines(chain, task)):
        raise InputError(
            f"the model is too wide for this: its slices hold {chain.block:,} orbitals, and beyond "
            "256 only the levels have a gradient, and there is no decay_length; for the phase, "
            "use ring_invariant or visibility"
        )
    return sorted(able, key=lambda pair: pair[0] * max(pair[1].lanes(task) / (solves or 1), 1))


@cache
def _offering(task: str, *engines: type[Engine]) -> list[type[Engine]]:
    return [one for one in engines if getattr(one, task) is not getattr(Engine, task)]


def cost(chain: Chain, task: str = "levels") -> float:
    """The rough time of a task for one site and point, where that of a single band is 1."""
    return ranked(chain, task)[0][0]


def solve(chain: Chain, execution: Execution, task: str, *arguments: Any) -> Any:
    """Run a method of `Engine`. What one engine leaves undecided goes to the next."""
    solves = len(chain.points) * (len(arguments[0]) if task in AT_ENERGIES else 1)
    solves *= -(-arguments[0] // 4) if task == "levels" else 1  # which share lanes too
    # An engine that is to find the states next may keep them from its search for the levels.
    decisive = "states" if task == "levels" and any(arguments[1:]) else task
    engines = ranked(chain, decisive, np.inf if execution.is_batch else solves)
    try:
        result = getattr(execution.engine(engines[0][1], chain), task)(*arguments)
    except core.FailedCheck as error:
        raise MajofastError(
            f"{error}, so the result cannot be trusted; give a dissipation, such as 1e-6 meV"
        ) from None
    for _, engine in engines[1:]:
        if isinstance(result, tuple) or not np.count_nonzero(is_open := np.isnan(result)):
            break
        axes = 3 if task in AT_ENERGIES else 2
        is_open = is_open.reshape(*result.shape[:axes], -1).any(axis=-1)
        wires, points, *energies = (np.unique(along) for along in np.nonzero(is_open))
        given = (arguments[0][energies[0]], *arguments[1:]) if energies else arguments
        again = getattr(engine(chain.select(wires, points), execution), task)(*given)
        result[is_open] = again[is_open[np.ix_(wires, points, *energies)]]
    return result
