"""Locks in intervals, summaries, text and replays, from a container, and not at all."""
import json

import pytest

from harness import jdks, locks
from harness.stage import Stage

SLOW_WRITE = "SlowConsole.write"

# Of a lock that has just become busy.
EARLY_RECORDS = 4


def summary_in(tracer):
    return tracer.stdout.text[tracer.stdout.text.index("Summary of"):]


def report(stage, lines, *arguments):
    tracer = stage.tracer("report", "--details", *arguments, "-")
    tracer.send("\n".join(lines))
    tracer.finish()
    return tracer


@pytest.fixture(scope="module")
def live():
    """Tracers with different options, which watched a logging lock and a lesser one in the same JVM."""
    with Stage() as stage:
        jvm = stage.contender()
        jvm.do("open logback")
        tracers = {"json": locks.watch(stage, jvm), "no interval": stage.trace(jvm),
                   "no locks": locks.watch(stage, jvm, "--no-locks"),
                   "text": stage.tracer("--details", "-p", jvm.pid, *locks.INTERVAL)}
        tracers["text"].expect(lambda line: "Contention" in line, "line about the JVM")
        jvm.do("log http-request-worker 6", "sleep orders 2 monitor 5000", "await orders 200", "gc")
        for name in ("json", "text"):
            tracers[name].expect(lambda line: SLOW_WRITE in line, "holder in the slow write")
        jvm.do("stop orders", "stop http-request-worker")
        locks.let_intervals_pass(tracers["json"], 4)
        jvm.finish()
        for tracer in tracers.values():
            tracer.finish()
        return tracers


def test_summary_is_the_sum_of_the_records_worst_first(live):
    ranked = live["json"].only("summary")["locks"]
    assert [lock["lock"] for lock in ranked[:2]] == [locks.NONFAIR_LOCK, locks.MONITOR]
    assert ranked == sorted(ranked, key=lambda lock: -lock["total_ns"])
    # An entry for several locks has the id of only one.
    for lock in ranked[:2] + [lock for lock in ranked[2:] if lock.get("instances", 1) == 1]:
        records = [record for record in live["json"].records("lock", lock_id=lock["lock_id"])
                   if not record.get("idle")]
        assert lock["waits"] == locks.total(records, "waits")
        assert lock["total_ns"] == locks.total(records, "total_ns")
        assert lock["max_ns"] == max(record["max_ns"] for record in records)


def test_each_interval_stands_alone(live):
    top = live["json"].only("summary")["locks"][0]
    waits = [locks.total((lock for lock in interval.get("locks", []) if lock["lock_id"] == top["lock_id"]),
                         "waits") for interval in live["json"].records("interval")]
    assert sum(waits) == top["waits"] > max(waits)
    assert waits[-1] == 0


def test_without_an_interval_a_lock_has_few_records(live):
    tracer, top = live["no interval"], live["json"].only("summary")["locks"][0]
    records = tracer.records("lock", lock=locks.NONFAIR_LOCK, logging=True)
    assert 1 <= len(records) <= EARLY_RECORDS + 1 + tracer.only("summary")["traced_ns"] / 10e9
    assert locks.total(records, "total_ns") == pytest.approx(top["total_ns"], rel=0.02)
    assert [record["type"] for record in tracer.records()[-2:]] == ["summary", "detach"]


def test_no_locks_leaves_only_the_pauses(live):
    tracer = live["no locks"]
    assert tracer.records("lock") == []
    assert not tracer.only("summary").get("locks")
    assert tracer.records("pause", op="GenCollectFull")


def assert_tells_the_story(text, top):
    for words in (top["log"], top["cure"], "http-request-worker-", SLOW_WRITE):
        assert words in " ".join(text.split())
    ranking = text.partition("Contended locks")[2]
    assert ranking.index("ReentrantLock") < ranking.index("Guard$Monitor")


def test_text_names_the_lock_the_library_the_holder_and_the_cure(live):
    assert_tells_the_story(summary_in(live["text"]), live["json"].only("summary")["locks"][0])


def test_replay_tells_the_same_from_the_lock_records_alone(stage, live):
    lines = live["json"].stdout.lines
    without_summaries = [line for line in lines if json.loads(line)["type"] not in ("summary", "interval")]
    replayed = summary_in(report(stage, lines))
    assert_tells_the_story(replayed, live["json"].only("summary")["locks"][0])
    assert summary_in(report(stage, without_summaries)) == replayed


def test_jvm_in_a_nested_pid_namespace(stage, host):
    container, jdk = stage.container(host, jdks.SYSTEM)
    jvm = stage.contender(jdk, inside=container)
    pid = host.pid_of(jvm)
    tracer = stage.trace_all(host, *locks.INTERVAL)
    tracer.wait_for("attach", pid=pid)
    jvm.do("sleep order-processing-worker 3 monitor 5000")
    lock = locks.wait_for_holder_in(tracer, "workloads.locks.Work.sleep")

    assert (lock["pid"], lock["lock"]) == (pid, locks.MONITOR)
    for role in ("waiter", "holder"):
        assert locks.crew_of(lock, role) == "order-processing-worker"
        # Thread ids are the tracer's, like the pid.
        comm = host.path(f"/proc/{pid}/task/{lock[role]['tid']}/comm").read_text()
        assert comm == "order-processin\n"
