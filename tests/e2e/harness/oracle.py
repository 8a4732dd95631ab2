"""Holds traced pauses against the JVM's own log.

A JVM also pauses of its own accord, at moments that nobody controls, so the attach has no fixed place in
the log. The first FindDeadlocks is the mark instead: only a command causes one, and tests send that command
once the probes are live. The trace must be an unbroken tail of the log that reaches back to the mark.
"""
import statistics
from typing import Sequence

from .jvm import Jvm
from .namespace import Namespace
from .safepoint_log import Safepoint, is_exact
from .stage import Stage
from .tracer import Record, Tracer

MARK = "safepoints 1"
MARK_OP = "FindDeadlocks"
_INEXACT_MEDIAN_NS = 1_000_000


def exercise(jvm: Jvm) -> None:
    """Causes the mark and a few pauses of different kinds, and lets the JVM exit."""
    jvm.do(MARK, "gc 2", "dump 3", "churn 40")
    jvm.finish()


def since_mark(safepoints: Sequence[Safepoint]) -> Sequence[Safepoint]:
    return safepoints[[safepoint.op for safepoint in safepoints].index(MARK_OP):]


def as_safepoints(pauses: Sequence[Record]) -> list[Safepoint]:
    return [Safepoint(pause["op"], pause["total_ns"], pause["ttsp_ns"]) for pause in pauses]


def assert_pauses_equal(pauses: Sequence[Record], log: Sequence[Safepoint], major: int) -> None:
    """The log must be that of a JVM which has exited."""
    traced = as_safepoints(pauses)
    assert len(since_mark(log)) <= len(traced) <= len(log)
    logged = log[-len(traced):]
    assert [pause.op for pause in traced] == [safepoint.op for safepoint in logged]
    if is_exact(major):
        assert traced == logged
        return
    pairs = list(zip(traced, logged))
    assert statistics.median(abs(a.total_ns - b.total_ns) for a, b in pairs) < _INEXACT_MEDIAN_NS
    assert statistics.median(abs(a.ttsp_ns - b.ttsp_ns) for a, b in pairs) < _INEXACT_MEDIAN_NS


def assert_traced_exactly(tracer: Tracer, jvm: Jvm, pid: int | None = None) -> None:
    """For a JVM that has exited. `pid` is the tracer's name for it, if that differs from ours."""
    pid = pid or jvm.pid
    tracer.wait_for("detach", pid=pid)
    pauses = tracer.records("pause", pid=pid)
    assert_pauses_equal(pauses, jvm.logged_safepoints(), jvm.jdk.major)
    assert tracer.only("summary", pid=pid)["pauses"] == len(pauses)
    assert tracer.losses() == []


def assert_still_traces(stage: Stage, host: Namespace, tracer: Tracer) -> None:
    """A host-wide tracer gets a new JVM's pauses right, and then ends normally."""
    jvm = stage.jvm(inside=host)
    pid = host.pid_of(jvm)
    tracer.wait_for("attach", pid=pid)
    exercise(jvm)
    tracer.wait_for("detach", pid=pid)
    tracer.interrupt()
    assert_pauses_equal(tracer.records("pause", pid=pid), jvm.logged_safepoints(), jvm.jdk.major)
