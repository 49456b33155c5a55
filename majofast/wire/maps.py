"""One wire over chemical potential and field, and the layout of the topological gap protocol."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from majofast.errors import InputError
from majofast.support.checks import axis, check_size, instance, number, positive
from majofast.wire.labels import coordinate, settings_of
from majofast.wire.leads import DEFAULT_LEADS, Leads
from majofast.wire.levels import splitting
from majofast.wire.model import BOHR_MAGNETON, Nanowire
from majofast.wire.topology import visibility
from majofast.wire.transport import CONDUCTANCES, conductance

if TYPE_CHECKING:
    import xarray as xr

_COARSEST_BIAS_STEP = 0.01  # mV, the protocol's requirement


def parameter_map(
    wire: Nanowire,
    zeeman: ArrayLike,
    potential: ArrayLike | None = None,
    *,
    mu: ArrayLike,
    leads: Leads = DEFAULT_LEADS,
    bias: ArrayLike | None = None,
    temperature: float = 0.0,
    dissipation: float = 0.0,
    threads: int | None = None,
) -> "xr.Dataset":
    """Splitting, visibility and, given a `bias`, conductance over chemical potential and field.

    Each value of `mu`, in meV, takes the place of the wire's own. The other arguments are those of
    `conductance`; `temperature` and `dissipation` act on the conductance alone.

    Returns
    -------
    xarray.Dataset
        ``splitting`` and ``visibility`` over (mu, zeeman), and ``g_ll``, ``g_lr``, ``g_rl`` and
        ``g_rr`` over (mu, zeeman, bias). Several potentials add a first dimension ``wire``.
    """
    import xarray as xr

    instance("wire", wire, Nanowire)
    mus, fields = axis("mu", mu), axis("zeeman", zeeman)
    if not len(mus):
        raise InputError("mu is empty; give at least one chemical potential")
    if bias is None and (temperature or dissipation):
        raise InputError("temperature and dissipation act on the conductance; give a bias too")
    per_point = 2 if bias is None else 2 + 4 * len(axis("bias", bias))
    check_size("the map", len(mus) * len(fields) * per_point)

    def line(gated: Nanowire) -> xr.Dataset:
        level = splitting(gated, fields, potential, threads=threads)
        dims = ("wire", "zeeman")[-level.ndim :]
        result = xr.Dataset(coords={"zeeman": coordinate("zeeman", fields)})
        if bias is not None:
            result = conductance(
                gated,
                fields,
                potential,
                bias=bias,
                leads=leads,
                temperature=temperature,
                dissipation=dissipation,
                threads=threads,
            )
        return result.assign(
            splitting=(dims, level, {"units": "meV"}),
            visibility=(dims, visibility(gated, fields, potential, leads=leads, threads=threads)),
        )

    lines = xr.concat([line(replace(wire, mu=value)) for value in mus], "mu", join="override")
    return (
        lines.assign_coords(mu=coordinate("mu", mus))
        .transpose("wire", "mu", ..., missing_dims="ignore")
        .assign_attrs(settings_of(wire, leads))
    )


def to_gap_protocol(
    data: "xr.Dataset", *, g_factor: float, lever_arm: float, mu_at_zero_gate: float = 0.0
) -> "xr.Dataset":
    """A `parameter_map` with conductances, in the layout that the topological gap protocol reads.

    Parameters
    ----------
    data
        The map of one wire. Its bias must be symmetric about zero, in steps of 10 µV or less.
    g_factor
        Turns the Zeeman energy into a field: Vz = |g| μB B / 2.
    lever_arm, mu_at_zero_gate
        Turn the chemical potential into a gate voltage: μ = mu_at_zero_gate + lever_arm · V, in meV
        and meV/V.

    Returns
    -------
    xarray.Dataset
        The conductances in e²/h over (cutter_pair_index, B, V, bias), in T, V and mV, all
        ascending, and the visibility as ``L_SI`` and ``R_SI``. There is one cutter pair; join maps
        made with other barriers along that dimension.
    """
    tesla_per_mev = 2 / (positive("g_factor", abs(number("g_factor", g_factor))) * BOHR_MAGNETON)
    lever_arm = positive("lever_arm", lever_arm, "meV/V")
    mu_at_zero_gate = number("mu_at_zero_gate", mu_at_zero_gate, unit="meV")
    if not {*CONDUCTANCES, "visibility"} <= set(getattr(data, "data_vars", ())) or set(
        data.dims
    ) != {"mu", "zeeman", "bias"}:
        raise InputError("data must be the parameter_map of one potential, made with a bias")
    data = data.sortby(["mu", "zeeman", "bias"])
    bias, steps = data.bias.values, np.diff(data.bias.values)
    is_fine = len(steps) > 0 and steps.min() > 0 and steps.max() <= _COARSEST_BIAS_STEP + 1e-12
    if not (is_fine and np.allclose(bias, -bias[::-1], rtol=0, atol=1e-9)):
        raise InputError(
            "the protocol needs distinct biases, symmetric about zero and at most "
            f"{_COARSEST_BIAS_STEP} mV apart, such as np.linspace(-0.3, 0.3, 121)"
        )

    return (
        data[list(CONDUCTANCES)]
        .assign(L_SI=data.visibility, R_SI=data.visibility)
        .rename(zeeman="B", mu="V")
        .assign_coords(
            B=("B", data.zeeman.values * tesla_per_mev, {"units": "T"}),
            V=("V", (data.mu.values - mu_at_zero_gate) / lever_arm, {"units": "V"}),
        )
        .expand_dims(cutter_pair_index=[0])
        .transpose("cutter_pair_index", "B", "V", "bias")
        .assign_attrs(g_factor=g_factor, lever_arm=lever_arm, mu_at_zero_gate=mu_at_zero_gate)
    )
