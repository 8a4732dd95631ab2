"""What `report` does with findings: those that a recording has, and those that it works out."""
import json

from harness import made_up
from harness.made_up import MS, attach, pause, record


def start(**fields):
    return record("start", pid=None, name=None, schema=1, **fields)


def report(records, *arguments):
    return [json.loads(line) for line in made_up.report("json", records, *arguments).splitlines()]


def of_type(records, type):
    return [each for each in records if each["type"] == type]


def found(records):
    summary, = of_type(records, "summary")
    return [finding["finding"] for finding in summary["findings"]]


OLD = [start(), attach(), pause(1000, 300 * MS, kind="full"), pause(200_000, MS, kind="young"),
       record("detach", 300_000, reason="tracing ended")]


def test_recorded_findings_are_kept_and_not_repeated():
    recorded = report(OLD)
    assert [each["state"] for each in of_type(recorded, "finding")] == ["open", "ended"]
    assert report(recorded) == recorded


def test_another_slow_works_them_out_anew_unless_the_input_was_thinned():
    assert found(report(report(OLD), "--slow", "1s")) == []
    assert found(report(report(OLD, "--slow", "1s"))) == []
    assert found(report(report(OLD, "--slow", "1s"), "--slow", "100ms")) == ["long_pause"]
    assert found(report(report(OLD, "-q"), "--slow", "1s")) == ["long_pause"]


def test_older_thinned_input_does_not_look_healthy():
    summary, = of_type(report([start(), attach(), record("summary", pauses=9, max_ns=5000 * MS)]), "summary")
    assert [each["feature"] for each in summary["unwatched"]] == ["pauses"]


def test_window_has_the_findings_that_were_open_in_it():
    stuck = record("stall", 10_000, what="lock", elapsed_ns=1000 * MS, deadlock=[{"tid": 1}, {"tid": 2}])
    records = [*OLD[:3], stuck, *OLD[3:]]
    for source in (records, report(records)):
        assert found(report(source, "--until", record("", 5000)["time"])) == ["long_pause"]
        assert found(report(source, "--since", record("", 100_000)["time"])) == ["deadlock"]


def test_death_is_in_a_summary_that_was_recorded_before_it():
    records = [start(), attach(), record("summary", pauses=0),
               record("detach", 9, reason="exited", signal=11)]
    assert found(report(records)) == ["killed"]
    assert "died of SIGSEGV" in made_up.report("text", records)


def test_several_processes_open_with_one_table_worst_first():
    mild = [pause(at_ms, 100 * MS, pid=8, name="Mail", kind="young") for at_ms in range(0, 50_000, 5000)]
    records = [start(), attach(pid=8, name="Mail"), attach(), *mild, OLD[2]]
    before = made_up.report("text", records, "-q").partition("Summary of")[0]
    heading, first, second = before.strip().splitlines()[-3:]
    assert "WORST" in heading and first.endswith("long pause") and second.endswith("nothing wrong")


def test_services_and_pictures_have_findings():
    other = [{**each, "host": "web-2"} for each in OLD]
    service, = of_type(report([*OLD, *other]), "service")
    assert sorted(each["host"] for each in service["findings"]) == ["web-1", "web-2"]
    events = json.loads(made_up.report("trace", OLD))["traceEvents"]
    assert [event["dur"] for event in events if event["name"] == "long_pause"] == [300_000]
