"""Long lock waits and cycles are reported while they last."""
import os
import re

import pytest

from harness import disturb, jdks, locks, why
from harness.process import wait_until

CREW = "audit-trail-writer"


def block_crew(jvm, log, guard, threads):
    """One thread blocks in a write while it holds the lock. Returns that thread."""
    log.block()
    jvm.do(f"write {CREW} {threads} {guard} {log.path}")
    holder = log.wait_for_writer(jvm)
    wait_until(lambda: set(disturb.thread_states(jvm)) == {"S"}, "the others wait")
    return holder


def assert_waits_for(stall, guard, holder, log):
    assert stall["lock"] == (locks.MONITOR if guard == "monitor" else locks.NONFAIR_LOCK)
    assert locks.crew_of(stall, "waiter") == locks.crew_of(stall, "holder") == CREW
    assert stall["waiter"]["tid"] != holder and why.has_frame(stall["waiter"], "workloads.locks.Guard$")
    why.assert_writing(stall["holder"], holder, log.path)
    assert stall["why"]["verdict"] == "blocked_io" and str(log.path) in stall["why"]["text"]


@pytest.mark.parametrize("jdk", why.JDKS)
@pytest.mark.parametrize("guard", ["monitor", "reentrant"])
def test_lock_with_one_waiter(stage, jdk, guard):
    log, jvm = stage.blocked_log(), stage.contender(jdk)
    tracer = stage.trace(jvm, *why.STALL)
    holder = block_crew(jvm, log, guard, 2)
    tracer.wait_for("stall", nth=3, what="lock")
    log.unblock()
    jvm.do(f"stop {CREW}")
    top = locks.ranking(tracer, jvm)[0]

    stalls = tracer.records("stall", what="lock")
    why.assert_growing(stalls)
    for stall in stalls[:3]:
        assert_waits_for(stall, guard, holder, log)
        assert not stall.get("elapsed_is_lower_bound")
    assert top["lock"] == stalls[0]["lock"]
    assert top["total_ns"] >= 0.9 * stalls[2]["elapsed_ns"]


@pytest.mark.parametrize("jdk", why.JDKS)
@pytest.mark.parametrize("guard", ["monitor", "reentrant"])
def test_lock_wait_that_began_before_the_attach(stage, jdk, guard):
    log, jvm = stage.blocked_log(), stage.contender(jdk)
    holder = block_crew(jvm, log, guard, 2)
    stall = why.wait_for_stall(stage.trace(jvm, *why.STALL), "lock")

    assert_waits_for(stall, guard, holder, log)
    assert stall["elapsed_is_lower_bound"] is True


@pytest.mark.parametrize("jdk", [jdks.CONDA[8], jdks.SYSTEM])
def test_waiter_that_wakes_to_look_again_still_began_before_the_attach(stage, jdk):
    """These JDKs wake it at least once a second."""
    log, jvm = stage.blocked_log(), stage.contender(jdk)
    block_crew(jvm, log, "monitor", 2)
    # It can also wake in the instant that the attach takes.
    why.first_that(lambda stall: stall["elapsed_is_lower_bound"],
                   lambda: why.wait_for_stall(stage.trace(jvm, "--stall", "1200ms"), "lock"))


def test_waiters_with_one_stack_are_folded(stage):
    log, jvm = stage.blocked_log(), stage.contender()
    holder = block_crew(jvm, log, "reentrant", 6)
    stall = why.wait_for_stall(stage.trace(jvm, *why.STALL), "lock", 2 * why.STALL_NS)
    assert [thread.get("count") for thread in stall["threads"] if thread["tid"] != holder] == [5]


def test_lock_that_moves_during_a_hang_is_one_hang(stage):
    log, jvm = stage.blocked_log(), stage.contender()
    tracer = stage.trace(jvm, *why.STALL)
    block_crew(jvm, log, "reentrant", 3)
    tracer.wait_for("stall", what="lock")
    address = jvm.do(f"reference {CREW}")
    assert jvm.do("churn 40", f"reference {CREW}") != address
    jvm.do(f"sleep latecomer 3 {CREW} 1", "gc")

    def has_everyone(stall):
        return sum(thread.get("count", 1) for thread in stall["threads"]) == 6

    wait_until(lambda: any(map(has_everyone, tracer.records("stall", what="lock"))), "one stall has all")
    tracer.wait_for("stall", nth=3, what="lock")
    why.assert_growing(tracer.records("stall", what="lock"))


def test_lock_whose_holder_is_running(stage):
    jvm = stage.contender(wrapper=disturb.FAVOURED)
    tracer = stage.trace(jvm, *why.STALL)
    jvm.do(f"compute {CREW} 2 monitor 60000000")
    stall = why.wait_for_stall(tracer, "lock")

    assert stall["why"]["verdict"] == "lock_wait"
    assert locks.crew_of(stall, "holder") == CREW and "blocked_in" not in stall["holder"]


def test_no_locks_means_no_lock_stalls(stage):
    log, jvm = stage.blocked_log(), stage.contender()
    blind, witness = stage.trace(jvm, *why.STALL, "--no-locks"), stage.trace(jvm, *why.STALL)
    block_crew(jvm, log, "monitor", 2)
    witness.wait_for("stall", nth=3, what="lock")
    blind.interrupt()
    assert blind.records("stall") == []


@pytest.mark.parametrize("jdk, collector, what", [
    (jdks.CONDA[8], jdks.G1, "cycle"), (jdks.SYSTEM, jdks.ZGC, "cycle"), (jdks.CONDA[25], jdks.G1, "cycle"),
    (jdks.CONDA[25], jdks.ZGC, "cycle"), (jdks.CONDA[8], jdks.SERIAL, "pause"),
    (jdks.SYSTEM, jdks.G1, "pause")])
def test_spinning_collector_shows_where(stage, jdk, collector, what):
    # Nodes that are promoted at once stay scattered.
    concurrent = ["-XX:+ExplicitGCInvokesConcurrent", "-Xmn8m", "-XX:MaxTenuringThreshold=0"]
    flags = ["-Xmx512m", "-Xms512m", *(concurrent if (collector, what) == (jdks.G1, "cycle") else ())]
    jvm = stage.jvm(jdk, collector, flags=flags, wrapper=disturb.FAVOURED)
    jvm.do("ring 22")
    tracer = stage.trace(jvm, *(why.STALL if what == "pause" else ("--stall-cycle", why.STALL[1])))

    def collect():
        """The collector has the CPUs before the tracer, which can miss the start of a collection, or all."""
        seen, ended = len(tracer.records("stall", what=what)), len(tracer.records(what))
        jvm.do("gc 1")
        tracer.wait_for(what, ended + 1)
        return next(iter(tracer.records("stall", what=what)[seen:]), None)

    # A cycle that began before the attach has no known phase.
    stall = why.first_that(lambda stall: stall and not stall["elapsed_is_lower_bound"]
                           and not re.search("Relocate|[Pp]hase [2-5]", stall.get("phase", ""))
                           and stall["why"]["verdict"] != "cpu_contended", collect)
    assert stall["why"]["verdict"] == "gc_work"
    assert stall["elapsed_ns"] >= why.STALL_NS and stall["op"]
    assert 0.3 < stall["gc_cpu_cores"] < os.cpu_count() + 0.5
    assert any(why.has_frame(thread, "Mark") for thread in stall["threads"]), stall["threads"]
    if (jdk.major, what) != (8, "cycle"):  # Its G1 times no concurrent phases.
        assert re.search("mark|phase 1", stall["phase"].lower())
    tracer.wait_for(what, op=stall["op"])
