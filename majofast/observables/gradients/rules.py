"""For each observable, how its gradient is solved.

A rule takes the observable's options, which that has checked, and gives the slopes over (wires,
points, the observable's own axes, variables).
"""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from majofast.errors import InputError
from majofast.models.chain import Chain
from majofast.models.leads import Leads
from majofast.models.model import ENDS
from majofast.models.points import Points
from majofast.observables import capacitance, josephson, levels, topology, transport
from majofast.observables.energies import distinct_sizes
from majofast.observables.gradients.capacitance import LoopSlopes
from majofast.observables.gradients.josephson import JunctionSlopes
from majofast.observables.gradients.levels import level_slopes
from majofast.observables.gradients.thermal import thermal_slopes
from majofast.observables.gradients.transport import (
    conductance_slopes,
    solves_at_once,
    visibility_slopes,
)
from majofast.observables.gradients.variables import Parameter, Potential, Variable
from majofast.observables.pieces import in_pieces
from majofast.observables.problem import Problem, Solve
from majofast.support.checks import Floats, axis, check_size

Solved = tuple[Floats, Variable]
_ENTRIES_AT_ONCE = 2**21
_ABOVE_ZERO = 1e-7  # a field that parts the spins by more than the levels' accuracy


def _variable(
    problem: Problem, wrt: str, each: int, leads: Leads | None = None, *, matched: bool = False
) -> Variable:
    """`each` is how many values the observable has for one wire and field."""
    is_potential = wrt == "potential"
    variable = Potential(problem) if is_potential else Parameter(problem, wrt, leads, matched)
    check_size("the gradient", problem.size * each * variable.size)
    return variable


def _spectrum(problem: Problem, wrt: str, *, levels: int, **_: Any) -> Solved:
    variable = _variable(problem, wrt, int(levels))
    return level_slopes(problem, variable, int(levels)), variable


def _splitting(problem: Problem, wrt: str, **_: Any) -> Solved:
    slopes, variable = _spectrum(problem, wrt, levels=1)
    return slopes[:, :, 0], variable


def _visibility(
    problem: Problem, wrt: str, *, leads: Leads, dissipation: float, end: str | None, **_: Any
) -> Solved:
    variable, what = _variable(problem, wrt, 1, leads, matched=True), "visibility's gradient"
    side = ENDS.index(end or problem.normal_ends(leads)[0])

    def solved(chain: Chain, solve: Solve) -> Floats:
        def of_piece(piece: Chain, _: Any) -> Floats:
            return visibility_slopes(variable.change(piece, solve), solve, float(dissipation), side)

        return in_pieces(chain, 2 * solves_at_once(chain), [variable.size], of_piece)

    slopes = problem.each_chain(what, solved, leads=leads, matched=True)
    return problem.decided(what, slopes), variable


def _conductance(
    problem: Problem,
    wrt: str,
    *,
    bias: Any,
    leads: Leads,
    temperature: float,
    dissipation: float,
    **_: Any,
) -> Solved:
    biases, dissipation, what = axis("bias", bias), float(dissipation), "conductance's gradient"
    variable = _variable(problem, wrt, 4 * len(biases), leads)
    if kt := transport.thermal_energy(temperature):

        def averaged(chain: Chain, solve: Solve) -> Floats:
            return thermal_slopes(variable.change(chain, solve), solve, biases, kt, dissipation)

        problem.solve("leads", "conducts", leads=leads)  # which refuses a closed one
        return problem.each_point(what, averaged, (len(biases), 4, variable.size), leads), variable

    # The slopes are many, so they are solved straight into the order of the biases.
    sizes, order = distinct_sizes(biases, problem)
    places, repeats = np.unique(order, return_inverse=True)
    is_distinct, rows = len(places) == len(order), np.full((len(sizes), 2), -1)
    rows.flat[order if is_distinct else places] = np.arange(len(places))

    def solved(chain: Chain, solve: Solve) -> Floats:
        def of_piece(piece: Chain, _: Any) -> Floats:
            change_of = partial(variable.change, solve=solve)
            return conductance_slopes(piece, solve, change_of, sizes, dissipation, rows)

        shape = (len(places), 4, variable.size)
        room = _ENTRIES_AT_ONCE // (chain.sites * max(4 * len(places), chain.block**2))
        is_whole = wrt == "potential" and 2 * variable.size > chain.sites
        return in_pieces(chain, problem.size if is_whole else room, shape, of_piece)

    slopes = problem.each_chain(what, solved, leads=leads)
    problem.decided(what, slopes[..., 0, 0])  # A solve fails as a whole.
    return slopes if is_distinct else slopes[:, :, repeats], variable


def _of_junction(
    formula: Callable[[JunctionSlopes, Floats], Floats],
    problem: Problem,
    wrt: str,
    *,
    phase: Any,
    temperature: float,
    parity: int | None,
    **_: Any,
) -> Solved:
    phases, leads = axis("phase", phase), problem.wire.superconducting_leads()
    variable, kt = (
        _variable(problem, wrt, len(phases), leads),
        transport.thermal_energy(temperature),
    )

    def solved(chain: Chain, solve: Solve) -> Floats:
        change = variable.change(chain, solve)
        return formula(JunctionSlopes(change, solve, kt, parity, problem.wire.can_close), phases)

    shape = (len(phases), variable.size)
    return problem.each_point("junction's gradient", solved, shape, leads), variable


def _supercurrent(junction: JunctionSlopes, phases: Floats) -> Floats:
    return josephson.NANOAMPERE_PER_MEV * junction.of_slope(phases)


def _capacitance(
    problem: Problem,
    wrt: str,
    *,
    dot: Any,
    detuning: Any,
    flux: Any,
    temperature: float,
    frequency: float,
    linewidth: float,
    **_: Any,
) -> Solved:
    if temperature or frequency or linewidth:
        raise InputError(
            "only the static capacitance at zero temperature has a gradient; leave out "
            "temperature, frequency and linewidth, or take differences of the capacitance itself"
        )
    detunings, fluxes = axis("detuning", detuning), axis("flux", flux)
    if wrt == "zeeman":  # The spins cross at zero field, so the slope is that just above it.
        problem, fields = copy(problem), problem.points.zeeman
        problem.points = Points({"zeeman": np.where(fields == 0, _ABOVE_ZERO, fields)})
    variable = _variable(problem, wrt, 2 * len(detunings) * len(fluxes))

    def solved(chain: Chain, solve: Solve) -> Floats:
        contact = problem.wire.dot_contact(chain)
        loop = LoopSlopes(variable.change(chain, solve), solve, contact, dot.couplings)
        return -capacitance.FEMTOFARAD_MEV * dot.lever_arm**2 * loop.slopes(detunings, fluxes)

    shape = (len(detunings), len(fluxes), 2, variable.size)
    return problem.each_point("capacitance's gradient", solved, shape), variable


def _capacitance_shift(problem: Problem, wrt: str, **options: Any) -> Solved:
    slopes, variable = _capacitance(problem, wrt, **options)
    return slopes[..., 0, :] - slopes[..., 1, :], variable


RULES: dict[Callable[..., Any], Callable[..., Solved]] = {
    levels.splitting: _splitting,
    levels.spectrum: _spectrum,
    topology.visibility: _visibility,
    transport.conductance: _conductance,
    josephson.supercurrent: partial(_of_junction, _supercurrent),
    josephson.free_energy: partial(_of_junction, JunctionSlopes.of_energy),
    capacitance.quantum_capacitance: _capacitance,
    capacitance.capacitance_shift: _capacitance_shift,
}
