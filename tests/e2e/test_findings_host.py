"""What only the kernel knows: how a process died, what its CPU quota cost, and who had its CPUs."""
import signal

import pytest

from harness import disturb, jdks, why
from harness.metrics import serve
from harness.process import wait_until

NOTHING_IS_SLOW = ["--slow", "1m"]


def death(tracer):
    tracer.finish()
    detach = tracer.only("detach", reason="exited")
    return {key: detach[key] for key in ("exit_status", "signal", "oom_killed") if key in detach}


def names(tracer):
    return [finding["finding"] for finding in tracer.only("summary")["findings"]]


@pytest.mark.parametrize("number, expected, findings", [
    (signal.SIGKILL, {"signal": 9, "oom_killed": False}, ["killed"]),
    (signal.SIGUSR1, {"signal": 10, "oom_killed": False}, ["killed"]),
    (signal.SIGTERM, {"exit_status": 143}, [])])
def test_jvm_that_gets_a_signal(stage, number, expected, findings):
    jvm = stage.jvm()
    tracer = stage.trace(jvm, *NOTHING_IS_SLOW)
    jvm.send_signal(number)
    assert (death(tracer), names(tracer)) == (expected, findings)
    assert jvm.wait() == expected.get("exit_status", -number)


def test_sigterm_is_no_finding_even_if_it_is_not_handled(stage):
    program = stage.native("spawner")
    tracer = stage.trace(program)
    program.send_signal(signal.SIGTERM)
    assert (death(tracer), names(tracer)) == ({"signal": 15, "oom_killed": False}, [])


@pytest.mark.parametrize("status", [0, 7])
def test_exit_status(stage, status):
    jvm = stage.jvm()
    tracer = stage.trace(jvm, *NOTHING_IS_SLOW)
    jvm.begin(f"exit {status}")
    assert (death(tracer), names(tracer)) == ({"exit_status": status}, [])


@pytest.mark.cgroup("memory")
def test_killed_at_its_memory_limit(stage):
    group = stage.cgroup("memory")
    jvm = stage.jvm(flags=["-XX:MaxDirectMemorySize=1g"], wrapper=group.wrapper)
    tracer = stage.trace(jvm, *NOTHING_IS_SLOW)
    disturb.limit_memory(group, 128 << 20)
    jvm.begin("touch 512")
    assert death(tracer) == {"signal": 9, "oom_killed": True}
    finding = tracer.only("finding", finding="killed", state="open")
    assert "for lack of memory" in finding["text"] and "memory limit" in finding["cure"]


def cpu_stat(group):
    stat = {name: int(value) for name, value in map(str.split, (group.path / "cpu.stat").open())}
    return stat["nr_throttled"], stat.get("throttled_time") or stat.get("throttled_usec", 0) * 1000


def reported(tracer):
    records = tracer.records("throttle")
    return sum(each["throttled_periods"] for each in records), sum(each["throttled_ns"] for each in records)


@pytest.mark.cgroup("cpu")
@pytest.mark.parametrize("limited", ["own", "ancestor"])
def test_throttling_between_pauses_equals_cpu_stat(stage, limited):
    pod = stage.cgroup("cpu")
    container = pod.child("container")
    group = container if limited == "own" else pod
    jvm = stage.jvm(wrapper=container.wrapper)
    tracer = stage.trace(jvm, *NOTHING_IS_SLOW)
    endpoint = serve(stage, jvm)
    jvm.do("spin 100")
    with disturb.quota(group, 10, 100):
        jvm.begin("spin 2000")
        finding = tracer.wait_for("finding")
        jvm.wait_done()
    wait_until(lambda: reported(tracer)[0] >= cpu_stat(group)[0], "every throttled period is reported", 0.1)
    periods, ns = cpu_stat(group)

    assert periods > 5 and reported(tracer) == (periods, pytest.approx(ns, rel=0.01))
    assert finding["finding"] == "cpu_throttled" and "10.0ms per 100ms" in finding["text"]
    wait_until(lambda: endpoint.scrape().total("cpu_throttled_seconds_total") > 0.99 * ns / 1e9,
               "the metric has it all", 0.1)


@pytest.mark.cgroup("cpu")
def test_throttling_from_before_the_trace_is_not_reported(stage):
    group = stage.cgroup("cpu")
    jvm = stage.jvm(wrapper=group.wrapper)
    with disturb.quota(group, 10, 100):
        jvm.do("spin 500")
    with disturb.quota(group, 100_000, 100):
        tracer = stage.trace(jvm, *NOTHING_IS_SLOW)
        jvm.do("spin 1500")
        tracer.interrupt()
    assert cpu_stat(group)[0] and not tracer.records("throttle") and not names(tracer)


def test_neighbours_are_named(stage):
    jvm = stage.jvm(wrapper=disturb.ONE_CPU)
    jvm.do("ring 20")
    tracer = stage.trace(jvm)
    with disturb.busy_neighbours(stage, 3) as hogs:
        pause = why.first_that(
            lambda pause: pause["total_ns"] > 200_000_000 and pause["why"]["verdict"] == "cpu_contended"
            and pause["why"]["neighbours"][0]["name"] == "sh",  # The machine may have hogs of its own.
            lambda: why.next_pause(tracer, jvm, "gc 1", kind="full"))
    neighbours = pause["why"]["neighbours"]
    assert {each["pid"] for each in neighbours} & {hog.pid for hog in hogs} and len(neighbours) <= 3
    assert 0.2 < sum(each["cpu_ns"] for each in neighbours) / pause["why"]["parts_ns"]["cpu_contended"] < 1.1
    assert "The CPUs went to " in tracer.wait_for("finding", finding="cpu_contended")["text"]


def test_process_can_be_its_own_neighbour(stage):
    jvm = stage.jvm(collector=jdks.PARALLEL, flags=["-XX:ParallelGCThreads=8"],
                    wrapper=[*disturb.FAVOURED, *disturb.ONE_CPU])
    jvm.do("retain 40")
    tracer = stage.trace(jvm)
    pause = why.first_that(lambda pause: pause["why"].get("neighbours"),
                           lambda: why.next_pause(tracer, jvm, "gc 1", kind="full"))
    assert (jvm.pid, pause["name"]) in [(each["pid"], each["name"]) for each in pause["why"]["neighbours"]]


def test_cycles_have_the_cpu_time_of_the_whole_process(stage):
    jvm = stage.jvm(jdks.SYSTEM, jdks.ZGC, flags=["-XX:-ZProactive"])
    jvm.do("retain 8", "gc 1")
    tracer = stage.trace(jvm)
    jvm.do("gc 1")
    tracer.wait_for("cycle")
    before_ns = jvm.cpu_ns()
    jvm.do("spin 1500", "gc 1")
    used_ns = jvm.cpu_ns() - before_ns
    cycle = tracer.wait_for("cycle", 2)
    assert cycle["process_cpu_ns"] == pytest.approx(used_ns, rel=0.25) and cycle["cpu_ns"] < used_ns / 2
