"""time added to a safepoint that does no work, as the application feels it"""
import os
from functools import partial
from typing import Iterator

from figures import Figure, differences, interleave
from harness.stage import Stage
from timed_pauses import traced_us, untraced_us

# Label, sleeping threads to add, safepoints per sample, sleep before each in ms, and target in us.
CASES = [("warm", 0, 3000, 0, 50), ("cold, 20 ms apart", 0, 40, 20, None),
         ("2,000 threads", 2000, 1000, 0, 50)]


def measure(rounds: int) -> Iterator[Figure]:
    with Stage() as stage:
        # On one CPU, waking a thread does not wait for an idle core, which varies by more than a probe costs.
        jvm = stage.jvm(log=None, wrapper=["taskset", "--cpu-list", max(os.sched_getaffinity(0))])
        jvm.do("time 20000 0")  # Gets the loop compiled.
        for label, threads, count, gap_ms, target_us in CASES:
            jvm.do(f"threads {threads} 0")
            untraced, traced = interleave(rounds, partial(untraced_us, jvm, count, gap_ms),
                                          partial(traced_us, stage, jvm, count, gap_ms))
            yield Figure(f"{label}: untraced", "us", untraced)
            yield Figure(f"{label}: traced", "us", traced)
            yield Figure(f"{label}: added", "us", differences(traced, untraced), at_most=target_us)
