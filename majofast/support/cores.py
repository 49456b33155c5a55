"""How many cores this process may keep busy."""

import math
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

from majofast.support.checks import whole_number

MAX_THREADS = 4096
# Ranks on this node, as MPICH, Intel MPI, Open MPI and MVAPICH announce them.
_LOCAL_RANK_COUNTS = ("MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE")


def default_threads() -> int:
    """The cores that this process may use, shared out between the MPI ranks of its node."""
    on_node = os.cpu_count() or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else on_node
    return max(1, min(allowed, math.ceil(min(on_node, cpu_quota())) // _ranks_on_node()))


def thread_count(threads: int | None) -> int:
    """The checked number of threads."""
    if threads is None:
        return default_threads()
    return whole_number("threads", threads, 1, MAX_THREADS)


@cache
def cpu_quota(root: Path = Path("/")) -> float:
    """The cores' worth of time that this process's control groups allow, or infinity."""
    return min(map(_quota_of, _control_groups(root)), default=math.inf)


def _control_groups(root: Path) -> Iterator[Path]:
    """The folders of our groups and their parents. A container sees its own at the top."""
    try:
        lines = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:  # not Linux
        return
    for line in lines:
        _, controllers, name = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):  # version 2, or version 1
            group = PurePosixPath(name.lstrip("/"))
            mount = root / "sys/fs/cgroup" / ("cpu" if controllers else "")
            yield from (mount / folder for folder in (group, *group.parents))


def _quota_of(group: Path) -> float:
    for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        try:
            quota, period = " ".join((group / name).read_text() for name in files).split()
        except OSError:
            continue
        return int(quota) / int(period) if quota.isdigit() else math.inf  # "max" or -1
    return math.inf


def _ranks_on_node() -> int:
    for name in _LOCAL_RANK_COUNTS:
        if os.environ.get(name, "").isdigit():
            return max(1, int(os.environ[name]))
    # srun writes a list such as "32(x4),16"; the first count is the largest.
    count = os.environ.get("SLURM_STEP_TASKS_PER_NODE", "").split(",")[0].split("(")[0]
    return max(1, int(count)) if count.isdigit() else 1
