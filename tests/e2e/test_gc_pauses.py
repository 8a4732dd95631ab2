"""Each pause says which collection it was, as the same run's GC log does."""
import math

import pytest

from harness import jdks
from harness.gc_run import Driver, collectors_phases
from harness.process import wait_until
from harness.tracer import time_of

pytestmark = pytest.mark.collectors("Serial", "Parallel", "CMS", "G1", "Shenandoah", "ZGC")
STOPS_TO_COLLECT = pytest.mark.collectors("Serial", "Parallel", "CMS", "G1", "Shenandoah")
HAS_EDEN = pytest.mark.collectors("Serial", "Parallel", "CMS", "G1")
COLLECTIONS = ("young", "mixed", "full")
G1_REGION_BYTES = 1 << 20


def admits_before(run, logged, traced_bytes):
    """G1's own report leaves out the one or two regions that were still being allocated in."""
    unreported = 2 * G1_REGION_BYTES if run.collector is jdks.G1 else 0
    return logged.admits(min(max(logged.value, traced_bytes), traced_bytes + unreported))


def may_follow_a_sweep(run, pause, stop):
    """A full collection lets CMS finish its sweep. The log's size is from before that, the report's after."""
    return run.collector is jdks.CMS and stop.collections[0].kind == "full" and any(
        0 < (time_of(pause) - time_of(cycle)).total_seconds() * 1e9 < cycle["total_ns"]
        for cycle in run.of_type("cycle"))


def test_only_what_the_collector_cannot_supply_is_missing(run):
    expected = set()
    if (run.jdk.major, run.collector.name) == (8, "G1"):
        expected.add("cycle_phases")
    if run.collector.variant or (run.collector is jdks.ZGC and run.jdk.major >= 25):
        expected.add("promoted_bytes")
    attach, = run.of_type("attach")
    assert {each["feature"] for each in attach.get("missing", [])} == expected


def test_kinds_equal_the_log(run):
    for pause, stop in run.pauses():
        assert pause["kind"] == stop.kind, (pause, stop)
        assert stop.op in (None, pause["op"])


@pytest.mark.parametrize("jdk", [jdks.CONDA[11]])
def test_cycle_that_begins_in_the_safepoint_of_another_operation(stage, jdk):
    driver = Driver(stage, jdk, jdks.ZGC)
    driver.jvm.do("gc 1")
    wait_until(lambda: driver.jvm.do("jostle 10") and
               sum(stop.has_z_step and stop.op == "FindDeadlocks" for stop in driver.log().stops) > 30,
               "many steps have shared a safepoint")
    test_kinds_equal_the_log(driver.finish())


@pytest.mark.parametrize("jdk", [jdks.CONDA[11]])
def test_cms_step_in_the_safepoint_of_another_operation_has_its_own_cause(stage, jdk):
    driver = Driver(stage, jdk, jdks.CMS, ["-XX:+ExplicitGCInvokesConcurrent"])
    wait_until(lambda: driver.jvm.do("jostle 5") and
               {"CMS Initial Mark", "CMS Final Remark"} <= {
                   each.cause for stop in driver.log().stops if stop.op == "FindDeadlocks"
                   for each in stop.collections}, "both steps have shared a safepoint")
    for pause, stop in driver.finish().pauses("cycle"):
        assert pause["cause"] in [each.cause for each in stop.collections], (pause, stop)


@pytest.mark.parametrize("jdk", [jdks.CONDA[25]])
def test_young_degenerated_collection_that_goes_on_to_a_full_one(stage, jdk):
    driver = Driver(stage, jdk, jdks.GENERATIONAL_SHENANDOAH)
    driver.jvm.do("churn 200", "retain 52")
    wait_until(lambda: driver.jvm.do("flood 40") and
               any(stop.kind == "full" and "degenerated" in stop.flags for stop in driver.log().stops),
               "one has gone on")
    driver.jvm.do("retain 0")
    test_kinds_equal_the_log(driver.finish())


def test_flags_equal_the_log(run):
    for pause, stop in run.pauses():
        assert sorted(pause.get("flags", [])) == sorted(stop.flags), (pause, stop)


@STOPS_TO_COLLECT
def test_ids_and_causes_are_those_of_the_heaviest_collection(run):
    for pause, stop in run.pauses("cycle", *COLLECTIONS):
        heaviest = {each.gc_id: each.cause for each in stop.collections if each.kind == stop.kind}
        assert pause.get("gc_id") in heaviest, (pause, stop)
        assert pause["cause"] == (heaviest[pause["gc_id"]] or pause["cause"]), (pause, stop)


