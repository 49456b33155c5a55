"""From a sweep, finished or not, to a figure of any of its results."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from majofast.errors import Argument, InputError
from majofast.recipes.axes import SHARED_AXES
from majofast.recipes.outputs import OUTPUTS
from majofast.report.sweep import Panel, sweep_figure
from majofast.support.files import PathLike
from majofast.support.words import counted, spelt_as_in
from majofast.sweep import SweepFile
from majofast.sweep.averages import average, axes_of, locate
from majofast.sweep.settings import possible_values

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PANELS = 16
_DEFAULT_RESULT = "visibility"


def plot_sweep(
    sweep: PathLike,
    x: str = "zeeman",
    y: str | None = None,
    *,
    show: str | None = None,
    at: Mapping[str, Any] | None = None,
    mean: Sequence[str] = (),
    log: bool = False,
) -> "Figure":
    """Draw a result of a sweep as a map over `x` and `y`, or without `y` as a curve.

    It is averaged over the finished realizations, and so over drawn settings. Each value of any
    further axis gets a panel.

    Parameters
    ----------
    x, y
        Axes of the grid, drawn settings, "realization", or the result's own, such as "bias".
    show
        A stored result, or an output that has several, such as "conductance". By default the
        visibility, or the first output that has the axes named.
    at
        Axes to fix, each at the nearest of its values, as in ``{"realization": 0}``.
    mean
        Further axes to average over.
    log
        Show magnitudes on a logarithmic scale.
    """
    with SweepFile(sweep) as file:
        drawn = [_axis_name(file, name) for name in (x, y) if name is not None]
        fixed = {_axis_name(file, name): value for name, value in (at or {}).items()}
        pooled = [_axis_name(file, name) for name in ([mean] if isinstance(mean, str) else mean)]
        named = [*drawn, *fixed, *pooled]
        if twice := [name for name in named if named.count(name) > 1]:
            raise InputError(f"{twice[0]} is named twice: an axis is drawn, fixed or averaged over")
        results = _results(file, show, named)
        axes = axes_of(file, results[0])
        places = {name: locate(file, results[0], name, value) for name, value in fixed.items()}
        left = [k for k in axes if k not in (*named, *file.grid.stored, "realization")]
        split = [name for name in left if len(axes[name]) > 1]
        if len(results) * math.prod(len(axes[name]) for name in split) > MOST_PANELS:
            longest = max(split, key=lambda name: len(axes[name]))
            middle = np.asarray(axes[longest]).tolist()[len(axes[longest]) // 2]
            middle = float(f"{middle:.4g}") if isinstance(middle, float) else middle
            raise InputError(
                f"{longest} has {len(axes[longest]):,} values, too many for a panel each: draw "
                "over it, fix it with ",
                Argument("at", {longest: middle}),
                ", or average it with ",
                Argument("mean", [longest]),
            )
        means = {result: average(file, result, [*split, *drawn], places) for result in results}
        wires, state = means[results[0]].wires, f"{file.done.sum():,} of {file.rows:,} wires done"
        if not wires:
            raise InputError(f"none of these wires is finished in {sweep} ({state}); try later")
        places |= {name: 0 for name in left if name not in split}
        notes = [_setting(file, name, axes[name][place]) for name, place in places.items()]
        if "realization" not in named and file.config.realizations > 1:
            count = counted(file.config.realizations, "realization")
            pooled.append(count if file.complete else f"up to {count}")
        notes += [f"mean over {' and '.join(pooled)}"] if pooled else []
        if "visibility" in results[0] and has_barriers(file):
            notes.append("measured through barriers, where it need not show the phase")
        notes += [] if file.complete else [f"{state} (grey: none yet)"]
    panels = [
        Panel(
            result,
            ", ".join(_setting(file, k, axes[k][i]) for k, i in zip(split, index, strict=True)),
            means[result].values[index],
        )
        for index in itertools.product(*(range(len(axes[name])) for name in split))
        for result in results
    ]
    title = f"{file.path.name}: {', '.join(notes)}".rstrip(": ")
    in_a_row = len(axes[split[-1]]) if split and len(results) == 1 else len(results)
    shown = {name: axes[name] for name in drawn}
    figure = sweep_figure(panels, shown, title, log, file.config, in_a_row)
    figure.set_label("-".join([show or results[0], *drawn]).lower())
    return figure


def _axis_name(file: SweepFile, given: str) -> str:
    name = spelt_as_in([*file.config.parameters, "realization"], given)
    return SHARED_AXES.get(name, name)


def _results(file: SweepFile, show: str | None, axes: Sequence[str]) -> list[str]:
    """The stored results to draw, all of which have these axes."""
    choices = {name: list(OUTPUTS[name].variables) for name in file.grid.outputs}
    choices |= {name: [name] for name in file.outputs}
    if show is not None and show.lower() not in choices:
        raise InputError(
            f"{file.path} has no {show}, only {', '.join(choices)}; the setting `outputs` adds "
            "results to a sweep"
        )
    candidates = (
        sorted(choices, key=lambda name: name != _DEFAULT_RESULT)
        if show is None
        else [show.lower()]
    )
    available = {name: axes_of(file, choices[name][0]) for name in candidates}
    for name in candidates:
        if set(axes) <= set(available[name]):
            return choices[name]
    known = dict.fromkeys(itertools.chain(*available.values()))
    missing = [name for name in axes if name not in known] or axes
    raise InputError(
        f"{show or file.path} has no axis {' and '.join(missing)}; choose among {', '.join(known)}"
    )


def has_barriers(file: SweepFile) -> bool:
    """Whether any wire's visibility was taken through a barrier."""
    through = possible_values(file.config.effective("visibility_through"))
    return "barriers" in through and file.config.recipe.has_barriers(file.config.options())


def _setting(file: SweepFile, name: str, value: Any) -> str:
    return f"{name} = {_value(value)} {file.config.quantity(name).units}".strip()


def _value(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, np.floating) else str(value)
