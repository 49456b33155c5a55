"""Units as lab files spell them, and their conversion to meV."""

import re
import unicodedata

from majofast.wire.model import BOHR_MAGNETON

# A voltage stands for the energy of one electron charge.
MEV_PER_UNIT = {"ev": 1e3, "mev": 1.0, "uev": 1e-3, "v": 1e3, "mv": 1.0, "uv": 1e-3}
TESLA_PER_UNIT = {"t": 1.0, "mt": 1e-3, "g": 1e-4, "kg": 0.1, "oe": 1e-4, "koe": 0.1}

_SPELLED_OUT = {
    "μ": "u",
    "micro": "u",
    "milli": "m",
    "kilo": "k",
    "electron": "e",
    "volt": "v",
    "tesla": "t",
    "gauss": "g",
}
_BRACKETED = re.compile(r"(.*?)\s*[(\[]\s*(?:in\s+)?([^()\[\]]*?)\s*[)\]]")
_SUFFIXED = re.compile(r"(.+?)(?:\s+in\s+|\s*[/,_\s]\s*)([^/,_\s]+)", re.IGNORECASE)


def canonical_unit(unit: str) -> str:
    """The key of `unit` in the tables above, however its case and its micro sign are typed."""
    text = re.sub(r"[\s()\[\]]", "", unicodedata.normalize("NFKC", unit).casefold())
    for word, symbol in _SPELLED_OUT.items():
        text = re.sub(word + "s?", symbol, text)
    return text


def is_unit(text: str) -> bool:
    """Whether `text` is a unit of field, energy or bias."""
    return canonical_unit(text) in MEV_PER_UNIT | TESLA_PER_UNIT


def split_label(label: str) -> tuple[str, str]:
    """Split `B (T)`, `B [T]`, `B/T` or `B_T` into name and unit. No unit gives an empty one."""
    label = " ".join(label.split())
    if bracketed := _BRACKETED.fullmatch(label):
        return bracketed[1], bracketed[2]
    suffixed = _SUFFIXED.fullmatch(label)
    # A trailing g is a subscript, as in V_g, far more often than it is gauss.
    if suffixed and is_unit(suffixed[2]) and suffixed[2].casefold() != "g":
        return suffixed[1], suffixed[2]
    return label, ""


def zeeman_per_tesla(g_factor: float) -> float:
    """Zeeman energy per field in meV/T, from Vz = |g| μB B / 2."""
    return abs(g_factor) * BOHR_MAGNETON / 2
