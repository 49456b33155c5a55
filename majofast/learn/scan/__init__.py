"""Phases and transitions in any array of samples along a parameter, found without labels."""

from majofast.learn.scan.boundaries import Boundaries
from majofast.learn.scan.pipeline import CollapsedEncoderError, analyze_scan
from majofast.learn.scan.result import ScanResult
from majofast.learn.scan.settings import ScanSettings
from majofast.learn.scan.speed import SpeedPeaks, speed_peaks

__all__ = [
    "Boundaries",
    "CollapsedEncoderError",
    "ScanResult",
    "ScanSettings",
    "SpeedPeaks",
    "analyze_scan",
    "speed_peaks",
]
