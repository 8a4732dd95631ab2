"""how long after a pause passes --stall its record can be read"""
import time
from typing import Iterator

from figures import Figure
from harness import jdks, why
from harness.stage import Stage
from harness.tracer import time_of

THRESHOLD_MS = 300


def delays_ms(stage: Stage, threads: int, rounds: int) -> Iterator[float]:
    log = stage.blocked_log()
    jvm = stage.jvm(log=None, flags=why.gc_log_flags(jdks.SYSTEM, log.path))
    jvm.do(f"threads {threads} 0")
    for _ in range(rounds):  # A new tracer each time, since its first stall is the one that loads symbols.
        tracer = stage.trace(jvm, "--stall", f"{THRESHOLD_MS}ms")
        log.block()
        jvm.begin("gc 1")
        stall = tracer.wait_for("stall", what="pause")
        yield 1e3 * (time.time() - time_of(stall).timestamp()) - THRESHOLD_MS
        log.unblock()
        jvm.wait_done()
        tracer.interrupt()


def measure(rounds: int) -> Iterator[Figure]:
    for label, threads in (("a small JVM", 0), ("2,000 threads", 2000)):
        with Stage() as stage:
            yield Figure(label, "ms", list(delays_ms(stage, threads, rounds)), at_most=250)
