"""Finding out before a sweep starts that one of its wires would be refused."""

from collections.abc import Collection

import numpy as np

from majofast.errors import InputError
from majofast.observables.problem import Problem, check_leads
from majofast.recipes.interface import Recipe, Row
from majofast.recipes.outputs import OUTPUTS
from majofast.support.checks import Floats


def check_device(recipe: Recipe, row: Row, zeeman: Floats, outputs: Collection[str]) -> None:
    """Raise now the error that a row's wire or leads would raise hours later."""
    wire, leads = recipe.clean_wire(row)[0], recipe.leads(row)
    fields = np.unique([zeeman.min(), zeeman[np.abs(zeeman).argmin()], zeeman.max()])
    if "visibility" in outputs and not wire.has_visibility:
        raise InputError(
            "the visibility needs a lead at each end, and one of them normal; attach those to the "
            'Kwant model, or set leave_out = ["visibility"]'
        )
    if any(OUTPUTS[name].has_leads or OUTPUTS[name].probes for name in outputs):
        check_leads(wire, fields, leads)
    else:
        next(Problem(wire, fields, threads=1, is_ring=None).chains())
