"""What a model was trained on, and the refusal of anything else."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from majofast.errors import InputError
from majofast.learn.wires import Wires, finite_array

if TYPE_CHECKING:
    from majofast.sweep import SweepConfig
    from majofast.wire import Leads, Nanowire

# The settings of a sweep that choose wires, rather than the physics that they obey.
SAMPLING_SETTINGS = ("seed", "realizations", "sigma", "length", "zeeman", "outputs")
WIRE_SETTINGS = ("mu", "delta", "alpha", "mass", "spacing", "closing_field")
LEAD_SETTINGS = {
    "lead_mu": "mu",
    "barrier_sites": "barrier_sites",
    "barrier_height": "barrier_height",
}
REMEDY = "train a model on a sweep with those settings (`majofast train`)"


@dataclass(frozen=True)
class Domain:
    """The physics, leads, fields and ranges of a model's training wires.

    Attributes
    ----------
    zeeman, settings
        The field grid in meV and the sweep's settings; None if training had only arrays.
    length, sigma
        The lowest and highest values.
    peak_splitting
        Generous limits on the highest E_s of a curve, which catch another unit or gap.
    """

    fields: int
    zeeman: list[float] | None
    length: list[float]
    sigma: list[float]
    peak_splitting: list[float]
    settings: dict[str, Any] | None

    @classmethod
    def of(cls, wires: Wires) -> "Domain":
        """The domain that `wires` span."""
        peaks = np.concatenate([chunk.read("splitting").max(axis=1) for chunk in wires.chunks()])
        lowest = max(0.0, 0.95 * peaks.min() - 3 * (np.median(peaks) - peaks.min()))
        return cls(
            wires.fields,
            None if wires.zeeman is None else wires.zeeman.tolist(),
            [float(wires.length.min()), float(wires.length.max())],
            [float(wires.sigma.min()), float(wires.sigma.max())],
            [float(lowest), 5 * float(peaks.max())],
            wires.settings,
        )

    def check_fields(self, count: int, zeeman: ArrayLike | None = None) -> None:
        """Refuse curves on another field grid."""
        grid = f"{self.fields} fields"
        if self.zeeman is not None:
            grid += f" from {self.zeeman[0]:g} to {self.zeeman[-1]:g} meV"
        if count != self.fields:
            raise InputError(
                f"the curves have {count} fields, but the model was trained on {grid}: use that "
                f"grid, {REMEDY}, or use `majofast classify` for measured curves"
            )
        if zeeman is None:
            return
        if self.zeeman is None:
            raise InputError("zeeman cannot be checked: the model was trained without a field grid")
        given = finite_array("zeeman", zeeman)
        if given.shape != (count,) or not np.allclose(given, self.zeeman, rtol=1e-5, atol=1e-6):
            raise InputError(
                f"zeeman differs from the model's grid of {grid}: use `model.zeeman`, or {REMEDY}"
            )

    def check_splitting(self, splitting: np.ndarray) -> None:
        """Refuse curves (wires, fields) that are no E_s in meV of such wires."""
        if (splitting < 0).any():
            raise InputError("splitting must not be negative: give the lowest level's magnitude")
        low, high = self.peak_splitting
        peaks = splitting.max(axis=1)
        if (outside := np.flatnonzero((peaks < low) | (peaks > high))).size:
            raise InputError(
                f"splitting curve {outside[0]} peaks at {peaks[outside[0]]:.3g}, but the model's "
                f"wires peak between {low:.3g} and {high:.3g} meV: give it in meV, or if the gap "
                f"differs, {REMEDY}"
            )

    def check_length(self, length: np.ndarray) -> None:
        """Refuse lengths outside the trained range, with 1% to spare for rounding."""
        low, high = self.length
        if (outside := length[(length < 0.99 * low) | (length > 1.01 * high)]).size:
            raise InputError(
                f"length {outside[0]:g} µm is outside the model's {low:g} to {high:g} µm: "
                f"give it in µm, or {REMEDY}"
            )

    def check_wires(self, wires: Wires) -> None:
        """Refuse wires on another grid, or from a sweep with other physics or leads."""
        self.check_fields(wires.fields, None if self.zeeman is None else wires.zeeman)
        if self.settings is None or wires.settings is None:
            return
        ours, theirs = _physics(self.settings), _physics(wires.settings)
        for name in ours | theirs:
            if ours.get(name) != theirs.get(name):
                raise _mismatch(name, theirs.get(name), ours.get(name))

    def check_device(self, wire: "Nanowire | None", leads: "Leads | None") -> None:
        """Refuse a wire or leads that the training sweep could not have held."""
        if wire is None and leads is None:
            return
        if self.settings is None:
            raise InputError("wire and leads cannot be checked: the model was trained on arrays")
        config = _config(self.settings)
        given: dict[str, Any] = {}
        if wire is not None:
            given |= {name: getattr(wire, name) for name in WIRE_SETTINGS}
            if config.pairing_profile is not None:
                del given["delta"]
        if leads is not None:
            for name, attribute in LEAD_SETTINGS.items():
                left, right = np.broadcast_to(getattr(leads, attribute), 2)
                if getattr(config, f"{name}_right") is None:
                    given[name] = np.unique([left, right])
                else:
                    given |= {name: left, f"{name}_right": right}
        for name, value in given.items():
            trained = getattr(config, name)
            if value is None or trained is None:
                matches = value is trained
            else:
                low, high = config.bounds(name)
                matches = bool(np.allclose(np.clip(value, low, high), value, rtol=1e-9, atol=0))
            if not matches:
                raise _mismatch(name, np.squeeze(value), trained)


def _config(settings: dict[str, Any]) -> "SweepConfig":
    from majofast.sweep import SweepConfig

    # A sweep's own potentials are recorded as a checksum only.
    return SweepConfig(**settings | {"potentials": None})


def _physics(settings: dict[str, Any]) -> dict[str, Any]:
    # Through the config, so that a setting added since the model was saved takes its default.
    complete = _config(settings).to_dict() | {"potentials": settings["potentials"]}
    return {name: value for name, value in complete.items() if name not in SAMPLING_SETTINGS}


def _mismatch(name: str, given: object, trained: object) -> InputError:
    return InputError(
        f"{name} is {given!s:.60}, but the model was trained with {trained!s:.60}: {REMEDY}"
    )
