"""A blocked JVM log is reported while it blocks and afterwards, with the thread and the path."""
import pytest

from harness import jdks, why
from harness.jvm import NO_PERIODIC_SAFEPOINTS
from harness.process import wait_until
from harness.safepoint_log import is_exact

each_jdk = pytest.mark.parametrize("jdk", why.JDKS)
each_newer_jdk = pytest.mark.parametrize("jdk", why.JDKS[1:])
HELD_NS = 4 * why.STALL_NS


def logging_jvm(stage, jdk, collector, selection="gc", flags=()):
    log = stage.blocked_log()
    flags = [*why.gc_log_flags(jdk, log.path, selection), *flags]
    return stage.jvm(jdk, collector, log=None, flags=flags), log


def block(jvm, log, command, room_bytes=0):
    """Returns the thread that the log holds."""
    log.block(room_bytes)
    jvm.begin(command)
    return log.wait_for_writer(jvm)


def release(jvm, log):
    wait_until(lambda: log.unblock() or jvm.is_done(), "the JVM has caught up")


def longest(tracer, jvm, type):
    """Ends both."""
    jvm.finish()
    tracer.finish()
    return max(tracer.records(type), key=lambda record: record["total_ns"])


def assert_blames_the_write(record, writer, log):
    reason = record["why"]
    assert reason["verdict"] == "blocked_io", reason
    assert str(log.path) in reason["text"]
    why.assert_writing(reason["thread"], writer, log.path)
    if record["type"] == "stall":
        thread, = [thread for thread in record["threads"] if thread["tid"] == writer]
        why.assert_writing(thread, writer, log.path)
    else:
        why.assert_verdict(record, "blocked_io")
        assert record["total_ns"] >= HELD_NS


@each_jdk
def test_g1_pause_blocks_on_its_log(stage, jdk):
    jvm, log = logging_jvm(stage, jdk, jdks.G1)
    tracer = stage.trace(jvm, *why.STALL)
    writer = block(jvm, log, "young 1 0")
    tracer.wait_for("stall", nth=3, what="pause")
    release(jvm, log)
    pause = longest(tracer, jvm, "pause")

    stalls = tracer.records("stall")
    why.assert_growing(stalls)
    for record in (*stalls, pause):
        assert_blames_the_write(record, writer, log)
        assert record["op"] == pause["op"]
        assert not record.get("elapsed_is_lower_bound")
    assert pause["kind"] == "young" and pause["total_ns"] >= stalls[-1]["elapsed_ns"]
    assert pause["why"]["thread"]["name"] == "VM Thread"
    assert why.has_frame(pause["why"]["thread"], "VM_Operation::evaluate")
    assert jdk.major < 17 or "-Xlog:async" in pause["why"]["text"]
    cure = "-Xlog:async" if jdk.major >= 17 else "write less"
    finding = why.assert_finding(tracer, "blocked_io", ["VM Thread"], cure)
    assert str(log.path) in finding["text"] and len(tracer.only("summary")["findings"]) == 1


@each_jdk
def test_tracer_started_during_the_block(stage, jdk):
    jvm, log = logging_jvm(stage, jdk, jdks.G1)
    writer = block(jvm, log, "young 1 0")
    tracer = stage.trace(jvm, *why.STALL)
    stall = why.wait_for_stall(tracer, "pause", elapsed_ns=2 * why.STALL_NS)
    release(jvm, log)
    jvm.finish()
    tracer.finish()

    assert_blames_the_write(stall, writer, log)
    assert stall["elapsed_is_lower_bound"] is True
    assert stall["op"].startswith("G1")
    pauses = tracer.records("pause", op=stall["op"])
    assert len(pauses) == is_exact(jdk.major)
    for pause in pauses:
        why.assert_consistent(pause)
        assert pause["total_ns"] > stall["elapsed_ns"]
        assert pause["why"]["verdict"] in ("unknown", "blocked_io")


@each_newer_jdk
def test_pause_that_waits_for_the_log_lock_takes_its_holders_cause(stage, jdk):
    # G1's service thread logs each of its periodic tasks.
    jvm, log = logging_jvm(stage, jdk, jdks.G1, "gc+task=debug")
    tracer = stage.trace(jvm, *why.STALL)
    log.block()
    writer = log.wait_for_writer(jvm)
    jvm.begin("young 1 0")
    stall = why.wait_for_stall(tracer, "pause", HELD_NS)
    release(jvm, log)
    pause = longest(tracer, jvm, "pause")

    for record in (tracer.wait_for("stall", what="log_write"), stall, pause):
        assert_blames_the_write(record, writer, log)
    assert pause["why"]["thread"]["name"] == "G1 Service"


