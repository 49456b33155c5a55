"""Many wires: their settings, their simulation on one machine or many, and the file of results."""

from majofast.sweep.config import PRESETS, SweepConfig
from majofast.sweep.devices import Device
from majofast.sweep.reader import SweepFile, open_sweep
from majofast.sweep.run import SweepResult, run_sweep
from majofast.sweep.settings import Draw
from majofast.sweep.signals import SweepStopped

__all__ = [
    "PRESETS",
    "Device",
    "Draw",
    "SweepConfig",
    "SweepFile",
    "SweepResult",
    "SweepStopped",
    "open_sweep",
    "run_sweep",
]
