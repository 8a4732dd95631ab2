"""Scripts that were written against a released version go on working.

Each folder in fixtures/released is named for a commit. It has that version's options, series and JSON fields,
one to a line, and a recording that it made.
"""
import gzip
import json
import re

import pytest

from harness import jdks, locks, metrics, paths, why
from harness.process import run, wait_until
from harness.stage import Stage
from test_report_input import holds

RELEASES = sorted((paths.FIXTURES / "released").iterdir())
# The keys of these are data.
MAPS = {"parts_ns", "verdicts_ns", "counts"}

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def fields_of(value, path):
    """Such as "pause.why.verdict str"."""
    if isinstance(value, list):
        return {field for item in value for field in fields_of(item, path + "[]")}
    inner = value.items() if isinstance(value, dict) and path.rpartition(".")[2] not in MAPS else ()
    own = {f"{path} {type(value).__name__}"}
    return own.union(*(fields_of(item, f"{path}.{key}") for key, item in inner))


def observe(stage, *arguments, **options):
    """The series and the fields of a JVM that collects, and then leaves threads waiting for a lock."""
    jvm = stage.contender(collector=jdks.G1, flags=["-XX:+ExplicitGCInvokesConcurrent"])
    endpoint = metrics.serve(stage, jvm, *locks.INTERVAL, *why.STALL, *arguments, **options)
    tracer = endpoint.tracer
    for _ in range(2):
        run(jdks.SYSTEM.home / "bin" / "jcmd", jvm.pid, "GC.run")
    tracer.wait_for("cycle")
    jvm.do("sleep crew 2 monitor 300000")
    # The holder of the first may have been between two turns, or awake.
    wait_until(lambda: any("blocked_in" in stall.get("holder", {}) for stall in tracer.records("stall")),
               "a stall has a holder that is blocked")
    locks.wait_for_lock(tracer, lambda lock: lock["lock"] == locks.MONITOR and "holder" in lock, "holder")
    samples = endpoint.scrape().samples
    tracer.interrupt()
    return {"series": {" ".join([sample.name, *sorted(sample.labels)]) for sample in samples},
            "fields": set().union(*(fields_of(record, record["type"]) for record in tracer.records()))}


@pytest.fixture(scope="module")
def observed():
    with Stage() as stage:
        return observe(stage)


def released(release, name):
    lines = set((release / f"{name}.txt").read_text().splitlines())
    assert len(lines) > 20
    return lines


def test_options_remain(release):
    offered = set(re.findall(r"(?<![\w-])--?[A-Za-z][a-z-]*", run(paths.TRACER, "--help")))
    assert released(release, "options") - offered == set()


def test_series_remain(release, observed):
    """A series may gain labels."""
    present = [set(series.split()) for series in observed["series"]]
    assert [series for series in released(release, "series")
            if not any(set(series.split()) <= words for words in present)] == []


def test_json_fields_remain(release, observed):
    assert released(release, "fields") - observed["fields"] == set()


def test_recording_opens_whole(stage, release):
    path = release / "recording.jsonl.gz"
    tracer = stage.tracer("report", "--json", path)
    tracer.finish()
    assert tracer.stderr.lines == []
    assert holds(tracer.evidence(), list(map(json.loads, gzip.decompress(path.read_bytes()).splitlines())))
