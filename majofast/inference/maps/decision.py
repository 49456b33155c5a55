"""The one decision whether maps get the verdict `topological`, for users and for scoring alike."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from majofast.inference.answer import CONFIDENT
from majofast.inference.maps.calibration import Prediction, runs
from majofast.inference.maps.gallery import Gallery
from majofast.inference.maps.view import Scan, folded
from majofast.inference.zero_modes import Run, inside

if TYPE_CHECKING:
    from majofast.inference.maps.model import MapClassifier

# How far beyond the simulated devices a value may lie. A wrong unit is 1,000 times off.
_LENGTH_MARGIN, _BIAS_MARGIN = 2, 8
_HIGHEST_ZEEMAN = 200  # in bias windows
_LEAST_PERSISTENCE = 4.5  # standard deviations; noise alone gives 1.5, and rarely 3.5


class Withheld(NamedTuple):
    """Why maps that look topological do not get that verdict, and what to do about it."""

    reason: str
    remedy: str


class Decision(NamedTuple):
    """The maps are `topological` if there are `windows`. With a `refusal`, nothing else holds."""

    prediction: Prediction | None = None
    refusal: str | None = None
    windows: tuple[Run, ...] = ()
    withheld: Withheld | None = None


_STRANGE = (
    "The maps are unlike those of any simulated device. They may be noise, have their traces out "
    "of order or their axes exchanged, or not be a conductance."
)
_ONE_END_STOPS = Withheld(
    "One end is missing at the fields that look topological, and one cannot decide.",
    "Measure both ends up to the highest field.",
)
_NO_SIGNAL = Withheld(
    "The nonlocal maps hold only noise or a copy of the local ones, as for a wire cut in two.",
    "Open both barriers further or average for longer, at both signs of the bias.",
)
_SMALL_MODEL = Withheld(
    "This model saw too few trivial devices to exclude them, and never says topological.",
    "Train it with more realizations.",
)
_OLD_MODEL = Withheld(
    "This model has seen no wire that is cut or trivial in its middle. The shipped one has, and "
    "does not agree with it.",
    "Train it again with this release.",
)


def decide(scan: Scan, model: "MapClassifier") -> Decision:
    """`topological` needs nonlocal maps, and more confidence than trivial devices reach."""
    if refusal := _foreign_scale(scan, model.gallery):
        return Decision(refusal=refusal)
    prediction = model.predict(scan)
    if prediction.strangeness > 0:
        return Decision(prediction, _STRANGE)
    if scan.evidence != "nonlocal":
        return Decision(prediction)
    if (threshold := model.calibrations["nonlocal"].verdict_logit) is None:
        looks_so = runs(scan.field, prediction.p_topological > CONFIDENT)
        return Decision(prediction, withheld=_SMALL_MODEL if looks_so else None)
    if not runs(scan.field, is_claimed := prediction.logit > threshold):
        return Decision(prediction)
    if persistence(scan) < _LEAST_PERSISTENCE:
        return Decision(prediction, withheld=_NO_SIGNAL)
    is_claimed &= np.isfinite(scan.conductances[::2]).any(axis=2).all(axis=0)
    objection = _ONE_END_STOPS
    if not model.knows_uneven_wires and runs(scan.field, is_claimed):
        is_claimed &= inside(scan.field, decide(scan, model.pretrained()).windows)
        objection = _OLD_MODEL
    windows = runs(scan.field, is_claimed)
    return Decision(prediction, windows=windows, withheld=None if windows else objection)


def persistence(scan: Scan) -> float:
    """How surely a nonlocal signal lasts from field to field, beyond any copy of the local maps.

    The network has seen only some faults of an instrument. Noise of any kind does not last.
    """
    even, odd, present = folded(scan)
    even = even - even.mean(axis=2, keepdims=True)
    copied = np.sum(even[1::2] * even[::2], axis=2) / (np.sum(even[::2] ** 2, axis=2) + 1e-30)
    own = (odd[1::2] - copied[..., None] * odd[::2]) * present[1::2] * present[::2]
    own = np.arcsinh(own / (2 * np.median(np.abs(own[present[1::2]])) + 1e-30))
    products = [(own[:, lag:] * own[:, :-lag]).ravel() for lag in (1, 2, 3)]
    return float(np.linalg.norm([each.sum() / (np.linalg.norm(each) or 1) for each in products]))


def _foreign_scale(scan: Scan, gallery: Gallery) -> str | None:
    """Why the length, the biases or the fields cannot be those of a device like the model's."""
    for name, unit, value, known, margin in (
        ("length", "µm", scan.length, gallery.lengths, _LENGTH_MARGIN),
        ("bias range", "mV", scan.window, gallery.windows, _BIAS_MARGIN),
    ):
        if value is not None and not known.min() / margin <= value <= known.max() * margin:
            return (
                f"The {name} is {value:.3g} {unit}, and the model's devices have {known.min():.2g} "
                f"to {known.max():.2g} {unit}. Check its unit."
            )
    if scan.zeeman_per_field and scan.field[-1] > _HIGHEST_ZEEMAN * scan.window:
        return (
            f"The Zeeman energy runs to {scan.field[-1]:.3g} meV, hundreds of times the biases. "
            "Check the units of both, and the g-factor."
        )
    return None
