"""A C program that makes a known number of waits, seen from both sources."""
import time
from pathlib import Path

import pytest

from harness import locks
from harness.process import wait_until

BOTH_SOURCES = pytest.mark.parametrize("source", ["sched", "futex"])
# Command: its kind in a record, and a number of waits that no other has.
LOCKS = {"semaphore": ("semaphore", 50), "mutex": ("mutex", 40), "rwlock": ("mutex", 30),
         "stdio": ("mutex", 20)}
NAMED_LOCKS = 256
STACKS_PER_SECOND, STACKS_IN_A_BURST = 10, 64


@BOTH_SOURCES
def test_counts_are_exact_and_conditions_are_left_out(stage, source):
    program = stage.native("contention")
    tracer = locks.watch(stage, program, "--lock-probe", source)
    program.do("condition 25 5000 1")
    waited_ns = {name: program.do(f"{name} {waits} 5000 1") for name, (_, waits) in LOCKS.items()}
    locks.let_intervals_pass(tracer, 2)
    ranked = locks.ranking(tracer, program)

    assert {lock["lock"]: (lock["kind"], lock["waits"]) for lock in ranked} == {
        f"wait_for_{name}": expected for name, expected in LOCKS.items()}
    assert len(ranked) == len(LOCKS)
    for lock in ranked:
        assert lock["total_ns"] == pytest.approx(waited_ns[lock["lock"].removeprefix("wait_for_")], rel=0.15)
        assert (lock["waiters"], lock["waiter"]["name"], lock["logging"]) == (1, "waiter", False)
        stack = lock["waiter"]["stack"]
        assert stack[stack.index(lock["lock"]) + 1] == "run_waiter"
        locks.assert_consistent(lock)
    assert tracer.only("attach")["runtime"] == "native"
    assert "pauses" not in tracer.only("summary")
    assert tracer.records("lost", what="lock_waits") == []


@BOTH_SOURCES
def test_holder_of_a_mutex_is_its_owner(stage, source):
    program = stage.native("contention")
    tracer = locks.watch(stage, program, "--lock-probe", source)

    def held():
        program.do("mutex 4 100000 1")
        return [lock for lock in tracer.records("lock") if "hold_mutex" in locks.stack_of(lock, "holder")]

    lock = wait_until(held, "a holder is seen")[0]
    assert lock["holder"]["tid"] == program.pid != lock["waiter"]["tid"]
    assert "main" in lock["holder"]["stack"]


@BOTH_SOURCES
def test_waits_of_another_process_are_not_counted(stage, source):
    traced, other = stage.native("contention"), stage.native("contention")
    tracer = locks.watch(stage, traced, "--lock-probe", source)
    other.begin("mutex 30 1000 1")
    traced.do("mutex 20 1000 1")
    other.wait_done()
    locks.let_intervals_pass(tracer, 2)
    assert [lock["waits"] for lock in locks.ranking(tracer, traced)] == [20]
    assert {lock["pid"] for lock in tracer.records("lock")} == {traced.pid}


def test_futex_source_leaves_no_mount_behind(stage, host):
    program = stage.native("contention", inside=host)
    host.run("sh", "-c", "umount --all --types tracefs; mount --make-rshared /")
    mounts = Path(f"/proc/{program.pid}/mountinfo")
    before = mounts.read_text()
    tracer = stage.trace_all(host, "-p", host.pid_of(program), "--lock-probe", "futex")
    tracer.wait_for("attach")
    assert mounts.read_text() == before
    tracer.interrupt()
    assert mounts.read_text() == before


@BOTH_SOURCES
def test_many_locks_at_a_high_rate_keep_their_totals_with_fewer_stacks(stage, source):
    waits, count = 12_000, 1000
    program = stage.native("contention")
    began_s = time.monotonic()
    tracer = locks.watch(stage, program, "--lock-probe", source)
    program.do(f"mutex {waits} 0 {count}")
    locks.let_intervals_pass(tracer, 2)
    ranked = locks.ranking(tracer, program)
    allowed_stacks = STACKS_IN_A_BURST + STACKS_PER_SECOND * (time.monotonic() - began_s)

    records = tracer.records("lock")
    assert locks.total(records, "waits") == waits
    assert (ranked[0]["lock"], ranked[0]["waits"]) == ("wait_for_mutex", waits)
    assert NAMED_LOCKS <= ranked[0]["instances"]
    assert any(locks.stack_of(lock, "waiter") for lock in records)
    assert locks.total(tracer.records("lost", what="stacks"), "count") >= count - allowed_stacks > 0
    assert NAMED_LOCKS <= len({lock["lock_id"] for lock in records if lock["lock"] != "(others)"}) <= count


def test_mallocs_lock_is_named_for_itself(stage):
    jvm = stage.contender(wrapper=["env", "MALLOC_ARENA_MAX=1"])
    tracer = locks.watch(stage, jvm)
    jvm.do("malloc codec 4")
    lock = locks.wait_for_lock(tracer, lambda lock: lock["waits"] > 20 and lock["kind"] == "mutex" and
                               "java.util.zip.Deflater" in " ".join(locks.stack_of(lock, "waiter")), "malloc")
    assert lock["lock"] == "malloc's arena"
