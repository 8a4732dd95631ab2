"""`report` reads recordings as people really keep them, and says what is wrong with the rest."""
import gzip
import json

import pytest

from harness.paths import FIXTURES

RELEASED = sorted(FIXTURES.glob("schema-*.jsonl.gz"))
PLAIN = gzip.decompress((FIXTURES / "schema-1.jsonl.gz").read_bytes())
LINES = PLAIN.splitlines(keepends=True)
HALVES = b"".join(LINES[:20]), b"".join(LINES[20:])


def report(stage, data, *arguments):
    path = stage.directory / "recording"
    path.write_bytes(data)
    tracer = stage.tracer("report", "--format", "json", *arguments, path)
    return tracer.wait(), tracer


def holds(new, old):
    """Later versions may add fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_each_schema_so_far_has_a_recording(stage, host):
    schema = stage.trace_all(host).only("start")["schema"]
    assert [path.name for path in RELEASED] == [f"schema-{n}.jsonl.gz" for n in range(1, schema + 1)]


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.name)
def test_released_recording_opens_whole(stage, path):
    recorded = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
    status, tracer = report(stage, path.read_bytes())
    assert (status, tracer.stderr.lines) == (0, [])
    assert holds(tracer.evidence(), recorded)
    assert {record["type"] for record in recorded} >= set(
        "start attach skip pause cycle alloc_stall lock stall interval summary detach".split())


@pytest.mark.parametrize("data", [
    PLAIN.replace(b"\n", b"\r\n"),
    b"\n \r\n" + PLAIN.replace(b"\n", b"\n\n"),
    b"\xef\xbb\xbf" + PLAIN,
    gzip.compress(b"\xef\xbb\xbf" + PLAIN),
    PLAIN.rstrip(),
    gzip.compress(HALVES[0]) + HALVES[1],
    HALVES[0] + gzip.compress(HALVES[1]),
], ids=["crlf", "blank", "bom", "gzipped-bom", "no-last-newline", "gzip-then-plain", "plain-then-gzip"])
def test_form_changes_nothing(stage, data):
    status, tracer = report(stage, data)
    assert (status, tracer.stderr.lines) == (0, [])
    assert tracer.stdout.lines == report(stage, PLAIN)[1].stdout.lines


@pytest.mark.parametrize("data", [
    HALVES[0] + LINES[20][:30],
    gzip.compress(HALVES[0]) + gzip.compress(HALVES[1])[:14],
], ids=["plain", "gzip"])
def test_cut_off_end_is_a_warning(stage, data):
    status, tracer = report(stage, data)
    assert status == 0
    assert "recording:21: warning" in tracer.stderr.text
    assert tracer.evidence()[:20] == [json.loads(line) for line in LINES[:20]]


@pytest.mark.parametrize("line, mentioning", [
    (b'{"type":"pause","ho\n', "not JSON"),
    (b"\0\0\0\n", "not JSON"),
    (LINES[0].replace(b'"start"', b'"pause","pid":1,"total_ns":"long"'), "total_ns"),
    (b"[" * 100000 + b"\n", "not JSON"),
], ids=["cut", "zeros", "wrong-type", "nested"])
def test_damaged_line_is_named_and_the_rest_is_read(stage, line, mentioning):
    status, tracer = report(stage, HALVES[0] + line + HALVES[1])
    assert status == 1
    (message,) = tracer.stderr.lines
    assert "recording:21: " in message and mentioning in message
    assert len(tracer.evidence()) == len(LINES)


@pytest.mark.parametrize("data, mentioning", [
    (b"", "holds no records"),
    (b"\x7fELF\x02\x01", "is not a recording"),
    (LINES[0].replace(b'"schema":1', b'"schema":99'), "has schema 99"),
    (HALVES[0] + b"x" * (1 << 21), "recording:21: the line is longer than the limit of 1 MiB"),
    (gzip.compress(PLAIN)[:-6] + b"damage", "gzip data is damaged"),
], ids=["empty", "binary", "newer", "long", "bad-checksum"])
def test_what_cannot_be_read_says_why(stage, data, mentioning):
    status, tracer = report(stage, data)
    assert status == 1
    assert mentioning in tracer.stderr.text


def test_gc_log_is_recognised(stage):
    jvm = stage.jvm()
    jvm.do("gc 1")
    jvm.finish()
    status, tracer = report(stage, jvm.log.read_bytes())
    assert status == 1
    assert "is a GC log, not a recording" in tracer.stderr.text


@pytest.mark.parametrize("name, unpack", [("out.json", bytes), ("out.json.gz", gzip.decompress)])
def test_report_goes_to_a_file(stage, name, unpack):
    out = stage.directory / name
    out.write_text("an earlier report")
    status, tracer = report(stage, PLAIN, "-o", out)
    assert (status, tracer.stdout.lines) == (0, [])
    assert unpack(out.read_bytes()).decode().splitlines() == report(stage, PLAIN)[1].stdout.lines
