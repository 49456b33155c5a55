"""An observable as a torch function."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch.autograd.function import once_differentiable

from majofast.errors import InputError
from majofast.models.model import Model, as_model
from majofast.observables.gradients.gradient import gradient, settings_of
from majofast.observables.gradients.variables import quantities, with_values
from majofast.observables.pieces import pieces
from majofast.support.checks import Floats, axis, one_of, plain_array

_SLOPES_AT_ONCE = 2**21


def differentiable(
    observable: Callable[..., Any], wire: Model, zeeman: ArrayLike, **options: Any
) -> Callable[..., torch.Tensor]:
    """An observable as a torch function of the potential, and of parameters by keyword.

    The backward pass solves `majofast.gradient` for a few wires and fields at a time, so it never
    holds the whole Jacobian. There is no second derivative. The solvers run on the processor in
    double precision, and the result has the type and the device of the tensors that are given.

    Parameters
    ----------
    observable, wire, zeeman, **options
        As for `majofast.gradient`.

    Returns
    -------
    function
        ``f(potential=None, **parameters)`` gives a tensor of the observable's shape. That of
        `majofast.conductance` has a last axis for ``g_ll``, ``g_lr``, ``g_rl`` and ``g_rr``. The
        keywords are the choices of ``wrt``, and each has the shape of one wire's value. With n
        potentials it may have a first axis of n as well, except for ``zeeman``.

    Examples
    --------
    >>> f = differentiable(conductance, wire, zeeman, bias=bias)
    >>> ((f(potentials, mu=mu) - measured) ** 2).sum().backward()
    """
    if "potential" in options or getattr(zeeman, "requires_grad", False):
        raise InputError(
            "give the potential, and a zeeman that needs a gradient, to the function that "
            "differentiable returns"
        )
    wire, leads = as_model(wire), settings_of(observable, options).get("leads")
    observable(wire, [], **options)  # which checks them
    fields, known = axis("zeeman", zeeman, wire.field_unit), tuple(quantities(wire, leads))

    def function(potential: Any = None, **parameters: Any) -> torch.Tensor:
        given = {one_of("each keyword", name, known): own for name, own in parameters.items()}
        given |= {} if potential is None else {"potential": potential}
        tensors = [_as_tensor(name, own) for name, own in given.items()]
        values = {name: _as_array(own) for name, own in zip(given, tensors, strict=True)}
        batch = _Batch(observable, wire, {"zeeman": fields} | values, options)
        result = _Solved.apply(batch, tuple(given), *tensors)
        floats = [own for own in given.values() if torch.is_tensor(own) and own.is_floating_point()]
        if not floats:
            return result
        return result.to(max(floats, key=lambda own: (own.ndim > 0, own.element_size())))

    return function


def _as_tensor(name: str, value: Any) -> torch.Tensor:
    if torch.is_tensor(value):
        return value
    if (array := plain_array(name, value, "")).dtype.kind not in "biufc":
        raise InputError(f"{name} must be a tensor or numbers, not {value!r}")
    return torch.tensor(array.copy())


def _as_array(tensor: torch.Tensor) -> Any:
    """A copy, which a later step of an optimiser leaves alone."""
    own = tensor.detach().cpu()
    return (own.double() if own.is_floating_point() else own).numpy().copy()


class _Batch:
    """The wires of one call. Inside it, results always have a first axis of wires."""

    def __init__(
        self,
        observable: Callable[..., Any],
        wire: Model,
        values: Mapping[str, Any],
        options: Mapping[str, Any],
    ) -> None:
        self._observable, self._wire, self._options = observable, wire, options
        self._leads = settings_of(observable, options).get("leads")
        self._values = dict(values)
        self._fields = axis("zeeman", self._values.pop("zeeman"), wire.field_unit)
        potential = self._values.pop("potential", np.zeros(wire.sites))
        _, self._is_several = wire.checked_potential(potential)
        self._potentials = potential if self._is_several else potential[None]
        self._per_wire = {name for name in self._values if self._has_wires(name)}

    def _has_wires(self, name: str) -> bool:
        """Whether a parameter has a value for each wire."""
        wire, shape, count = self._wire, self._values[name].shape, len(self._potentials)
        single: list[tuple[int, ...]] = [()]
        if name in wire.parameters:
            is_profile = wire.parameters[name].per == "site"
            single = [(), (wire.sites,)] if is_profile else [np.shape(wire.value_of(name))]
        has_wires = self._is_several and shape in [(count, *one) for one in single]
        if has_wires and shape in single:
            raise InputError(
                f"{name} has shape {shape}, which fits the wires and also the sites; expand it to "
                f"({count}, {wire.sites})"
            )
        if not has_wires and shape not in single:
            raise InputError(
                f"{name} has shape {shape}, but takes {' or '.join(map(str, single))}, or that "
                "after a first axis with one place for each of several potentials"
            )
        return has_wires

    def _groups(self) -> Iterator[tuple[Any, Model, dict[str, Any]]]:
        """The numbers of the wires that share their parameters, with their model and options."""
        numbers = np.arange(len(self._potentials))
        for wires in numbers[:, None] if self._per_wire and len(numbers) else [numbers]:
            own = {
                name: value[wires[0]] if name in self._per_wire else value
                for name, value in self._values.items()
                if len(wires)
            }
            plain = {name: value if value.ndim else value.item() for name, value in own.items()}
            wire, leads = with_values(self._wire, self._leads, plain)
            yield wires, wire, {**self._options} | ({"leads": leads} if leads else {})

    def values(self) -> Floats:
        found = []
        for wires, wire, options in self._groups():
            result = self._observable(wire, self._fields, self._potentials[wires], **options)
            arrays = _arrays(result)
            found.append(np.stack(arrays, axis=-1) if len(arrays) > 1 else arrays[0])
        return np.concatenate(found) if self._is_several else found[0][0]

    def pulled_back(self, name: str, weights: Floats) -> Floats:
        """The gradient of Σ weights × values by one argument."""
        weights = weights if self._is_several else weights[None]
        shape = self._potentials.shape[1:] if name == "potential" else ()
        if name in self._values:
            shape = self._values[name].shape[name in self._per_wire :]
        each = math.prod(weights.shape[2:]) * math.prod(shape)
        by_wire, by_field = np.zeros((len(weights), *shape)), np.zeros(len(self._fields))
        for group, wire, options in self._groups():
            for own, fields in pieces((len(group), len(by_field)), _SLOPES_AT_ONCE // max(each, 1)):
                wires = group[own]
                if not (part := weights[np.ix_(wires, fields)]).any():
                    continue
                arguments = self._observable, wire, self._fields[fields], self._potentials[wires]
                slopes = _arrays(gradient(*arguments, wrt=name, **options))
                part = part.reshape(len(wires), len(fields), -1, len(slopes))
                for k, one in enumerate(slopes):
                    pulled = (part[:, :, None, :, k] @ one.reshape(*part.shape[:3], -1))[:, :, 0]
                    by_wire[wires] += pulled.sum(axis=1).reshape(len(wires), *shape)
                    by_field[fields] += pulled.sum(axis=(0, 2))
        if name == "zeeman":
            return by_field
        return by_wire if name == "potential" or name in self._per_wire else by_wire.sum(axis=0)


def _arrays(result: Any) -> list[Floats]:
    return [
        np.asarray(one) for one in (result.values() if isinstance(result, Mapping) else [result])
    ]


class _Solved(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, batch: _Batch, names: tuple[str, ...], *tensors: torch.Tensor) -> Any:
        ctx.batch, ctx.names = batch, names
        ctx.save_for_backward(*tensors)
        return torch.from_numpy(np.ascontiguousarray(batch.values()))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, weights: torch.Tensor) -> Any:
        pulled = (
            torch.as_tensor(ctx.batch.pulled_back(name, weights.numpy())).reshape(own.shape).to(own)
            if is_needed
            else None
            for name, own, is_needed in zip(
                ctx.names, ctx.saved_tensors, ctx.needs_input_grad[2:], strict=True
            )
        )
        return None, None, *pulled
