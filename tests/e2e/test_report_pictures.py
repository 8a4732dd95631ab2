"""`report --format trace` and `--format folded`."""
import json
from collections import defaultdict

import pytest

from harness import jdks
from harness.gc_run import Driver
from harness.made_up import MS, ORIGIN_US, attach, lock, pause, record, report


def trace_of(records):
    return json.loads(report("trace", records))["traceEvents"]


def tracks_of(events):
    """{(process, track): its outermost slices}, each with its `parts`.

    It nests them as Perfetto does: by start and then by place in the file, and never partly overlapping.
    """
    processes = {each["pid"]: each["args"]["name"] for each in events if each["name"] == "process_name"}
    threads = [each for each in events if each["name"] == "thread_name"]
    names = {each["tid"]: (processes[each["pid"]], each["args"]["name"]) for each in threads}
    assert len(names) == len(threads) and not names.keys() & processes.keys()
    tracks, stacks = defaultdict(list), defaultdict(list)
    for event in sorted((each for each in events if each["ph"] == "X"), key=lambda each: each["ts"]):
        event.update(end=event["ts"] + event["dur"], parts=[])
        stack = stacks[event["tid"]]
        while stack and stack[-1]["end"] <= event["ts"]:
            stack.pop()
        assert bool(stack) == (event["cat"] == "phase")
        assert not stack or event["end"] <= stack[-1]["end"]
        (stack[-1]["parts"] if stack else tracks[names[event["tid"]]]).append(event)
        stack.append(event)
    return tracks


def spans(slices):
    return [(each["name"], each["ts"] - ORIGIN_US, each["dur"]) for each in slices]


@pytest.mark.parametrize("collector", [jdks.G1, jdks.ZGC])
def test_a_real_run_nests_and_keeps_every_event(stage, collector):
    driver = Driver(stage, jdks.SYSTEM, collector)
    driver.allocate_until("churn", 100, {"done"})
    run = driver.finish()
    slices = [each for track in tracks_of(trace_of(run.records)).values() for each in track]
    for type in ("pause", "cycle", "alloc_stall"):
        assert sorted(each["dur"] for each in slices if each["cat"] == type) == sorted(
            each["total_ns"] // 1000 for each in run.of_type(type))
    pauses = [each for each in slices if each["cat"] == "pause" and each["parts"]]
    assert pauses and all(sum(part["dur"] for part in each["parts"]) == each["dur"] for each in pauses)
    assert any(each["parts"] for each in slices if each["cat"] == "cycle")


def test_phases_start_where_measured_and_the_remainder_fills_the_gaps():
    workers = [{"name": "GC Worker Start", "ns": 9 * MS, "workers_ns": [9 * MS]},
               {"name": "Copy", "ns": MS, "workers_ns": [MS, None]},
               {"name": "GC Worker Total", "ns": MS, "workers_ns": [MS]}]
    phases = [{"name": "Stop", "ns": MS, "offset_ns": 0},
              {"name": "Evacuate", "ns": 2 * MS, "phases": workers},
              {"name": "Sweep", "ns": 3 * MS, "offset_ns": 5 * MS}, {"name": "Other", "ns": 4 * MS}]
    (whole,), = tracks_of(trace_of([pause(0, 10 * MS, phases=phases)])).values()
    assert spans(whole["parts"]) == [("Stop", 0, 1000), ("Evacuate", 1000, 2000), ("Other", 3000, 2000),
                                     ("Sweep", 5000, 3000), ("Other", 8000, 2000)]
    copy, = whole["parts"][1]["parts"]
    assert copy["args"] == {"ns": MS, "workers_ns": [MS, None], "start_is_estimated": True}
    assert whole["parts"][3]["args"] == {"ns": 3 * MS}
    assert whole["args"]["why"]["verdict"] == "gc_work"


def test_phases_that_do_not_fit_are_kept_inside():
    most = 2**63 - 1
    phases = [{"name": "Late", "ns": MS, "offset_ns": most, "phases": [{"name": "Big", "ns": most}]},
              {"name": "Early", "ns": 5 * MS, "offset_ns": 0}]
    (whole,), = tracks_of(trace_of([pause(0, 2 * MS, phases=phases)])).values()
    assert spans(whole["parts"]) == [("Late", 0, 1000), ("Early", 1000, 1000)]
    assert spans(whole["parts"][0]["parts"]) == [("Big", 0, 1000)]


@pytest.mark.parametrize("type, track", [("cycle", "Cycles"), ("alloc_stall", "Allocation stalls")])
def test_overlapping_events_get_tracks_of_their_own(type, track):
    events = [record(type, at, total_ns=ms * MS) for at, ms in ((2, 1), (4, 2), (0, 10), (8, 4), (20, 1))]
    starts = {name: [each["ts"] - ORIGIN_US for each in slices]
              for (_, name), slices in tracks_of(trace_of(events)).items()}
    assert starts == {track: [2000, 4000, 8000, 20000], f"{track} 2": [0]}


def test_a_pid_is_another_process_on_another_host_or_after_a_detach():
    events = trace_of([attach(), attach(host="web-2"), pause(1, MS), pause(1, MS, host="web-2"),
                       attach(repeated=True), pause(4, MS), record("detach", 6),
                       attach(7, name="Reborn"), pause(8, MS, name="Reborn")])
    assert {process: len(slices) for (process, _), slices in tracks_of(events).items()} == {
        "Orders (7 on web-1)": 2, "Orders (7 on web-2)": 1, "Reborn (7 on web-1)": 1}


def test_losses_skips_and_locks_are_instants():
    events = trace_of([record("lost", what="pauses", count=3), lock(MS, lock='a"\n\\'),
                       record("skip", pid=9, reason="too old")])
    assert [(each["name"], each["s"]) for each in events if each["ph"] == "i"] == [
        ("Lost events", "t"), ('a"\n\\', "t"), ("Skipped a process", "g")]


def test_a_recording_with_no_process_is_an_empty_trace():
    assert trace_of([record("start", schema=1, pid=None, name=None)]) == []


def test_folded_adds_up_stacks_outermost_first():
    waiter = {"stack": ["Cache.get", "Thread.run"]}
    folded = report("folded", [lock(5, waiter=waiter), lock(7, waiter=waiter, host="web-2"), pause(0, MS),
                               lock(11, waiter={**waiter, "stack_truncated": True}), lock(13, lock=None)])
    assert folded.splitlines() == ["Orders;Thread.run;Cache.get;lock:Cache 12",
                                   "Orders;[truncated];Thread.run;Cache.get;lock:Cache 11",
                                   "Orders;[unknown];lock:[unknown] 13"]


def test_hostile_names_cannot_break_a_folded_line():
    name, safe = "é;b 1\n\r\t\x1b\x85\xa0\u2028c", "é_b_1_______c"
    folded = report("folded", [lock(5, name=name, lock=name, waiter={"stack": [name, ""]})])
    assert folded == f"{safe};[unknown];{safe};lock:{safe} 5\n"


def test_folded_sums_to_the_lock_records_when_stacks_outgrow_memory():
    locks = [lock(1 + i, waiter={"stack": [f"{i % 50}" + "x" * 400000]}) for i in range(60)]
    lines = report("folded", locks).splitlines()
    assert len(lines) > 50
    assert sum(int(line.split(" ")[1]) for line in lines) == sum(each["total_ns"] for each in locks)
