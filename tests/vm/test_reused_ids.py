"""A thread gets nothing from an earlier one that had its id."""
from pathlib import Path

import pytest

from harness import jdks, locks
from harness.stage import Stage

LAST_ID = Path("/proc/sys/kernel/ns_last_pid")
ROUNDS = 40


@pytest.fixture
def stage():
    with Stage() as stage:
        yield stage


def test_threads_with_reused_ids_lose_no_wait(stage):
    if "gcpausesnoop_guest" not in Path("/proc/cmdline").read_text():
        pytest.skip("it sets the whole machine's next id: run it with make test-vm")
    jvm = stage.contender(jdks.SYSTEM, jdks.G1,
                          flags=["--add-opens=java.base/java.util.concurrent.locks=ALL-UNNAMED"])
    tracer = stage.trace(jvm)
    made, last_ids = 0, []
    for _ in range(3):
        LAST_ID.write_text("20000")
        made += jvm.do(f"alternate 2 1 {ROUNDS}")
        last_ids.append(int(LAST_ID.read_text()))
    locks.ranking(tracer, jvm)
    assert max(last_ids) < 20010 and len(set(last_ids)) < len(last_ids), "no id was used again"
    assert 0.9 * made <= locks.total(tracer.records("lock", lock=locks.NONFAIR_LOCK), "waits") <= made
