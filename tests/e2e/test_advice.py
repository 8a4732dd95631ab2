"""Advice is given only where it can help."""
import pytest

from harness import disturb, jdks, why
from harness.process import wait_until

LOOP_ADVICE = "-XX:+UseCountedLoopSafepoints"
LATE_NS = 15_000_000


def is_fit(pause):
    return pause.get("ttsp_ns", 0) > LATE_NS and pause["why"]["verdict"] == "slow_to_safepoint" and (
        "stack" in pause["why"]["thread"])


def late_reason(tracer, jvm, command, **fields):
    return why.first_that(is_fit, lambda: why.next_pause(tracer, jvm, command, **fields))["why"]


@pytest.mark.parametrize("flags, is_advised", [
    (["-XX:-UseCountedLoopSafepoints"], True), ([LOOP_ADVICE, "-XX:LoopStripMiningIter=1000000000"], False)])
def test_polls_in_loops_are_advised_only_when_they_are_off(stage, flags, is_advised):
    jvm = stage.jvm(flags=[*why.PROMPT_C2, *flags], wrapper=disturb.FAVOURED)
    jvm.do("warm 0")
    text = late_reason(stage.trace(jvm), jvm, "loop 150", kind="full")["text"]
    assert "Straggler.checksum" in text and (LOOP_ADVICE in text) == is_advised, text


@pytest.mark.parametrize("jdk", why.JDKS)
@pytest.mark.parametrize("command, doing, method, flags", [
    ("clear 400", "clearing a new array", "growBuffer", []),
    ("copy 300", "copying an array", "snapshot", []),
    ("copy 300", "copying an array", "snapshot", ["-Xint"])], ids=["clear", "copy", "interpreted-copy"])
def test_work_inside_the_jvm_is_named_with_its_caller(stage, jdk, command, doing, method, flags):
    flags = [*why.PROMPT_C2, "-Xmx1200m", "-XX:-UseCountedLoopSafepoints", *flags]
    jvm = stage.jvm(jdk, jdks.G1, flags=flags, wrapper=disturb.FAVOURED)
    jvm.do(command)
    tracer = stage.trace(jvm)

    def late_pause():
        """Before JDK 13, the workload's request can join a safepoint that another operation began."""
        jvm.do(command)
        return next(filter(is_fit, tracer.records("pause")), None)

    reason = wait_until(late_pause, "a pause that waited for the thread")["why"]

    assert reason["thread"]["name"] == "batch-job"
    assert f"workloads.Bulk.{method}" in reason["thread"]["stack"], reason
    assert f" in workloads.Bulk.{method} " in reason["text"] and doing in reason["text"], reason
    assert LOOP_ADVICE not in reason["text"]


@pytest.mark.parametrize("jdk, is_advised", [(jdks.CONDA[11], False), (jdks.SYSTEM, True)])
def test_asynchronous_logging_is_advised_only_where_it_exists(stage, jdk, is_advised):
    assert ("-Xlog:async" in blocked_log_advice(stage, jdk)) == is_advised


@pytest.mark.parametrize("jdk", [jdks.SYSTEM, jdks.CONDA[25]])
def test_asynchronous_logging_is_not_advised_when_it_is_on(stage, jdk):
    assert "-Xlog:async" not in blocked_log_advice(stage, jdk, "-Xlog:async")


def blocked_log_advice(stage, jdk, *flags):
    log = stage.blocked_log()
    jvm = stage.jvm(jdk, log=None, flags=[*why.gc_log_flags(jdk, log.path), *flags])
    tracer = stage.trace(jvm, *why.STALL)
    log.block()
    jvm.begin("gc 1")
    text = tracer.wait_for("stall")["why"]["text"]
    log.unblock()
    assert "the JVM's own log" in text and "log less" in text
    return text
