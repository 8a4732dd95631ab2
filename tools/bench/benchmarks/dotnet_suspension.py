"""time added to a .NET collection of generation 0, as the application feels it"""
import os
from functools import partial
from typing import Iterator

from figures import Figure, Unavailable
from harness import dotnets
from harness.stage import Stage
from timed_pauses import compare, traced_us, untraced_us

# Label, collections per sample, and sleep before each in ms.
CASES = [("warm", 1000, 0), ("cold, 20 ms apart", 30, 20)]
TARGET_US = 100


def measure_runtime(runtime: dotnets.Runtime, rounds: int) -> Iterator[Figure]:
    if runtime.why_missing:
        raise Unavailable(runtime.why_missing)
    with Stage() as stage:
        # On one CPU the figure is steadier. The runtime then has no server GC, whose probes are the same.
        program = stage.dotnet(runtime, wrapper=["taskset", "--cpu-list", max(os.sched_getaffinity(0))])
        program.do("time 2000 0")  # Gets the loop compiled, and what survives promoted.
        for case, count, gap_ms in CASES:
            yield from compare(f".NET {runtime.major}, {case}", rounds,
                               partial(untraced_us, program, count, gap_ms),
                               partial(traced_us, stage, program, count, gap_ms), TARGET_US)


def measure(rounds: int) -> Iterator[Figure]:
    for runtime in (dotnets.OLDEST, dotnets.NEWEST):
        yield from measure_runtime(runtime, rounds)
