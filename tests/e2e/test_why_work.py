"""A JVM that is only doing its work is not blamed for anything else, and the parts always add up."""
from collections import Counter

import pytest

from harness import disturb, jdks, why

each_jdk = pytest.mark.parametrize("jdk", why.JDKS)


def is_undisturbed(pause):
    """On a busy machine, the wait for threads to stop can be long, with no trace of why."""
    return why.had_the_cpu(pause) and pause["ttsp_ns"] < 0.04 * pause["total_ns"]


@each_jdk
@pytest.mark.parametrize("collector", [jdks.SERIAL, jdks.G1])
def test_long_full_gc_is_gc_work(stage, jdk, collector):
    # With a second worker, which finds nothing to do, this would need two free CPUs.
    jvm = stage.jvm(jdk, collector, flags=["-XX:ParallelGCThreads=1"], wrapper=disturb.FAVOURED)
    jvm.do("ring 20")
    tracer = stage.trace(jvm)
    pause = why.first_that(is_undisturbed, lambda: why.next_pause(tracer, jvm, "gc 1", kind="full"))
    assert "thread" not in why.assert_verdict(pause, "gc_work", at_least=0.75)


@each_jdk
def test_collection_by_parallel_workers_is_gc_work(stage, jdk):
    jvm = stage.jvm(jdk, jdks.G1, flags=["-XX:ParallelGCThreads=2", "-Xmn40m"], wrapper=disturb.FAVOURED)
    tracer = stage.trace(jvm)

    def collect():
        jvm.do("retain 0", "gc 1", "retain 20")
        return why.next_pause(tracer, jvm, "young 1 0", kind="young")

    why.assert_verdict(why.first_that(why.had_the_cpu, collect), "gc_work", at_least=0.6)


@each_jdk
def test_thread_dump_is_vm_work(stage, jdk):
    jvm = stage.jvm(jdk, wrapper=disturb.FAVOURED)
    jvm.do("threads 200 200")
    tracer = stage.trace(jvm)
    pause = why.first_that(is_undisturbed, lambda: why.next_pause(tracer, jvm, "dump 1", op="ThreadDump"))
    why.assert_verdict(pause, "vm_work", at_least=0.75)
    assert why.share(pause, "gc_work") == 0


@each_jdk
def test_idle_jvm_is_blamed_for_nothing(stage, jdk):
    jvm = stage.contender(jdk, jdks.G1, wrapper=disturb.FAVOURED)
    jvm.do("idle")
    tracer = stage.trace(jvm, "--stall", "300ms", "--stall-cycle", "300ms", "-i", "300ms")
    tracer.wait_for("interval", nth=5)
    jvm.do("gc")
    tracer.wait_for("pause", kind="full")
    tracer.interrupt()

    assert tracer.records("stall") == []
    # A first collection touches pages for the first time, and can really sleep for a few of them.
    verdicts_ns = tracer.only("summary")["verdicts_ns"]
    assert verdicts_ns.pop("page_faults", 0) < sum(verdicts_ns.values()) / 4
    # Its threads can also really meet at one of the JVM's own mutexes.
    assert verdicts_ns.pop("lock_wait", 0) < sum(verdicts_ns.values()) / 2
    assert verdicts_ns.keys() <= why.BLAMELESS
    assert not any("thread" in pause["why"] for pause in tracer.records("pause") if why.had_the_cpu(pause))


@pytest.mark.collectors("Serial", "Parallel", "CMS", "G1", "Shenandoah", "ZGC")
def test_parts_sum_to_each_pause_and_to_the_summary(run):
    parts_ns = Counter()
    for pause in run.of_type("pause"):
        why.assert_consistent(pause)
        parts_ns.update(pause["why"]["parts_ns"])
    for stall in run.of_type("alloc_stall"):
        why.assert_consistent(stall)
    assert run.summary["verdicts_ns"] == parts_ns
    assert parts_ns.total() == run.summary["total_ns"]
    assert parts_ns["gc_work"] > 0
    assert not parts_ns.keys() & {"cpu_throttled", "suspended"}


@pytest.mark.collectors("ZGC", "Shenandoah")
def test_outrun_collector_is_the_cause_of_allocation_stalls(run):
    parts_ns = Counter()
    for stall in run.of_type("alloc_stall"):
        parts_ns.update(stall["why"]["parts_ns"])
    assert parts_ns["gc_work"] > 0
    assert parts_ns["gc_work"] + parts_ns["cpu_contended"] > parts_ns.total() / 2, parts_ns
