"""From a measured curve or map to a verdict: simulated instruments, networks and calibration."""
