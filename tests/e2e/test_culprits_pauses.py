"""Who caused a pause, and on which line."""
import re

import pytest

from harness import jdks, workloads

CULPRITS = "workloads.pauses.Culprits"
EVERY_JDK = [*jdks.CONDA.values(), jdks.NEXT]


def start(stage, jdk=jdks.SYSTEM, collector=jdks.G1, *flags, **options):
    return stage.jvm(jdk, collector, log=None, flags=flags, main=["-jar", workloads.pauses_jar()], **options)


@pytest.mark.parametrize("jdk", EVERY_JDK)
@pytest.mark.parametrize("mode", ["-Xint", "-Xbatch"])
def test_lines_are_those_of_the_jvms_own_trace(stage, jdk, mode):
    jvm = start(stage, jdk, jdks.SERIAL, mode)
    tracer = stage.trace(jvm, "--stall", "100ms")
    jvm.do("queue")
    waiter = tracer.wait_for("stall", what="lock")["waiter"]

    def shown(frames):
        """The JVM leaves these out of its traces."""
        return [frame for frame in frames if not re.search(r"\$\$Lambda|Thread.runWith", frame[0])]

    traced = [line.split()[1:] for line in jvm.stdout.lines if line.startswith("at ")]
    assert shown(zip(waiter["stack"], waiter["lines"], strict=True)) == shown(
        (name, int(line) if int(line) > 0 else None) for name, line in traced)


def advice_of(attach):
    return attach["advice"]


@pytest.mark.parametrize("jdk, collector, flags, key, fits, unfit", [
    (jdks.CONDA[8], jdks.CMS, [], "explicit_gc", "+ExplicitGCInvokesConcurrent", "Disable"),
    (jdks.CONDA[8], jdks.G1, ["-XX:+ExplicitGCInvokesConcurrent"], "explicit_gc", "remove", "Concurrent"),
    (jdks.CONDA[25], jdks.PARALLEL, [], "explicit_gc", "+DisableExplicitGC", "Concurrent"),
    (jdks.CONDA[8], jdks.G1, [], "large_allocations", "G1HeapRegionSize", "-Xmx"),
    (jdks.CONDA[25], jdks.G1, ["-XX:G1HeapRegionSize=8m"], "large_allocations", "under 4", "RegionSize"),
    (jdks.CONDA[11], jdks.G1, [], "long_pause", "MaxGCPauseMillis (now 200)", "ZGC"),
    (jdks.CONDA[21], jdks.ZGC, [], "allocation_stalls", "+ZGenerational", "-Xmn"),
    (jdks.CONDA[25], jdks.ZGC, [], "allocation_stalls", "-Xmx", "ZGenerational"),
    (jdks.CONDA[17], jdks.SERIAL, ["-Xmn8m"], "frequent_gc", "-Xmn", "-Xmx")])
def test_advice_fits_the_collector_and_its_flags(stage, jdk, collector, flags, key, fits, unfit):
    attach = stage.trace(start(stage, jdk, collector, *flags)).only("attach")
    assert attach["heap_limit_bytes"] == 96 << 20
    assert fits in advice_of(attach)[key] and unfit not in advice_of(attach)[key]
    assert ("RevokeBias" in advice_of(attach)) == (jdk.major <= 11)


def test_stripped_jvm_has_its_heap_limit(stage):
    jvm = start(stage, jdks.SYSTEM.stripped(stage.new_path("jdk")))
    attach = stage.trace(jvm).only("attach")
    assert attach["heap_limit_bytes"] == 96 << 20 and f"jcmd {jvm.pid} " in advice_of(attach)["heap_full"]
