"""The tracer or its target can be killed at any moment. The sleeps only choose the moment."""
import random
import signal
import time

from harness import jdks, oracle, scale, why
from harness.process import wait_until

# The tracer attaches after about a tenth of a second, so this covers before, during and after.
LONGEST_LIFE_S = 0.4


def test_target_never_notices_a_killed_tracer(stage):
    jvm, dice = stage.contender(collector=jdks.G1), random.Random(1)
    jvm.do("sleep orders 4 reentrant 200", "sleep prices 3 monitor 200")
    objects = set()
    for round in range(scale.size(6, 100)):
        jvm.begin("churn 300")
        tracer = stage.tracer("--json", "--stall", "1ms", "-p", jvm.pid)
        if round % 2:
            tracer.wait_for("attach")
            assert scale.probed_offsets(jvm.pid, jvm.jdk.libjvm)
        time.sleep(dice.uniform(0, LONGEST_LIFE_S))
        objects |= scale.holdings(tracer).bpf_objects
        tracer.kill()
        jvm.wait_done()
        wait_until(lambda: not scale.probed_offsets(jvm.pid, jvm.jdk.libjvm), "no probe is left")

    assert {kind for kind, _ in objects} == {"prog", "map", "link"}
    for kind, number in objects:
        wait_until(lambda: not scale.still_exists(kind, number), f"{kind} {number} is gone", every_s=0.05)
    jvm.do("stop orders", "stop prices")
    jvm.finish()
    assert jvm.stderr.lines == []


def assert_carries_on(stage, host, tracer):
    """It still traces exactly, and has closed the account of every process."""
    oracle.assert_still_traces(stage, host, tracer)
    attached = sorted(record["pid"] for record in tracer.records("attach"))
    for type in ("summary", "detach"):
        assert sorted(record["pid"] for record in tracer.records(type)) == attached
    assert {record["reason"] for record in tracer.records("detach")} == {"exited"}
    assert tracer.stderr.lines == []


def test_target_killed_in_mid_pause(stage, host):
    tracer = stage.trace_all(host, *why.STALL)
    for _ in range(scale.size(1, 20)):
        log = stage.blocked_log()
        jvm = stage.jvm(log=None, flags=why.gc_log_flags(jdks.SYSTEM, log.path), inside=host)
        pid = host.pid_of(jvm)
        tracer.wait_for("attach", pid=pid)
        log.block()
        jvm.begin("gc 1")
        why.wait_for_stall(tracer, "pause", pid=pid)
        assert scale.kernel_variable(tracer, "reasons_to_follow") > 0
        jvm.kill()
        tracer.wait_for("detach", pid=pid)
        wait_until(lambda: scale.kernel_variable(tracer, "reasons_to_follow") == 0, "it passes over again")
        assert tracer.only("pause", pid=pid, kind="full")["unfinished"]
    assert_carries_on(stage, host, tracer)


def test_target_killed_during_the_attach(stage, host):
    tracer, dice = stage.trace_all(host), random.Random(2)
    for _ in range(scale.size(25, 500)):
        jvm = stage.starting_jvm(collector=jdks.G1, log=None, inside=host)
        time.sleep(dice.uniform(0, 0.06))
        jvm.kill()
    assert_carries_on(stage, host, tracer)
    assert [record["reason"] for record in tracer.records("skip")] == []


def test_target_killed_during_a_stack_walk(stage, host):
    """With so low a threshold and such long waits, the tracer walks stacks nearly all the time."""
    tracer, dice = stage.trace_all(host, "--stall", "1ms"), random.Random(3)
    for _ in range(scale.size(3, 50)):
        jvm = stage.contender(inside=host)
        pid = host.pid_of(jvm)
        jvm.do("sleep orders 40 reentrant 20000", "sleep prices 40 monitor 20000")
        tracer.wait_for("stall", pid=pid)
        time.sleep(dice.uniform(0, 0.15))
        jvm.send_signal(signal.SIGKILL)
        tracer.wait_for("detach", pid=pid)
    assert_carries_on(stage, host, tracer)