def test_vm_operations_are_never_gc(run):
    pauses = [pause for pause, _ in run.pauses("vm")]
    assert "ThreadDump" in [pause["op"] for pause in pauses]
    for pause in pauses:
        assert pause["kind"] == "vm"
        assert not {"gc_id", "cause", "heap_before_bytes", "heap_after_bytes"} & pause.keys(), pause


@STOPS_TO_COLLECT
def test_heap_sizes_equal_the_log(run):
    for pause, stop in run.pauses(*COLLECTIONS):
        changes = [each.sizes["heap"] for each in stop.collections if each.kind != "cycle"]
        before = pause["heap_before_bytes"]
        if may_follow_a_sweep(run, pause, stop):
            assert pause["heap_after_bytes"] <= before
            before = max(before, changes[0][0].value)
        assert admits_before(run, changes[0][0], before), (pause, changes)
        assert changes[-1][1].admits(pause["heap_after_bytes"]), (pause, changes)


@HAS_EDEN
def test_eden_and_survivor_sizes_equal_the_log(run):
    for pause, stop in run.pauses("young", "mixed"):
        for index, when in enumerate(("before", "after")):
            eden, survivor = pause[f"eden_{when}_bytes"], pause[f"survivor_{when}_bytes"]
            traced = {"eden": eden, "survivor": survivor, "young": eden + survivor}
            logged = stop.collections[-index].sizes
            assert traced.keys() & logged.keys()
            for space in traced.keys() & logged.keys():
                if when == "before" and space != "survivor":
                    assert admits_before(run, logged[space][index], traced[space]), (space, logged, pause)
                else:
                    assert logged[space][index].admits(traced[space]), (space, when, logged, pause)


def test_top_level_phases_sum_to_the_pause(run):
    for pause, _ in run.pauses():
        first, *_, last = phases = pause["phases"]
        assert (first["name"], first["ns"], last["name"]) == ("Time to safepoint", pause["ttsp_ns"], "Other")
        assert sum(phase["ns"] for phase in phases) == pause["total_ns"]
        assert min(phase["ns"] for phase in phases) >= 0, pause


@STOPS_TO_COLLECT
def test_full_collections_have_phases_of_their_own(run):
    if "full" not in run.log.events():
        pytest.skip("every degenerated collection of this run was a young one")
    for pause, _ in run.pauses("full"):
        assert collectors_phases(pause), pause


@HAS_EDEN
def test_cpu_time_agrees_with_the_log(run):
    pairs = run.pauses(*COLLECTIONS)
    traced_ns = sum(pause["user_ns"] + pause["sys_ns"] for pause, _ in pairs)
    logged_ns = sum(each.cpu_ns or 0 for _, stop in pairs for each in stop.collections)
    # The log counts in ticks of 10 ms, whose errors add up as a random walk, and includes the compilers.
    noise_ns = 25e6 * math.sqrt(len(pairs))
    assert 0.7 * logged_ns - noise_ns < traced_ns < 1.2 * logged_ns + noise_ns


@pytest.mark.collectors("CMS")
def test_cms_full_collections_compact_by_default(run):
    assert {pause["compacting"] for pause, _ in run.pauses("full")} == {True}


@pytest.mark.parametrize("jdk", [jdks.CONDA[8]])
def test_cms_full_collection_that_only_sweeps_is_told_apart(stage, jdk):
    driver = Driver(stage, jdk, jdks.CMS, ["-XX:-UseCMSCompactAtFullCollection"])
    driver.jvm.do("gc 2")
    run = driver.finish()
    traced = [(pause["kind"], pause.get("gc_id"), pause.get("compacting")) for pause, _ in run.pauses("full")]
    assert traced == [("full", stop.collections[0].gc_id, False) for _, stop in run.pauses("full")]
    assert run.of_type("cycle") == []


@pytest.mark.collectors("Parallel", "CMS")
def test_promotion_failure_is_flagged(stage, pair):
    # While nothing survives, the collector learns to expect that, and then a whole eden does.
    driver = Driver(stage, *pair, ["-Xmn56m", "-XX:-UseAdaptiveSizePolicy", "-XX:SurvivorRatio=30"])
    driver.jvm.do("young 20 0", "retain 64")
    for pause, stop in (pairs := driver.finish().pauses()):
        assert (pause["kind"], set(pause.get("flags", []))) == (stop.kind, stop.flags)
    assert any("promotion_failure" in stop.flags for _, stop in pairs)
