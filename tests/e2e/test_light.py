"""--light: exact pauses with nothing on the scheduler, and all the rest after a slow one."""
import pytest

from harness import disturb, dotnets, jdks, oracle, scale, why
from harness.process import wait_until

NEVER_SLOW = ["--light", "--slow", "1m"]
ROOMY = ["-Xms400m", "-Xmx400m"]


def watches_switches(tracer):
    """By the kernel's account of what the tracer has attached."""
    return "sched_switch" in scale.attached_tracepoints(tracer)


def features(records):
    return {each["feature"] for each in records}


@pytest.mark.parametrize("jdk, collector", [
    (jdks.CONDA[8], jdks.CMS), (jdks.CONDA[11], jdks.G1), (jdks.SYSTEM, jdks.G1), (jdks.CONDA[25], jdks.ZGC)])
def test_pauses_are_exact_and_nothing_more_is_claimed(stage, jdk, collector):
    jvm = stage.jvm(jdk, collector)
    tracer = stage.trace(jvm, *NEVER_SLOW)
    jvm.do(oracle.MARK, "dump 5", "churn 300", "gc 2")
    assert not watches_switches(tracer)
    jvm.finish()
    tracer.finish()

    oracle.assert_traced_exactly(tracer, jvm)
    assert {pause["why"]["verdict"] for pause in tracer.records("pause")} == {"unknown"}
    assert not any({"user_ns", "cpu_ns"} & set(each) for each in tracer.records())
    assert {"locks", "verdicts"} <= features(tracer.only("attach")["missing"])
    assert {"locks", "verdicts"} <= features(tracer.only("summary")["unwatched"])


@pytest.mark.parametrize("runtime", [jdks.SYSTEM, dotnets.CONDA[8]])
def test_findings_that_follow_from_pauses_still_come(stage, runtime):
    program = stage.jvm(runtime) if runtime is jdks.SYSTEM else stage.dotnet(runtime)
    tracer = stage.trace(program, *NEVER_SLOW)
    program.do(*["gc 2"] * 10)
    assert tracer.wait_for("finding")["finding"] == "explicit_gc" and not watches_switches(tracer)


def test_text_says_that_locks_were_not_watched(stage):
    jvm = stage.contender()
    tracer = stage.tracer("-p", jvm.pid, *NEVER_SLOW)
    tracer.expect(lambda line: "attached" in line, "the attach")
    jvm.do("sleep crew 3 monitor 2000", "await crew 100")
    tracer.interrupt()
    assert "--light" in tracer.stdout.text.partition("Summary of")[2]


def test_slow_pause_in_one_process_brings_detail_for_all(stage, host):
    stuck, slow = stage.contender(inside=host), stage.jvm(inside=host, flags=ROOMY)
    tracer = stage.trace_all(host, "--light", "--slow", "10ms", "--stall", "200ms")
    tracer.wait_for("attach", nth=2)
    stuck.do("cycle stuck monitor reentrant")
    slow.do("retain 100", "gc 1")
    wait_until(lambda: watches_switches(tracer), "it watches the scheduler")

    assert tracer.wait_for("finding", finding="deadlock")["pid"] == host.pid_of(stuck)
    slow.do("dump 1")
    assert tracer.wait_for("pause", op="ThreadDump")["why"]["verdict"] != "unknown"


def test_pause_that_does_not_end_is_slow_too(stage):
    jvm = stage.jvm(flags=ROOMY)
    jvm.do("ring 21", "gc 0")
    tracer = stage.trace(jvm, "--light", "--slow", "400ms")
    # Near a pause's end, the threads may be free although the probe has not said so.
    why.get_into_collection(jvm, "gc 100000")
    with disturb.stopped(jvm):
        assert tracer.wait_for("stall", what="pause")["why"]["verdict"] == "suspended"
        assert watches_switches(tracer)


def test_log_that_blocks_after_a_pause_is_no_pause(stage):
    log = stage.blocked_log()
    jvm = stage.jvm(log=None, flags=why.gc_log_flags(jdks.SYSTEM, log.path, "safepoint"))
    tracer = stage.trace(jvm, *NEVER_SLOW, "--stall", "300ms", "-i", "500ms")
    log.block()
    jvm.begin("dump 1")
    log.wait_for_writer(jvm)
    tracer.wait_for("interval", nth=len(tracer.records("interval")) + 3)
    assert tracer.records("stall") == []


def test_without_it_the_scheduler_is_watched(stage):
    assert watches_switches(stage.trace(stage.jvm()))
