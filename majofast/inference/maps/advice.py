"""In words: what else could make a zero mode, and which measurement would decide."""

from collections.abc import Mapping

from majofast.inference.zero_modes import NONLOCAL_TEST, Doubt

MAJORANA = "Majorana mode"

_FAINT = (
    "Open both barriers further or average for longer, from zero field up. The nonlocal signal "
    "that shows one bulk is faintest where the gap closes."
)
# For each family, the trivial state that it holds, and what would tell that from a Majorana mode.
_DOUBTS = {
    "disorder": Doubt(
        "a state that disorder holds near zero energy",
        "Step the gate under the wire finely. A topological phase fills a connected region of "
        "gate and field, and disorder leaves scattered specks.",
    ),
    "short wire": Doubt(
        "one level of a wire so short that it reaches both ends",
        "Repeat the maps on a longer wire. Majorana modes then split less, and stay at both ends.",
    ),
    "smooth barrier": Doubt(
        "a pair of quasi-Majorana states at a smooth barrier",
        "Repeat the maps with other barrier gate voltages. The onset of a quasi-Majorana state "
        "moves with its barrier, and the bulk gap's closing does not.",
    ),
    "dot": Doubt(
        "an Andreev state in a dot at the wire's end",
        "Repeat the maps with other voltages on the gate over that end. A dot's level moves with "
        "it, and a Majorana mode stays at zero.",
    ),
    "Andreev chain": Doubt(
        "end states beside a chain of Andreev states, which mimics a gap reopening",
        "See whether both ends' peaks begin where the nonlocal gap closes at every voltage of the "
        "gate under the wire, as they do in a topological one.",
    ),
    "subbands": Doubt(
        "a state in a wire with several occupied subbands",
        "Repeat the maps nearer to depletion, where one subband is left.",
    ),
    "cut": Doubt("a wire that a barrier or a break in its pairing divides in two", _FAINT),
    "trivial stretch": Doubt(
        "a wire that is topological only in part, as under a smooth barrier or a gate",
        _FAINT,
    ),
    "phase junction": Doubt("a further pair of states at a jump in the pairing's phase", _FAINT),
}


def meaning(cause: str) -> str:
    """What the name of a family stands for."""
    return "the end state of a topological bulk" if cause == MAJORANA else _DOUBTS[cause][0]


def percent(probability: float) -> str:
    """In words that never claim certainty."""
    if probability < 0.01:
        return "under 1%"
    return "over 99%" if probability > 0.99 else f"{probability:.0%}"


def doubt(evidence: str, causes: Mapping[str, float], seen_at: list[str]) -> Doubt:
    """For a zero mode that the ends `seen_at` show, given the probability of each cause."""
    family = max((name for name in causes if name != MAJORANA), key=causes.__getitem__)
    state, test = _DOUBTS[family]
    alternative = (
        f"The likeliest trivial explanation is {state} ({percent(causes[family])} among "
        f"the model's devices, against {percent(causes[MAJORANA])} for a Majorana mode)."
    )
    if evidence == "one end":
        if family != "smooth barrier":
            alternative += " A smooth barrier, too, gives one end the same peak."
        both = "Measure the local conductance at both ends, and "
        return Doubt(alternative, both + NONLOCAL_TEST)
    if len(seen_at) == 1:
        alternative += f" At most of these fields only {seen_at[0]} shows it."
    if evidence == "both ends":
        return Doubt(alternative, f"Measure {NONLOCAL_TEST}")
    return Doubt(alternative, test)
