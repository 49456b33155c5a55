"""The answer for a curve, on which that for maps builds."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from majofast.inference.zero_modes import MIN_RUN, Run, widest
from majofast.measured.data import Curve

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


@dataclass(frozen=True)
class Classification:
    """The answer for one curve. Energies are in meV.

    Attributes
    ----------
    verdict
        `zero-mode` if there are `zero_modes`, `trivial` if `p_topological` nowhere passes 0.5,
        otherwise `crossover`; or `outside-model`, with `reasons` and no predictions. Never
        `topological`, since trivial wires can make any lowest level that a topological one does.
    zeeman, energy
        The measured points that the answer covers.
    visibility, p_topological
        At each of those fields, the expected TV and the probability that it is negative, for the
        wire without any dot or smooth potential at its ends. Both hold among the model's wires.
    sigma, sigma_interval
        The median disorder strength and its 90% interval.
    windows
        The first and last field of each run with `p_topological` above 0.9.
    near_zero, zero_modes
        The same for each run, 0.1 meV or wider, with the level near zero; and for each that also
        has `p_topological` above 0.5.
    alternative, next_measurement
        For a zero mode, the trivial states that fit too, and what would decide.
    """

    verdict: Phase
    curve: Curve
    length: float | None
    visibility: np.ndarray | None = None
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
    def zeeman(self) -> np.ndarray:
        return self.curve.zeeman

    @property
    def energy(self) -> np.ndarray:
        return self.curve.energy

    @property
    def explanation(self) -> str:
        """The grounds for the verdict, in words."""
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
                f"{self.alternative} {self.next_measurement}"
            )
        return (
            f"Some fields may be topological (up to p = {highest} among the model's wires), but at "
            f"those the level stays near zero over no range of {MIN_RUN} meV."
        )

    @property
    def figures(self) -> list[tuple[str, str]]:
        """The main figures as names and texts, for the page and the terminal alike."""
        rows = [("Length", f"{self.length:g} µm")]
        if len(fields := self.zeeman):
            rows.append(
                ("Fields", f"{len(fields)}, Vz from {fields[0]:.3g} to {fields[-1]:.3g} meV")
            )
        if self.sigma_interval is not None:
            lower, upper = self.sigma_interval
            runs = ", ".join(f"{low:.3g} to {high:.3g} meV" for low, high in self.near_zero)
            rows.append(("Level near zero", runs or f"over no range of {MIN_RUN} meV"))
            rows.append(("Disorder σ", f"{self.sigma:.2f} meV (90%: {lower:.2f} to {upper:.2f})"))
        return rows

    @property
    def notes(self) -> list[str]:
        """What was done to the data, and how to read the verdict."""
        return [*self.curve.notes, OWN_DEVICE if self.verdict == "outside-model" else CAVEAT]

    def to_dict(self) -> dict[str, Any]:
        """The answer in JSON types, as `majofast classify --json` prints it."""
        return {
            "verdict": self.verdict,
            "reason": self.explanation,
            "length": self.length,
            "sigma": self.sigma,
            "sigma_interval": self.sigma_interval and list(self.sigma_interval),
            "windows": [list(window) for window in self.windows],
            "near_zero": [list(run) for run in self.near_zero],
            "zero_modes": [list(run) for run in self.zero_modes],
            "alternative": self.alternative,
            "next_measurement": self.next_measurement,
            "zeeman": self.zeeman.tolist(),
            "energy": self.energy.tolist(),
            "visibility": None if self.visibility is None else self.visibility.tolist(),
            "p_topological": None if self.p_topological is None else self.p_topological.tolist(),
            "notes": self.notes,
        }
