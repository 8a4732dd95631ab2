"""G1's serial steps and its table of workers equal the log's, to the last digit printed."""
import pytest

from harness import jdks
from harness.gc_run import Driver, collectors_phases

pytestmark = pytest.mark.collectors("G1")

EVACUATION = {"Parallel Time", "Evacuate Collection Set"}
# The tracer may give more, but must give these wherever the log does.
STEPS = EVACUATION | {
    "Choose CSet", "Choose Collection Set", "Clear CT", "Clear Card Table", "Ref Proc", "Ref Enq",
    "Reference Processing", "Merge Heap Roots", "Post Evacuate Cleanup 1", "Post Evacuate Cleanup 2"}
COUNTS = {"Processed Buffers", "Termination Attempts", "Scanned Cards"}
MOMENTS = {"GC Worker Start", "GC Worker End"}  # The log counts these from the start of the JVM.
MANY_WORKERS = ["-XX:ParallelGCThreads=64", "-XX:-UseDynamicNumberOfGCThreads", "-XX:ConcGCThreads=1"]


def by_name(phases):
    return {phase["name"]: phase for phase in phases}


def tables(run):
    """Each young or mixed pause, with its own steps and the log's."""
    found = [(pause, by_name(collectors_phases(pause)), stop.collections[0].steps)
             for pause, stop in run.pauses("young", "mixed") if len(stop.collections) == 1]
    assert found
    return found


def evacuation_rows(steps):
    name, = EVACUATION & steps.keys()
    return by_name(steps[name]["phases"])


def assert_row_equal(row, logged):
    times = [ns for ns in row["workers_ns"] if ns is not None]
    assert logged.workers in (None, len(times)), (row, logged)
    assert (row["min_ns"], row["max_ns"]) == (min(times), max(times))
    assert row["diff_ns"] == max(times) - min(times)
    assert row["ns"] == row["avg_ns"] == pytest.approx(sum(times) / len(times), abs=1)
    for name in ["diff"] if row["name"] in MOMENTS else logged.statistics:
        traced_ns = sum(times) if name == "sum" else row[f"{name}_ns"]
        assert logged.statistics[name].rounds(traced_ns), (name, row, logged)
    counts = row.get("counts", {})
    for name in logged.counts.keys() & (COUNTS | counts.keys()):
        assert counts.get(name) == logged.counts[name], (name, row, logged)


def assert_workers_equal_the_log(run):
    for pause, steps, logged_steps in tables(run):
        name, = EVACUATION & logged_steps.keys()
        assert "Object Copy" in logged_steps[name].rows
        assert logged_steps[name].rows.keys() <= evacuation_rows(steps).keys(), pause
        for name in steps.keys() & logged_steps.keys():
            rows = by_name(steps[name].get("phases", []))
            for title in rows.keys() & logged_steps[name].rows.keys():
                assert_row_equal(rows[title], logged_steps[name].rows[title])


def test_serial_steps_equal_the_log(run):
    for pause, steps, logged in tables(run):
        assert steps.keys() <= logged.keys()
        for name in steps.keys() | (STEPS & logged.keys()):
            traced_ns = steps[name]["ns"] if name in steps else 0
            assert logged[name].time.rounds(traced_ns), (name, logged[name].time, pause)


def test_workers_equal_the_log(run):
    assert_workers_equal_the_log(run)


def test_workers_start_and_end_inside_the_pause(run):
    for pause, steps, _ in tables(run):
        rows = evacuation_rows(steps)
        columns = [rows[f"GC Worker {name}"]["workers_ns"] for name in ("Start", "End", "Total")]
        for start, end, total in zip(*columns, strict=True):
            if total is not None:
                assert 0 < start <= end < pause["total_ns"], pause
                assert end - start == pytest.approx(total, abs=1000), pause


def test_64_workers_are_right_and_readable(stage, pair):
    driver = Driver(stage, *pair, MANY_WORKERS)
    text = stage.tracer("--phases", "-p", driver.jvm.pid)
    text.expect(lambda line: str(driver.jvm.pid) in line.split(), "line about the JVM")
    driver.allocate_until("churn", 60, {"young"})
    run = driver.finish()
    text.finish()

    assert_workers_equal_the_log(run)
    assert {len(evacuation_rows(steps)["Object Copy"]["workers_ns"]) for _, steps, _ in tables(run)} == {64}
    assert [line for line in text.stdout.lines if len(line) > 100] == []
    live = text.stdout.text.partition("\nSummary of")[0]
    assert live.count("Object Copy") == len(run.pauses("young", "mixed"))
    each_worker = live.partition("Object Copy")[2].partition("Termination")[0].splitlines()[1:]
    assert sum(len(line.partition(":")[2].split()) for line in each_worker) == 64


def test_text_has_the_table_only_when_asked(stage):
    jvm = stage.jvm(collector=jdks.G1)
    tracers = stage.tracer("-p", jvm.pid), stage.tracer("--phases", "-p", jvm.pid)
    for tracer in tracers:
        tracer.expect(lambda line: str(jvm.pid) in line.split(), "line about the JVM")
    jvm.do("young 2 0")
    jvm.finish()
    for tracer in tracers:
        tracer.finish()
        tracer.expect(lambda line: "young" in line.split() and "G1 Evacuation Pause" in line, "young pause")
    plain, detailed = (tracer.stdout.text.partition("\nSummary of")[0] for tracer in tracers)
    for row in ("Time to safepoint", "Ext Root Scanning", "Object Copy", "GC Worker Total"):
        assert row in detailed and row not in plain
