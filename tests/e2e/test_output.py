"""The shape of the records and of the text, and the ways in which a run ends."""
import os
import re
import signal
import socket
import subprocess
import time

import pytest

from harness import oracle
from harness.process import PATIENCE_S
from harness.workloads import PUPPET

PAUSE_LINE = re.compile(r" vm .* ThreadDump")


def trace_as_text(stage, jvm, *arguments):
    tracer = stage.tracer("-p", jvm.pid, *arguments)
    tracer.expect(lambda line: str(jvm.pid) in line.split(), "line about the JVM")
    return tracer


def test_records_follow_the_schema(stage):
    jvm = stage.jvm()
    tracer = stage.trace(jvm)
    oracle.exercise(jvm)
    tracer.finish()

    start, *rest = records = tracer.records()
    # Whether the JVM's own mutexes were contended is a matter of chance.
    types = " ".join(record["type"] for record in records
                     if record["type"] not in ("lock", "lost", "finding"))
    assert re.fullmatch("start attach (pause )+summary detach", types)
    assert (start["schema"], start["kernel"]) == (1, os.uname().release)
    assert {(record["pid"], record["name"]) for record in rest} == {(jvm.pid, PUPPET)}
    for record in records:
        assert record["host"] == socket.gethostname()
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", record["time"])
        assert all(type(value) is int for field, value in record.items()
                   if field.endswith("_ns") and not isinstance(value, dict))
    times = [pause["time"] for pause in tracer.records("pause")]
    assert times == sorted(times)


def test_text_has_a_line_per_pause_and_then_a_histogram(stage):
    jvm = stage.jvm()
    tracer = trace_as_text(stage, jvm, "--details")
    jvm.do("dump 7")
    tracer.expect(PAUSE_LINE.search, "pause while the JVM still runs", nth=7)
    tracer.interrupt()

    live, summary = tracer.stdout.text.split("\nSummary of")
    assert live.startswith("Tracing")
    pause_lines = [line for line in live.splitlines() if PAUSE_LINE.search(line)]
    assert len(pause_lines) == 7
    assert all(str(jvm.pid) in line.split() for line in pause_lines)
    assert re.search(r"\|\*{40}\|", summary)
    assert "\x1b" not in tracer.stdout.text


def test_quiet_text_has_only_findings_and_the_summary(stage):
    jvm = stage.jvm()
    tracer = trace_as_text(stage, jvm, "--quiet")
    jvm.do("dump 7")
    tracer.interrupt()
    live, summary = tracer.stdout.text.split("\nSummary of")
    assert not PAUSE_LINE.search(live) and "VM OPERATIONS" in live
    assert "*" in summary


def test_verbose_messages_stay_off_standard_output(stage):
    jvm = stage.jvm()
    plain, verbose = stage.trace(jvm), stage.trace(jvm, "-v")
    oracle.exercise(jvm)
    plain.finish()
    verbose.finish()
    oracle.assert_traced_exactly(verbose, jvm)
    assert len(verbose.stderr.lines) > len(plain.stderr.lines)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM], ids=lambda ending: ending.name)
def test_signal_ends_with_a_complete_summary_and_a_healthy_jvm(stage, ending):
    jvm = stage.jvm()
    tracer = stage.trace(jvm)
    # A safepoint's last probe may fire after the application resumes, but not after the next safepoint.
    jvm.do("dump 9", oracle.MARK)
    tracer.send_signal(ending)
    tracer.finish()

    assert len(tracer.records("pause", op="ThreadDump")) == 9
    assert tracer.only("summary")["pauses"] == len(tracer.records("pause"))
    assert tracer.only("detach")["reason"] == "tracing ended"
    oracle.exercise(jvm)


@pytest.mark.parametrize("duration", ["0.7", "700ms"])
def test_duration_ends_the_run(stage, duration):
    jvm = stage.jvm()
    began = time.monotonic()
    tracer = stage.trace(jvm, "-d", duration)
    tracer.finish()
    assert time.monotonic() - began >= 0.7
    assert tracer.only("detach")["reason"] == "tracing ended"
    assert jvm.is_running()


@pytest.mark.parametrize("format", [[], ["--json"]], ids=["text", "json"])
def test_closed_pipe_ends_the_run_quietly(stage, format):
    jvm = stage.jvm()
    reader, writer = os.pipe()
    tracer = stage.tracer("-p", jvm.pid, *format, stdout=writer)
    os.close(writer)
    with open(reader, "rb") as pipe:
        subprocess.run(["grep", "--quiet", "Puppet"], stdin=pipe, timeout=PATIENCE_S, check=True)
    jvm.do("dump 3")

    assert tracer.wait() == 0
    assert tracer.stderr.lines == []
