"""share of a JVM's CPU at 3,000 lock waits per CPU-second, derived: it is too small to time directly"""
import time
from functools import partial
from typing import Iterator

import observers
from figures import Figure, differences, interleave
from handoffs import Case, warmed_up_jvm
from harness.stage import Stage

WAITS_PER_SECOND = 3000
# A new lock is sampled more often at first. After this long it is sampled once in each window.
SETTLE_S = 7
WINDOW_S = 6.4
# Round trips a millisecond apart: close to that rate, and so with caches about as cold.
PACED = Case("1 ms apart", "handoff", 1, gap_ms=1, batches=1000)
# Each thread of a crew waits for its lock once in about 2 ms, and three locks keep the holder search busy.
CREWS = [f"sleep {crew} 5 reentrant 700" for crew in ("orders", "invoices", "prices")]


def measure_tracer(rounds: int) -> tuple[list[float], list[float]]:
    """Waits a second, and the tracer's CPU as a percentage of one core."""
    rates, shares = [], []
    with Stage() as stage:
        jvm = stage.contender()
        jvm.do(*CREWS)
        tracer = stage.trace(jvm, "--quiet")
        time.sleep(SETTLE_S)
        for _ in range(rounds):
            began_ns, used_ns = time.monotonic_ns(), tracer.cpu_ns()
            time.sleep(WINDOW_S)
            shares.append(100 * (tracer.cpu_ns() - used_ns) / (time.monotonic_ns() - began_ns))
        tracer.interrupt()
        summary = tracer.only("summary")
        rates.append(sum(lock["waits"] for lock in summary["locks"]) / summary["traced_ns"] * 1e9)
    return rates, shares


def measure(rounds: int) -> Iterator[Figure]:
    with Stage() as stage:
        jvm = warmed_up_jvm(stage)
        alone, traced = interleave(rounds, partial(PACED.observed_ns, observers.nobody, jvm),
                                   partial(PACED.observed_ns, observers.gcpausesnoop("sched"), jvm))
    added_ns = differences(traced, alone)
    yield Figure(f"added to a wait, {PACED.label}", "ns", added_ns)

    rates, shares = measure_tracer(rounds)
    yield Figure("lock waits, while timing the tracer", "/s", rates)
    yield Figure("tracer's CPU, of one core", "%", shares)
    derived = [100 * WAITS_PER_SECOND * wait_ns / 1e9 + share for wait_ns, share in zip(added_ns, shares)]
    yield Figure("derived: 3,000 waits + tracer, one core", "%", derived, at_most=0.5)
