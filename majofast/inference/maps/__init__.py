"""A verdict from whole conductance maps."""
