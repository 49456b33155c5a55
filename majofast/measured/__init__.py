"""From a lab file to a verdict. Reading needs no torch; `classify` needs the `ml` extra."""

from pathlib import Path

from majofast.measured.data import ConductanceMap, Curve
from majofast.measured.extraction import extract_level
from majofast.measured.reading import Layout, read_curve
from majofast.measured.units import zeeman_per_tesla
from majofast.measured.verdict import Classification, classify

EXAMPLES = Path(__file__).parent / "examples"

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
