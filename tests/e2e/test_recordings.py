"""-o keeps every record, whatever happens to the tracer, the file or the disk."""
import gzip
import json
import os
import signal
import zlib
from pathlib import Path

import pytest

from harness import oracle
from harness.jvm import NO_PERIODIC_SAFEPOINTS
from harness.process import wait_until

each_form = pytest.mark.parametrize("suffix", [".jsonl", ".jsonl.gz"])


def records_in(path):
    data = path.read_bytes()
    return [json.loads(line) for line in (gzip.decompress(data) if ".gz" in path.name else data).splitlines()]


def wait_for_record(path, type, count=1):
    def has_them():
        try:
            return sum(record["type"] == type for record in records_in(path)) >= count
        except (FileNotFoundError, EOFError, ValueError, zlib.error):  # A write is under way.
            return False
    wait_until(has_them, f"{path} has {count} of {type}", every_s=0.02)


def reported(stage, *arguments):
    report = stage.tracer("report", "--format", "json", *arguments)
    report.finish()
    assert report.stderr.lines == []
    return report


@pytest.fixture
def jvm(stage):
    return stage.jvm(flags=NO_PERIODIC_SAFEPOINTS)


@each_form
def test_has_what_the_output_leaves_out(stage, jvm, suffix):
    path = stage.directory / f"run{suffix}"
    tracer = stage.trace(jvm, "-q", "--min", "1h", "-o", path)
    oracle.exercise(jvm)
    tracer.finish()

    assert tracer.records("pause") == []
    report = reported(stage, path)
    assert report.records() == records_in(path)
    oracle.assert_traced_exactly(report, jvm)
    assert report.only("summary") == tracer.only("summary")


@each_form
def test_reads_back_after_kill_9(stage, jvm, suffix):
    path = stage.directory / f"run{suffix}"
    tracer = stage.trace(jvm, "-o", path)
    jvm.do("safepoints 50")
    wait_for_record(path, "pause", 50)
    tracer.kill()

    pauses = [record for record in records_in(path) if record["type"] == "pause"]
    summary = reported(stage, path).only("summary")
    assert (summary["pauses"], summary["total_ns"]) == (50, sum(pause["total_ns"] for pause in pauses))


@each_form
def test_is_never_overwritten_but_can_be_added_to(stage, jvm, suffix):
    path = stage.directory / f"run{suffix}"
    stage.trace(jvm, "-o", path).interrupt()
    first = path.read_bytes()

    for refused in (stage.tracer("-p", jvm.pid, "-o", path), stage.tracer("report", "-o", path, path)):
        assert refused.wait() == 1
        assert f"{path} already exists" in refused.stderr.text
    assert path.read_bytes() == first

    stage.trace(jvm, "-o", path, "--append").interrupt()
    assert path.read_bytes().startswith(first)
    assert len(reported(stage, path).records("summary")) == 2


@each_form
def test_rotated_files_stand_alone_and_add_up_in_any_order(stage, jvm, suffix):
    path = stage.directory / f"run{suffix}"
    pieces = [path.with_name(f"{age}{suffix}") for age in ("oldest", "older")]
    tracer = stage.trace(jvm, "--no-locks", "-o", path)
    for piece, count in zip(pieces, (3, 5)):
        jvm.do(f"safepoints {count}")
        wait_for_record(path, "pause", count)
        path.rename(piece)
        tracer.send_signal(signal.SIGHUP)
        wait_for_record(path, "attach")
    jvm.do("safepoints 7")
    tracer.interrupt()

    for piece, count in zip([*pieces, path], (3, 5, 7)):
        assert [record["type"] for record in records_in(piece)][:2] == ["start", "attach"]
        assert reported(stage, piece).only("summary")["pauses"] == count
    for order in ([*pieces, path], [path, *reversed(pieces)], [pieces[1], path, pieces[0]]):
        report = reported(stage, *order)
        assert report.only("summary") == tracer.only("summary")
        assert report.records("fleet") == []


@each_form
def test_full_disk_is_reported_and_leaves_a_sound_file(stage, host, suffix):
    disk = stage.new_path("disk")
    disk.mkdir()
    host.run("mount", "-t", "tmpfs", "-o", "size=16k", "tmpfs", disk)
    inside = stage.jvm(flags=NO_PERIODIC_SAFEPOINTS, inside=host)
    tracer = stage.trace_all(host, "-o", disk / f"run{suffix}")
    path = Path(f"/proc/{inside.pid}/root{disk}/run{suffix}")
    tracer.wait_for("attach")
    inside.do("safepoints 3")
    wait_for_record(path, "pause", 3)
    inside.do("safepoints 3000")
    assert tracer.stderr.find(lambda line: "No space left" in line)
    kept = sum(record["type"] == "pause" for record in records_in(path))

    tracer.wait_for("pause", nth=3003)
    host.run("mount", "-o", "remount,size=16m", disk)
    tracer.send_signal(signal.SIGHUP)
    wait_for_record(path, "attach", 2)
    tracer.send_signal(signal.SIGINT)
    assert tracer.wait() == 1
    records = records_in(path)
    lost = sum(record["count"] for record in records if record.get("what") == "recording")
    written = [each for each in records if each.get("what") != "recording" and not each.get("repeated")]
    assert kept >= 3 and lost > 0
    assert len(written) + lost == len(tracer.records())


def test_stuck_file_costs_counted_records_and_no_tracing(stage, jvm):
    path = stage.new_path("fifo")
    os.mkfifo(path)
    tracer = stage.trace(jvm, "--no-locks", "-o", path)
    for batch in range(1, 17):
        jvm.do("safepoints 1000")
        tracer.expect(lambda line: line.startswith('{"type":"pause"'), "pause", nth=1000 * batch)

    reader = stage.process(["cat", path])
    reader.expect(lambda line: True, "record")
    tracer.interrupt()
    reader.finish()
    records = [json.loads(line) for line in reader.stdout.lines]
    lost = sum(record["count"] for record in records if record.get("what") == "recording")
    assert lost > 0
    assert sum(record["type"] == "pause" for record in records) + lost == 16000


def test_file_that_stays_stuck_does_not_prevent_the_exit(stage, jvm):
    path = stage.new_path("fifo")
    os.mkfifo(path)
    tracer = stage.trace(jvm, "-o", path)
    tracer.send_signal(signal.SIGINT)
    assert tracer.wait() == 1
    assert "the end of the recording is lost" in tracer.stderr.text
    tracer.only("summary")


def test_directory_that_does_not_exist(stage, jvm):
    tracer = stage.tracer("-p", jvm.pid, "-o", stage.directory / "absent" / "run.jsonl")
    assert tracer.wait() == 1
    assert "absent/run.jsonl: No such file" in tracer.stderr.text
