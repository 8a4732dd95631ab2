"""A JVM that is kept from the CPU: by a quota, by neighbours, or by being frozen."""
import time

import pytest

from harness import disturb, jdks, why

each_jdk = pytest.mark.parametrize("jdk", why.JDKS)
QUOTA = "10.0ms per 100ms"


def is_long(pause):
    """A short one may fit into what is left of a quota or of a time slice."""
    return pause["total_ns"] > 150_000_000


def assert_throttled(pause):
    reason = why.assert_verdict(pause, "cpu_throttled", at_least=0.6)
    assert QUOTA in reason["text"]
    return reason


@pytest.mark.cgroup("cpu")
@each_jdk
@pytest.mark.parametrize("collector, limited", [(jdks.G1, "own"), (jdks.SERIAL, "ancestor")])
def test_quota(stage, jdk, collector, limited):
    pod = stage.cgroup("cpu")
    container = pod.child("container")
    jvm = stage.jvm(jdk, collector, wrapper=container.wrapper)
    jvm.do("ring 19")
    tracer = stage.trace(jvm, *why.SLOW)
    with disturb.quota(container if limited == "own" else pod, 10, 100):
        pause = why.first_that(lambda pause: is_long(pause) and why.had_the_cpu(pause),
                               lambda: why.next_pause(tracer, jvm, "gc 1", kind="full"))
    assert_throttled(pause)
    assert QUOTA in why.assert_finding(tracer, "cpu_throttled", [], "raise the CPU limit")["text"]
    assert why.share(pause, "gc_work") > 0


@pytest.mark.cgroup("cpu")
def test_quota_that_is_not_reached_is_not_blamed(stage):
    group = stage.cgroup("cpu")
    jvm = stage.jvm(wrapper=[*disturb.ONE_CPU, *group.wrapper])
    jvm.do("ring 19")
    tracer = stage.trace(jvm)
    with disturb.quota(group, 200, 100), disturb.busy_neighbours(stage, 3):
        pause = why.first_that(is_long, lambda: why.next_pause(tracer, jvm, "gc 1", kind="full"))
    why.assert_verdict(pause, "cpu_contended")
    assert why.share(pause, "cpu_throttled") == 0


@each_jdk
@pytest.mark.parametrize("collector", [jdks.SERIAL, jdks.G1])
def test_busy_neighbours(stage, jdk, collector):
    jvm = stage.jvm(jdk, collector, wrapper=disturb.ONE_CPU)
    jvm.do("ring 19")
    tracer = stage.trace(jvm, *why.SLOW)
    with disturb.busy_neighbours(stage, 4):
        pause = why.first_that(is_long, lambda: why.next_pause(tracer, jvm, "gc 1", kind="full"))
    why.assert_verdict(pause, "cpu_contended")
    why.assert_finding(tracer, "cpu_contended", [], "more CPU")
    assert why.share(pause, "gc_work") > 0


def pause_for_a_late_thread(tracer, jvm):
    """The thread may not have reached its loop, and the stop can take two throttled periods without it."""
    return why.first_that(lambda pause: pause["ttsp_ns"] > max(350_000_000, 0.7 * pause["total_ns"]),
                          lambda: why.next_pause(tracer, jvm, "loop 120", kind="full"))


@pytest.mark.cgroup("cpu")
@each_jdk
def test_late_thread_that_was_throttled(stage, jdk):
    group = stage.cgroup("cpu")
    jvm = stage.jvm(jdk, flags=why.PROMPT_C2, wrapper=group.wrapper)
    jvm.do("warm 0")
    tracer = stage.trace(jvm)
    with disturb.quota(group, 10, 100):
        pause = why.first_that(why.had_the_cpu, lambda: pause_for_a_late_thread(tracer, jvm))
    assert assert_throttled(pause)["thread"]["name"] == why.LOOPER


@each_jdk
def test_late_thread_that_waited_for_a_cpu(stage, jdk):
    jvm = stage.jvm(jdk, flags=why.PROMPT_C2, wrapper=disturb.ONE_CPU)
    jvm.do("warm 0")
    tracer = stage.trace(jvm)
    with disturb.busy_neighbours(stage, 4):
        pause = pause_for_a_late_thread(tracer, jvm)
    assert why.assert_verdict(pause, "cpu_contended")["thread"]["name"] == why.LOOPER


def assert_suspension_is_seen(stage, jvm, suspend):
    jvm.do("ring 21", "gc 0")  # So that the next command spends no CPU on linking.
    tracer = stage.trace(jvm, *why.STALL)
    why.get_into_collection(jvm, "gc 1")
    with suspend():
        began_ns = time.monotonic_ns()
        stall = why.wait_for_stall(tracer, "pause", elapsed_ns=1_500_000_000)
        suspended_ns = time.monotonic_ns() - began_ns
    pause = tracer.wait_for("pause", kind="full")

    assert stall["why"]["verdict"] == "suspended"
    assert stall["gc_cpu_cores"] < 0.1
    why.assert_finding(tracer, "suspended", [], "SIGSTOP")
    why.assert_consistent(pause)
    assert pause["why"]["parts_ns"].get("suspended") == pytest.approx(suspended_ns, rel=0.2), pause["why"]
    assert why.share(pause, "gc_work") > 0


@each_jdk
def test_sigstop(stage, jdk):
    jvm = stage.jvm(jdk)
    assert_suspension_is_seen(stage, jvm, lambda: disturb.stopped(jvm))


@pytest.mark.parametrize("jdk, collector, controller", [
    pytest.param(jdks.CONDA[8], jdks.SERIAL, "freezer", marks=pytest.mark.cgroup("freezer")),
    pytest.param(jdks.SYSTEM, jdks.G1, "freezer", marks=pytest.mark.cgroup("freezer")),
    pytest.param(jdks.SYSTEM, jdks.SERIAL, None, marks=pytest.mark.cgroup),
    pytest.param(jdks.CONDA[25], jdks.G1, None, marks=pytest.mark.cgroup)])
def test_frozen_cgroup(stage, jdk, collector, controller):
    group = stage.cgroup(controller)
    jvm = stage.jvm(jdk, collector, wrapper=group.wrapper)
    assert_suspension_is_seen(stage, jvm, lambda: disturb.frozen(group))
