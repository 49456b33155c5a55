"""From a lab file to a verdict. Reading needs no torch; `classify` needs the `ml` extra."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from majofast.measured.data import ConductanceMap, Curve
from majofast.measured.extraction import extract_level
from majofast.measured.reading import Layout, read_curve
from majofast.measured.units import zeeman_per_tesla

if TYPE_CHECKING:
    from majofast.inference.verdict import Classification, classify

EXAMPLES = Path(__file__).parent / "examples"


def __getattr__(name: str) -> Any:
    """The verdict is made one layer up, in `inference`, but this is its public address."""
    if name in ("Classification", "classify"):
        return getattr(importlib.import_module("majofast.inference.verdict"), name)
    raise AttributeError(f"module 'majofast.measured' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)


__all__ = [
    "EXAMPLES",
    "Classification",
    "ConductanceMap",
    "Curve",
    "Layout",
    "classify",
    "extract_level",
    "read_curve",
    "zeeman_per_tesla",
]
