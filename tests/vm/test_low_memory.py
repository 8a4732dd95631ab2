"""Allocating in the scheduler's tracepoint hangs Linux 6.1 when memory is low. Only a guest may risk that."""
import os
import re
from pathlib import Path

import pytest

from harness import jdks
from harness.process import run
from harness.stage import Stage

THREADS = 3000
# The least gap between the watermarks, so that kswapd is woken again and again.
TIGHT = {"watermark_scale_factor": "1", "min_free_kbytes": "1024"}


def statistic(name):
    return int(re.search(rf"^{name} (\d+)", Path("/proc/vmstat").read_text(), re.MULTILINE)[1])


@pytest.fixture
def tight_watermarks():
    if "gcpausesnoop_guest" not in Path("/proc/cmdline").read_text():
        pytest.skip("it takes all of the machine's memory, so it runs only under make test-vm")
    settings = Path("/proc/sys/vm")
    before = {name: (settings / name).read_text() for name in TIGHT}
    for name, value in TIGHT.items():
        (settings / name).write_text(value)
    yield
    for name, value in before.items():
        (settings / name).write_text(value)


def test_threads_that_start_while_memory_is_low(tight_watermarks):
    with Stage() as stage, open(os.memfd_create("hoard")) as hoard:
        spawner = stage.native("spawner")
        tracer = stage.trace(spawner)
        run("dd", f"if={jdks.SYSTEM.home}/lib/modules", "of=/dev/null", "bs=1M")  # For kswapd to reclaim.
        os.posix_fallocate(hoard.fileno(), 0, statistic("nr_free_pages") * os.sysconf("SC_PAGESIZE"))
        wake_ups = statistic("pageoutrun")
        assert spawner.do(str(THREADS)) == THREADS
        assert statistic("pageoutrun") > wake_ups
        spawner.finish()
        tracer.finish()
        assert tracer.only("summary")["pid"] == spawner.pid
