"""Waiting is not contention unless it is for a lock.

A JVM's own mutexes are briefly contended now and then, so these tests make each kind of idleness last, and
hold what is reported against how long it lasted.
"""
import time

import pytest

from harness import gc_run, jdks, locks, why
from harness.process import wait_until

GC_WORKERS = ["-XX:ParallelGCThreads=4", "-XX:ConcGCThreads=2"]


def longest_ns(tracer):
    return max((lock["max_ns"] for lock in tracer.records("lock")), default=0)


@pytest.mark.parametrize("jdk", jdks.CONDA.values())
def test_only_the_lock_and_the_pool_are_reported_whatever_threads_are_called(stage, jdk):
    jvm = stage.contender(jdk, jdks.G1)
    jvm.do("idle")
    tracer = locks.watch(stage, jvm)
    jvm.do("sleep idle-pool-timer 2 reentrant 5000", "sleep lock-waiter 3 semaphore 5000",
           "await idle-pool-timer 250", "stop lock-waiter", "stop idle-pool-timer")
    pool, top, *others = locks.ranking(tracer, jvm)

    assert (pool["kind"], locks.crew_of(pool, "waiter")) == ("pool", "lock-waiter")
    assert (top["lock"], locks.crew_of(top, "waiter")) == (locks.NONFAIR_LOCK, "idle-pool-timer")
    # One of the two always waits, so top's total is about what each idle thread waited.
    assert locks.total(others, "total_ns") < top["total_ns"] / 3


@pytest.mark.parametrize("jdk, collector", [
    (jdks.CONDA[8], jdks.PARALLEL), (jdks.CONDA[8], jdks.G1), (jdks.CONDA[11], jdks.ZGC),
    (jdks.SYSTEM, jdks.G1), (jdks.SYSTEM, jdks.SHENANDOAH), (jdks.CONDA[25], jdks.ZGC)])
def test_gc_workers_between_collections_are_not_reported(stage, jdk, collector):
    jvm = stage.contender(jdk, collector, flags=GC_WORKERS)
    tracer = locks.watch(stage, jvm)
    jvm.do("churn 100", "gc")
    began_ns = time.monotonic_ns()
    locks.let_intervals_pass(tracer, 6)
    idle_ns = time.monotonic_ns() - began_ns
    jvm.do("churn 100", "gc")
    locks.ranking(tracer, jvm)

    assert tracer.records("pause")
    assert longest_ns(tracer) < idle_ns / 2


@pytest.mark.parametrize("jdk", jdks.CONDA.values())
def test_threads_parked_for_a_safepoint_are_not_reported(stage, jdk):
    gc_log = stage.blocked_log()
    flag = f"-Xloggc:{gc_log.path}" if jdk.major == 8 else f"-Xlog:gc:file={gc_log.path}::filecount=0"
    jvm = stage.contender(jdk, flags=[flag])
    # Alone with their locks, these meet the safepoint in Java code, and on their way back from a sleep.
    jvm.do("compute runner 1 monitor 20000", "sleep sleeper 1 monitor 1000", "await runner 2")
    tracer = locks.watch(stage, jvm)
    gc_log.block()
    jvm.begin("gc")
    gc_log.wait_for_writer(jvm)
    locks.let_intervals_pass(tracer, 6)
    gc_log.unblock()
    jvm.do("await runner 5")
    locks.ranking(tracer, jvm)

    assert longest_ns(tracer) < tracer.only("summary")["max_ns"] / 2


@pytest.mark.parametrize("jdk", [jdks.CONDA[11], jdks.SYSTEM, jdks.CONDA[25]])
def test_allocation_stalls_are_not_reported(stage, jdk):
    def stalled_ns():
        return locks.total(tracer.records("alloc_stall"), "total_ns")

    jvm = stage.jvm(jdk, jdks.ZGC, log=None, flags=gc_run.tuning(jdk, jdks.ZGC))
    jvm.do("retain 44")
    tracer = locks.watch(stage, jvm)
    wait_until(lambda: jvm.do("flood 30") and stalled_ns() > 1e9, "threads have stalled for a second")
    locks.ranking(tracer, jvm)

    of_flooders = [lock for lock in tracer.records("lock")
                   if locks.name_of(lock, "waiter").startswith("flooding-")]
    assert locks.total(of_flooders, "total_ns") < stalled_ns() / 2
    assert [lock for lock in of_flooders if lock["kind"] == "semaphore"] == []


@pytest.mark.parametrize("jdk", [jdks.CONDA[8], jdks.SYSTEM, jdks.CONDA[25]])
def test_spare_listeners_are_idle_and_those_behind_a_query_are_not(stage, jdk):
    jvm = stage.contender(jdk)
    jvm.do("listen channel")
    tracer = stage.trace(jvm, *why.STALL)
    jvm.do("listen socket", "listen selector", "listen database")
    why.wait_for_stall(tracer, "lock", 8 * why.STALL_NS)
    tracer.interrupt()

    assert {locks.crew_of(stall, "waiter") for stall in tracer.records("stall")} == {"database"}
    long = [lock for lock in tracer.records("lock") if lock["max_ns"] > 4 * why.STALL_NS]
    assert {locks.crew_of(lock, "waiter"): lock.get("idle") for lock in long} == {
        "channel": True, "socket": True, "selector": True, "database": None}
    summary = tracer.only("summary")
    assert [locks.crew_of(lock, "waiter") for lock in summary["locks"]
            if lock["max_ns"] > 4 * why.STALL_NS] == ["database"]
    assert summary["lock_wait_ns"] == locks.total(tracer.records("lock", idle=None), "total_ns")
