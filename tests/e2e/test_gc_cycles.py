"""Concurrent cycles equal the same run's GC log, and own the right pauses."""
import os
import re

import pytest

from harness import jdks
from harness.gc_run import Driver
from harness.process import wait_until

pytestmark = pytest.mark.collectors("CMS", "G1", "Shenandoah", "ZGC")


def words(name):
    """JDK 8 logs `abortable-preclean` for `Concurrent Abortable Preclean`, and Shenandoah adds notes."""
    return re.sub(r"concurrent|\(.*|[ -]", "", name.lower())


def test_cycles_are_those_of_the_log(run):
    # CMS logs nothing of a cycle that a full collection overtakes before its initial mark.
    ids = [cycle["gc_id"] for cycle in run.cycles_with_own_ids()
           if run.collector is not jdks.CMS or cycle["pauses"] or cycle["outcome"] == "done"]
    assert len(ids) == len(set(ids))
    assert run.settled_ids <= set(ids) <= run.log.cycles.keys()


def test_outcomes_causes_and_generations_equal_the_log(run):
    for cycle, logged in run.cycles():
        assert cycle["outcome"] == logged.outcome, (cycle, logged)
        assert logged.cause in (None, cycle["cause"]), (cycle, logged)
        assert logged.generation in (None, cycle.get("generation")), (cycle, logged)


def test_cycle_owns_its_own_pauses_and_no_others(run):
    steps = [pause for pause, stop in run.pauses("cycle")
             if not any(each.ends_old_marking for each in stop.collections)]
    for cycle, logged in run.cycles():
        own = [pause for pause in steps if pause.get("gc_id") == cycle["gc_id"]]
        lengths = [pause["total_ns"] for pause in own]
        assert len(own) == logged.pauses, (cycle, logged)
        # JDK 8's G1 can run a step that was already on its way when a full collection ended the cycle.
        if cycle["outcome"] == "aborted" and run.collector is jdks.G1 and cycle["pauses"] == len(own) - 1:
            lengths.pop()
        assert cycle["pauses"] == len(lengths), (cycle, logged)
        assert cycle["pause_total_ns"] == sum(lengths) < cycle["total_ns"]
        assert cycle.get("pause_max_ns", 0) == max(lengths, default=0)
        for pause in own:
            assert run.collector is jdks.CMS or pause["cause"] == cycle["cause"]
            assert "heap_before_bytes" not in pause


def test_finished_cycles_used_cpu(run):
    for cycle, logged in run.cycles():
        if logged.outcome == "done":
            assert 0 < cycle["cpu_ns"] <= cycle["total_ns"] * os.cpu_count(), cycle


def test_concurrent_phases_are_those_of_the_log(run):
    for missing in run.of_type("attach")[0].get("missing", []):
        if missing["feature"] == "cycle_phases":
            pytest.skip(missing["reason"])
    for cycle, logged in run.cycles():
        if logged.outcome == "done":
            traced = {words(phase["name"]) for phase in flattened(cycle["phases"])}
            named = {words(name) for name, _ in logged.phases}
            # The other collectors time only some of what they log, or give it other names.
            assert named <= traced if run.collector is jdks.CMS else named & traced, (cycle, logged)
            assert max(phase["ns"] for phase in cycle["phases"]) <= cycle["total_ns"]


def flattened(phases):
    return [each for phase in phases for each in (phase, *flattened(phase.get("phases", [])))]


def test_cycle_lasts_at_least_as_long_as_its_longest_logged_phase(run):
    for cycle, logged in run.cycles():
        assert cycle["total_ns"] > 0
        for name, length in logged.phases if logged.outcome == "done" else ():
            if "Cycle" not in name:  # That timer encloses the tracer's.
                assert cycle["total_ns"] >= length.value - length.step, (name, cycle)


@pytest.mark.collectors("ZGC")
def test_zgc_heap_sizes_equal_the_log(stage, pair):
    """At rest: ZGC samples its heap once for the log, and again for what the tracer reads."""
    driver = Driver(stage, *pair, ["-Xmx512m"])
    driver.jvm.do("churn 30", "gc 1", "retain 8", "gc 1")
    explicit = [each for each in driver.finish().cycles() if each[1].cause == "System.gc()"]
    assert explicit
    for cycle, logged in explicit:
        assert logged.heap[0].admits(cycle["heap_before_bytes"]), (cycle, logged)
        assert logged.heap[1].admits(cycle["heap_after_bytes"]), (cycle, logged)


@pytest.mark.parametrize("jdk", [jdks.CONDA[25]])
def test_shenandoah_old_marking_that_resumes_is_not_aborted(stage, jdk):
    often = ["-Xmx256m", "-XX:ShenandoahGuaranteedOldGCInterval=20",
             "-XX:ShenandoahGuaranteedYoungGCInterval=5", "-XX:ShenandoahMinimumOldTimeMs=1"]
    driver = Driver(stage, jdk, jdks.GENERATIONAL_SHENANDOAH, often)
    driver.jvm.do("retain 50", "gc 1")
    earlier = len(driver.log().old_markings)

    def resumed_marking():
        driver.jvm.do("churn 50")
        markings = driver.log().old_markings[earlier:]
        return next((each for each in markings if each.finished and len(each.gc_ids) > 1), None)

    resumed = wait_until(resumed_marking, "an old marking has resumed and finished")
    driver.jvm.do("gc 1")
    run = driver.finish()

    old = [cycle for cycle in run.of_type("cycle") if cycle.get("generation") == "old"]
    outcomes = [cycle.get("outcome") for cycle in old if cycle["gc_id"] in resumed.gc_ids]
    assert outcomes == [None] * (len(resumed.gc_ids) - 1) + ["done"], resumed


@pytest.mark.collectors("Serial", "Parallel")
def test_collectors_that_only_stop_have_no_cycles(run):
    assert run.of_type("cycle") == run.of_type("alloc_stall") == []
    assert "cycles" not in run.summary
