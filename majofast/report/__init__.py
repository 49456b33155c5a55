import contextlib
import os
import sys

# Matplotlib's import fails on a backend that it does not know, such as the one that a notebook
# passes on to commands from another environment. These figures need none.
if "matplotlib" not in sys.modules and (_backend := os.environ.pop("MPLBACKEND", None)):
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = _backend
    with contextlib.suppress(ValueError):
        matplotlib.rcParams["backend"] = _backend
