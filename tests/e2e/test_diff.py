"""`diff` says what changed, and calls no noise a change."""
import json
import random

from harness import jdks
from harness.made_up import MS, attach, pause, record
from harness.process import wait_until

FOUND = 3


def diff(stage, *arguments):
    tracer = stage.tracer("diff", *arguments, env={"TZ": "UTC"})
    tracer.wait()
    return tracer


def save(path, records):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(each) + "\n" for each in records))
    return path


def life(from_s, to_s, every_s, pause_ms, seed=1, **about):
    """A process whose pauses come at random."""
    chance, at_s = random.Random(seed), from_s
    records = [record("start", from_s * 1000, pid=None, name=None, schema=1), attach(from_s * 1000, **about)]
    while (at_s := at_s + pause_ms / 500 + chance.expovariate(1 / every_s)) < to_s - 1:
        length_ns = int(chance.uniform(0.5, 1.5) * pause_ms * MS)
        records.append(pause(at_s * 1000, length_ns, kind="young", **about))
    return [*records, record("detach", to_s * 1000, reason="tracing ended", **about)]


def test_deploy_that_adds_a_collection_is_the_first_line_and_healthy_runs_are_alike(stage):
    def run(*commands):
        path, jvm = stage.new_path("recording"), stage.jvm(collector=jdks.G1, log=None)
        tracer = stage.trace(jvm, "-q", "-o", path, "--slow", "1m")
        jvm.do("young 20 50", *commands)
        if commands:  # The caller's methods are named from the live process.
            tracer.wait_for("finding", finding="explicit_gc")
        jvm.finish()
        tracer.finish()
        summaries[path] = tracer.only("summary")
        return path

    def alike_runs():
        """A busy machine can make the pauses of one run really longer."""
        paths = run(), run()
        figures = [[summaries[path][key] for path in paths] for key in ("total_ns", "traced_ns")]
        return all(max(pair) < 1.3 * min(pair) for pair in figures) and paths

    summaries = {}
    (monday, tuesday), deployed = wait_until(alike_runs, "two runs with pauses alike"), run("gc 20")

    same = diff(stage, "--check", monday, tuesday)
    assert same.wait() == 0 and same.stdout.lines[0].startswith("No change in 1 service"), same
    worse = diff(stage, "--check", tuesday, deployed)
    assert worse.wait() == FOUND and worse.stdout.lines[0].startswith("NEW EXPLICIT GC in "), worse
    assert "java.lang.System.gc" in worse.stdout.text and diff(stage, tuesday, deployed).wait() == 0
    better = diff(stage, "--check", deployed, monday)
    assert better.wait() == 0 and better.stdout.lines[0].startswith("GONE EXPLICIT GC in "), better
    assert diff(stage, "--check", deployed, deployed).wait() == 0

    change = diff(stage, "--json", tuesday, deployed).only("change")
    assert [each["finding"] for each in change["new_findings"]] == ["explicit_gc"]
    assert change["gone_findings"] == [] and change["after"]["pauses"] >= change["before"]["pauses"] + 15


def test_chance_length_and_replicas_are_no_change(stage):
    for seed in range(20):
        every_s, pause_ms = random.Random(seed).choice([0.5, 3, 40]), random.Random(seed).choice([2, 30])
        before = save(stage.directory / "before", life(0, 120, every_s, pause_ms, seed))
        for pid in (1, 2, 3):
            replica = life(900, 1500, every_s, pause_ms, seed + 99 * pid, pid=pid)
            save(stage.directory / "after" / str(pid), replica)
        change = diff(stage, "--json", before, stage.directory / "after").only("change")
        assert (change["changed_rates"], change["after"]["processes"]) == ([], 3), seed


def test_one_moment_splits_the_recordings(stage):
    save(stage.directory / "1.jsonl", life(0, 600, 2, 5))
    save(stage.directory / "2.jsonl", life(600, 1200, 2, 60, pid=8))
    files = sorted(stage.directory.glob("*.jsonl"))
    change = diff(stage, "--json", "--at", "14:13", *files).only("change")
    assert change["changed_rates"] == ["stopped_share", "p50_ns", "p99_ns"]
    assert "median pause" in diff(stage, "--at", "14:13", *files).stdout.text

    nothing_before = diff(stage, "--check", "--at", "2026-01-30", *files)
    assert nothing_before.wait() == 1 and "no process was traced before" in nothing_before.stderr.text


def test_services_are_told_apart_by_workload_and_older_recordings_by_name(stage):
    def side(name, *workloads):
        for pid, workload in enumerate(workloads, 1):
            save(stage.directory / name / str(pid), life(0, 60, 5, 5, pid=pid, workload=workload))
        return stage.directory / name
    older, before, after = side("older", None), side("before", "a/x", "a/y"), side("after", "a/x", "a/z")
    sides = {each["workload"]: ("before" in each, "after" in each)
             for each in diff(stage, "--json", before, after).records()}
    assert sides == {"a/x": (True, True), "a/y": (True, False), "a/z": (False, True)}
    assert diff(stage, older, after).stdout.text.startswith("No change in 2 services")
    assert diff(stage, "-w", "x$", before, after).stdout.text.startswith("No change in 1 service")


def test_side_that_cannot_be_read_fails_the_gate(stage):
    good = save(stage.directory / "good", life(0, 60, 5, 5))
    for bad in (stage.directory / "absent", stage.directory / "none*", save(stage.directory / "empty", [])):
        tracer = diff(stage, "--check", good, bad)
        assert tracer.wait() == 1 and bad.name in tracer.stderr.text and tracer.stdout.lines == []
