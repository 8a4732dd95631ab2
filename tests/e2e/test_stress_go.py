"""Go for longer: a real server, a collector that is busy for a while, and rivals for the CPU."""
import os

import pytest

from harness import disturb, go, go_server, why
from harness.process import wait_until

pytestmark = [
    pytest.mark.skipif(not os.environ.get("GCPAUSESNOOP_STRESS"), reason="these take long: run make stress"),
    *(pytest.mark.skip(each.why_missing) for each in (go.OLDEST, go.NEWEST) if each.why_missing)]


def test_real_server_matches_its_gctrace(stage):
    if reason := go_server.why_unavailable():
        pytest.skip(reason)
    tracer = go_server.trace_and_compare(stage, load_s=8)
    assert {finding["finding"] for finding in tracer.records("finding")} <= {"cpu_contended"}


def test_busy_collector(stage):
    process = go.start(stage, go.puppet(go.NEWEST), env={"GOGC": "25"})
    process.do("keep 64")
    tracer = stage.trace(process)
    wait_until(lambda: process.do("churn 2000") or tracer.records("finding", finding="busy_collector"),
               "the collector is found to be busy")
    finding = tracer.wait_for("finding", finding="busy_collector")
    assert "assists" in finding["text"] and "GOGC" in finding["cure"]
    assert finding["cost_ns"] > sum(pause["total_ns"] for pause in tracer.records("pause"))


def test_long_cycle_is_a_stall_with_no_verdict(stage):
    process = go.start(stage, go.puppet(go.NEWEST))
    process.do("keep 400", "gc 1")
    tracer = stage.trace(process, "--stall-cycle", "10ms")
    wait_until(lambda: process.do("gc 1") or tracer.records("stall", what="cycle"), "a cycle is a stall")
    stall = tracer.wait_for("stall", what="cycle")
    assert stall["why"]["verdict"] == "unknown" and "gc_cpu_cores" not in stall


def long_pauses(tracer, process, least_ns):
    """Of collections, and some of them mostly the wait for another thread."""
    def enough():
        process.do("churn 1000")
        pauses = [pause for pause in tracer.records("pause", kind="cycle") if pause["total_ns"] > least_ns]
        return pauses if sum(2 * pause["ttsp_ns"] > pause["total_ns"] for pause in pauses) >= 3 else None

    return wait_until(enough, "some pauses were long")


def share_of(pauses, verdict):
    return sum(why.share(pause, verdict) * pause["total_ns"] for pause in pauses) / \
        sum(pause["total_ns"] for pause in pauses)


@pytest.mark.parametrize("toolchain", [go.OLDEST, go.NEWEST], ids=str)
def test_threads_that_wait_for_a_cpu_make_pauses_long(stage, toolchain):
    process = go.start(stage, go.puppet(toolchain), wrapper=disturb.ONE_CPU, env={"GOMAXPROCS": "8"})
    tracer = stage.trace(process)
    with disturb.busy_neighbours(stage, 3):
        pauses = long_pauses(tracer, process, 3_000_000)
    assert share_of(pauses, "cpu_contended") > 0.85


@pytest.mark.cgroup("cpu")
@pytest.mark.parametrize("toolchain", [go.OLDEST, go.NEWEST], ids=str)
def test_quota_makes_collections_pauses_long(stage, toolchain):
    group = stage.cgroup("cpu")
    process = go.start(stage, go.puppet(toolchain), wrapper=group.wrapper,
                       env={"GOMAXPROCS": "8", "GOGC": "10"})
    tracer = stage.trace(process)
    with disturb.quota(group, 5, 50):
        pauses = long_pauses(tracer, process, 20_000_000)
    assert share_of(pauses, "cpu_throttled") > 0.7
