"""How a sweep uses ranks, memory and time. The writer is the best that this h5py allows.

python benchmarks/sweep_scaling.py ranks      # two ranks against one, one thread each
python benchmarks/sweep_scaling.py memory     # peak memory per rank at 1 and 10 times the wires
python benchmarks/sweep_scaling.py maps       # the same, with conductance maps
python benchmarks/sweep_scaling.py kernels    # the share of time outside the compiled kernels
python benchmarks/sweep_scaling.py crowd      # 32 ranks against one process, to the bit
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from majofast import _core
from majofast.sweep import SweepConfig, SweepFile, run_sweep

# The command line, followed by this rank's peak memory. VmHWM starts afresh at exec.
MEASURED_RANK = """
import atexit, sys
from pathlib import Path
from majofast.cli.main import main
status = lambda: Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
atexit.register(lambda: sys.__stdout__.write(f"peak {status()}\\n"))
main(["sweep", *sys.argv[1:]])
"""


def launch(ranks: int, *words: object) -> tuple[float, subprocess.CompletedProcess]:
    """Run `python WORDS` on some ranks with one thread each, and time the whole command."""
    mpirun = shutil.which("mpirun", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    command = [mpirun, "-n", ranks, sys.executable, *words, "--threads", 1]
    began = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - began, done


def writer_of(done: subprocess.CompletedProcess) -> str:
    return done.stderr.split("writer: ")[1].split()[0]


def ranks(path: Path, realizations: int = 3) -> None:
    words = ("-m", "majofast.sweep", "--realizations", realizations, "-o", path)
    one, _ = launch(1, *words)
    path.unlink()
    two, done = launch(2, *words)
    print(f"{1500 * realizations:,} wires, writer {writer_of(done)}, start-up included")
    print(f"one rank {one:.1f} s, two ranks {two:.1f} s: {one / two:.2f} times")


def memory(path: Path, realizations: int = 50, *settings: str) -> None:
    # Short wires are the hard case: they give the most rows per second.
    for count in (realizations, 10 * realizations):
        words = ("--length", "0.3,0.6", "--realizations", count, "-o", path, *settings)
        path.unlink(missing_ok=True)
        _, done = launch(2, "-c", MEASURED_RANK, *words)
        lines = (line.split() for line in done.stdout.splitlines())
        peaks = sorted(round(int(line[1]) * 1024e-6) for line in lines if line[0] == "peak")
        print(f"{120 * count:,} wires, writer {writer_of(done)}: peaks of {peaks} MB")


def maps(path: Path, realizations: int = 5) -> None:
    settings = ("outputs=conductance", "map_zeeman=0:2:64", "bias=-0.3:0.3:81")
    memory(path, realizations, *(f"--set={setting}" for setting in settings))


def kernels(path: Path, realizations: int = 50) -> None:
    # The paper's ranges, with cells large enough to be batched as the paper's are.
    config = SweepConfig(sigma="0.1:6:4", length="0.6:15:5", realizations=realizations)
    run_sweep(config.replace(realizations=1), path, progress=False)  # compile
    inside = [0.0]

    def timed(kernel):
        def call(*arguments, **keywords):
            began = time.thread_time()
            result = kernel(*arguments, **keywords)
            inside[0] += time.thread_time() - began
            return result

        return call

    for name in ("levels", "visibility"):
        setattr(_core.Call, name, timed(getattr(_core.Call, name)))
    began = time.process_time()
    result = run_sweep(config, path, threads=1, overwrite=True, progress=False)
    spent = time.process_time() - began
    print(f"{result.wires:,} wires, {inside[0]:.2f} s of CPU in the kernels")
    print(f"outside: {1 - inside[0] / spent:.1%} of {spent:.2f} s of CPU")
    print(f"outside: {1 - inside[0] / result.seconds:.1%} of {result.seconds:.2f} s of wall time")


def crowd(path: Path, realizations: int = 4) -> None:
    words = ("-m", "majofast.sweep", "--preset", "quick", "--realizations", realizations)
    _, done = launch(32, *words, "-o", path)
    config = SweepConfig(preset="quick", realizations=realizations)
    alone = run_sweep(config, path.with_name("alone.h5"), threads=1, progress=False)
    with SweepFile(path) as many, SweepFile(alone.path) as one:
        rows = np.arange(one.rows)
        assert all(
            np.array_equal(many.read(name, rows), one.read(name, rows)) for name in one.outputs
        )
    print(f"32 ranks, writer {writer_of(done)}: {len(rows)} wires equal one process's to the bit")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (ranks, memory, maps, kernels, crowd)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", choices=studies)
    parser.add_argument("--realizations", type=int)
    options = parser.parse_args()
    size = [options.realizations] if options.realizations else []
    with tempfile.TemporaryDirectory(dir=".") as folder:
        studies[options.study](Path(folder) / "sweep.h5", *size)
