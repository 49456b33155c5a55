"""What every answer holds, and the answer for a curve."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np

from majofast.inference.zero_modes import MIN_RUN, Run, widest
from majofast.measured.data import Curve
from majofast.support.plain import jsonable

Phase = Literal["topological", "zero-mode", "crossover", "trivial", "outside-model"]

CONFIDENT = 0.9

CAVEAT = (
    "This is an inference within a model, not proof. It compares the curve with simulated "
    "single-band wires and covers the measured fields only. Its probabilities hold among those "
    "wires alone: a trivial wire with a higher chemical potential and a smooth barrier can score "
    "as high as a topological one. A probe at one end also misses states far from it."
)
OWN_DEVICE = (
    "If the units are right and the device really differs, train a model for it: describe it in "
    "a TOML file (`majofast example device` writes one to edit), run `majofast run device.toml "
    "-o DIR --only curves`, then `majofast classify FILE --model DIR`. See docs/measured.md."
)


@dataclass(frozen=True, kw_only=True)
class Answer(ABC):
    """What the answers for curves and for maps share. Energies are in meV.

    Attributes
    ----------
    verdict
        `outside-model` comes with `reasons`, and with no predictions.
    p_topological
        At each field, the probability of a topological bulk among the model's devices.
    sigma, sigma_interval
        The median disorder strength and its 90% interval.
    windows, near_zero, zero_modes
        The first and last field of each range that looks topological, of each with a level near
        zero, and of each of those that may be a Majorana's.
    alternative, next_measurement
        For a zero mode, the trivial states that fit too, and what would decide.
    """

    verdict: Phase
    length: float | None
    p_topological: np.ndarray | None = None
    sigma: float | None = None
    sigma_interval: tuple[float, float] | None = None
    windows: tuple[Run, ...] = ()
    near_zero: tuple[Run, ...] = ()
    zero_modes: tuple[Run, ...] = ()
    alternative: str | None = None
    next_measurement: str | None = None
    reasons: tuple[str, ...] = ()

    @property
    @abstractmethod
    def explanation(self) -> str:
        """The grounds for the verdict, in words."""

    @property
    @abstractmethod
    def notes(self) -> list[str]:
        """What was done to the data, and how to read the verdict."""

    def _in_json(self, *own_names: str) -> dict[str, Any]:
        names = [each.name for each in fields(Answer) if each.name != "reasons"]
        values = {name: getattr(self, name) for name in (*names, *own_names, "notes")}
        return jsonable({"verdict": self.verdict, "reason": self.explanation} | values)


@dataclass(frozen=True, kw_only=True)
class Classification(Answer):
    """The answer for one curve, with all the attributes of an `Answer`.

    Attributes
    ----------
    verdict
        `zero-mode` if there are `zero_modes`, `trivial` if `p_topological` nowhere passes 0.5,
        and otherwise `crossover`. Never `topological`, since trivial wires can make any lowest
        level that a topological one does.
    zeeman, energy
        The measured points that the answer covers.
    visibility, p_topological
        At each of those fields, the expected TV and the probability that it is negative, for the
        wire without any dot or smooth potential at its ends.
    windows
        The runs with `p_topological` above 0.9. A hole in the data ends a run.
    near_zero, zero_modes
        The runs, 0.1 meV or wider, with the level near zero; and those that also have
        `p_topological` above 0.5.
    """

    curve: Curve
    visibility: np.ndarray | None = None

    @property
    def zeeman(self) -> np.ndarray:
        return self.curve.zeeman

    @property
    def energy(self) -> np.ndarray:
        return self.curve.energy

    @property
    def explanation(self) -> str:
        if self.p_topological is None:
            return " ".join(self.reasons)
        highest = f"{self.p_topological.max():.2f}"
        if self.verdict == "trivial":
            text = f"No measured field is more likely topological than not (at most p = {highest})."
            if self.near_zero:
                low, high = widest(self.near_zero)
                text += (
                    f" The level does stay near zero from {low:.3g} to {high:.3g} meV, but most of "
                    "the model's wires with such a curve are trivial there."
                )
            return text
        if self.verdict == "zero-mode":
            low, high = widest(self.zero_modes)
            return (
                f"From {low:.3g} to {high:.3g} meV the level stays near zero and the wire may be "
                "topological, but the level cannot tell a Majorana mode from a trivial state. "
                f"{self.alternative} Next: {self.next_measurement}"
            )
        return (
            f"Some fields may be topological (up to p = {highest} among the model's wires), but at "
            f"those the level stays near zero over no range of {MIN_RUN} meV."
        )

    @property
    def figures(self) -> list[tuple[str, str]]:
        """The main figures as names and texts, for the page and the terminal alike."""
        rows = [("Length", f"{self.length:g} µm")]
        if len(zeeman := self.zeeman):
            rows.append(
                ("Fields", f"{len(zeeman)}, Vz from {zeeman[0]:.3g} to {zeeman[-1]:.3g} meV")
            )
        if self.sigma_interval is not None:
            lower, upper = self.sigma_interval
            runs = ", ".join(f"{low:.3g} to {high:.3g} meV" for low, high in self.near_zero)
            rows.append(("Level near zero", runs or f"over no range of {MIN_RUN} meV"))
            rows.append(("Disorder σ", f"{self.sigma:.2f} meV (90%: {lower:.2f} to {upper:.2f})"))
        return rows

    @property
    def notes(self) -> list[str]:
        return [*self.curve.notes, OWN_DEVICE if self.verdict == "outside-model" else CAVEAT]

    def to_dict(self) -> dict[str, Any]:
        """The answer in JSON types, as `majofast classify --json` prints it."""
        return self._in_json("zeeman", "energy", "visibility")
