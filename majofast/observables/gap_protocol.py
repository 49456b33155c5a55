"""Maps in the layout that the topological gap protocol reads."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from majofast.errors import InputError
from majofast.models.nanowire import BOHR_MAGNETON, Nanowire
from majofast.observables.bands import bulk_gap
from majofast.observables.transport import CONDUCTANCES
from majofast.support.checks import Floats, number, positive

if TYPE_CHECKING:
    import xarray as xr

GAPLESS = 0.01  # meV; the protocol counts a gap up to this as closed


def coarsest_bias_step(gapless: float = GAPLESS) -> float:
    """The smallest gap that the protocol can read is 1.5 steps, and that must count as closed."""
    return gapless / 1.5


def to_gap_protocol(
    data: "xr.Dataset | Sequence[xr.Dataset]",
    *,
    g_factor: float,
    lever_arm: float,
    mu_at_zero_gate: float = 0.0,
    sample_name: str = "majofast",
    surface_charge: float = 0.0,
) -> "xr.Dataset":
    """A `parameter_map` with conductances, in the layout that the topological gap protocol reads.

    Parameters
    ----------
    data
        The map of one wire, made with one `Leads` or a list of them; or a list of such maps. Each
        barrier setting becomes a cutter pair. The bias must be symmetric about zero, in even steps
        of at most 6.67 µV, and reach beyond 10 µV. Otherwise the protocol can pass nothing.
    g_factor
        Turns the Zeeman energy into a field: Vz = |g| μB B / 2.
    lever_arm, mu_at_zero_gate
        Turn the chemical potential into a gate voltage: μ = mu_at_zero_gate + lever_arm · V, in meV
        and meV/V.
    sample_name, surface_charge
        Attributes by which the protocol's yield analysis looks up its thresholds. It knows only its
        own two samples. It also applies a temperature, so give it a map made without one.

    Returns
    -------
    xarray.Dataset
        The conductances in e²/h over (cutter_pair_index, B, V, bias), in T, V and mV, all
        ascending. ``L_SI`` and ``R_SI`` are each end's visibility, with the map's dissipation. The
        protocol ignores gaps above 70 µeV unless its ``threshold_high`` is raised; the attribute
        ``induced_gap``, the zero-field gap in meV, is a value that drops none.
    """
    import xarray as xr

    tesla_per_mev = 2 / (positive("g_factor", abs(number("g_factor", g_factor))) * BOHR_MAGNETON)
    lever_arm = positive("lever_arm", lever_arm, "meV/V")
    mu_at_zero_gate = number("mu_at_zero_gate", mu_at_zero_gate, unit="meV")
    maps = [_cutter_pairs(one) for one in (data if isinstance(data, Sequence) else [data])]
    try:
        joined = xr.concat(maps, "barrier", join="exact")
    except ValueError:
        raise InputError("data must be maps that share their mu, zeeman and bias") from None

    attributes = {
        "g_factor": float(g_factor),
        "lever_arm": lever_arm,
        "mu_at_zero_gate": mu_at_zero_gate,
        "sample_name": str(sample_name),
        "surface_charge": number("surface_charge", surface_charge),
    }
    if "nanowire" in joined.attrs:
        filled = json.loads(joined.nanowire) | {"mu": max(float(joined.mu.max()), 0)}
        # None of these three matters to the gap at zero field.
        filled |= {"alpha": np.mean(filled["alpha"]), "g_profile": 1.0, "phase": 0.0}
        attributes["induced_gap"] = float(bulk_gap(Nanowire(**filled), 0)[0])
    return (
        joined.rename(barrier="cutter_pair_index", zeeman="B", mu="V")
        .assign_coords(
            cutter_pair_index=np.arange(joined.sizes["barrier"]),
            B=("B", joined.zeeman.values * tesla_per_mev, {"units": "T"}),
            V=("V", (joined.mu.values - mu_at_zero_gate) / lever_arm, {"units": "V"}),
        )
        .transpose("cutter_pair_index", "B", "V", "bias")
        .assign_attrs(attributes)
    )


def _cutter_pairs(data: "xr.Dataset") -> "xr.Dataset":
    """The protocol's variables, all over an unlabelled dimension ``barrier``."""
    names = set(getattr(data, "data_vars", ()))
    if not {*CONDUCTANCES, "visibility"} <= names or set(data.dims) - {"barrier"} != {
        "mu",
        "zeeman",
        "bias",
    }:
        raise InputError("data must be the parameter_map of one potential, made with a bias")
    axes = ["mu", "zeeman", "bias"]
    data = data.drop_duplicates(axes).sortby(axes).drop_vars("barrier", errors="ignore")
    pairs = data[list(CONDUCTANCES)].assign_coords(
        bias=data.bias.copy(data=_even(data.bias.values))
    )
    if "barrier" not in pairs.dims:
        pairs = pairs.expand_dims("barrier")
    for name, end in (("L_SI", "left"), ("R_SI", "right")):
        values = data.get(f"visibility_{end}", data.visibility)
        pairs[name] = values.expand_dims(barrier=pairs.sizes["barrier"])
    return pairs


def _even(bias: Floats) -> Floats:
    """The biases free of rounding, which would cost the protocol's filter a whole point."""
    step = float(f"{np.ptp(bias) / max(len(bias) - 1, 1):.12g}") if len(bias) else 0
    even = step * (np.arange(len(bias)) - (len(bias) - 1) / 2)
    is_fine = 0 < step <= coarsest_bias_step() * (1 + 1e-9) and even[-1] > GAPLESS * (1 + 1e-9)
    if not (is_fine and np.allclose(bias, even, rtol=0, atol=1e-4 * step)):
        raise InputError(
            "the protocol needs evenly spaced biases, symmetric about zero, beyond ±0.01 mV and at "
            "most 0.00667 mV apart, such as np.linspace(-0.12, 0.12, 49). With wider steps it "
            "reads no gap as closed, and passes nothing"
        )
    return even * (1 - 1e-14)  # it rounds the window over the step down