@each_newer_jdk
def test_zgc_allocation_stall_takes_the_collectors_cause(stage, jdk):
    # Only the threads that drive a cycle write these lines, and they do so outside pauses.
    jvm, log = logging_jvm(stage, jdk, jdks.ZGC, "gc+load")
    tracer = stage.trace(jvm, *why.STALL)
    writer = block(jvm, log, "churn 300")
    stall = why.wait_for_stall(tracer, "alloc_stall", 2 * HELD_NS)
    tracer.wait_for("stall", 3, what="alloc_stall", time=stall["time"])
    release(jvm, log)
    alloc_stall = longest(tracer, jvm, "alloc_stall")

    for record in (tracer.wait_for("stall", what="log_write"), stall, alloc_stall):
        assert_blames_the_write(record, writer, log)
    assert "main" in {thread["name"] for thread in stall["threads"]}
    assert alloc_stall["thread"]["name"] == "main" and alloc_stall["total_ns"] >= stall["elapsed_ns"]
    why.assert_growing(tracer.records("stall", what="alloc_stall", time=stall["time"]))
    assert not any(why.share(pause, "blocked_io") for pause in tracer.records("pause"))


@each_newer_jdk
def test_zgc_hang_that_began_before_the_attach(stage, jdk):
    jvm, log = logging_jvm(stage, jdk, jdks.ZGC, "gc+load")
    writer = block(jvm, log, "churn 300")
    tracer = stage.trace(jvm, *why.STALL, "--stall-cycle", why.STALL[1])
    stalls = {what: why.wait_for_stall(tracer, what) for what in ("log_write", "cycle", "alloc_stall")}

    for stall in stalls.values():
        assert_blames_the_write(stall, writer, log)
    assert stalls["log_write"]["elapsed_is_lower_bound"] is stalls["cycle"]["elapsed_is_lower_bound"] is True


@each_newer_jdk
def test_zgc_with_a_verbose_log(stage, jdk):
    """Any thread may be the one that blocks."""
    jvm, log = logging_jvm(stage, jdk, jdks.ZGC, "gc*=debug")
    tracer = stage.trace(jvm, *why.STALL)
    writer = block(jvm, log, "churn 300")
    stalls = wait_until(lambda: [stall for stall in tracer.records("stall")
                                 if stall["what"] in ("log_write", "pause")], "the write is reported")
    assert_blames_the_write(stalls[0], writer, log)


@each_newer_jdk
def test_blocked_asynchronous_log_is_blamed_for_no_pause(stage, jdk):
    jvm, log = logging_jvm(stage, jdk, jdks.G1, flags=["-Xlog:async"])
    tracer = stage.trace(jvm, "--stall", "500ms")
    writer = block(jvm, log, "gc 1")
    stall = why.wait_for_stall(tracer, "log_write")
    jvm.do("ring 19", "churn 100", "gc 2")
    release(jvm, log)
    jvm.finish()
    tracer.finish()

    why.assert_writing(stall["why"]["thread"], writer, log.path)
    assert stall["why"]["thread"]["name"] == "AsyncLog Thread"
    assert len(tracer.records("pause", cause="System.gc()")) == 3
    assert "blocked_io" not in tracer.only("summary")["verdicts_ns"]


@pytest.mark.parametrize("jdk", [jdks.CONDA[8], jdks.CONDA[11]])
def test_blocked_last_line_prolongs_the_pause(stage, jdk):
    stopped_time = ["-XX:+PrintGCApplicationStoppedTime"] if jdk.major == 8 else []
    jvm, log = logging_jvm(stage, jdk, jdks.SERIAL, "safepoint",
                           [*stopped_time, *NO_PERIODIC_SAFEPOINTS, "-XX:-UseBiasedLocking"])
    tracer = stage.trace(jvm, *why.STALL)
    # JDK 8 writes once its buffer is full. 11 writes three short lines first, which are given room.
    writer = block(jvm, log, "safepoints 100", room_bytes=0 if jdk.major == 8 else 130)
    stall = why.wait_for_stall(tracer, "pause", HELD_NS)
    release(jvm, log)
    pause = longest(tracer, jvm, "pause")

    assert why.has_frame(stall["why"]["thread"], "RuntimeService::record_safepoint_end")
    for record in (stall, pause):
        assert_blames_the_write(record, writer, log)
        assert record["op"] == "FindDeadlocks"
    assert pause["total_ns"] >= stall["elapsed_ns"]


@each_newer_jdk
def test_blocked_last_line_is_no_pause(stage, jdk):
    jvm, log = logging_jvm(stage, jdk, jdks.SERIAL, "safepoint", NO_PERIODIC_SAFEPOINTS)
    tracer = stage.trace(jvm, *why.STALL)
    writer = block(jvm, log, "safepoints 1")
    stall = why.wait_for_stall(tracer, "log_write", HELD_NS)
    release(jvm, log)
    pause = longest(tracer, jvm, "pause")

    assert_blames_the_write(stall, writer, log)
    assert tracer.records("stall", what="pause") == []
    assert pause["total_ns"] < HELD_NS
    assert "blocked_io" not in tracer.only("summary")["verdicts_ns"]
