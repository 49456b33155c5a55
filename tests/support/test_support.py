import io
import logging
import math
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from majofast.errors import InputError
from majofast.support import checks, cores, progress, workers
from majofast.support.files import replacing, user_path
from majofast.support.ranges import parse_range

V1, V2 = "3:cpu,cpuacct:/pod/job\n2:memory:/x\n", "0::/pod/job\n"


@pytest.mark.parametrize(
    ("groups", "files", "quota"),
    [
        (V2, {"pod/job/cpu.max": "max 100000", "pod/cpu.max": "250000 100000"}, 2.5),
        (V2, {"cpu.max": "50000 100000\n"}, 0.5),
        (V2, {"cpu.max": "max 100000"}, math.inf),
        (V1, {"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
        (V1, {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, math.inf),
    ],
)
def test_a_containers_quota_is_read(tmp_path, groups, files, quota):
    tree = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (tree | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cores.cpu_quota(tmp_path) == quota


@pytest.fixture
def node(monkeypatch):
    """A node of 64 cores. The function that is returned binds this process, and sets variables."""
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(cores, "cpu_quota", lambda: math.inf)

    def start(bound_to=range(64), **variables):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(bound_to), raising=False)
        monkeypatch.setattr(os, "environ", {name: str(value) for name, value in variables.items()})

    return start


@pytest.mark.parametrize(("quota", "ranks", "threads"), [(0.5, 1, 1), (8, 2, 4), (math.inf, 2, 32)])
def test_ranks_share_the_quota(node, monkeypatch, quota, ranks, threads):
    node(MPI_LOCALNRANKS=ranks)
    monkeypatch.setattr(cores, "cpu_quota", lambda: quota)
    assert cores.default_threads() == threads


@pytest.mark.parametrize(
    ("variables", "threads"),
    [
        ({"PMI_LOCAL_SIZE": 8}, 8),
        ({"PALS_LOCAL_SIZE": 16}, 4),
        ({"SLURM_STEP_TASKS_PER_NODE": "2,62"}, 1),
        ({"SLURM_STEP_TASKS_PER_NODE": "2,62", "SLURM_NODEID": 0}, 32),
        ({"SLURM_STEP_TASKS_PER_NODE": "32(x2),4", "SLURM_NODEID": 2}, 16),
        ({"NCPUS": 8}, 8),
        ({"NCPUS": 8, "MPI_LOCALNRANKS": 4}, 2),
        ({"NSLOTS": 6}, 6),
        ({"LSB_DJOB_NUMPROC": 32, "PMI_RANK": 0, "PMI_SIZE": 16, "MPI_LOCALNRANKS": 4}, 2),
    ],
)
def test_launchers_and_queues_are_heard(node, variables, threads):
    node(**variables)
    assert cores.default_threads() == threads


@pytest.mark.parametrize(
    ("own", "others", "threads"),
    [
        (range(64), [range(64)] * 2, 21),
        (range(8), [range(8)] * 7, 1),  # a job that is confined to a part of the node
        (range(32), [range(32), *[range(32, 64)] * 6], 16),  # bound to sockets, unevenly
        (range(60), [[60], [61]], 60),
    ],
)
def test_ranks_that_know_each_other_need_no_variable(node, own, others, threads):
    node(own)
    assert cores.threads_among([set(bound) for bound in (own, *others)]) == threads


def test_masked_values_are_refused_and_an_empty_mask_is_not():
    hidden = np.ma.masked_greater([1.0, 9.0], 5)
    for values in (hidden, [hidden, hidden], list(hidden)):
        with pytest.raises(InputError, match="potential has masked values"):
            checks.real_array("potential", values)
    with pytest.raises(InputError, match="masked"):
        checks.number("mu", hidden[1])
    assert checks.axis("zeeman", np.ma.array([1, 2])).tolist() == [1, 2]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a").write_text("old")
    with pytest.raises(ZeroDivisionError), replacing(path) as draft:
        draft.write_text(f"{draft.write_text('half') / 0}")
    assert [child.read_text() for child in tmp_path.iterdir()] == ["old"]


def test_paths_and_ranges_as_they_are_typed(monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    assert [str(user_path(name)) for name in ("~/a", "~$b.xlsx")] == ["/home/me/a", "~$b.xlsx"]
    assert parse_range("x", "−0.3 : 0.6 : 4").values()[1] == 0


def test_progress_is_quiet_for_quick_work_and_inside_other_work(monkeypatch, caplog):
    assert list(progress.tracked("ab", "quick")) == ["a", "b"]
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", 0)
    with progress.Progress("outer", 4) as outer:
        list(progress.tracked("ab", "inner"))
        outer.advance(1, "1 wire")
    assert [message.split(" after")[0] for message in caplog.messages] == ["outer: 25%, 1 wire"]


def test_a_worker_shows_no_progress_of_its_own(monkeypatch, caplog):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", 0)
    assert list(workers.one_ahead(progress.tracked(range(3), "inner"))) == [0, 1, 2]
    assert not caplog.messages
    assert list(progress.tracked(range(3), "outer"))
    assert caplog.messages


def test_the_time_left_of_resumed_work_goes_by_this_run_alone(monkeypatch, caplog):
    clock = SimpleNamespace(monotonic=iter([0.0, 10.0]).__next__)
    monkeypatch.setattr(progress, "time", clock)
    with progress.Progress("work", 10) as bar:
        bar.resume(6)
        bar.advance()
    assert caplog.messages == ["work: 70% after 10 s, about 30 s left"]


@pytest.mark.parametrize("level", [logging.INFO, logging.WARNING])
def test_a_terminal_gets_a_bar_unless_the_logger_is_silenced(monkeypatch, caplog, level):
    caplog.set_level(level, "majofast")
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda _: True})()
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    list(progress.tracked("ab", "work"))
    assert ("work:  50%|" in terminal.getvalue()) == (level == logging.INFO)


def test_a_line_is_said_once_whether_or_not_the_host_logs():
    script = (
        "import logging; from majofast.support.progress import log; log.info('a');"
        "logging.basicConfig(format='host %(message)s'); log.info('b');"
        "log.setLevel('WARNING'); log.info('c')"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stderr == "a\nhost b\n"
