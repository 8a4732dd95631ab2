"""What was learned about one lock is not said of another, and nothing is forgotten for good."""
import pytest

from harness import jdks, locks

CLASSES = "workloads.locks.Classes$"


@pytest.mark.parametrize("jdk", [jdks.CONDA[8], jdks.SYSTEM, jdks.CONDA[25]])
def test_unloaded_class_does_not_name_the_next_in_its_place(stage, jdk):
    jvm = stage.contender(jdk)
    tracer = locks.watch(stage, jvm)
    # The name is read from the live class, at the tracer's next poll.
    waited_ns = {CLASSES + name: jvm.do(f"deploy {name} {ms}")
                 for name, ms in (("OldCache", 2000), ("NewOrder", 700))}
    worst = locks.ranking(tracer, jvm)[:2]
    assert {lock["lock"]: lock["total_ns"] for lock in worst} == pytest.approx(waited_ns, rel=0.1)


def test_lock_is_reported_after_more_classes_than_the_table_holds(stage):
    jvm = stage.contender(flags=["-Xmx256m"])
    tracer = locks.watch(stage, jvm)
    jvm.do("flood 12000", "sleep orders 3 monitor 5000")
    locks.wait_for_lock(tracer, lambda lock: lock.get("lock") == locks.MONITOR, "the later lock")
    assert locks.total(tracer.records("lock", lock=CLASSES + "OldCache"), "waits") + locks.total(
        tracer.records("lock", lock="(others)"), "waits") > 8192


def test_lock_gets_its_stacks_after_a_burst_of_samples(stage):
    jvm = stage.contender()
    jvm.do("sleep warm 1 reentrant 1", "stop warm")
    tracer = locks.watch(stage, jvm)
    jvm.do("burst 250 orders")
    lock = locks.wait_for_holder_of(tracer, "orders")

    assert locks.crew_of(lock, "waiter") == "orders"
    assert tracer.wait_for("lost", what="stacks")


@pytest.mark.parametrize("jdk", [jdks.CONDA[8], jdks.SYSTEM, jdks.CONDA[25]])
@pytest.mark.parametrize("parallel", [True, False])
def test_lock_that_the_jvm_takes_to_link_a_loggers_class_is_no_logging_lock(stage, jdk, parallel):
    jvm = stage.contender(jdk)
    tracer = locks.watch(stage, jvm)
    jvm.do(f"link 700 {parallel}")
    top = locks.ranking(tracer, jvm)[0]

    expected = [("[I", "class_init")] + ([] if parallel else [(CLASSES + "Loader", "monitor")])
    assert (top["lock"], top["kind"]) in expected and top["logging"] is False
    assert locks.stack_of(top, "waiter")[0].startswith("ch.qos.logback.")
