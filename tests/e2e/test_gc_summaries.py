"""The summary adds up what the collector did, live and when replayed."""
import json
from collections import defaultdict

import pytest

from harness import jdks
from harness.gc_run import Driver

pytestmark = pytest.mark.collectors("Serial", "Parallel", "CMS", "G1", "Shenandoah", "ZGC")
HAS_EDEN = pytest.mark.collectors("Serial", "Parallel", "CMS", "G1")


def tally(lengths):
    return {"count": len(lengths), "total_ns": sum(lengths), "max_ns": max(lengths)}


def tallies(keyed_lengths):
    groups = defaultdict(list)
    for key, length in keyed_lengths:
        groups[key].append(length)
    return {key: tally(lengths) for key, lengths in groups.items()}


def rows(summary, table, *key):
    return {tuple(row[field] for field in key): {name: row[name] for name in ("count", "total_ns", "max_ns")}
            for row in summary.get(table, [])}


def test_pauses_are_broken_down_by_kind_cause_and_flag(run):
    def cause(pause):
        return pause["op" if pause["kind"] in ("vm", "cycle") else "cause"]

    pauses = run.of_type("pause")
    assert rows(run.summary, "by_cause", "kind", "cause") == tallies(
        ((pause["kind"], cause(pause)), pause["total_ns"]) for pause in pauses)
    assert rows(run.summary, "by_flag", "flag") == tallies(
        ((flag,), pause["total_ns"]) for pause in pauses for flag in pause.get("flags", []))


def test_phases_are_counted_and_timed(run):
    by_phase = rows(run.summary, "by_phase", "within", "phase")
    for type in ("pause", "cycle"):
        assert {key: row for key, row in by_phase.items() if key[0] == type} == tallies(
            ((type, phase["name"]), phase["ns"])
            for record in run.of_type(type) for phase in record.get("phases", []))
    if run.collector is jdks.G1:
        assert "Object Copy" in {phase for within, phase in by_phase if within != "pause"}


def test_cycles_and_stalls_stand_beside_the_pauses(run):
    cycles = run.of_type("cycle")
    aborted = [cycle for cycle in cycles if cycle.get("outcome") == "aborted"]
    for field, records in ("cycles", cycles), ("aborted_cycles", aborted), (
            "alloc_stalls", run.of_type("alloc_stall")):
        assert run.summary.get(field) == (tally([each["total_ns"] for each in records]) if records else None)


def test_bytes_allocated_are_what_the_workload_allocated(run):
    # Headers, wider references and the unused ends of buffers come on top.
    assert 0.9 < run.summary["allocated_bytes"] / run.allocated_bytes < 1.25


@HAS_EDEN
def test_bytes_allocated_are_the_growth_of_eden(run):
    collections = [pause for pause, _ in run.pauses("young", "mixed", "full")]
    assert "allocated_bytes" not in collections[0]
    for previous, pause in zip(collections, collections[1:]):
        assert pause["allocated_bytes"] == pause["eden_before_bytes"] - previous["eden_after_bytes"]


@HAS_EDEN
def test_bytes_promoted_are_the_growth_of_the_old_generation(run):
    for pause, stop in run.pauses("young"):
        sizes = stop.collections[0].sizes
        if not stop.flags and len(stop.collections) == 1:
            before, after = sizes.get("old") or (
                sizes["heap"][when] - sizes["eden"][when] - sizes["survivor"][when] for when in (0, 1))
            assert (after - before).admits(pause["promoted_bytes"]), (pause, sizes)
    promoted = sum(pause.get("promoted_bytes", 0) for pause in run.of_type("pause"))
    assert run.summary["promoted_bytes"] == promoted > 0


@pytest.mark.collectors("CMS", "G1")
def test_array_too_large_for_eden_is_allocated_old(stage, pair):
    driver = Driver(stage, *pair)
    driver.jvm.do("young 2 0", "array 20", "young 2 0")
    pauses = driver.finish().of_type("pause")
    assert sum(pause.get("allocated_old_bytes", 0) for pause in pauses) == pytest.approx(20 << 20, rel=0.1)


def replay(stage, records, *arguments):
    recording = stage.new_path("recording")
    recording.write_text("".join(json.dumps(record) + "\n" for record in records))
    tracer = stage.tracer("report", *arguments, recording)
    tracer.finish()
    return tracer


def test_summary_is_rebuilt_from_the_events_alone(stage, run):
    events = [record for record in run.records if record["type"] != "summary"]
    replayed = replay(stage, events, "--details").stdout.text
    assert replayed == replay(stage, run.records, "--details").stdout.text
    causes = replayed.partition("KIND  CAUSE")[2].splitlines()
    for row in run.summary["by_cause"]:
        begins = f"{row['kind']} {row['cause']} {row['count']}".split()
        assert any(line.split()[:len(begins)] == begins for line in causes), row
    for field, noun in ("cycles", "concurrent cycle"), ("alloc_stalls", "allocation stall"):
        if field in run.summary:
            assert f" {run.summary[field]['count']} {noun}" in replayed
