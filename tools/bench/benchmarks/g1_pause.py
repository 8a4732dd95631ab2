"""time added to a G1 young pause, as the application feels it"""
import os
from functools import partial
from typing import Iterator

from figures import Figure, Unavailable
from harness import jdks
from harness.jvm import Jvm
from harness.stage import Stage
from timed_pauses import compare

# On 8 and 11 the last probe, which copies the table of workers, fires before the application resumes.
JDKS = [jdks.SYSTEM, jdks.CONDA[11], jdks.CONDA[8]]
# Label, pauses per sample, and sleep before each in ms.
CASES = [("warm", 300, 0), ("cold, 20 ms apart", 30, 20)]
TARGET_US = 100


def untraced_us(jvm: Jvm, count: int, gap_ms: int) -> float:
    return jvm.do(f"young {count} {gap_ms}") / 1e3


def traced_us(stage: Stage, jvm: Jvm, count: int, gap_ms: int) -> float:
    tracer = stage.trace(jvm, "--quiet")
    median_us = untraced_us(jvm, count, gap_ms)
    jvm.do("safepoints 1")  # By its end the last young pause has been reported.
    tracer.interrupt()
    copies = [row["count"] for row in tracer.only("summary")["by_phase"] if row["phase"] == "Object Copy"]
    assert sum(copies) >= count, "the tracer did not see what was timed"
    return median_us


def measure_jdk(jdk: jdks.Jdk, rounds: int) -> Iterator[Figure]:
    if jdk.why_missing:
        raise Unavailable(jdk.why_missing)
    with Stage() as stage:
        # On one CPU the figure is steadier, and includes the probe of each worker's context switches.
        jvm = stage.jvm(jdk, jdks.G1, log=None, flags=["-Xmn4m", "-XX:ParallelGCThreads=2"],
                        wrapper=["taskset", "--cpu-list", max(os.sched_getaffinity(0))])
        jvm.do("young 500 0")  # Gets the loop compiled, and what survives promoted.
        for case, count, gap_ms in CASES:
            yield from compare(f"JDK {jdk.major}, {case}", rounds,
                               partial(untraced_us, jvm, count, gap_ms),
                               partial(traced_us, stage, jvm, count, gap_ms), TARGET_US)


def measure(rounds: int) -> Iterator[Figure]:
    for jdk in JDKS:
        yield from measure_jdk(jdk, rounds)
