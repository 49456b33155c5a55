"""How a sweep uses ranks, memory and time. The writer is the best that this h5py allows.

python benchmarks/sweep_scaling.py ranks      # two ranks against one, one thread each
python benchmarks/sweep_scaling.py memory     # peak memory per rank at 1 and 10 times the wires
python benchmarks/sweep_scaling.py maps       # the same, with conductance maps
python benchmarks/sweep_scaling.py kernels    # the share of time outside the compiled kernels
python benchmarks/sweep_scaling.py batches    # sweeps at one field, against parameter_map
python benchmarks/sweep_scaling.py start      # what each of 64 ranks takes before any work
python benchmarks/sweep_scaling.py crowd      # the bare command on 256 ranks against one process
"""

import argparse
import logging
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import h5py
import numpy as np

import majofast as mf
from majofast import _core
from majofast.sweep import SweepConfig, run_sweep

MPIRUN = shutil.which("mpirun", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
# The command line, followed by this rank's peak memory. VmHWM starts afresh at exec.
MEASURED_RANK = """
import atexit, sys
from functools import partial
from pathlib import Path
from majofast.cli.main import main
status = lambda: Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
atexit.register(lambda: sys.__stdout__.write(f"peak {status()}\\n"))
main(["sweep", *sys.argv[1:]])
"""

# The command line, with each rank's memory once it has computed. PSS divides shared pages among
# the processes that use them.
STARTED_RANK = """
import sys
from functools import partial
from pathlib import Path
from majofast.cli.main import main
from majofast.sweep.workers import Workers
close = Workers.close
def measured(workers):
    size = Path("/proc/self/smaps_rollup").read_text().split("Pss:")[1].split()[0]
    sys.__stdout__.write(f"pss {size}\\n")
    close(workers)
Workers.close = measured
main(["sweep", *sys.argv[1:]])
"""


def launch(ranks: int, *words: object) -> tuple[float, subprocess.CompletedProcess]:
    """Run `python WORDS` on some ranks with one thread each, and time the whole command."""
    command = [MPIRUN, "-n", ranks, sys.executable, *words, "--threads", 1]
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


def batches(path: Path, count: int = 2000) -> None:
    wire, settings = mf.Nanowire(3), {"sigma": 0.5, "length": 3, "zeeman": 1.2, "realizations": 1}
    mus, potential = np.linspace(-1, 3, count), mf.gaussian_disorder(wire, 0.5)
    cases = {
        "mu": {"mu": mus},
        "delta": {"delta": f"0.1:0.4:{count}"},
        "alpha": {"alpha": f"0.1:0.9:{count}"},
        "mass": {"mass": f"0.012:0.04:{count}"},
        "parent_gap": {"parent_gap": f"0.2:2:{count}"},
        "delta with a parent": {"delta": f"0.1:0.4:{count}", "parent_gap": 0.3},
        "drawn mu": {"mu": {"uniform": [0, 2]}, "realizations": count},
    }
    logging.getLogger("majofast").setLevel("WARNING")

    def per_point(work) -> float:
        return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=5)) / count

    def sweep(config: SweepConfig) -> None:
        path.unlink(missing_ok=True)
        run_sweep(config, path, threads=1)

    mapped = per_point(lambda: mf.parameter_map(wire, 1.2, potential, mu=mus, threads=1))
    for name, case in cases.items():
        swept = per_point(partial(sweep, SweepConfig(**settings | case)))
        print(f"{name}: {swept * 1e6:.1f} µs a point, {swept / mapped:.1f} times parameter_map's")


def start(path: Path, ranks: int = 64) -> None:
    words = ("--sigma", 1, "--length", 0.1, "--realizations", 2 * ranks, "-o", path)
    _, done = launch(ranks, "-c", STARTED_RANK, *words)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    lines = (line.split() for line in done.stdout.splitlines())
    sizes = [int(line[1]) * 1024e-6 for line in lines if line[0] == "pss"]
    print(f"{ranks} ranks: {(used.ru_utime + used.ru_stime) / ranks:.2f} s of processor time each")
    print(f"{sum(sizes) / ranks:.0f} MB each, and {max(sizes):.0f} MB at most")


def crowd(path: Path, ranks: int = 256) -> None:
    for name, words in (("many", [MPIRUN, "-n", str(ranks)]), ("one", [])):
        (folder := path.with_name(name)).mkdir()
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([*words, sys.executable, "-m", "majofast.sweep"], cwd=folder, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        print(f"{name}: {seconds:.0f} s of processor time", flush=True)
    paths = (path.with_name(name) / "sweep.h5" for name in ("many", "one"))
    with h5py.File(next(paths)) as many, h5py.File(next(paths)) as one:
        assert one["done"][...].all()
        assert all(many[name][...].tobytes() == one[name][...].tobytes() for name in one)
    print(f"the file of {ranks} ranks equals one process's to the bit")


if __name__ == "__main__":
    studies = {
        study.__name__: study for study in (ranks, memory, maps, kernels, batches, start, crowd)
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", choices=studies)
    parser.add_argument("size", type=int, nargs="?", help="the ranks, or the realizations")
    options = parser.parse_args()
    size = [options.size] if options.size else []
    with tempfile.TemporaryDirectory(dir=".") as folder:
        studies[options.study](Path(folder) / "sweep.h5", *size)
