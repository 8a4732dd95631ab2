"""The median length of the pauses that a workload's `time` command causes, with and without a tracer."""
from typing import Callable, Iterator

from figures import Figure, differences, interleave
from harness.puppet import Puppet
from harness.stage import Stage


def untraced_us(program: Puppet, count: int, gap_ms: int) -> float:
    return program.do(f"time {count} {gap_ms}") / 1e3


def traced_us(stage: Stage, program: Puppet, count: int, gap_ms: int) -> float:
    tracer = stage.trace(program, "--quiet")
    median_us = untraced_us(program, count, gap_ms)
    tracer.interrupt()
    assert tracer.only("summary")["pauses"] >= count, "the tracer did not see what was timed"
    return median_us


def compare(label: str, rounds: int, untraced: Callable[[], float], traced: Callable[[], float],
            target_us: float) -> Iterator[Figure]:
    alone, watched = interleave(rounds, untraced, traced)
    yield Figure(f"{label}: untraced", "us", alone)
    yield Figure(f"{label}: added", "us", differences(watched, alone), at_most=target_us)
