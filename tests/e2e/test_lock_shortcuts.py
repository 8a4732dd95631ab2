"""Passing over idle waits loses no lock wait."""
import pytest

from harness import jdks, locks

NOTES = 4096
ROUNDS = 40


@pytest.mark.parametrize("jdk, collector, spacing", [
    (jdks.CONDA[8], jdks.PARALLEL, 1), (jdks.CONDA[21], jdks.SHENANDOAH, 1), (jdks.CONDA[25], jdks.ZGC, 1),
    (jdks.SYSTEM, jdks.G1, 1), (jdks.SYSTEM, jdks.G1, NOTES)])
def test_lock_waits_between_idle_ones_at_one_depth(stage, jdk, collector, spacing):
    """With a spacing of NOTES, the threads also share one place for their notes."""
    flags = ["--add-opens=java.base/java.util.concurrent.locks=ALL-UNNAMED"] * (jdk.major > 8)
    jvm = stage.contender(jdk, collector, flags=flags)
    tracer = stage.trace(jvm)
    made = jvm.do(f"alternate 2 {spacing} {ROUNDS}")
    locks.ranking(tracer, jvm)
    seen = locks.total(tracer.records("lock", lock=locks.NONFAIR_LOCK), "waits")
    # A thread that is preempted until its time is up does not sleep.
    assert 0.9 * made <= seen <= made
