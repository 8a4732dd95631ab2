"""Real processes get the finding that fits them, first and while it lasts; healthy ones get none."""
import re

import pytest

from harness import dotnets, jdks, made_up, workloads
from harness.jvm import java_command
from harness.metrics import serve

# A busy machine can stretch any pause past the default.
NOTHING_IS_SLOW = ["--slow", "1m"]


def leaker(stage, jdk=jdks.SYSTEM, collector=jdks.SERIAL):
    main = ["-cp", workloads.jar(), workloads.PUPPET.replace("Puppet", "Leak")]
    return stage.jvm(jdk, collector, log=None, flags=["-Xms64m", "-Xmx64m"], main=main)


def names(summary):
    return [finding["finding"] for finding in summary["findings"]]


@pytest.mark.parametrize("jdk, collector", [
    (jdks.CONDA[8], jdks.CMS), (jdks.CONDA[8], jdks.PARALLEL), (jdks.CONDA[11], jdks.SERIAL),
    (jdks.CONDA[17], jdks.G1), (jdks.CONDA[17], jdks.ZGC), (jdks.CONDA[21], jdks.SHENANDOAH),
    (jdks.CONDA[25], jdks.ZGC)])
def test_leak_is_a_full_heap_before_it_is_anything_else(stage, jdk, collector):
    jvm = leaker(stage, jdk, collector)
    tracer = stage.trace(jvm, "-q")
    jvm.send("go")
    first = tracer.wait_for("finding")
    jvm.kill()
    tracer.finish()

    assert (first["finding"], first["state"], first["severity"]) == ("heap_full", "open", "critical")
    assert "leak" in first["text"] and first["cure"] and first["threads"] == []
    states = [each["state"] for each in tracer.records("finding", finding_id=first["finding_id"])]
    assert set(states[1:-1]) <= {"ongoing"} and states[-1] == "ended"
    assert names(tracer.only("summary"))[0] == "heap_full"


def test_sudden_end_of_memory_is_a_full_heap(stage):
    jvm = stage.jvm(collector=jdks.G1)
    tracer = stage.trace(jvm)
    jvm.begin("retain 200")
    jvm.wait()
    tracer.finish()
    assert "OutOfMemoryError" in jvm.stderr.text
    assert tracer.records("finding")[0]["finding"] == names(tracer.only("summary"))[0] == "heap_full"


def test_text_folds_the_evidence_and_the_report_agrees(stage):
    jvm, recording = leaker(stage), stage.new_path("recording")
    tracer = stage.tracer("-p", jvm.pid, "-o", recording, "--check")
    tracer.expect(lambda line: "attached" in line, "the attach")
    jvm.send("go")
    tracer.expect(lambda line: "HEAP FULL goes on" in line, "the finding worsens", nth=2)
    jvm.kill()
    assert tracer.wait() == 3

    said, _, summary = tracer.stdout.text.partition("HEAP FULL:")[2].partition("Summary of")
    assert "HEAP FULL" in summary.splitlines()[1] and max(map(len, tracer.stdout.lines)) <= 100
    full = stage.tracer("report", "--details", recording)
    full.finish()
    assert "HEAP FULL" in full.stdout.lines[1]
    lines = re.compile(r"Leak +full ").findall
    assert len(lines(said)) < len(lines(full.stdout.text.partition("HEAP FULL:")[2])) and "folded" in said

    as_json = stage.tracer("report", "--json", "--check", recording)
    assert as_json.wait() == 3
    assert len(as_json.records("finding")) == recording.read_text().count('"type":"finding"')
    bare = [{**each, "findings": []} for each in as_json.records() if each["type"] != "finding"]
    assert as_json.records("finding")[0]["finding_id"] in made_up.report("json", bare)


def test_finding_ends_in_a_quiet_process_and_the_metrics_follow(stage):
    jvm = stage.jvm()
    endpoint = serve(stage, jvm, *NOTHING_IS_SLOW)
    assert endpoint.scrape().only("findings_total", finding="explicit_gc").value == 0
    jvm.do("gc 3")
    scrape = endpoint.wait_for_total(1, "finding_active", finding="explicit_gc")
    assert 0 < scrape.only("heap_after_gc_bytes").value < 96 << 20
    assert endpoint.wait_for_total(0, "finding_active").total("findings_total") == 1


def test_stripped_jvm_has_findings_and_says_what_it_cannot_see(stage):
    jvm = leaker(stage, jdks.CONDA[17].stripped(stage.new_path("jdk")))
    tracer = stage.trace(jvm, *NOTHING_IS_SLOW)
    jvm.send("go")
    tracer.wait_for("finding", finding="frequent_gc")
    tracer.interrupt()
    assert "kind" in [each["feature"] for each in tracer.only("summary")["unwatched"]]


def test_dotnet_program_that_asks_for_collections(stage):
    if reason := dotnets.OLDEST.why_missing:
        pytest.skip(reason)
    program = stage.dotnet(dotnets.OLDEST)
    tracer = stage.trace(program, *NOTHING_IS_SLOW)
    program.do("gc 3")
    tracer.wait_for("finding", finding="explicit_gc")
    tracer.interrupt()
    finding, = tracer.only("summary")["findings"]
    assert finding["state"] != "ended" and "Induced" in finding["text"]


def test_healthy_process_gets_a_short_summary(stage):
    command = [*java_command(collector=jdks.G1), "gc 1", "dump 1", "churn 60"]
    tracer = stage.tracer("-q", "--check", "--no-locks", *NOTHING_IS_SLOW, "--", *command)
    tracer.finish()
    summary = tracer.stdout.text.partition("Summary of")[2].splitlines()
    assert "nothing wrong" in summary[0] and "--no-locks" in summary[1] and len(summary) <= 30
    assert "PHASE" not in tracer.stdout.text


@pytest.mark.parametrize("status, expected", [(0, 3), (7, 7)])
def test_check_puts_the_commands_failure_first(stage, status, expected):
    command = [*java_command(), "churn 20", "gc 20", f"exit {status}"]
    tracer = stage.tracer("--json", "--check", "--", *command)
    assert tracer.wait() == expected and "explicit_gc" in names(tracer.only("summary"))


@pytest.mark.parametrize("value, problem",
                         [("200", "needs a unit"), ("0ms", "too short"), ("x", "not a time")])
def test_bad_slow(stage, value, problem):
    tracer = stage.tracer("report", "--slow", value, "-")
    assert tracer.wait() == 2 and "--slow" in tracer.stderr.text and problem in tracer.stderr.text
