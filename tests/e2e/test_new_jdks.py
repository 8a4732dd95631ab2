"""The JDK that is yet to be released works, and what a later one breaks is in `missing`."""
import pytest

from harness import disturb, jdks, locks, why
from harness.process import run

NEXT = pytest.mark.parametrize("jdk", [jdks.NEXT])
HEADERS = pytest.mark.parametrize("headers", ["-XX:+UseCompactObjectHeaders", "-XX:-UseCompactObjectHeaders"])


def missing(tracer):
    return {entry["feature"] for entry in tracer.only("attach").get("missing", [])}


@NEXT
@pytest.mark.parametrize("collector", [jdks.SERIAL, jdks.PARALLEL, jdks.G1, jdks.SHENANDOAH, jdks.ZGC])
def test_nothing_is_missing(stage, jdk, collector):
    jvm = stage.jvm(jdk, collector)
    tracer = stage.trace(jvm)
    jvm.do("gc 1")
    jvm.finish()
    tracer.finish()
    assert missing(tracer) <= {"promoted_bytes"}
    lengths = [pause["total_ns"] for pause in tracer.records("pause")]
    assert lengths and lengths == [logged.total_ns for logged in jvm.logged_safepoints()][-len(lengths):]


@NEXT
@HEADERS
@pytest.mark.parametrize("guard, name", [("monitor", locks.MONITOR), ("reentrant", locks.NONFAIR_LOCK)])
def test_lock_is_named_with_its_holder(stage, jdk, headers, guard, name):
    jvm = stage.contender(jdk, jdks.G1, flags=[headers])
    tracer = locks.watch(stage, jvm)
    jvm.do(f"sleep orders 3 {guard} 5000")
    lock = locks.wait_for_holder_of(tracer, "orders")
    assert lock["lock"] == name and why.has_frame(lock["holder"], "workloads.locks.")


@NEXT
def test_late_thread_is_named(stage, jdk):
    jvm = stage.jvm(jdk, flags=why.PROMPT_C2, wrapper=disturb.FAVOURED)
    jvm.do("warm 0")
    tracer = stage.trace(jvm)
    pause = why.first_that(lambda pause: why.was_late(pause, 100e6),
                           lambda: why.next_pause(tracer, jvm, "loop 200", kind="full"))
    thread = why.assert_verdict(pause, "slow_to_safepoint")["thread"]
    assert thread["name"] == why.LOOPER and why.has_frame(thread, "workloads.Straggler.")


@NEXT
def test_mixed_collections_are_told_apart(stage, jdk):
    log = stage.new_path("gc-log")
    jvm = stage.jvm(jdk, jdks.G1, flags=["-Xmn16m", *why.gc_log_flags(jdk, log)])
    tracer = stage.trace(jvm)
    why.first_that(lambda _: "(Mixed)" in log.read_text(), lambda: jvm.do("churn 200"))
    jvm.finish()
    tracer.finish()
    assert len(tracer.records("pause", kind="mixed")) == log.read_text().count("Pause Young (Mixed)")


@pytest.mark.parametrize("jdk", [jdks.CONDA[25]])
@pytest.mark.parametrize("name, features", [
    ("_thread_blocked", {"late_thread"}),
    ("_fieldinfo_stream", {"thread_names", "lock_holders"}),
    ("_log2_segment_size", {"java_stacks"}),
    ("numFlags", {"flags"})])
def test_entry_that_has_left_the_tables_is_missed(stage, jdk, name, features):
    copy = jdk.with_own_libjvm(stage.new_path("jdk"))
    old = f"{name}\0".encode()
    copy.libjvm.write_bytes(copy.libjvm.read_bytes().replace(old, old[:-2] + b"?\0"))
    jvm = stage.jvm(copy)
    tracer = stage.trace(jvm)
    assert missing(tracer) == features
    why.assert_consistent(why.next_pause(tracer, jvm, "gc 1", kind="full"))


@pytest.mark.parametrize("jdk", [jdks.CONDA[25]])
def test_object_headers_that_are_not_as_assumed_are_noticed(stage, jdk):
    copy = jdk.with_own_libjvm(stage.new_path("jdk"))
    run("objcopy", "--redefine-sym", "UseCompactObjectHeaders=Renamed", copy.libjvm)
    jvm = stage.jvm(copy, flags=["-XX:+UseCompactObjectHeaders"])
    assert missing(stage.trace(jvm)) == {"java_locks", "thread_names"}
