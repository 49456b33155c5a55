import decimal
import json
from pathlib import Path

import numpy as np
import pytest

import majofast as mf
from majofast.wire.leads import self_energy

REFERENCE = json.loads((Path(__file__).parent / "reference.json").read_text())


@pytest.fixture(params=mf.instruction_sets())
def every_instruction_set(request, monkeypatch):
    monkeypatch.setenv("MAJOFAST_ISA", request.param)


def pytest_generate_tests(metafunc):
    for name, needs in (("case", "splitting"), ("levels_case", "levels"), ("bias_case", "bias")):
        if name in metafunc.fixturenames:
            cases = [case for case in REFERENCE if needs in case]
            metafunc.parametrize(name, cases, ids=[case["name"] for case in cases])


class ManyDigits:
    """Plain Gaussian elimination, with so many digits that stability does not matter."""

    digits = 150

    def pivots(self, rows):
        with decimal.localcontext(prec=self.digits):
            rows = [{c: decimal.Decimal(x) for c, x in row.items() if x} for row in rows]
            for k, row in enumerate(rows):
                pivot = row.pop(k)
                for later in rows[k + 1 : k + 8]:
                    if k in later:
                        factor = later.pop(k) / pivot
                        for c, x in row.items():
                            later[c] = later.get(c, 0) - factor * x
                yield pivot

    def levels_below(self, energy, wire, zeeman, potential):
        matrix = mf.hamiltonian(wire, zeeman, potential, format="sparse").tolil()
        rows = [dict(zip(c, x, strict=True)) for c, x in zip(matrix.rows, matrix.data, strict=True)]
        with decimal.localcontext(prec=self.digits):
            for k, row in enumerate(rows):
                row[k] = decimal.Decimal(row.get(k, 0)) - decimal.Decimal(energy)
        return sum(pivot < 0 for pivot in self.pivots(rows)) - 2 * wire.sites

    def is_lowest_level(self, level, wire, zeeman, potential):
        error = max(min(1e-9, 1e-6 * level), 1e-14 * level)
        below, above = (
            self.levels_below(level + step, wire, zeeman, potential) for step in (-error, error)
        )
        return below == 0 and above >= 1

    def visibility(self, wire, zeeman, potential, leads):
        """det(H + Σ_L† + Σ_R) / det(H + Σ_L + Σ_R), in the basis that makes both real."""
        t, s, flip = wire.hopping, wire.spin_orbit, np.array([[0.0, 1], [-1, 0]])
        barrier = np.full(leads.barrier_sites, leads.barrier_height)
        onsite = 2 * t - wire.mu + np.concatenate([barrier, potential, barrier])
        pairing = np.pad(wire.pairing, leads.barrier_sites)
        a, b, d = self_energy(t, s, np.array([leads.matched(wire, zeeman).mu]), np.array([zeeman]))[
            :, 0
        ]
        hop = np.kron(np.eye(2), -t * np.eye(2) - s * flip)

        def lead(sigma):
            return np.kron(np.eye(2), sigma.real) - np.kron(flip, sigma.imag)

        def rows(left):
            last = len(onsite) - 1
            for j in range(last + 1):
                block = np.kron(np.eye(2), [[onsite[j], zeeman], [zeeman, onsite[j]]])
                block += pairing[j] * np.kron(np.diag([1, -1]), flip)
                block += (j == 0) * lead(left) + (j == last) * lead(np.array([[a, b], [b, d]]))
                for row in np.hstack([hop.T * (j > 0), block, hop * (j < last)]).tolist():
                    yield dict(enumerate(row, 4 * j - 4))

        left = np.array([[d, b], [b, a]])
        top, bottom = (list(self.pivots(rows(sigma))) for sigma in (left.conj(), left))
        return float(np.prod([x / y for x, y in zip(top, bottom, strict=True)]))


@pytest.fixture(scope="session")
def many_digits():
    return ManyDigits()
