"""Traced pauses equal the JVM's own safepoint log."""
import re
import time
from datetime import datetime, timedelta, timezone

import pytest

from harness import jdks, oracle, paths
from harness.process import run
from harness.safepoint_log import is_exact
from harness.tracer import time_of

# One JDK that hands the probes its own durations, and one on which they are taken from timestamps.
BOTH_WAYS_OF_TIMING = pytest.mark.parametrize("jdk", [jdks.SYSTEM, jdks.CONDA[11]])


def test_pauses_equal_the_log(stage, pair):
    jdk, collector = pair
    jvm = stage.jvm(jdk, collector)
    tracer = stage.trace(jvm)
    jvm.do(oracle.MARK, "dump 5", "safepoints 10")
    if collector is not jdks.EPSILON:
        jvm.do("churn 300", "gc 2")
    jvm.finish()
    tracer.finish()

    oracle.assert_traced_exactly(tracer, jvm)
    attach = tracer.only("attach")
    assert (attach["runtime"], attach["collector"]) == ("jvm", collector.name)
    assert re.match(rf"(1\.)?{jdk.major}(\D|$)", attach["runtime_version"])


@pytest.mark.parametrize("jdk", [jdks.SYSTEM, jdks.CONDA[8]])
def test_needs_neither_logging_nor_perf_data(stage, jdk):
    jvm = stage.jvm(jdk, log=None, flags=["-XX:-UsePerfData"])
    tracer = stage.trace(jvm)
    jvm.do("gc 3", "dump 5", "safepoints 7")
    jvm.finish()
    tracer.finish()

    counts = [len(tracer.records("pause", op=op)) for op in ("GenCollectFull", "ThreadDump", "FindDeadlocks")]
    assert counts == [3, 5, 7]


def test_safepoint_of_system_exit_is_not_a_pause(stage):
    jvm = stage.jvm()
    tracer = stage.trace(jvm)
    jvm.do(oracle.MARK)
    jvm.begin("exit 0")
    jvm.finish()
    oracle.assert_traced_exactly(tracer, jvm)


def test_perf_event_uprobes_give_the_same_pauses(stage):
    jvm = stage.jvm()
    tracer = stage.trace(jvm, env={"GCPAUSESNOOP_NO_UPROBE_MULTI": "1"})
    oracle.exercise(jvm)
    oracle.assert_traced_exactly(tracer, jvm)


def test_static_binary_gives_the_same_pauses(stage):
    assert "INTERP" not in run("readelf", "--program-headers", paths.STATIC_TRACER)
    jvm = stage.jvm()
    tracer = stage.trace(jvm, binary=paths.STATIC_TRACER)
    oracle.exercise(jvm)
    oracle.assert_traced_exactly(tracer, jvm)


def jvm_with_blockable_gc_log(stage, jdk):
    """Serial writes its "Pause Full" line before it lets the application go."""
    gc_log = stage.blocked_log()
    return stage.jvm(jdk, flags=[f"-Xlog:gc:file={gc_log.path}::filecount=0"]), gc_log


def hold_in_full_gc(jvm, gc_log):
    gc_log.block()
    jvm.begin("gc 1")
    gc_log.wait_for_writer(jvm)


@BOTH_WAYS_OF_TIMING
def test_pause_longer_than_32_bits_of_nanoseconds(stage, jdk):
    jvm, gc_log = jvm_with_blockable_gc_log(stage, jdk)
    tracer = stage.trace(jvm)
    jvm.do(oracle.MARK, "dump 9")  # Before JDK 13 their median is compared, which takes more than two.
    before = datetime.now(timezone.utc)
    hold_in_full_gc(jvm, gc_log)
    held = datetime.now(timezone.utc)
    time.sleep(2**32 / 1e9)
    gc_log.unblock()
    jvm.finish()

    oracle.assert_traced_exactly(tracer, jvm)
    pause = tracer.only("pause", op="GenCollectFull")
    logged_ns = max(safepoint.total_ns for safepoint in jvm.logged_safepoints())
    assert pause["total_ns"] > 2**32
    assert pause["total_ns"] == pytest.approx(logged_ns, rel=0.05)
    summary = tracer.only("summary")
    assert summary["max_ns"] == pause["total_ns"]
    assert summary["histogram"][-1] == {"le_ns": 1 << (pause["total_ns"] - 1).bit_length(), "count": 1}
    # A record's time is when the pause began, which is seconds from when it ended.
    slack = timedelta(seconds=1)
    assert before - slack < time_of(pause) < held + slack


@BOTH_WAYS_OF_TIMING
def test_pause_under_way_at_the_attach_is_true_or_left_out(stage, jdk):
    jvm, gc_log = jvm_with_blockable_gc_log(stage, jdk)
    hold_in_full_gc(jvm, gc_log)
    tracer = stage.trace(jvm)
    gc_log.unblock()
    jvm.do(oracle.MARK, "dump 10")
    jvm.finish()

    oracle.assert_traced_exactly(tracer, jvm)
    assert len(tracer.records("pause", op="GenCollectFull")) == (1 if is_exact(jdk.major) else 0)


def test_two_tracers_each_see_every_pause(stage):
    jvm = stage.jvm()
    tracers = [stage.trace(jvm), stage.trace(jvm)]
    oracle.exercise(jvm)
    for tracer in tracers:
        oracle.assert_traced_exactly(tracer, jvm)
