"""From a curve to a verdict."""

from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from majofast.errors import InputError
from majofast.inference.zero_modes import MIN_RUN, Run, doubt_about, find_runs, wide_runs, widest
from majofast.measured.data import Curve, make_curve
from majofast.measured.reading import Files, read_curve
from majofast.support.checks import positive

if TYPE_CHECKING:
    from majofast.inference.classifier import Classifier

# "topological" would claim that the data exclude every trivial state, which no lowest level can.
Phase = Literal["zero-mode", "crossover", "trivial", "outside-model"]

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
    "-o DIR`, then `majofast classify FILE --model DIR`. See docs/measured.md."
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
    length: float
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
                f"The level stays near zero from {low:.3g} to {high:.3g} meV, but it cannot tell a "
                f"Majorana mode from a trivial state. {self.alternative} {self.next_measurement}"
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

    def to_dict(self) -> dict[str, Any]:
        """The answer in JSON types, as `majofast classify --json` prints it."""
        outside = self.verdict == "outside-model"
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
            "notes": [*self.curve.notes, OWN_DEVICE if outside else CAVEAT],
        }


def classify(
    data: "Files | Curve | tuple[ArrayLike, ArrayLike]",
    length: float,
    *,
    model: "Classifier | str | PathLike[str] | None" = None,
    **layout: Any,
) -> Classification:
    """Say what a measured wire's lowest level shows, what it leaves open, and the disorder.

    Parameters
    ----------
    data
        A lab file holding a curve or a dI/dV map, or a pair for the two ends; or arrays
        ``(zeeman, energy)`` in meV; or a `Curve`, as from `extract_level`.
    length
        The length of the proximitised wire in µm.
    model
        A `Classifier`, or the folder that `majofast run` wrote. By default, the shipped one.
    **layout
        For a file: `g_factor`, and any other attribute of `Layout`.

    Examples
    --------
    >>> classify("sweep.csv", length=3.0, g_factor=15).verdict  # doctest: +SKIP
    'zero-mode'
    """
    length = positive("length", length, "µm")
    curve = _as_curve(data, layout)

    from majofast.inference.classifier import Classifier

    if not isinstance(model, Classifier):
        model = Classifier.pretrained() if model is None else Classifier.load(model)
    if reasons := model.domain.objections(curve, length):
        return Classification("outside-model", curve, length, reasons=tuple(reasons))
    if not (covered := model.domain.covers(curve.zeeman)).all():
        note = (
            f"The model stops at {model.domain.max_field:.3g} meV: the {np.sum(~covered)} "
            "field(s) above are left out, and the verdict does not cover them."
        )
        zeeman, energy = curve.zeeman[covered], curve.energy[covered]
        curve = replace(curve, zeeman=zeeman, energy=energy, notes=(*curve.notes, note))

    prediction = model.predict(curve.zeeman, curve.energy, length)
    if prediction.strangeness > 0:
        reason = (
            "The curve's shape is unlike those of the simulated wires. Its gap scale, g-factor or "
            "length may be wrong, it may be too noisy, or it may not follow the lowest level."
        )
        return Classification("outside-model", curve, length, reasons=(reason,))
    p, zero = prediction.p_topological, model.domain.max_floor
    verdict, zero_modes = decide(curve, p, zero)
    alternative = next_measurement = None
    if zero_modes:
        alternative, next_measurement = doubt_about(curve, widest(zero_modes), zero)
    lower, sigma, upper = prediction.sigma.tolist()
    return Classification(
        verdict,
        curve,
        length,
        prediction.visibility,
        p,
        sigma,
        (lower, upper),
        find_runs(curve.zeeman, p > CONFIDENT),
        wide_runs(curve.zeeman, curve.energy <= zero),
        zero_modes,
        alternative,
        next_measurement,
    )


def decide(curve: Curve, p_topological: np.ndarray, zero: float) -> tuple[Phase, tuple[Run, ...]]:
    """The verdict on a curve within the model, and its zero modes: levels up to `zero` meV."""
    likely = p_topological > 0.5
    if zero_modes := wide_runs(curve.zeeman, likely & (curve.energy <= zero)):
        return "zero-mode", zero_modes
    return "crossover" if likely.any() else "trivial", ()


def _as_curve(data: Any, layout: dict[str, Any]) -> Curve:
    parts = data if isinstance(data, tuple | list) else [data]
    if all(isinstance(part, str | PathLike) for part in parts):
        return read_curve(data, **layout)
    if layout:
        raise InputError(
            f"{', '.join(layout)} applies to files only. Give arrays in meV; "
            "zeeman_per_tesla(g_factor) converts a magnetic field."
        )
    if isinstance(data, Curve):
        return data
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise InputError("data must be a file's path, a Curve, or a pair (zeeman, energy) in meV.")
    return make_curve(*data)
