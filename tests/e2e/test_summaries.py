"""Summaries and intervals agree with the pauses, whatever is printed or lost."""
import json
import math
import os
from collections import Counter

import pytest

from harness import disturb, jdks, oracle
from harness.jvm import NO_PERIODIC_SAFEPOINTS
from harness.process import Output, wait_until


def assert_summarises(summary, durations):
    durations = sorted(durations)
    assert (summary["pauses"], summary["total_ns"]) == (len(durations), sum(durations))
    assert summary["max_ns"] == durations[-1]
    buckets = Counter(1 << (duration - 1).bit_length() for duration in durations)
    assert summary["histogram"] == [{"le_ns": le, "count": count} for le, count in sorted(buckets.items())]
    for field, per_mille in (("p50_ns", 500), ("p99_ns", 990), ("p999_ns", 999)):
        nearest_rank = math.ceil(len(durations) * per_mille / 1000)
        assert summary[field] == pytest.approx(durations[nearest_rank - 1], rel=0.02), field


def logged_durations(jvm):
    return [safepoint.total_ns for safepoint in oracle.since_mark(jvm.logged_safepoints())]


@pytest.fixture
def jvm(stage):
    return stage.jvm(flags=NO_PERIODIC_SAFEPOINTS)


def test_summary_agrees_with_the_log(stage, jvm):
    tracer = stage.trace(jvm)
    jvm.do("safepoints 2500", "dump 500", "gc 20", "churn 100")
    jvm.finish()
    tracer.finish()

    summary = tracer.only("summary")
    assert_summarises(summary, logged_durations(jvm))
    assert summary["traced_ns"] > summary["total_ns"]


def test_summary_of_no_pauses_leaves_out_what_is_unknown(stage, jvm):
    tracer = stage.trace(jvm)
    tracer.interrupt()
    summary = tracer.only("summary")
    assert (summary["pauses"], summary["total_ns"]) == (0, 0)
    assert not {"p50_ns", "p99_ns", "p999_ns", "max_ns"} & summary.keys()


def test_quiet_prints_no_pauses_and_counts_them_all(stage, jvm):
    tracer = stage.trace(jvm, "-q")
    oracle.exercise(jvm)
    tracer.finish()
    assert tracer.records("pause") == []
    assert_summarises(tracer.only("summary"), logged_durations(jvm))


def test_min_prints_long_pauses_and_counts_them_all(stage, jvm):
    tracer = stage.trace(jvm, "--min", "0.5ms")
    jvm.do("safepoints 50", "churn 60", "gc 3")
    jvm.finish()
    tracer.finish()

    durations = logged_durations(jvm)
    long_ones = [duration for duration in durations if duration >= 500_000]
    assert 0 < len(long_ones) < len(durations)
    assert [pause["total_ns"] for pause in tracer.records("pause")] == long_ones
    assert_summarises(tracer.only("summary"), durations)


def test_each_interval_covers_its_own_pauses(stage, jvm):
    tracer = stage.trace(jvm, "-i", "200ms")
    pauses = 0
    for count in (3, 20, 7):
        pauses += jvm.do(f"safepoints {count}")
        tracer.wait_for("pause", nth=pauses)
        tracer.wait_for("interval", nth=len(tracer.records("interval")) + 1)
    tracer.interrupt()

    durations = []
    for record in tracer.records():
        if record["type"] == "pause":
            durations.append(record["total_ns"])
        elif record["type"] == "interval":
            if durations:
                assert_summarises(record, durations)
            assert record["pauses"] == len(durations)
            durations = []
    assert sum(interval["pauses"] for interval in tracer.records("interval")) == pauses
    assert_summarises(tracer.only("summary"), logged_durations(jvm))


def test_details_give_way_to_pauses(stage):
    jvm = stage.jvm(collector=jdks.G1, flags=["-Xmn2m", *NO_PERIODIC_SAFEPOINTS])
    tracer = stage.trace(jvm, "-q")
    with disturb.stopped(tracer):
        jvm.do(oracle.MARK, "young 1000 0")  # The ring buffer holds these pauses, but not their details.
        jvm.finish()
    tracer.finish()
    assert tracer.records("lost", what="gc_details") and not tracer.records("lost", what="pauses")
    assert tracer.only("summary")["total_ns"] == sum(logged_durations(jvm))


def test_reported_plus_lost_is_the_truth(stage, jvm):
    tracer = stage.trace(jvm, "--no-locks")  # So that all that is lost is pauses.
    with disturb.stopped(tracer):
        jvm.do("safepoints 60000")  # More than the ring buffer holds.
    tracer.wait_for("lost", what="pauses", pid=jvm.pid)
    wait_until(lambda: jvm.do("dump 1") and '"op":"ThreadDump"' in tracer.stdout.text,
               "pauses are reported again")
    jvm.finish()
    tracer.finish()

    def lost(**fields):
        return sum(record["count"] for record in tracer.records("lost", **fields))

    truth = len(logged_durations(jvm))
    assert tracer.only("summary")["pauses"] + lost(what="pauses") == truth
    # The backlog may also outrun this test's reading, and then some pauses are counted but not printed.
    assert len(tracer.records("pause")) + lost(what="pauses") + lost(what="output") == truth


def test_slow_reader_loses_lines_but_no_counts(stage, jvm):
    reader, writer = os.pipe()
    tracer = stage.tracer("--json", "--no-locks", "-p", jvm.pid, stdout=writer)
    os.close(writer)
    pipe = open(reader, "rb")
    assert [json.loads(pipe.readline())["type"] for _ in range(2)] == ["start", "attach"]
    jvm.do("safepoints 40000")  # More than the output queue holds.
    jvm.finish()
    tracer.stdout = Output(pipe)
    tracer.finish()

    durations = logged_durations(jvm)
    dropped = sum(record["count"] for record in tracer.records("lost", what="output"))
    assert dropped > 0
    assert len(tracer.records("pause")) + dropped == len(durations)
    assert_summarises(tracer.only("summary"), durations)
