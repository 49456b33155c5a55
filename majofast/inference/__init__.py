"""From a measured curve to a verdict: simulated instruments, networks and calibration."""
