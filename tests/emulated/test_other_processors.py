"""The reference values from kernels that this machine cannot run as they ship.

NEON runs under QEMU. AVX-512's eight lanes run as portable vectors, which tests all but the two
intrinsics that differ.
"""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import majofast as mf
from majofast.wire.compiled import core

ROOT = Path(__file__).parents[2]
CASES = json.loads((ROOT / "tests/wire/reference.json").read_text())
TARGETS = {
    "neon": (["aarch64-linux-gnu-g++", "-static"], ["qemu-aarch64"]),
    "eight lanes": (["g++", "-DMAJOFAST_PORTABLE_WIDTH=8", "-Wno-psabi"], []),
}


class RemoteCore:
    """Stands in for the functions of majofast._core."""

    def __init__(self, process):
        self.process = process

    def ask(self, job, wires, zeeman, *rest):
        parts = (job, *wires[2].shape, len(zeeman), *wires, zeeman, *rest)
        request = np.concatenate([np.ravel(part) for part in parts], dtype=np.float64)
        self.process.stdin.write(np.append(len(request), request).tobytes())
        self.process.stdin.flush()
        (count,) = np.frombuffer(self.process.stdout.read(8))
        return np.frombuffer(self.process.stdout.read(8 * int(count)))

    def levels(self, wires, zeeman, scale, count, *_):
        return self.ask(0, wires, zeeman, scale, count).reshape(-1, len(zeeman), count), {}

    def zero_modes(self, wires, zeeman, *rest):
        return self.ask(1, wires, zeeman, *rest[:-2]).reshape(-1, 2, 4, 4, len(zeeman))

    def scatter(self, wires, zeeman, *rest):
        return self.ask(2, wires, zeeman, *rest[:-2]).reshape(-1, 4, len(zeeman))


@pytest.fixture(scope="module", params=TARGETS)
def remote(request, tmp_path_factory):
    compiler, emulator = TARGETS[request.param]
    for program in (compiler[0], *emulator):
        if not shutil.which(program):
            pytest.skip(f"needs {program}")
    folder = tmp_path_factory.mktemp("driver")
    sources = [Path(__file__).with_name("driver.cpp"), ROOT / "csrc/kernels/kernels.cpp"]
    sources += [path for path in ROOT.glob("csrc/solvers/*.cpp") if path.stem != "dispatch"]
    flags = ["-std=c++20", "-O2", "-pthread", "-ffp-contract=off", "-Wall", "-Wextra", "-Werror"]
    flags += ["-DMAJOFAST_ISA=baseline", f"-I{ROOT / 'csrc'}"]
    subprocess.run([*compiler, *flags, *sources, "-o", folder / "driver"], check=True)

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([*emulator, folder / "driver"], **pipes) as process,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(core, "Wires", lambda *arrays: arrays)
        for name in ("levels", "zero_modes", "scatter"):
            patch.setattr(core, name, getattr(RemoteCore(process), name))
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
