"""A wait runs from wanting a lock to getting it, by the program's own count."""
import signal

import pytest

from harness import disturb, jdks, locks, why
from harness.process import wait_until

GUARDS = {"monitor": locks.MONITOR, "reentrant": locks.NONFAIR_LOCK,
          "fair": "java.util.concurrent.locks.ReentrantLock$FairSync"}
# A bucket's edge, between the waits that these tests make and those that need no sleep.
LONG_NS = 2**22
# The thread that asks C2 for a method allocates its class's strings. In the middle of a wait, that splits it.
NO_C2 = ["-XX:TieredStopAtLevel=1"]


def warmed_up(stage, guard, *arguments, **options):
    """A JVM's first wait of a kind loads classes as it goes. Its own count leaves that one out too."""
    jvm = stage.contender(*arguments, **options)
    jvm.do(f"disturbed {guard} 1 16")
    return jvm


def own_waits(jvm):
    return [int(line.split()[1]) for line in jvm.stdout.lines if line.startswith("waited ")][1:]


def entry(tracer, jvm, guard):
    """The workload's queues have locks of the same class, which its threads can meet on a busy machine."""
    lock, = [lock for lock in locks.ranking(tracer, jvm) if lock.get("lock") == GUARDS[guard]
             and not any("LinkedBlockingQueue" in frame for frame in locks.stack_of(lock, "waiter"))]
    locks.assert_consistent(lock)
    return lock


def assert_waits_equal(lock, waits):
    assert lock["waits"] == len(waits)
    assert lock["max_ns"] == pytest.approx(max(waits), rel=0.1)
    assert lock["total_ns"] == pytest.approx(sum(waits), rel=0.1)


@pytest.mark.parametrize("jdk", jdks.CONDA.values())
@pytest.mark.parametrize("guard", ["monitor", "reentrant"])
def test_thread_that_wakes_in_vain_is_still_in_one_wait(stage, jdk, guard):
    jvm = warmed_up(stage, guard, jdk, flags=NO_C2)
    tracer = locks.watch(stage, jvm)
    jvm.do(f"disturbed {guard} 4 200")
    assert_waits_equal(entry(tracer, jvm, guard), own_waits(jvm))


@pytest.mark.parametrize("collector, flags, source", [
    (jdks.ZGC, [], "sched"), (jdks.G1, ["-XX:-UseTLAB"], "sched"), (jdks.G1, [], "futex")])
def test_one_wait_however_it_is_seen(stage, collector, flags, source):
    jvm = warmed_up(stage, "reentrant", jdks.SYSTEM, collector, flags=[*flags, *NO_C2])
    tracer = locks.watch(stage, jvm, "--lock-probe", source)
    jvm.do("disturbed reentrant 3 200")
    assert_waits_equal(entry(tracer, jvm, "reentrant"), own_waits(jvm))


@pytest.mark.parametrize("jdk", jdks.CONDA.values())
@pytest.mark.parametrize("guard", GUARDS)
def test_waits_are_neither_split_by_a_rival_nor_joined_when_they_follow_at_once(stage, jdk, guard):
    jvm = warmed_up(stage, guard, jdk, wrapper=disturb.FAVOURED, flags=NO_C2)
    tracer = locks.watch(stage, jvm)
    jvm.do(f"greedy {guard} 20 12000")
    lock, waits = entry(tracer, jvm, guard), own_waits(jvm)

    long = locks.total((bucket for bucket in lock["histogram"] if bucket["le_ns"] > LONG_NS), "count")
    # The program's time also has that for which it was preempted outside the wait.
    assert long == pytest.approx(sum(ns > LONG_NS for ns in waits), abs=2)
    assert lock["max_ns"] == pytest.approx(max(waits), rel=0.1, abs=2 * LONG_NS)


@pytest.mark.parametrize("wrapper", [[], ["unshare", "--time", "--monotonic=-30"]], ids=["host", "own clock"])
def test_stall_is_never_timed_from_an_earlier_wait(stage, wrapper):
    jvm = warmed_up(stage, "monitor", wrapper=wrapper)
    tracer = stage.trace(jvm, *why.STALL)
    jvm.do("disturbed monitor 40 16", "disturbed monitor 2 400")
    locks.ranking(tracer, jvm)

    stalls = tracer.records("stall", what="lock")
    assert stalls and max(stall["elapsed_ns"] for stall in stalls) <= max(own_waits(jvm))


@pytest.mark.parametrize("ending", ["interrupt", "kill"])
@pytest.mark.parametrize("began", ["before", "after"])
@pytest.mark.parametrize("guard", ["monitor", "reentrant"])
def test_wait_that_never_ends_counts_until_the_end(stage, guard, began, ending):
    jvm = stage.contender()
    hang = f"sleep stuck 3 {guard} 600000000"
    if began == "before":
        jvm.do(hang)
        wait_until(lambda: set(disturb.thread_states(jvm)) == {"S"}, "the others wait")
    tracer = stage.trace(jvm, *why.STALL)
    if began == "after":
        jvm.do(hang)
    stall = why.wait_for_stall(tracer, "lock", 2 * why.STALL_NS)
    if ending == "kill":
        jvm.send_signal(signal.SIGKILL)
        tracer.finish()
    else:
        tracer.interrupt()

    summary = tracer.only("summary")
    lock = summary["locks"][0]
    assert (lock["lock"], lock["waiters"]) == (GUARDS[guard], 2)
    assert stall["elapsed_ns"] <= lock["max_ns"] <= summary["traced_ns"]
    assert lock["total_ns"] > 1.5 * stall["elapsed_ns"]


def test_short_lived_locks_of_one_place_outrank_one_small_lock(stage):
    jvm = stage.contender()
    tracer = stage.trace(jvm)
    jvm.do("once monitor 1 100")
    waited_ns = jvm.do("once reentrant 200 5")
    # On a busy machine, so many threads also wait long for the JVM's own locks as they end.
    many, one = [lock for lock in locks.ranking(tracer, jvm) if lock["kind"] != "mutex"][:2]

    # On a busy machine a thread can get its lock before it has gone to sleep.
    assert (many["lock"], many["waits"]) == (locks.NONFAIR_LOCK, pytest.approx(200, rel=0.1))
    # Across a pause, the next lock cannot be told from the last one, moved.
    assert many["instances"] == many["waits"] if not tracer.records("pause") else 1 < many["instances"] <= 200
    assert many["taken_in"] == "workloads.locks.Guard$Explicit.hold"
    assert many["total_ns"] == pytest.approx(waited_ns, rel=0.15)
    assert one["lock"] == locks.MONITOR and "instances" not in one


def test_more_locks_than_the_table_holds_still_go_to_their_place(stage):
    jvm = stage.contender(flags=["-Xint"])
    tracer = stage.trace(jvm)
    jvm.do("once reentrant 600 3")
    top = locks.ranking(tracer, jvm)[0]
    assert top["lock"] == locks.NONFAIR_LOCK and top["waits"] > 400
