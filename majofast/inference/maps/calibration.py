"""The threshold for a verdict on maps, and the margins of its gap."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from majofast.inference.answer import CONFIDENT
from majofast.inference.calibration import Calibration, interval_margins, widened
from majofast.inference.zero_modes import Run, wide_runs

RUN_SHARE = 1 / 16  # of the measured fields, for a window or a zero mode to count
ZERO_LEVEL = 0.05  # of the bias window
# Below the 2% that a verdict promises, since the rate is itself only estimated.
_FALSE_ALARMS = 0.012
_FEWEST_IMITATORS, _FEWEST_FOR_RATE, _FEWEST_FOR_GAP = 200, 80, 30
_REFUSED = 0.004


class Prediction(NamedTuple):
    """Per field `logit`, `gap` and `family`; per map the rest. The units are the network's.

    `strangeness` above 0 marks maps that are unlike all simulated ones.
    """

    logit: np.ndarray
    gap: np.ndarray
    family: np.ndarray
    sigma: np.ndarray
    strangeness: np.ndarray

    @property
    def p_topological(self) -> np.ndarray:
        return expit(self.logit)

    def corrected(self, fitted: Calibration) -> "Prediction":
        logits, sigma, strangeness = fitted.apply(self.logit, self.sigma, self.strangeness)
        gap = widened(self.gap, fitted.gap_margins).clip(0)
        if fitted.sure_logit is not None:
            gap[logits < fitted.sure_logit, 0] = 0
        return Prediction(logits, gap, self.family, sigma, strangeness)


class Case(NamedTuple):
    """A prediction beside the truth, which is in the same units, and the `groups` that it is in."""

    prediction: Prediction
    field: np.ndarray
    groups: tuple[str, ...]
    topological: np.ndarray
    level: np.ndarray
    gap: np.ndarray
    sigma: float

    @property
    def is_imitator(self) -> bool:
        """Whether it is trivial throughout, and yet has a zero mode."""
        return not self.topological.any() and bool(runs(self.field, self.level < ZERO_LEVEL**0.5))

    @property
    def likeliest_gap(self) -> tuple[np.ndarray, float]:
        """The predicted and the true gap, at the field that is likeliest to be topological."""
        row = self.prediction.logit.argmax()
        return self.prediction.gap[row], self.gap[row]

    @property
    def hides_level(self) -> bool:
        """Whether that gap is under half of what the maps suggest."""
        (_, median, _), true = self.likeliest_gap
        return bool(2 * true**2 < median**2)


def runs(field: np.ndarray, chosen: np.ndarray) -> tuple[Run, ...]:
    """The runs of `chosen` fields that are wide enough to count."""
    return wide_runs(field, chosen, RUN_SHARE * np.ptp(field))


def held_logit(field: np.ndarray, logits: np.ndarray) -> float:
    """The highest logit that is held over a run that counts."""
    ascending = np.sort(logits)
    low, high = 0, len(ascending)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if runs(field, logits >= ascending[middle]) else (low, middle)
    return float(ascending[low])


def calibrate(cases: Sequence[Case], bred: Sequence[Case], may_decide: bool) -> Calibration:
    """From uncalibrated `cases` of one kind of input. The worst group sets each limit.

    The `bred` ones are a further group, which has no say in the probabilities.
    """
    fitted = Calibration.fitted(
        np.concatenate([case.prediction.logit for case in cases]),
        np.concatenate([case.topological for case in cases]),
        [case.prediction.sigma for case in cases],
        [case.sigma for case in cases],
        [case.prediction.strangeness for case in cases],
        _REFUSED,
    )
    cases = [*cases, *(case._replace(groups=("bred",)) for case in bred)]
    cases = [case._replace(prediction=case.prediction.corrected(fitted)) for case in cases]
    imitators, threshold = [case for case in cases if case.is_imitator], None
    if may_decide and len(imitators) >= _FEWEST_IMITATORS:
        groups = _groups(imitators, _FEWEST_FOR_RATE)
        held = ([held_logit(c.field, c.prediction.logit) for c in group] for group in groups)
        threshold = max(logit(CONFIDENT), *(np.quantile(each, 1 - _FALSE_ALARMS) for each in held))
    claims = [case for case in cases if runs(case.field, case.prediction.logit > (threshold or 0))]
    gaps = ([case.likeliest_gap for case in group] for group in _groups(claims, _FEWEST_FOR_GAP))
    margins = [interval_margins(*zip(*each, strict=True)) for each in gaps if each] or [(0, 0)]
    peaks = [case.prediction.logit.max() for case in claims if case.hides_level]
    return replace(
        fitted,
        gap_margins=np.max(margins, axis=0).tolist(),
        verdict_logit=threshold,
        sure_logit=float(np.quantile(peaks, 0.9)) if peaks else None,
    )


def _groups(cases: Sequence[Case], fewest: int) -> list[Sequence[Case]]:
    """All the cases, and each group of them that has the `fewest` or more."""
    members = defaultdict(list)
    for case in cases:
        for name in case.groups:
            members[name].append(case)
    return [cases, *(group for group in members.values() if len(group) >= fewest)]
