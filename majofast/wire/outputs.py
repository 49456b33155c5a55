"""What a sweep can compute. Each output is one entry of `OUTPUTS`, from which all else follows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from majofast.support.checks import Floats
from majofast.support.parameters import Parameter, Quantity
from majofast.wire.levels import spectrum, splitting
from majofast.wire.recipe import Row, build, without_feature
from majofast.wire.topology import visibility
from majofast.wire.transport import conductance

# The dimensions of outputs. Each is a setting that lists its values.
AXES = {
    "zeeman": Parameter(Quantity("Zeeman energy", "meV"), MISSING),
    "map_zeeman": Parameter(Quantity("Zeeman energy of the maps", "meV"), None),
    "bias": Parameter(Quantity("bias", "mV"), (0.0,)),
}
# An axis that is left unset is this other one.
SHARED_AXES = {"map_zeeman": "zeeman"}
# How the outputs are measured. These can vary from wire to wire, as a device's settings do.
SETTINGS = {
    "temperature": Parameter(Quantity("temperature", "K", low=0, high=1e3), 0.0),
    "dissipation": Parameter(Quantity("broadening of the wire's levels", "meV", low=0), 0.0),
}


@dataclass(frozen=True)
class Output:
    """One entry of the table.

    Attributes
    ----------
    variables
        What it stores. With several, `function` returns a mapping by these names.
    function
        Called as ``function(batch, *axes, **settings)``, with the values along its `dimensions`.
        It returns values over (wires, *dimensions), none of which may depend on the other wires
        of the batch or on the threads.
    dimensions, settings
        Names in `AXES` and in `SETTINGS`.
    dtype
        A floating type, because unfinished rows hold NaN.
    cost
        The rough time per site and point, where the splitting's is 1. It sizes batches and trials.
    """

    variables: Mapping[str, Quantity]
    function: Callable[..., Any]
    dimensions: tuple[str, ...] = ("zeeman",)
    settings: tuple[str, ...] = ()
    dtype: str = "<f4"
    cost: float = 1.0


@dataclass
class Batch:
    """Rows that differ in their disorder alone, at the values that `axes` holds for all `AXES`."""

    rows: Sequence[Row]
    own_potentials: Floats | None
    axes: Mapping[str, Floats]
    threads: int
    _results: dict[str, dict[str, np.ndarray]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.wire, self.leads, self.potentials = build(self.rows, self.own_potentials)

    def solve(self, solver: Callable[..., Any], zeeman: Floats, **options: Any) -> Any:
        """Call a public solver on these wires."""
        return solver(self.wire, zeeman, self.potentials, threads=self.threads, **options)

    def result(self, name: str) -> dict[str, np.ndarray]:
        """The variables of one output."""
        if name not in self._results:
            output = OUTPUTS[name]
            axes = (self.axes[axis] for axis in output.dimensions)
            found = output.function(self, *axes, **{k: self.rows[0][k] for k in output.settings})
            self._results[name] = {
                variable: np.asarray(found[variable] if len(output.variables) > 1 else found)
                for variable in output.variables
            }
        return self._results[name]

    @cached_property
    def bulk(self) -> "Batch":
        """The same wires without their end feature."""
        rows = [without_feature(row) for row in self.rows]
        if rows[0] == self.rows[0]:
            return self
        return Batch(rows, self.own_potentials, self.axes, self.threads)


# Append new outputs: sweeps record those that they hold in this order.
OUTPUTS = {
    "splitting": Output(
        {"splitting": Quantity("lowest level of the closed wire", "meV")},
        lambda batch, zeeman: batch.solve(splitting, zeeman),
        dtype="<f8",
    ),
    "visibility": Output(
        {"visibility": Quantity("topological visibility", "1", low=-1, high=1)},
        lambda batch, zeeman: batch.solve(visibility, zeeman, leads=batch.leads),
        cost=0.2,
    ),
    "next_level": Output(
        {"next_level": Quantity("second lowest level of the closed wire", "meV")},
        lambda batch, zeeman: batch.solve(spectrum, zeeman, levels=2)[..., 1],
        dtype="<f8",
        cost=10,
    ),
    "bulk_visibility": Output(
        {"bulk_visibility": Quantity("visibility without the end feature", "1", low=-1, high=1)},
        lambda batch, _: batch.bulk.result("visibility")["visibility"],
        cost=0.2,
    ),
    "conductance": Output(
        {
            "g_ll": Quantity("local conductance at the left end", "e^2/h"),
            "g_lr": Quantity("non-local conductance dI_L/dV_R", "e^2/h"),
            "g_rl": Quantity("non-local conductance dI_R/dV_L", "e^2/h"),
            "g_rr": Quantity("local conductance at the right end", "e^2/h"),
        },
        lambda batch, zeeman, bias, **settings: batch.solve(
            conductance, zeeman, bias=bias, leads=batch.leads, **settings
        ),
        dimensions=("map_zeeman", "bias"),
        settings=("temperature", "dissipation"),
        cost=5,
    ),
}
# Every sweep holds these.
ALWAYS = ("splitting", "visibility")
