"""What the rest of a machine can do to a process: stop it, freeze it, ration its CPU, or compete for that."""
import contextlib
import os
import signal
from pathlib import Path
from typing import Iterator

from . import cgroup
from .process import Argument, Process, wait_until
from .stage import Stage

ONE_CPU: list[Argument] = ["taskset", "--cpu-list", max(os.sched_getaffinity(0))]
# Where sessions are scheduled as groups, it is the group's priority that counts.
FAVOURED: list[Argument] = [
    "sh", "-c", '{ echo -15 > /proc/self/autogroup; } 2>/dev/null; exec nice -n -15 "$@"', "sh"]


def thread_states(process: Process) -> list[str]:
    """The letters that ps shows."""
    states = []
    for thread in Path(f"/proc/{process.pid}/task").iterdir():
        with contextlib.suppress(OSError):  # It has exited.
            states.append((thread / "stat").read_text().rpartition(")")[2].split()[0])
    return states


@contextlib.contextmanager
def stopped(process: Process) -> Iterator[None]:
    process.send_signal(signal.SIGSTOP)
    try:
        wait_until(lambda: set(thread_states(process)) == {"T"}, "every thread has stopped")
        yield
    finally:
        process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def frozen(group: cgroup.Cgroup) -> Iterator[None]:
    """`group` is of v1's freezer, or of v2."""
    control, freeze, thaw = group.path / "freezer.state", "FROZEN", "THAWED"
    if not control.exists():
        control, freeze, thaw = group.path / "cgroup.freeze", "1", "0"
    control.write_text(freeze)
    try:
        yield
    finally:
        control.write_text(thaw)


@contextlib.contextmanager
def quota(group: cgroup.Cgroup, quota_ms: int, period_ms: int) -> Iterator[None]:
    """`group` has the CPU controller, of v1 or v2."""
    control, limit, no_limit = group.path / "cpu.max", f"{quota_ms * 1000} {period_ms * 1000}", "max"
    if not control.exists():
        (group.path / "cpu.cfs_period_us").write_text(str(period_ms * 1000))
        control, limit, no_limit = group.path / "cpu.cfs_quota_us", str(quota_ms * 1000), "-1"
    control.write_text(limit)
    try:
        yield
    finally:
        control.write_text(no_limit)


def limit_memory(group: cgroup.Cgroup, limit_bytes: int) -> None:
    """`group` has the memory controller, of v1 or v2. It gets no swap."""
    settings = {"memory.max": limit_bytes, "memory.swap.max": 0,
                "memory.limit_in_bytes": limit_bytes, "memory.swappiness": 0}
    for name, value in settings.items():
        if (group.path / name).exists():
            (group.path / name).write_text(str(value))


@contextlib.contextmanager
def busy_neighbours(stage: Stage, count: int) -> Iterator[list[Process]]:
    """They spin on the CPU of ONE_CPU."""
    with contextlib.ExitStack() as neighbours:
        started = [stage.process([*ONE_CPU, "sh", "-c", "echo ready; while :; do :; done"])
                   for _ in range(count)]
        for neighbour in started:
            neighbours.enter_context(neighbour).expect(lambda line: line == "ready", "neighbour")
        yield started
