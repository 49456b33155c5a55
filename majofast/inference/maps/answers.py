"""The answers for conductance maps, at one gate voltage and along a gate."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from majofast.inference.answer import Answer, Phase
from majofast.inference.zero_modes import Run, inside, widest
from majofast.measured.measuring.inspection import Inspection
from majofast.support.plain import jsonable

if TYPE_CHECKING:
    from majofast.inference.maps.gallery import Neighbour
    from majofast.inference.protocol import ProtocolResult

CAVEAT = (
    "This is an inference within a model, not proof. It compares the maps with simulated wires "
    "whose potential, pairing and g-factor vary at random along them, and covers the measured "
    "fields only. Its probabilities hold among those devices. A real one may differ from all of "
    "them, so compare your maps with the nearest simulated ones, which the report draws."
)
OWN_DEVICE = (
    "Check that the right columns were read. If the device really differs, train a model for it: "
    "describe it in a TOML file (`majofast example device` writes one to edit), run `majofast run "
    "device.toml -o DIR --only maps`, then `majofast classify FILE --model DIR`."
)
_EVIDENCE = {
    "one end": "One end alone cannot tell a Majorana mode from a trivial state.",
    "both ends": "Local conductances cannot show a bulk: two separate wires give the same pair.",
    "nonlocal": "The nonlocal maps do not show clearly enough that one gapped bulk joins the ends.",
}


@dataclass(frozen=True, kw_only=True)
class MapClassification(Answer):
    """The answer for conductance maps. It has all the attributes of an `Answer`.

    Attributes
    ----------
    verdict
        `topological` if, over a range of fields, nonlocal maps give a probability that trivial
        devices hardly reach. Else `zero-mode` if a zero-bias peak lasts over a range, unless the
        nonlocal conductance shows a trivial bulk. Else `crossover` if `p_topological` passes 0.5,
        and `trivial` if not.
    evidence
        "one end", "both ends", or "nonlocal" for both ends with a nonlocal conductance.
    fields, field_unit
        The axis of all arrays and ranges: the Zeeman energy in meV, or without a g-factor the
        magnetic field in T.
    levels, energy
        The innermost peak of either end in meV, or NaN where none is seen.
    windows
        The ranges that support the verdict `topological`.
    gap, gap_interval
        The wire's second level in meV and its 90% interval, at the field that is likeliest to be
        topological. The interval allows for a level that no lead sees. Both are None if
        `p_topological` nowhere passes 0.5, or if the interval reaches past the biases.
    causes
        For a zero mode, the probability of each explanation, the likeliest first.
    nearest
        The simulated devices that look most like this one. `maps()` simulates one of them again.
    """

    evidence: str
    fields: np.ndarray
    field_unit: str
    levels: np.ndarray
    inspection: Inspection = field(repr=False)
    data_notes: tuple[str, ...] = ()
    gap: float | None = None
    gap_interval: tuple[float, float] | None = None
    causes: Mapping[str, float] = field(default_factory=dict)
    nearest: "tuple[Neighbour, ...]" = field(default=(), repr=False)

    @property
    def energy(self) -> np.ndarray:
        return self.levels

    @property
    def in_windows(self) -> np.ndarray:
        """Whether each field lies in one of the `windows`."""
        return inside(self.fields, self.windows)

    @property
    def explanation(self) -> str:
        if self.p_topological is None:
            return " ".join(self.reasons)
        highest = f"p = {min(self.p_topological.max(), 0.99):.2f}"
        withheld = " ".join(self.reasons)
        if self.verdict == "topological":
            return (
                f"From {self._range(widest(self.windows))} the maps show a Majorana mode at each "
                f"end of one gapped bulk (up to {highest}). {self.alternative} No conductance can "
                "exclude a further pair that couples to neither lead, as at a π junction or a weak "
                f"link deep inside the wire. Next: {self.next_measurement}"
            )
        if self.verdict == "zero-mode":
            return (
                f"A zero-bias peak lasts from {self._range(widest(self.zero_modes))}. "
                f"{withheld or _EVIDENCE[self.evidence]} {self.alternative} "
                f"Next: {self.next_measurement}"
            )
        if self.verdict == "crossover":
            text = (
                f"Some fields may be topological (up to {highest}), but no zero-bias peak lasts, "
                "and the maps do not exclude a trivial device."
            )
            return f"{text} {withheld} {self.next_measurement}" if withheld else text
        text = f"No measured field is more likely topological than not (at most {highest})."
        if self.near_zero:
            text += (
                f" A zero-bias peak does last from {self._range(widest(self.near_zero))}, but the "
                f"maps together speak against a topological bulk. {self.alternative}"
            )
        return text

    @property
    def figures(self) -> list[tuple[str, str]]:
        span = self._range((self.fields[0], self.fields[-1]))
        field = "Vz" if self.field_unit == "meV" else "B"
        rows = [
            ("Maps", ", ".join(map(str, self.inspection.maps.data_vars))),
            ("Length", "not given" if self.length is None else f"{self.length:g} µm"),
            ("Fields", f"{len(self.fields)}, {field} from {span}"),
        ]
        if self.sigma is None or self.sigma_interval is None:
            return rows
        peaks = ", ".join(map(self._range, self.near_zero))
        rows.append(("Zero-bias peak", f"{field} from {peaks}" if peaks else "none lasts"))
        if self.windows:
            rows.append(
                ("Topological", f"{field} from {', '.join(map(self._range, self.windows))}")
            )
        if self.gap is not None and self.gap_interval is not None:
            gaps = (1e3 * gap for gap in (self.gap, *self.gap_interval))
            name = "Topological gap" if self.windows else "Second level"
            rows.append((name, "{:.0f} µeV (90%: {:.0f} to {:.0f})".format(*gaps)))
        sigmas = "{:.2f} meV (90%: {:.2f} to {:.2f})".format(self.sigma, *self.sigma_interval)
        return [*rows, ("Disorder σ", sigmas)]

    @property
    def notes(self) -> list[str]:
        return [*self.data_notes, OWN_DEVICE if self.verdict == "outside-model" else CAVEAT]

    def to_dict(self) -> dict[str, Any]:
        """The answer in JSON types, as `majofast classify --json` prints it."""
        arrays = ("fields", "field_unit", "energy")
        own = self._in_json("evidence", *arrays, "gap", "gap_interval", "causes")
        return own | {"nearest": jsonable([one.to_dict() for one in self.nearest])}

    def _range(self, run: Run) -> str:
        return f"{run[0]:.3g} to {run[1]:.3g} {self.field_unit}"


@dataclass(frozen=True)
class GateClassification:
    """The answer for maps along a gate: one `MapClassification` for each of its values.

    Attributes
    ----------
    gate, gate_name
        The gate's values, ascending, and its name with its unit.
    answers
        The answer at each.
    protocol, protocol_note
        The result of the topological gap protocol on the same maps, or None if they do not allow
        it; and its outcome, or the reason, in words.
    """

    gate: np.ndarray
    gate_name: str
    answers: tuple[MapClassification, ...]
    protocol: "ProtocolResult | None"
    protocol_note: str

    @property
    def verdicts(self) -> list[Phase]:
        return [answer.verdict for answer in self.answers]

    @property
    def region(self) -> np.ndarray:
        """Which gate values are `topological` together with a neighbour, at a shared field.

        Among many gate values, one alone could be a false alarm.
        """
        chosen = self._over_fields([answer.in_windows for answer in self.answers]) == 1
        joined = (chosen[:-1] & chosen[1:]).any(axis=1)
        return np.r_[joined, False] | np.r_[False, joined]

    @property
    def verdict(self) -> Phase:
        """`topological` if there is a `region`, or else the strongest other claim."""
        if self.region.any():
            return "topological"
        found = {"zero-mode" if each == "topological" else each for each in self.verdicts}
        order: tuple[Phase, ...] = ("zero-mode", "crossover", "trivial", "outside-model")
        return next(verdict for verdict in order if verdict in found)

    @property
    def fields(self) -> np.ndarray:
        return np.unique(np.concatenate([answer.fields for answer in self.answers]))

    @property
    def field_unit(self) -> str:
        return self.answers[0].field_unit

    @property
    def p_topological(self) -> np.ndarray:
        """Over (`gate`, `fields`), with NaN where a map is missing or was refused."""
        return self._over_fields([answer.p_topological for answer in self.answers])

    @property
    def best(self) -> int:
        """The position of the gate value that shows the `verdict` best."""
        fits = self.region if self.region.any() else np.array(self.verdicts) == self.verdict
        # The sum of the probabilities only breaks ties.
        return int(np.lexsort((np.nansum(self.p_topological, axis=1), fits))[-1])

    @property
    def explanation(self) -> str:
        answer = self.answers[self.best]
        text = f"At {self.gate_name} = {self.gate[self.best]:.4g}: {answer.explanation}"
        if "topological" in self.verdicts and self.verdict != "topological":
            return (
                "No two neighbouring gate values are topological, and among many one alone may be "
                f"a false alarm. Measure more finely around it. {text}"
            )
        if count := int(self.region.sum()):
            alone = self.verdicts.count("topological") - count
            aside = f", not counting {alone} with no topological neighbour" if alone else ""
            return (
                f"The verdict holds at {count} of the {len(self.gate)} gate values{aside}. {text}"
            )
        return text

    @property
    def figures(self) -> list[tuple[str, str]]:
        counts = ", ".join(f"{n} {verdict}" for verdict, n in Counter(self.verdicts).most_common())
        rows = [("Gate values", f"{len(self.gate)}: {counts}")]
        if len(region := self.gate[self.region]):
            rows.append(
                ("Topological region", f"{self.gate_name} from {region[0]:.4g} to {region[-1]:.4g}")
            )
        return [
            *rows,
            ("Gap protocol", self.protocol_note),
            ("Rows below are for", f"{self.gate_name} = {self.gate[self.best]:.4g}"),
            *self.answers[self.best].figures,
        ]

    @property
    def notes(self) -> list[str]:
        return self.answers[self.best].notes

    def to_dict(self) -> dict[str, Any]:
        """The answer in JSON types, as `majofast classify --json` prints it."""
        names = ("verdict", "gate", "gate_name", "fields", "field_unit", "p_topological")
        summary = {k: getattr(self, k) for k in (*names, "verdicts", "region", "notes")}
        summary["protocol_note"] = self.protocol_note
        summary["protocol"] = self.protocol and self.protocol.to_dict()
        answers = [answer.to_dict() for answer in self.answers]
        return jsonable(summary | {"reason": self.explanation, "answers": answers})

    def _over_fields(self, rows: list[Any]) -> np.ndarray:
        fields = self.fields
        table = np.full((len(self.gate), len(fields)), np.nan)
        for line, answer, values in zip(table, self.answers, rows, strict=True):
            if values is not None:
                line[np.searchsorted(fields, answer.fields)] = values
        return table
