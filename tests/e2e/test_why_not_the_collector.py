"""Time in a collection's pause that is not the collector's: the safepoint's own, and the kernel's."""
import contextlib
import re
from pathlib import Path

import pytest

from harness import disturb, jdks, why
from harness.jvm import NO_PERIODIC_SAFEPOINTS
from harness.process import run


def phase_ns(pause, name):
    return sum(phase["ns"] for phase in pause["phases"] if phase["name"] == name)


@pytest.mark.parametrize("jdk", [jdks.CONDA[8], jdks.CONDA[11]])
def test_deflating_monitors_is_not_gc_work(stage, jdk):
    jvm = stage.jvm(jdk, flags=[*NO_PERIODIC_SAFEPOINTS, "-Xms300m", "-Xmx300m", "-Xmn200m",
                                "-XX:-UseBiasedLocking"], wrapper=disturb.FAVOURED)
    tracer = stage.trace(jvm)

    def provoke():
        jvm.do("inflate 1500000")
        return why.next_pause(tracer, jvm, "gc 1", kind="full")

    pause = why.first_that(why.had_the_cpu, provoke)
    cleanup_ns = phase_ns(pause, "Safepoint cleanup")
    assert pause["why"]["parts_ns"]["vm_work"] == pytest.approx(cleanup_ns, rel=0.25)
    if jdk.major == 8:
        jvm.finish()
        logged_ms = re.findall(r"GenCollectFull .*\[ *\d+ +\d+ +\d+ +(\d+) +\d+ *\]", jvm.log.read_text())
        assert cleanup_ns / 1e6 == pytest.approx(int(logged_ms[-1]), abs=2)
    else:
        assert "Safepoint cleanup" in why.assert_verdict(pause, "vm_work")["text"]


@pytest.mark.parametrize("jdk", [jdks.CONDA[17], jdks.CONDA[21], jdks.CONDA[25]])
def test_cleanup_and_leaving_equal_the_log(stage, jdk):
    jvm = stage.jvm(jdk, flags=NO_PERIODIC_SAFEPOINTS)
    jvm.do("threads 200 1")
    tracer = stage.trace(jvm)
    jvm.do("gc 5")
    tracer.wait_for("pause", 5, kind="full")
    jvm.finish()

    lines = {int(re.search(r"Total: (\d+)", line)[1]): line
             for line in jvm.log.read_text().splitlines() if "Total: " in line}
    for pause in tracer.records("pause", kind="full"):
        figures = re.findall(r"(\w[\w ]*): (\d+) ns", lines[pause["total_ns"]])
        logged = {name: int(ns) for name, ns in figures}
        assert phase_ns(pause, "Safepoint cleanup") == logged.get("Cleanup", 0)
        leaving_ns = phase_ns(pause, "Leaving safepoint")
        assert 0 < leaving_ns == logged.get("Leaving safepoint", leaving_ns) < pause["total_ns"]


def test_wait_for_the_memory_map_is_a_lock_wait(stage):
    jvm = stage.jvm(flags=["-Xms8m", "-Xmx200m", "-XX:-ShrinkHeapInSteps", "-XX:MaxDirectMemorySize=1g"])
    jvm.do("touch 900")
    tracer = stage.trace(jvm)
    stage.process(["sh", "-c", f"while cat /proc/{jvm.pid}/smaps_rollup; do :; done >/dev/null"])

    def provoke():
        jvm.do("array 30", "array 0")
        return why.next_pause(tracer, jvm, "gc 1", cause="System.gc()")

    pause = why.first_that(
        lambda pause: why.share(pause, "lock_wait") + why.share(pause, "unknown") > 0.5, provoke)
    reason = why.assert_verdict(pause, "lock_wait", at_least=0.4)
    assert "mmap_lock" in reason["text"], reason
    assert (reason["thread"]["name"], reason["thread"]["blocked_in"]) == ("VM Thread", "mmap")


@contextlib.contextmanager
def frozen(namespace, path):
    namespace.run("fsfreeze", "--freeze", path)
    try:
        yield
    finally:
        namespace.run("fsfreeze", "--unfreeze", path)


@pytest.mark.skipif(not Path("/dev/loop-control").exists(), reason="there are no loop devices")
def test_faults_on_the_performance_counters_get_their_cure(stage):
    image, counters = stage.new_path("image"), "/tmp/hsperfdata_root"
    run("mkfs.ext4", "-q", image, "8M")
    namespace = stage.namespace()
    namespace.run("mount", "--mkdir", "-o", "loop", image, counters)
    # Loading a class and the compilers' handshakes also count there, and would block before any pause began.
    jvm = stage.jvm(flags=["-XX:-PerfDisableSharedMem", "-Xint"], inside=namespace)
    jvm.do("gc 1")
    tracer = stage.trace(jvm, *why.STALL)
    with frozen(namespace, counters):
        jvm.begin("gc 1")
        stall = why.wait_for_stall(tracer, "pause", elapsed_ns=2 * why.STALL_NS)
    jvm.wait_done()
    tracer.wait_for("pause", kind="full")
    pause = max(tracer.records("pause"), key=lambda pause: pause["total_ns"])

    for reason in (stall["why"], why.assert_verdict(pause, "page_faults")):
        assert f" on {counters}/" in reason["text"] and "-XX:+PerfDisableSharedMem" in reason["text"], reason
