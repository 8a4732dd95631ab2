"""Threads that wait for memory are reported, by their full names."""
from datetime import timedelta

import pytest

from harness import disturb, jdks
from harness.gc_run import Driver
from harness.process import wait_until
from harness.tracer import time_of

FLOODERS = {"flooding-the-heap-from-the-left", "flooding-the-heap-from-the-right"}


@pytest.mark.collectors("ZGC")
def test_zgc_stalls_equal_the_log(run):
    traced = sorted((stall["thread"]["name"], stall["total_ns"]) for stall in run.of_type("alloc_stall"))
    logged = sorted(run.log.stalls, key=lambda stall: (stall[0], stall[1].value))
    assert [name for name, _ in traced] == [name for name, _ in logged] != []
    for (_, traced_ns), (_, length) in zip(traced, logged):
        assert length.rounds(traced_ns)


@pytest.mark.collectors("ZGC", "Shenandoah")
def test_threads_have_their_full_names(stage, pair):
    driver = Driver(stage, *pair)
    driver.allocate("retain", 44 if pair[1].name == "ZGC" else 60)
    driver.allocate_until("flood", 60, {"alloc_stall" if pair[1].name == "ZGC" else "degenerated"})
    wait_until(lambda: driver.jvm.do("flood 20") and "flooding-" in driver.tracer.stdout.text,
               "a flooding thread has stalled")
    threads = [stall["thread"] for stall in driver.finish().of_type("alloc_stall")]
    flooders = [thread for thread in threads if thread["name"].startswith("flooding-")]
    assert flooders and {thread["name"] for thread in flooders} <= FLOODERS
    assert driver.jvm.pid not in {thread["tid"] for thread in flooders}


@pytest.mark.collectors("ZGC", "Shenandoah")
def test_threads_that_are_gone_before_the_tracer_looks_have_their_full_names(stage, pair):
    driver = Driver(stage, *pair)
    driver.allocate("retain", 44 if pair[1].name == "ZGC" else 60)
    witness = stage.trace(driver.jvm)
    with disturb.stopped(driver.tracer):
        wait_until(lambda: driver.jvm.do("flood 60") and any(
            stall["thread"]["name"].startswith("flooding-") for stall in witness.records("alloc_stall")),
            "a flooding thread has stalled")
        driver.jvm.do("retain 0", "gc 2", "churn 100")  # Nothing is left of the threads' objects.
    names = {stall["thread"]["name"] for stall in driver.finish().of_type("alloc_stall")}
    assert FLOODERS >= {name for name in names if name.startswith("flooding-")} != set()


@pytest.mark.collectors("Shenandoah")
def test_shenandoah_stalls_last_through_a_collection_that_stops_the_world(run):
    def span(record):
        return time_of(record), time_of(record) + timedelta(microseconds=record["total_ns"] / 1000)

    stalls = [span(stall) for stall in run.of_type("alloc_stall")]
    rescues = [span(pause) for pause, stop in run.pauses() if "degenerated" in stop.flags]
    assert any(began <= start and end <= ended + timedelta(milliseconds=1)
               for start, end in rescues for began, ended in stalls)


def test_min_hides_short_stalls_and_cycles_but_counts_them(stage):
    driver = Driver(stage, jdks.SYSTEM, jdks.ZGC)
    thinned = stage.trace(driver.jvm, "--min", "1h", "--no-locks")
    driver.allocate("retain", 44)
    driver.allocate_until("flood", 60, {"alloc_stall", "done"})
    run = driver.finish()
    thinned.finish()

    assert [record["type"] for record in thinned.evidence()] == ["start", "attach", "summary", "detach"]
    assert thinned.only("summary")["alloc_stalls"]["count"] == len(run.log.stalls)
    assert thinned.only("summary")["cycles"]["count"] == len(run.of_type("cycle"))
