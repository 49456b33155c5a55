"""A model of a device, fitted to its own conductance, and the gate voltages that mend it."""

from majofast.fitting.device import Device
from majofast.fitting.fit import Fit, fit_device
from majofast.fitting.tuning import Tuning, gate_row, topological_gap, tune_gates

__all__ = ["Device", "Fit", "Tuning", "fit_device", "gate_row", "topological_gap", "tune_gates"]
