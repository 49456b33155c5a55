"""The reference values from kernels that this machine cannot run as they ship.

NEON runs under QEMU. AVX-512's eight lanes run as portable vectors, which tests all but the three
intrinsics that differ.
"""

import json
import shutil
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import majofast as mf
from majofast.engines.compiled import core

ROOT = Path(__file__).parents[2]
CASES = json.loads((ROOT / "tests/wire/reference.json").read_text())
PARENTS = json.loads((ROOT / "tests/wire/parent.json").read_text())
NATIVE = core.Call
TARGETS = {
    "neon": (["aarch64-linux-gnu-g++", "-static"], ["qemu-aarch64"]),
    "eight lanes": (["g++", "-DMAJOFAST_PORTABLE_WIDTH=8", "-Wno-psabi"], []),
}


def sized(array):
    return np.append(np.size(array), array)


class RemoteCall:
    """Stands in for majofast._core.Call."""

    def __init__(self, process, *arguments):
        self.process, self.self_energy = process, NATIVE(*arguments).self_energy
        profiles, potentials, points = arguments[2:5]
        self.problem = np.hstack([*arguments[:2], *map(sized, [*profiles, potentials, points])])
        self.shape, self.sites = (len(potentials), len(points)), np.size(profiles[0])

    def ask(self, job, *rest, shape=()):
        request = np.hstack([job, self.problem, *rest], dtype=np.float64)
        self.process.stdin.write(sized(request).tobytes())
        self.process.stdin.flush()
        (count,) = np.frombuffer(self.process.stdout.read(8))
        return np.frombuffer(self.process.stdout.read(8 * int(count))).reshape(self.shape + shape)

    def levels(self, curve_length, count):
        return self.ask(0, curve_length, count, shape=(count,)), {}

    def visibility(self):
        return self.ask(1)

    def ring_invariant(self):
        return self.ask(2)

    def conductances(self, energies, dissipation):
        return self.ask(3, sized(energies), dissipation, shape=(-1, 8))

    def local_density(self, energies, dissipation):
        return self.ask(4, sized(energies), dissipation, shape=(-1, 2, self.sites))

    def thermal_conductances(self, biases, *rest):
        return self.ask(5, sized(biases), *rest, shape=(-1, 4)), 0


@pytest.fixture(scope="module", params=TARGETS)
def remote(request, tmp_path_factory):
    compiler, emulator = TARGETS[request.param]
    for program in (compiler[0], *emulator):
        if not shutil.which(program):
            pytest.skip(f"needs {program}")
    folder = tmp_path_factory.mktemp("driver")
    parts = [Path(__file__).with_name("driver.cpp"), ROOT / "csrc/kernels/kernels.cpp"]
    parts += [path for path in ROOT.glob("csrc/solvers/*.cpp") if path.stem != "dispatch"]
    source = folder / "all.cpp"  # one unit reads the standard headers once
    source.write_text("".join(f'#include "{path}"\n' for path in parts))
    flags = ["-std=c++20", "-O1", "-pthread", "-ffp-contract=off", "-Wall", "-Wextra", "-Werror"]
    flags += ["-DMAJOFAST_ISA=baseline", f"-I{ROOT / 'csrc'}"]
    subprocess.run([*compiler, *flags, source, "-o", folder / "driver"], check=True)

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([*emulator, folder / "driver"], **pipes) as process,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(core, "Call", partial(RemoteCall, process))
        yield


@pytest.mark.usefixtures("remote")
@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_reference(case):
    given = mf.Nanowire(**case["wire"]), case["zeeman"], case["potential"]
    leads = mf.Leads(**case["leads"])
    assert (np.abs(mf.splitting(*given) - case["splitting"]) <= case["splitting_tolerance"]).all()
    assert np.abs(mf.visibility(*given, leads=leads) - case["visibility"]).max() <= 1e-7
    if "levels" in case and given[0].sites <= 300:  # emulation is slow
        levels = mf.spectrum(*given, levels=len(case["levels"][0]))
        assert np.abs(levels - case["levels"]).max() <= 1e-9
    if "bias" in case:
        for name, found in mf.conductance(*given, bias=case["bias"], leads=leads).items():
            assert np.abs(found.values - case[name]).max() <= 1e-6


@pytest.mark.usefixtures("remote")
@pytest.mark.parametrize("case", PARENTS[2::2], ids=lambda case: case["name"])
def test_parent(case, monkeypatch):
    given = mf.Nanowire(**case["wire"]), case["zeeman"], case["potential"]
    assert np.abs(mf.spectrum(*given, levels=2) - case["levels"]).max() <= 1e-9
    assert mf.ring_invariant(*given).tolist() == case["ring_invariant"]
    density = mf.ldos(*given, energy=case["ldos_energy"], dissipation=case["ldos_dissipation"])
    assert np.abs(density[-1] - case["ldos_at_last_field"]).max() <= 1e-6
    options = {"leads": mf.Leads(**case["leads"]), "dissipation": case["dissipation"]}
    for name, found in mf.conductance(*given, bias=case["bias"], **options).items():
        assert np.abs(found.values - case[name]).max() <= 1e-6
    warm = mf.conductance(*given, temperature=0.1, **options)
    monkeypatch.setattr(core, "Call", NATIVE)
    assert np.abs(warm - mf.conductance(*given, temperature=0.1, **options)).to_array().max() < 1e-5
