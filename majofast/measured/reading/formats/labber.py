"""Labber's logs: HDF5 with every channel in one array, over (inner step, channel, outer steps).

A channel that gives a whole trace at each step has an array of its own, over (point, part, step).
"""

from dataclasses import replace
from typing import Any

import numpy as np

from majofast.measured.reading.columns import Column, check_size, make_column, of_measurements
from majofast.support.cells import decode


def labber_columns(log: Any) -> list[Column]:
    """The channels of an open log. Its values are in physical units already."""
    traces = log.get("Traces", {})
    arrays = [log["Data/Data"], *(traces[name] for name in traces if f"{name}_N" in traces)]
    check_size(max(array.size / array.shape[1] for array in arrays))
    check_size(sum(array.size for array in arrays) / 10)
    units = {_text(row["name"]): _text(row["unitPhys"]) for row in log["Channels"][()]}
    channels: dict[str, np.ndarray] = {}
    stored = log["Data/Data"][()].transpose(1, 2, 0)
    for row, values in zip(log["Data/Channel names"][()], stored, strict=True):
        name, part = _text(row["name"]), 1j if row["info"] == b"Imaginary" else 1
        channels[name] = channels.get(name, 0) + part * values.ravel()
    steps = [make_column(name, values, units.get(name, "")) for name, values in channels.items()]

    # Traces along the same axis are one measurement.
    groups: dict[tuple[str, bytes], list[Column]] = {}
    for name in (name for name in units if f"{name}_N" in traces):
        axis, values = _traces(traces, name)
        if (key := (axis.label, axis.values.tobytes())) not in groups:
            held = (np.broadcast_to(c.values[: len(values), None], values.shape) for c in steps)
            groups[key] = [*(replace(c, values=v) for c, v in zip(steps, held, strict=True)), axis]
        groups[key].append(make_column(name, values, units[name]))
    return of_measurements(groups.values()) or steps


def _traces(traces: Any, name: str) -> tuple[Column, np.ndarray]:
    """The axis and the values of one channel, over (step, point)."""
    attrs, parts = traces[name].attrs, traces[name][()].transpose(1, 2, 0)
    points, (first, step) = np.arange(parts.shape[2]), traces[f"{name}_t0dt"][()].T[..., None]
    axis = first + step * points
    # An uneven axis is one more part: the last of a complex channel, and the first of a real one.
    if attrs.get("complex"):
        values, axis = parts[0] + 1j * parts[1], parts[2] if len(parts) > 2 else axis
    else:
        values, axis = parts[-1], parts[0] if len(parts) > 1 else axis
    is_written = np.broadcast_to(points < traces[f"{name}_N"][()][:, None], values.shape)
    axis, values = (np.where(is_written, each, np.nan) for each in (axis, values))
    return make_column(_text(attrs["x, name"]), axis, _text(attrs["x, unit"])), values


def _text(stored: bytes | str) -> str:
    return stored if isinstance(stored, str) else decode(stored)
