"""Fast simulation of disordered Majorana nanowires."""

__version__ = "0.1.0"
