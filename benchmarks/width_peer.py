"""Times Kwant with MUMPS on one of the wide models, and prints that and its results as JSON."""

import json
import sys
import time

import numpy as np
import width_models as models
from kwant.linalg import mumps
from kwant.solvers import mumps as solver
from scipy.sparse.linalg import LinearOperator, eigsh


def levels(matrix, count, with_states=False):
    context = mumps.MUMPSContext()
    context.factor(matrix)
    inverse = LinearOperator(matrix.shape, context.solve, dtype=complex)
    found = eigsh(
        matrix.tocsr(), 2 * count, sigma=0, OPinv=inverse, return_eigenvectors=with_states
    )
    return np.sort(found[0] if with_states else found)[count:]


def conductance(system):
    s = solver.smatrix(system, models.BIAS)
    reflected = s.transmission((0, 0), (0, 0)) - s.transmission((0, 1), (0, 0))
    return [s.submatrix((0, 0), (0, 0)).shape[1] - reflected]


def ldos(system):
    return [solver.ldos(system, models.BIAS).reshape(-1, 4)[:, :2].sum()]


def at_field(name, field):
    system = models.builder(name, float(field)).finalized()
    matrix = system.hamiltonian_submatrix(sparse=True)
    solvers = {
        "conductance": lambda: conductance(system),
        "splitting": lambda: levels(matrix, 1),
        "levels": lambda: levels(matrix, models.LEVELS),
        "states": lambda: levels(matrix, models.LEVELS, with_states=True),
        "ldos": lambda: ldos(system),
    }
    found, _ = {}, solvers["splitting"]()  # the first call also pays for fresh memory
    for task in solvers:
        began = time.process_time()
        found[task] = list(map(float, solvers[task]())), time.process_time() - began
    return found


if __name__ == "__main__":
    model, *fields = sys.argv[1:]
    print(json.dumps([at_field(model, field) for field in fields]))
