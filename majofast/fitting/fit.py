"""From conductance maps and a device's ranges to its potential, or to the reason for none."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from majofast.errors import MajofastError
from majofast.fitting.data import DIMS, Data
from majofast.fitting.device import Device
from majofast.fitting.model import DeviceModel, gated, zeeman_of
from majofast.fitting.posterior import Posterior
from majofast.fitting.residual import faults
from majofast.fitting.search import Search
from majofast.models.nanowire import Nanowire
from majofast.observables.topology import ring_invariant
from majofast.support.checks import MAX_SEED, Floats, axis, whole_number
from majofast.support.files import PathLike
from majofast.support.progress import Progress

if TYPE_CHECKING:
    import xarray as xr

DESCENTS = 300
# The potential's error, as a share of sigma. Beyond the first, a wrong valley may hide in the
# noise. Beyond the second, the errors no longer follow from the curvature of one valley.
_SURE_ERROR, _LARGEST_ERROR = 0.01, 0.05
_WORTH_A_POLISH = 0.01  # a fall of the search's misfit
# Two deep states can trade their energies and still fit all but a few points. A fit whose residual
# is so near the noise therefore starts again from some points far out in its own errors.
_NEAR_NOISE, _SHAKES, _SHAKE = 1.2, 8, 30.0
_DRAWS = 40


class Estimate(NamedTuple):
    """A fitted value and its standard error."""

    value: float
    error: float


@dataclass(frozen=True)
class Fit:
    """The result of `fit_device`. Only a good one has a `wire`, a `potential` and `parameters`.

    Attributes
    ----------
    verdict, explanation
        ``"good"``; ``"does not fit"`` if the residual is not noise; or ``"undetermined"`` if it is,
        but the data leave the potential open.
    maps
        ``measured``, ``fitted`` and ``residual`` in e²/h, over (conductance, gate, field, bias).
    descents
        How many the search took.
    """

    verdict: Literal["good", "does not fit", "undetermined"]
    explanation: str
    maps: "xr.Dataset" = field(repr=False)
    descents: int
    _model: DeviceModel = field(repr=False)
    _posterior: Posterior = field(repr=False)

    @property
    def is_good(self) -> bool:
        """Whether the verdict is ``"good"``."""
        return self.verdict == "good"

    @property
    def values(self) -> dict[str, Any]:
        """Every setting of the device, with the unknown ones as fitted."""
        return self._model.values(self._vouched().scores)

    @property
    def wire(self) -> Nanowire:
        """The fitted wire, at the gate voltage ``gate_offset``."""
        return Device.wire(self.values)

    @property
    def potential(self) -> Floats:
        """On each site of that wire, in meV."""
        return self._model.potential(self._vouched().scores)

    @property
    def potential_error(self) -> Floats:
        """Its standard error."""
        return np.linalg.norm(self._model.potential(self._vouched().spread.T), axis=0)

    @cached_property
    def parameters(self) -> dict[str, Estimate]:
        """Each unknown setting, as a ``value`` and a standard ``error``."""
        best, draws = self.values, list(map(self._model.values, self._vouched().draws(1000)))
        return {
            name: Estimate(float(best[name]), float(np.std([one[name] for one in draws])))
            for name in self._model.device.unknowns
        }

    def phases(self, gate: ArrayLike | None = None, field: ArrayLike | None = None) -> "xr.Dataset":
        """The fitted wire's `ring_invariant`, and the share of likely wires that are topological.

        These are ``invariant`` and ``p_topological``, over gate and field in the units of `maps`.
        By default they span the measured gates, and the fields from zero to the farthest one.
        """
        import xarray as xr

        posterior, gates, fields = self._vouched(), self.maps.gate, self.maps.field
        if gate is None:
            gate = np.linspace(gates.values[0], gates.values[-1], min(len(gates), 256))
        if field is None:
            field = np.linspace(0, max(fields.values, key=abs), 41)
        gate, field = axis("gate", gate), axis("field", field)

        def invariant(scores: Floats) -> Any:
            values = self._model.values(scores)
            potentials = gated(self._model.potential(scores), values, gate)
            return ring_invariant(Device.wire(values), zeeman_of(field, values), potentials)

        share = np.mean([invariant(scores) < 0 for scores in posterior.draws(_DRAWS)], axis=0)
        return xr.Dataset(
            {
                "invariant": (DIMS[:2], invariant(posterior.scores)),
                "p_topological": (DIMS[:2], share),
            },
            {"gate": ("gate", gate, gates.attrs), "field": ("field", field, fields.attrs)},
        )

    def to_dict(self) -> dict[str, Any]:
        """What `majofast fit --json` prints."""
        sizes = np.sqrt((self.maps.residual**2).mean(DIMS))
        summary = {
            "verdict": self.verdict,
            "explanation": self.explanation,
            "descents": self.descents,
            "residual": dict(
                zip(sizes.conductance.values.tolist(), sizes.values.tolist(), strict=True)
            ),
        }
        if not self.is_good:
            return summary
        return summary | {
            "parameters": {name: one._asdict() for name, one in self.parameters.items()},
            "position": self.wire.positions.tolist(),
            "potential": self.potential.tolist(),
            "potential_error": self.potential_error.tolist(),
        }

    def _vouched(self) -> Posterior:
        if not self.is_good:
            raise MajofastError(f"this fit has no wire, potential or invariant. {self.explanation}")
        return self._posterior


def fit_device(
    maps: "xr.Dataset", device: Device | PathLike, *, descents: int = DESCENTS, seed: int = 0
) -> Fit:
    """Fit the potential along a wire, and its unknown settings, to its conductances.

    Parameters
    ----------
    maps
        Those of ``g_ll``, ``g_lr``, ``g_rl`` and ``g_rr`` that were measured, in e²/h, over
        ``gate``, ``field`` (or ``zeeman``) and ``bias``, as `read_maps` gives them. NaN is a
        missing point.
    device
        A `Device`, or its file.
    descents
        The search ends as soon as the fit is good, or after so many descents.
    seed
        Of the search.
    """
    device = device if isinstance(device, Device) else Device.from_toml(device)
    descents, seed = (
        whole_number("descents", descents, 1, 10**6),
        whole_number("seed", seed, 0, MAX_SEED),
    )
    data = Data.of(maps, device.values())
    model = DeviceModel(device, device.modes())
    # The matrices are small, and BLAS's waiting threads would take the cores from the solver.
    with threadpool_limits(1, "blas"), Progress("Fitting", descents) as progress:
        found = _searched(model, data, seed, progress)
    best = min(found, key=Posterior.squares)
    verdict, explanation = _verdict(model, data, best, found)
    maps = _side_by_side(data, best.residual)
    return Fit(verdict, explanation, maps, int(progress.done), model, best)


def _searched(model: DeviceModel, data: Data, seed: int, progress: Progress) -> list[Posterior]:
    """The ends of searches: of one if it settles the verdict, or until two agree."""
    found = [_best(model, data, seed, progress)]
    if not _SURE_ERROR <= _error(model, found[0]) <= _LARGEST_ERROR:
        return found
    while progress.done < progress.total and not _is_confirmed(model, found):
        other = _best(model, data, seed + len(found), progress, found[0].scores)
        if not faults(other.residual, data, model.device.noise):
            found.append(other)
    return found


def _best(
    model: DeviceModel, data: Data, seed: int, progress: Progress, earlier: Floats | None = None
) -> Posterior:
    """The first fit whose residual is noise, or the closest one once the descents are spent."""
    search, noise = Search(model.device, model.modes, data, seed, earlier), model.device.noise
    close, random = 2 * noise + 0.02 * np.nanstd(data.values), np.random.default_rng(seed)

    def polished(scores: Floats) -> Posterior:
        left_out = np.zeros(model.size - search.model.size)
        start = np.insert(scores, search.model.mode_count, left_out)
        return _bottom(start, model, data, random, progress)

    best, tried, candidates = None, np.inf, search.candidates()
    while progress.done < progress.total:
        found = next(candidates)
        progress.advance()
        if best is None or found.misfit < best.misfit:
            best = found
        if found.rms < close and found.misfit < tried - _WORTH_A_POLISH:
            tried, posterior = found.misfit, polished(found.scores)
            if faults(posterior.residual, data, noise):
                continue
            if not faults((posterior := posterior.reweighted(model, data)).residual, data, noise):
                return posterior
    assert best is not None
    return polished(best.scores).reweighted(model, data)


def _bottom(
    start: Floats, model: DeviceModel, data: Data, random: np.random.Generator, progress: Progress
) -> Posterior:
    """Of the valley around `start`, or of a better neighbour. Each try counts as a descent."""
    noise = model.device.noise
    best = Posterior.near(start, model, data, np.full((1, 1, 1), noise))
    for _ in range(min(_SHAKES, int(progress.total - progress.done))):
        is_near = np.sqrt(np.nanmean(best.residual**2)) < _NEAR_NOISE * noise
        if not (is_near and faults(best.residual, data, noise)):
            break
        progress.advance()
        start = best.scores + _SHAKE * best.spread @ random.normal(size=model.size)
        other = Posterior.near(start, model, data, np.full((1, 1, 1), noise))
        best = min(best, other, key=Posterior.squares)
    return best


def _error(model: DeviceModel, posterior: Posterior) -> float:
    """Of the potential, as a share of sigma. An offset that it shares with μ does not count."""
    deviations = model.potential(posterior.spread.T)
    return float(np.sqrt(deviations.var(axis=1).sum() / (model.modes**2).sum(axis=1).mean()))


def _is_confirmed(model: DeviceModel, found: list[Posterior]) -> bool:
    """Whether another search has found the best potential too."""
    best, *others = sorted(found, key=Posterior.squares)
    reach = _error(model, best) * np.sqrt((model.modes**2).sum(axis=1).mean())
    return any(model.potential(other.scores - best.scores).std() < reach for other in others)


def _verdict(
    model: DeviceModel, data: Data, best: Posterior, found: list[Posterior]
) -> tuple[Any, str]:
    if flaws := faults(best.residual, data, model.device.noise):
        return "does not fit", (
            f"The model does not fit: {'; '.join(flaws)}. Either it cannot describe this device, "
            "a range or the noise is wrong, or the search needs more descents."
        )
    if (error := _error(model, best)) > _LARGEST_ERROR:
        doubt = f"the potential's error is {error:.1%} of sigma, over {_LARGEST_ERROR:.0%}"
        advice = "Measure"
    elif error >= _SURE_ERROR and not _is_confirmed(model, found):
        doubt = "no second search has found the same potential"
        advice = "Allow more descents, or measure"
    else:
        return "good", "The residual is noise, and the data determine the potential."
    return "undetermined", (
        f"The residual is noise, but {doubt}, so others may fit as well. {advice} all four "
        "conductances, with less noise, or at more gates, fields and biases."
    )


def _side_by_side(data: Data, residual: Floats) -> "xr.Dataset":
    import xarray as xr

    parts = {"measured": data.values, "fitted": data.values - residual, "residual": residual}
    dims = ("conductance", *DIMS)
    return xr.Dataset(
        {name: (dims, own.swapaxes(0, 1), {"units": "e^2/h"}) for name, own in parts.items()},
        {"conductance": list(data.names), **data.coords()},
    )
