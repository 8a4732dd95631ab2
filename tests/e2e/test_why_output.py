"""Verdicts and stalls in text, in summaries and in recordings."""
import json
import re
from collections import Counter

from harness import jdks, paths, why
from harness.process import run


def block_one_pause(stage, *arguments):
    """Returns a tracer that has seen a blocked collection and then a plain one, and the log's path."""
    log = stage.blocked_log()
    jvm = stage.jvm(flags=why.gc_log_flags(jdks.SYSTEM, log.path))
    tracer = stage.tracer("-p", jvm.pid, *why.STALL, *arguments)
    tracer.expect(lambda line: "attach" in line, "attach")
    log.block()
    jvm.begin("gc 1")
    tracer.expect(lambda line: "STALL" in line or '"type":"stall"' in line, "stall", nth=3)
    log.unblock()
    jvm.do("gc 1")
    jvm.finish()
    tracer.finish()
    return tracer, str(log.path)


def test_intervals_and_summary_divide_the_stopped_time(stage):
    tracer, _ = block_one_pause(stage, "--json", "-i", "100ms")
    summary, intervals = tracer.only("summary"), tracer.records("interval")
    parts_ns = sum((Counter(pause["why"]["parts_ns"]) for pause in tracer.records("pause")), Counter())

    assert summary["verdicts_ns"] == parts_ns
    assert parts_ns["blocked_io"] >= 3 * why.STALL_NS and parts_ns["gc_work"] > 0
    assert intervals
    for record in (*intervals, summary):
        assert sum(record.get("verdicts_ns", {}).values()) == record.get("total_ns", 0)


def test_text_tells_of_the_stall_the_pause_and_the_split(stage):
    tracer, path = block_one_pause(stage, "--details")
    live, _, summary = tracer.stdout.text.partition("Summary of")
    during, blocked, *_ = live.split("System.gc(), ")
    assert path in during and "LogFileOutput::write" in during
    assert path in re.split(r"\n(?! )", blocked)[0]  # Its own lines are the indented ones.
    assert "blocked_io" in summary and "gc_work" in summary


def test_report_tells_of_them_too(stage):
    tracer, path = block_one_pause(stage, "--json")
    recording = stage.new_path("recording")
    recording.write_text(tracer.stdout.text + "\n")
    assert path in run(paths.TRACER, "report", recording)
    replayed = map(json.loads, run(paths.TRACER, "report", "--format", "json", recording).splitlines())
    kept = [record for record in replayed if "why" in record]
    assert kept == [record for record in tracer.records() if "why" in record]
