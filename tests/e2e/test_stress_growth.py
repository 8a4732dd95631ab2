"""A slow leak is found long before the heap is full. This takes a quarter of an hour, and next to no CPU."""
import re
import time

import pytest

from harness import jdks, scale, workloads

pytestmark = pytest.mark.skipif(scale.size(True, False), reason="too slow for `make test`: see `make stress`")

HEAP_MB, LEAK_KB_PER_S, MOST_MINUTES = 128, 50, 16
PAIRS = [(jdks.SYSTEM, jdks.G1), (jdks.CONDA[25], jdks.G1), (jdks.CONDA[8], jdks.PARALLEL),
         (jdks.CONDA[25], jdks.ZGC)]


def creeper(stage, jdk, collector, kb_per_s):
    main = ["-cp", workloads.jar(), "workloads.Creep", kb_per_s]
    # A small young generation lets the cache's garbage reach the old one.
    flags = [f"-Xms{HEAP_MB}m", f"-Xmx{HEAP_MB}m", *(["-Xmn24m"] if collector is not jdks.ZGC else [])]
    jvm = stage.jvm(jdk, collector, log=None, flags=flags, main=main)
    tracer = stage.trace(jvm, "-q", "--slow", "1m")
    jvm.send("go")
    return tracer


def test_slow_leak_is_heap_growing_and_its_twin_without_one_is_healthy(stage):
    pairs = [pair for pair in PAIRS if not pair[0].why_missing]
    leaking = [creeper(stage, *pair, LEAK_KB_PER_S) for pair in pairs]
    steady = [creeper(stage, *pair, 0) for pair in pairs]
    deadline = time.monotonic() + MOST_MINUTES * 60
    while time.monotonic() < deadline and not all(tracer.records("finding") for tracer in leaking):
        time.sleep(1)
    for tracer in (*leaking, *steady):
        tracer.interrupt()

    assert [tracer.only("summary")["findings"] for tracer in steady] == [[]] * len(pairs)
    for tracer in leaking:
        finding = tracer.only("finding", state="open")
        assert finding["finding"] == "heap_growing" and not tracer.records("finding", state="ended")
        now_mb, minutes = re.search(r"to ([\d.]+)M in .* in (\d+) minutes", finding["text"]).groups()
        assert int(minutes) == pytest.approx((HEAP_MB - float(now_mb)) * 1024 / LEAK_KB_PER_S / 60, rel=0.35)
