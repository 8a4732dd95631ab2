"""The thread that keeps everyone waiting is named, with its method."""
import pytest

from harness import disturb, jdks, why

CHECKSUM = "workloads.Straggler.checksum"
LOOP_MS = 300


def looping_jvm(stage, jdk, collector, *flags):
    jvm = stage.jvm(jdk, collector, flags=[*why.PROMPT_C2, "-XX:CompileCommand=quiet", *flags],
                    wrapper=disturb.FAVOURED)
    jvm.do("warm 0")
    return jvm


def late_pause(tracer, jvm):
    return why.first_that(lambda pause: why.was_late(pause, LOOP_MS * 1e6 / 2),
                          lambda: why.next_pause(tracer, jvm, f"loop {LOOP_MS}", kind="full"))


@pytest.mark.parametrize("jdk", why.JDKS)
@pytest.mark.parametrize("collector, inlining", [(jdks.SERIAL, "dontinline"), (jdks.G1, "inline")])
def test_counted_loop_is_named(stage, jdk, collector, inlining):
    jvm = looping_jvm(stage, jdk, collector, "-XX:-UseCountedLoopSafepoints",
                      f"-XX:CompileCommand={inlining},workloads.Straggler::checksum")
    tracer = stage.trace(jvm, *why.SLOW)
    pause = late_pause(tracer, jvm)

    reason = why.assert_verdict(pause, "slow_to_safepoint")
    assert reason["parts_ns"]["slow_to_safepoint"] == pytest.approx(pause["ttsp_ns"], rel=0.25)
    assert reason["thread"]["name"] == why.LOOPER
    assert reason["thread"]["stack"][:2] == [CHECKSUM, "workloads.Straggler.summarize"]
    assert why.LOOPER in reason["text"] and "Straggler.checksum" in reason["text"]
    # It may have opened on an earlier pause, which the tracer looked at too late.
    tracer.interrupt()
    findings = {finding["finding"]: finding for finding in tracer.only("summary")["findings"]}
    finding = findings["slow_to_safepoint"]
    assert [(each["name"], each["stack"][0]) for each in finding["threads"]] == [(why.LOOPER, CHECKSUM)]
    assert "+UseCountedLoopSafepoints" in finding["cure"] and finding["cure"] not in finding["text"]
    assert "long_pause" not in findings


@pytest.mark.parametrize("jdk", why.JDKS)
def test_stall_names_the_thread_that_has_yet_to_stop(stage, jdk):
    jvm = looping_jvm(stage, jdk, jdks.SERIAL, "-XX:CompileCommand=dontinline,workloads.Straggler::checksum")
    tracer = stage.trace(jvm, *why.STALL)
    jvm.begin("loop 1500")
    stall = why.wait_for_stall(tracer, "pause")

    assert stall["why"]["verdict"] in ("slow_to_safepoint", "cpu_contended")
    assert stall["why"]["thread"]["name"] == why.LOOPER
    late, = [thread for thread in stall["threads"] if thread["name"] == why.LOOPER]
    assert late["stack"][0] == CHECKSUM


@pytest.mark.parametrize("jdk", why.JDKS)
def test_loop_that_polls_is_not_blamed(stage, jdk):
    # JDK 8 drops the poll even with UseCountedLoopSafepoints, unless C1 is the last tier.
    polling = ["-XX:+TieredCompilation", "-XX:TieredStopAtLevel=1"] if jdk.major == 8 else []
    jvm = looping_jvm(stage, jdk, jdks.G1, "-XX:ParallelGCThreads=1", *polling)
    jvm.do("ring 18")  # So that a moment spent waiting for a CPU is a small part of the pause.
    tracer = stage.trace(jvm)
    pause = why.first_that(lambda pause: why.had_the_cpu(pause) and pause["ttsp_ns"] < 1_000_000,
                           lambda: why.next_pause(tracer, jvm, "loop 100", kind="full"))
    assert "thread" not in why.assert_verdict(pause, "gc_work")
