"""A hang that has not ended when the process dies, or tracing stops, is still counted."""
import contextlib
import json
import signal
from pathlib import Path

import pytest

from harness import disturb, dotnets, jdks, made_up, slow_files, why
from harness.process import wait_until


def hang_in_a_collection(stage, jdk=jdks.SYSTEM):
    """Returns a JVM, and what makes it hang."""
    log = stage.blocked_log()
    jvm = stage.jvm(jdk, log=None, flags=why.gc_log_flags(jdk, log.path))

    def hang():
        log.block()
        jvm.begin("gc 1")
        log.wait_for_writer(jvm)

    return jvm, hang


def end(how, process, tracer):
    if how == "killed":
        process.kill()
        tracer.finish()
    else:
        tracer.interrupt()


def assert_counted(tracer, stall):
    pause, summary = tracer.only("pause", unfinished=True), tracer.only("summary")
    why.assert_consistent(pause)
    assert stall["elapsed_ns"] <= pause["total_ns"] <= summary["traced_ns"]
    assert (summary["max_ns"], summary["unfinished_pauses"]) == (pause["total_ns"], 1)
    assert summary["pauses"] == len(tracer.records("pause"))
    assert pause["op"] == stall["op"]
    text = made_up.report("text", tracer.records())
    assert text.count("UNFINISHED") == 2 and "No pauses" not in text
    return pause


@pytest.mark.parametrize("jdk", why.JDKS)
@pytest.mark.parametrize("how", ["killed", "interrupted"])
@pytest.mark.parametrize("began", ["before the attach", "after the attach"])
def test_jvm(stage, jdk, how, began):
    jvm, hang = hang_in_a_collection(stage, jdk)
    if began == "before the attach":
        hang()
    tracer = stage.trace(jvm, *why.STALL)
    if began == "after the attach":
        hang()
    stall = why.wait_for_stall(tracer, "pause")
    end(how, jvm, tracer)

    pause = assert_counted(tracer, stall)
    assert pause["why"]["verdict"] == "blocked_io"
    if began == "after the attach" and jdk.major > 8:  # JDK 8 logs before it reports the collection.
        assert (pause["kind"], pause["cause"]) == ("full", "System.gc()")


@pytest.mark.parametrize("runtime", [dotnets.OLDEST, dotnets.NEWEST])
@pytest.mark.parametrize("how", ["killed", "interrupted"])
def test_dotnet(stage, runtime, how):
    program = stage.dotnet(runtime)
    tracer = stage.trace(program, *why.STALL)
    program.begin("hang")
    stall = why.wait_for_stall(tracer, "pause", 4 * why.STALL_NS)  # By then it is evidence for a finding.
    end(how, program, tracer)

    pause = assert_counted(tracer, stall)
    assert pause["ttsp_ns"] == pause["total_ns"] and pause["why"]["verdict"] not in why.WORK


def test_end_of_tracing_waits_for_a_young_pause(stage):
    jvm, hang = hang_in_a_collection(stage)
    tracer = stage.trace(jvm, "--stall", "800ms")
    hang()
    tracer.interrupt()
    assert tracer.only("pause", unfinished=True)["total_ns"] >= 800e6


def test_pause_that_has_not_passed_the_limit_is_left_out(stage):
    jvm, hang = hang_in_a_collection(stage)
    tracer = stage.trace(jvm, "--stall", "1h")
    hang()
    tracer.interrupt()
    assert tracer.records("pause", unfinished=True) == []


@pytest.mark.parametrize("jdk", why.JDKS)
@pytest.mark.parametrize("calls_exit", [True, False])
def test_exit_is_no_hang(stage, jdk, calls_exit):
    jvm = stage.jvm(jdk)
    tracer = stage.trace(jvm, "--stall", "1ms")
    if calls_exit:
        jvm.begin("exit 0")
    jvm.finish()
    tracer.finish()
    assert tracer.records("pause", unfinished=True) == []


@pytest.mark.parametrize("jdk", [jdks.SYSTEM, jdks.CONDA[25]])
def test_allocation_stall(stage, jdk):
    log = stage.blocked_log()
    jvm = stage.jvm(jdk, jdks.ZGC, log=None, flags=why.gc_log_flags(jdk, log.path, "gc+mmu"))
    tracer = stage.trace(jvm, *why.STALL)
    log.block()
    jvm.begin("churn 1000")
    stall = why.wait_for_stall(tracer, "alloc_stall")
    tracer.interrupt()

    unfinished = tracer.only("alloc_stall", unfinished=True)
    assert unfinished["thread"]["tid"] == stall["waiter"]["tid"] and stall["waiter"]["stack"]
    assert tracer.only("summary")["alloc_stalls"]["max_ns"] >= unfinished["total_ns"] >= stall["elapsed_ns"]


def waits_for_fuse(thread):
    return "fuse" in (thread / "stack").read_text()


@pytest.mark.fuse
def test_target_whose_thread_is_stuck(stage):
    files = slow_files.SlowFiles(stage, {"libjvm.so": jdks.SYSTEM.libjvm.read_bytes()})
    files.namespace.run("mount", "--bind", files.path / "libjvm.so", jdks.SYSTEM.libjvm)
    log = stage.blocked_log()
    jvm = stage.jvm(flags=why.gc_log_flags(jdks.SYSTEM, log.path), inside=files.namespace)
    tracer = stage.trace(jvm, "--stall", "1ms", env={"LSAN_OPTIONS": "detect_leaks=0"})
    jvm.do("gc 1")
    tracer.wait_for("pause", kind="full")
    with contextlib.ExitStack() as outage:
        with disturb.stopped(tracer):
            log.block()
            jvm.begin("gc 1")
            log.wait_for_writer(jvm)
            outage.enter_context(files.dead())
        wait_until(lambda: any(map(waits_for_fuse, Path(f"/proc/{tracer.pid}/task").iterdir())), "it sticks")
        tracer.send_signal(signal.SIGINT)
        tracer.wait_for("detach")
    assert tracer.only("summary")["max_ns"] >= tracer.only("pause", unfinished=True)["total_ns"]


def test_recording_of_a_tracer_that_was_killed(stage):
    jvm, hang = hang_in_a_collection(stage)
    recording = stage.new_path("recording")
    tracer = stage.trace(jvm, *why.STALL, "-o", recording)
    hang()
    wait_until(lambda: '"stall"' in recording.read_text(), "the stall is recorded")
    tracer.kill()

    replay = stage.tracer("report", "--format", "json", recording)
    replay.finish()
    stall = [record for record in map(json.loads, recording.read_text().splitlines())
             if record["type"] == "stall"][-1]
    assert assert_counted(replay, stall)["why"]["verdict"] == "blocked_io"
