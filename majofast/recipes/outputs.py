"""What a sweep can compute. Each output is one entry of `OUTPUTS`, from which all else follows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from majofast.observables.gaps import transport_gap
from majofast.observables.josephson import critical_current, free_energy, supercurrent
from majofast.observables.levels import fermion_parity, spectrum, splitting
from majofast.observables.scattering import shot_noise
from majofast.observables.topology import decay_length, ring_invariant, visibility
from majofast.observables.transport import conductance, thermal_conductance
from majofast.recipes import contacts, summaries
from majofast.recipes.axes import PARITIES, READOUT
from majofast.recipes.wires import Wires
from majofast.support.checks import Floats
from majofast.support.parameters import Quantity


@dataclass(frozen=True)
class Output:
    """One entry of the table.

    Attributes
    ----------
    variables
        What it stores. With several, `function` returns a mapping by these names, or an array
        whose last axis counts through them.
    function
        Called as ``function(batch, *axes, **settings)``, with the values along its `dimensions`.
        It returns values over (wires, *dimensions), none of which may depend on the other wires
        of the batch or on the threads.
    dimensions, settings
        Names in `AXES` and in `CONDITIONS`, of `recipes.axes`.
    dtype
        A floating type, because unfinished rows hold NaN.
    cost
        The rough time per site and point, where the splitting's is 1. With the wire's
        `effort`, it sizes batches and trials.
    reads
        Names in `AXES` that it uses but does not keep.
    has_leads, probes
        Whether it uses the leads at all, and whether it measures through their barriers.
    needs
        A setting without which it is zero.
    """

    variables: Mapping[str, Quantity]
    function: Callable[..., Any]
    dimensions: tuple[str, ...] = ("zeeman",)
    settings: tuple[str, ...] = ()
    dtype: str = "<f4"
    cost: float = 1.0
    reads: tuple[str, ...] = ()
    has_leads: bool = False
    probes: bool = False
    needs: str = ""

    @property
    def uses(self) -> set[str]:
        """The axes and settings on which its values depend."""
        leads = contacts.SETTINGS if self.has_leads or self.probes else ()
        return {*self.dimensions, *self.reads, *self.settings, *leads}


class Batch(Wires):
    """Rows that are solved together, at the values that `axes` holds for all `AXES`.

    The other arguments are those of `Wires`.
    """

    def __init__(self, axes: Mapping[str, Floats], *wires: Any) -> None:
        super().__init__(*wires)
        self.axes = axes
        self._results: dict[str, dict[str, np.ndarray]] = {}

    def result(self, name: str) -> dict[str, np.ndarray]:
        """The variables of one output."""
        if name not in self._results:
            output = OUTPUTS[name]
            axes = (self.axes[axis] for axis in output.dimensions)
            found = output.function(self, *axes, **{k: self.rows[0][k] for k in output.settings})
            if not isinstance(found, Mapping):
                parts = np.moveaxis(found, -1, 0) if len(output.variables) > 1 else [found]
                found = dict(zip(output.variables, parts, strict=True))
            self._results[name] = {key: np.asarray(found[key]) for key in output.variables}
        return self._results[name]

    @cached_property
    def bulk(self) -> "Batch":
        """The same wires without their end feature."""
        if self.recipe.without_feature(self.rows[0]) == self.rows[0]:
            return self
        rows = [self.recipe.without_feature(row) for row in self.rows]
        others = self.varied, self.own_potentials, self.threads, self.work
        return Batch(self.axes, self.recipe, rows, *others)

    @cached_property
    def lowest_state(self) -> np.ndarray:
        return summaries.in_parts(partial(self.solve, summaries.lowest_state), self.axes["zeeman"])

    @cached_property
    def capacitance(self) -> np.ndarray:
        fields, detuning, flux = (self.axes[name] for name in _OVER_READOUT)
        probe = {"row": self.rows[0], "detuning": detuning, "flux": flux}
        return self.solve(summaries.readout, fields, same_hopping=True, **probe)


def _visibility(batch: Batch, zeeman: Floats) -> Any:
    is_open = batch.rows[0]["visibility_through"] == "open"
    leads = batch.leads.opened() if is_open else replace(batch.leads, ends="both")
    return batch.solve(visibility, zeeman, leads=leads)


def _transport_gap(batch: Batch, *_: Floats, **__: float) -> Any:
    import xarray as xr

    maps = {
        name: (("wire", "zeeman", "bias"), g) for name, g in batch.result("conductance").items()
    }
    return transport_gap(xr.Dataset(maps, {"bias": batch.axes["bias"]}))


def _density(
    batch: Batch, zeeman: Floats, energy: Floats, position: Floats, **settings: Any
) -> Any:
    solve = partial(batch.solve, summaries.density, energy=energy, position=position, **settings)
    return summaries.in_parts(solve, zeeman, len(energy))


def _of_junction(solver: Callable[..., Any]) -> Callable[..., Any]:
    def function(batch: Batch, zeeman: Floats, *phase: Floats, **settings: Any) -> Any:
        parity = PARITIES[settings.pop("junction_parity")]
        settings |= {"phase": phase[0]} if phase else {}
        return batch.solve(solver, zeeman, same_hopping=True, parity=parity, **settings)

    return function


def _over_energy(summary: Callable[..., Any]) -> Callable[..., Any]:
    def function(batch: Batch, zeeman: Floats, energy: Floats, dissipation: float) -> Any:
        solve = partial(
            batch.solve, summary, energy=energy, leads=batch.leads, dissipation=dissipation
        )
        return summaries.in_parts(solve, zeeman, len(energy))

    return function


_JUNCTION = ("temperature", "junction_parity")
_OVER_READOUT = ("map_zeeman", "readout_detuning", "readout_flux")
_of_readout = partial(Output, dimensions=_OVER_READOUT, settings=("temperature", *READOUT), cost=20)
_of_phase = partial(Output, dimensions=("map_zeeman", "junction_phase"), settings=_JUNCTION, cost=3)
_scattered = partial(Output, settings=("dissipation",), probes=True, cost=5)

# Append new outputs: sweeps record those that they hold in this order.
OUTPUTS = {
    "splitting": Output(
        {"splitting": Quantity("lowest level of the closed wire", "meV")},
        lambda batch, zeeman: batch.solve(splitting, zeeman),
        dtype="<f8",
    ),
    "visibility": Output(
        {"visibility": Quantity("topological visibility", "1", low=-1, high=1)},
        _visibility,
        has_leads=True,
        cost=0.2,
    ),
    "next_level": Output(
        {"next_level": Quantity("second lowest level of the closed wire", "meV")},
        lambda batch, zeeman: batch.solve(spectrum, zeeman, levels=2)[..., 1],
        dtype="<f8",
        cost=3,
    ),
    "bulk_visibility": Output(
        {"bulk_visibility": Quantity("visibility without the end feature", "1", low=-1, high=1)},
        lambda batch, _: batch.bulk.result("visibility")["visibility"],
        has_leads=True,
        cost=0.2,
    ),
    "conductance": Output(
        {
            "g_ll": Quantity("local conductance at the left end", "e^2/h"),
            "g_lr": Quantity("nonlocal conductance dI_L/dV_R", "e^2/h"),
            "g_rl": Quantity("nonlocal conductance dI_R/dV_L", "e^2/h"),
            "g_rr": Quantity("local conductance at the right end", "e^2/h"),
        },
        lambda batch, zeeman, bias, **settings: batch.solve(
            conductance, zeeman, bias=bias, leads=batch.leads, **settings
        ),
        dimensions=("map_zeeman", "bias"),
        settings=("temperature", "dissipation"),
        probes=True,
        cost=1,
    ),
    "ring_invariant": Output(
        {"ring_invariant": Quantity("invariant of the wire closed to a ring", "1", low=-1, high=1)},
        lambda batch, zeeman: batch.solve(ring_invariant, zeeman),
        cost=0.3,
    ),
    "decay_length": Output(
        {"decay_length": Quantity("decay length at zero energy", "µm")},
        lambda batch, zeeman: batch.solve(decay_length, zeeman),
        cost=0.5,
    ),
    "bulk_gap": Output(
        {"bulk_gap": Quantity("gap of the clean, infinite wire", "meV")},
        lambda batch, zeeman: batch.bulk.solve(summaries.clean_gap, zeeman),
    ),
    "thermal_conductance": Output(
        {"thermal_conductance": Quantity("total transmission at zero energy", "1")},
        lambda batch, zeeman, **settings: batch.solve(
            thermal_conductance, zeeman, leads=batch.leads, **settings
        ),
        settings=("dissipation",),
        probes=True,
    ),
    "transport_gap": Output(
        {"transport_gap": Quantity("gap of the nonlocal conductance", "meV")},
        _transport_gap,
        dimensions=("map_zeeman",),
        settings=("temperature", "dissipation"),
        probes=True,
        reads=("bias",),
        cost=100,
    ),
    "ldos": Output(
        {"ldos": Quantity("local density of states of the closed wire", "1/meV")},
        _density,
        dimensions=("map_zeeman", "energy", "position"),
        settings=("dissipation",),
        cost=0.2,
    ),
    "bulk_phase": Output(
        {
            "bulk_invariant": Quantity(
                "ring invariant without the end feature", "1", low=-1, high=1
            ),
            "bulk_decay_length": Quantity("decay length without the end feature", "µm"),
            "bulk_next_level": Quantity("second lowest level without the end feature", "meV"),
        },
        lambda batch, _: {
            "bulk_invariant": batch.bulk.result("ring_invariant")["ring_invariant"],
            "bulk_decay_length": batch.bulk.result("decay_length")["decay_length"],
            "bulk_next_level": batch.bulk.result("next_level")["next_level"],
        },
        cost=4,
    ),
    "parity": Output(
        {"parity": Quantity("parity of the ground state", "1", low=-1, high=1)},
        lambda batch, zeeman: batch.solve(fermion_parity, zeeman),
        cost=0.3,
    ),
    "overlap": Output(
        {"overlap": Quantity("overlap of the lowest level's Majoranas", "1", low=0, high=1)},
        lambda batch, _: batch.lowest_state[..., 0],
        cost=10,
    ),
    "polarization": Output(
        {"polarization": Quantity("product of both halves' Majorana polarisations", "1", -1, 1)},
        lambda batch, _: batch.lowest_state[..., 1],
        cost=10,
    ),
    "quasiparticle_weight": Output(
        {"quasiparticle_weight": Quantity("share of the lowest state in the wire", "1", 0, 1)},
        lambda batch, _: batch.lowest_state[..., 2],
        cost=10,
    ),
    "supercurrent": _of_phase(
        {"supercurrent": Quantity("supercurrent", "nA")},
        _of_junction(supercurrent),
    ),
    "free_energy": _of_phase(
        {"free_energy": Quantity("free energy of the junction", "meV")},
        _of_junction(free_energy),
    ),
    "critical_current": Output(
        {
            "ic_forward": Quantity("largest supercurrent", "nA"),
            "ic_backward": Quantity("largest reversed current", "nA"),
        },
        _of_junction(critical_current),
        dimensions=("map_zeeman",),
        settings=_JUNCTION,
        cost=300,
    ),
    "quantum_capacitance": _of_readout(
        {
            "c_even": Quantity("capacitance at even parity", "fF"),
            "c_odd": Quantity("capacitance at odd parity", "fF"),
        },
        lambda batch, *_, **__: batch.capacitance.real,
    ),
    "capacitance_shift": _of_readout(
        {"capacitance_shift": Quantity("even minus odd capacitance", "fF")},
        lambda batch, *_, **__: batch.capacitance.real @ [1, -1],
    ),
    "readout_loss": _of_readout(
        {
            "loss_even": Quantity("imaginary part of `c_even`", "fF"),
            "loss_odd": Quantity("imaginary part of `c_odd`", "fF"),
        },
        lambda batch, *_, **__: batch.capacitance.imag,
        needs="readout_frequency",
    ),
    "shot_noise": _scattered(
        {"shot_noise": Quantity("shot noise of the left lead", "2e^3/h")},
        lambda batch, zeeman, bias, **settings: batch.solve(
            shot_noise, zeeman, bias=bias, leads=batch.leads, **settings
        ),
        dimensions=("map_zeeman", "bias"),
    ),
    "scattering_matrix": _scattered(
        {
            "r_ee": Quantity("normal reflection on the left", "1"),
            "r_he": Quantity("Andreev reflection on the left", "1"),
            "t_ee": Quantity("normal transmission from the left", "1"),
            "t_he": Quantity("crossed Andreev transmission from the left", "1"),
        },
        _over_energy(summaries.fates),
        dimensions=("map_zeeman", "energy"),
    ),
    "greens_function": _scattered(
        {
            "green_left": Quantity("norm of G on the first site, with the leads", "1/meV"),
            "green_across": Quantity("norm of G from the first site to the last", "1/meV"),
            "green_right": Quantity("norm of G on the last site", "1/meV"),
        },
        _over_energy(summaries.end_to_end),
        dimensions=("map_zeeman", "energy"),
    ),
    "bands": Output(
        {
            "lowest_band": Quantity("lowest band of the clean, infinite wire", "meV"),
            "next_band": Quantity("the band above it", "meV"),
        },
        lambda batch, zeeman, k: batch.bulk.solve(summaries.lowest_bands, zeeman, k=k),
        dimensions=("map_zeeman", "momentum"),
        cost=0.1,
    ),
}
# A sweep holds these unless it leaves them out.
STANDARD = ("splitting", "visibility")
