"""The compiled core, and the instruction set that it runs with."""

import os

from majofast._version import __version__
from majofast.errors import MajofastError

_INTERFACE = 8
_REINSTALL = "reinstall majofast, for example with `pip install --force-reinstall --no-deps .`"

try:
    import majofast._core as core
except ImportError as error:
    raise ImportError(f"the compiled core of majofast is missing ({error}); {_REINSTALL}") from None
if (__version__, _INTERFACE) != (core.VERSION, core.INTERFACE):
    raise ImportError(f"the compiled core of majofast is from another version; {_REINSTALL}")

_USABLE = tuple(core.instruction_sets())


def instruction_sets() -> tuple[str, ...]:
    """The instruction sets that this processor can run, slowest first."""
    return _USABLE


def instruction_set() -> str:
    """The instruction set in use: the fastest, unless ``MAJOFAST_ISA`` names another."""
    name = os.environ.get("MAJOFAST_ISA", "").strip().lower() or _USABLE[-1]
    if name not in _USABLE:
        raise MajofastError(
            f"MAJOFAST_ISA is {name!r}, but this processor runs only {', '.join(_USABLE)}; "
            "choose one of those or unset it"
        )
    return name
