"""Provokes pauses and stalls, and examines the reasons given for them."""
import time
from pathlib import Path
from typing import Any, Callable

from . import jdks
from .jvm import Jvm
from .process import PATIENCE_S, wait_until
from .tracer import Record, Tracer, time_of

JDKS = (jdks.CONDA[8], jdks.SYSTEM, jdks.CONDA[25])
WORK = {"gc_work", "vm_work"}
# What any pause may meet on a busy machine.
BLAMELESS = WORK | {"cpu_contended", "unknown"}
VERDICTS = BLAMELESS | {
    "slow_to_safepoint", "cpu_throttled", "blocked_io", "page_faults", "lock_wait", "suspended"}

STALL_NS = 100_000_000
STALL = ("--stall", f"{STALL_NS // 1000}us")
SLOW = ("--slow", "100ms")
# Methods are compiled as soon as they are hot, and by C2.
PROMPT_C2 = ["-Xbatch", "-XX:-TieredCompilation"]
LOOPER, READER = "quarterly-report-builder", "search-index-reader"


def gc_log_flags(jdk: jdks.Jdk, path: Path, selection: str = "gc") -> list[str]:
    if jdk.major == 8:
        return [f"-Xloggc:{path}", "-XX:+PrintGCDetails"]
    return [f"-Xlog:{selection}:file={path}:none:filecount=0"]


def next_pause(tracer: Tracer, jvm: Jvm, command: str, **fields: object) -> Record:
    """The pause with these fields that the command causes."""
    seen = len(tracer.records("pause", **fields))
    jvm.do(command)
    return tracer.wait_for("pause", seen + 1, **fields)


def get_into_collection(jvm: Jvm, command: str) -> None:
    """Returns early in the long collection that the command causes."""
    idle_ns = jvm.cpu_ns()
    jvm.begin(command)
    wait_until(lambda: jvm.cpu_ns() > idle_ns + 30_000_000, "the collection is under way")


def first_that(is_fit: Callable[[Record], object], provoke: Callable[[], Record]) -> Record:
    """Provokes records until one is fit to be judged."""
    deadline = time.monotonic() + PATIENCE_S
    while not is_fit(record := provoke()):
        assert time.monotonic() < deadline, f"no record was fit to be judged; the last was {record}"
    return record


def had_the_cpu(record: Record) -> bool:
    """If not, the machine was busy with something else, and the verdict is right to say so."""
    return share(record, "cpu_contended") < 0.2


def shows_late_thread(pause: Record) -> bool:
    """Its stack is taken while it runs, so the tracer must have had a CPU in time."""
    return "stack" in pause["why"].get("thread", {})


def was_late(pause: Record, least_ns: float) -> bool:
    return had_the_cpu(pause) and pause["ttsp_ns"] > least_ns and shows_late_thread(pause)


def share(record: Record, verdict: str) -> float:
    fraction: float = record["why"]["parts_ns"].get(verdict, 0) / record["total_ns"]
    return fraction


def assert_consistent(record: Record) -> None:
    why = record["why"]
    parts = why["parts_ns"]
    assert sum(parts.values()) == record["total_ns"], record
    assert parts.keys() <= VERDICTS and min(parts.values()) > 0, why
    assert parts[why["verdict"]] == max(parts.values()), why
    assert why["text"] and "\n" not in why["text"], why


def assert_verdict(record: Record, verdict: str, at_least: float = 0.5) -> dict[str, Any]:
    """Returns the record's `why`."""
    why: dict[str, Any] = record["why"]
    assert_consistent(record)
    assert why["verdict"] == verdict and share(record, verdict) >= at_least, why
    return why


def assert_writing(thread: Record, tid: int, path: Path) -> None:
    assert (thread["tid"], thread.get("blocked_in"), thread.get("path")) == (tid, "write", str(path)), thread
    assert thread["name"] and len(thread["stack"]) > 2, thread


def has_frame(thread: Record, part: str) -> bool:
    return any(part in frame for frame in thread.get("stack", []))


def wait_for_stall(tracer: Tracer, what: str, elapsed_ns: int = 0, **fields: object) -> Record:
    """The first stall of this kind that has lasted so long."""
    nth = 1
    while (stall := tracer.wait_for("stall", nth, what=what, **fields))["elapsed_ns"] < elapsed_ns:
        nth += 1
    return stall


def assert_growing(stalls: list[Record]) -> None:
    """They tell of one hang, from the threshold on, at growing intervals."""
    elapsed = [stall["elapsed_ns"] for stall in stalls]
    assert len(elapsed) >= 3 and elapsed[0] >= STALL_NS, elapsed
    assert all(ns >= STALL_NS << index for index, ns in enumerate(elapsed)), elapsed
    began = [time_of(stall) for stall in stalls]
    assert (max(began) - min(began)).total_seconds() < STALL_NS / 1e9, began


def assert_finding(tracer: Tracer, name: str, culprits: list[str], cure: str) -> Record:
    """The verdict has become a finding, in place of a plain long pause. `cure` is a part of its cure."""
    finding = tracer.wait_for("finding", finding=name)
    assert [thread["name"] for thread in finding["threads"]] == culprits, finding
    assert cure in finding["cure"] and cure not in finding["text"], finding
    assert tracer.records("finding", finding="long_pause", time=finding["time"]) == []
    return finding
