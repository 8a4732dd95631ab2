"""the tracer's CPU (of one core) and memory at full size, and at a tenth of it"""
import time
from typing import Callable, Iterator

from figures import Figure
from harness import jdks, scale
from harness.jvm import NO_PERIODIC_SAFEPOINTS
from harness.process import Process
from harness.stage import Stage

WINDOW_S = 5
# Long enough for the first look at every thread, and for its unwind tables to be freed.
SETTLE_S = 6
# A hundred JVMs that start to work at once fill every core with compiling, for about half of this.
WARM_UP_S = 45


def windows(tracer: Process, rounds: int, steps: int, step: Callable[[int], object],
            settle_s: int = SETTLE_S) -> list[float]:
    """The tracer's CPU while `step` is called so many times a second, evenly."""
    shares = []
    for seconds in [settle_s] + [WINDOW_S] * max(rounds // 3, 1):
        began, used_ns = time.monotonic(), tracer.cpu_ns()
        for number in range(steps * seconds):
            step(number)
            time.sleep(max(began + (number + 1) / steps - time.monotonic(), 0))
        shares.append((tracer.cpu_ns() - used_ns) / 1e7 / (time.monotonic() - began))
    return shares[1:]


def many_jvms(rounds: int, count: int, is_full: bool) -> Iterator[Figure]:
    with Stage() as stage:
        host = stage.namespace()
        jvms = [stage.jvm(collector=jdks.G1, log=None, inside=host) for _ in range(count)]
        tracer = stage.tracer("-q", "--listen", "0", inside=host)
        tracer.expect(lambda line: "attached" in line, "attach", nth=count)
        quiet = windows(tracer, rounds, 1, lambda _: None)
        busy = windows(tracer, rounds, count, lambda number: jvms[number % count].begin("young 1 0"),
                       WARM_UP_S)
        yield Figure(f"{count} quiet JVMs: CPU", "%", quiet, at_most=1 if is_full else None)
        yield Figure(f"{count} JVMs, a G1 pause a second each", "%", busy, at_most=0.7 if is_full else None)
        yield Figure(f"{count} JVMs: resident", "MB", [scale.resident_mb(tracer)],
                     at_most=100 if is_full else None)
        yield Figure(f"{count} JVMs: peak resident", "MB", [scale.resident_mb(tracer, "VmHWM")])


def many_threads(rounds: int, count: int) -> Iterator[Figure]:
    with Stage() as stage:
        jvm = stage.jvm(collector=jdks.G1, log=None)
        jvm.do(f"threads {count} 0")
        tracer = stage.trace(jvm, "-q")
        yield Figure(f"{count:,} threads, a G1 pause a second", "%",
                     windows(tracer, rounds, 1, lambda _: jvm.do("young 1 0")))
        yield Figure(f"{count:,} threads: resident", "MB", [scale.resident_mb(tracer)])


def many_safepoints(rounds: int, rate: int) -> Iterator[Figure]:
    with Stage() as stage:
        jvm = stage.jvm(flags=NO_PERIODIC_SAFEPOINTS)
        tracer = stage.trace(jvm)
        shares = windows(tracer, rounds, 100, lambda _: jvm.begin(f"safepoints {rate // 100}"))
        jvm.finish()
        tracer.finish()
        made = sum(safepoint.op == "FindDeadlocks" for safepoint in jvm.logged_safepoints())
        yield Figure(f"{rate:,} safepoints a second, --json", "%", shares)
        printed = len(tracer.records("pause", op="FindDeadlocks"))
        yield Figure(f"{rate:,} a second: not printed", "", [made - printed], at_most=0)


def short_lives(count: int) -> Iterator[Figure]:
    with Stage() as stage:
        host = stage.namespace()
        tracer = stage.trace_all(host, "-q")

        def resident_after(first: int, last: int) -> float:
            for number in range(first, last + 1):
                jvm = stage.jvm(collector=jdks.G1, log=None, inside=host)
                tracer.expect(lambda line: line.startswith('{"type":"attach"'), "attach", nth=number)
                jvm.do("gc 1")
                jvm.finish()
            time.sleep(1)
            return scale.resident_mb(tracer)

        yield Figure("after 1 short-lived JVM: resident", "MB", [resident_after(1, 1)])
        for first, last in ((2, count // 10), (count // 10 + 1, count)):
            used_ns = tracer.cpu_ns()
            yield Figure(f"after {last:,}: resident", "MB", [resident_after(first, last)])
            each_ms = (tracer.cpu_ns() - used_ns) / 1e6 / (last - first + 1)
            yield Figure(f"after {last:,}: CPU for each", "ms", [each_ms])


def large_fakes(count: int) -> Iterator[Figure]:
    with Stage() as stage:
        host = stage.namespace()
        scale.map_large_fakes(stage, host, count)
        tracer = stage.trace_all(host)
        tracer.wait_for("skip", nth=count)
        yield Figure(f"{count} large fake libjvms: peak resident", "MB", [scale.resident_mb(tracer, "VmHWM")])


def measure(rounds: int) -> Iterator[Figure]:
    for tenths in (1, 10):
        yield from many_jvms(rounds, 10 * tenths, is_full=tenths == 10)
        yield from many_threads(rounds, 500 * tenths)
        yield from many_safepoints(rounds, 500 * tenths)
        yield from large_fakes(6 * tenths)
    yield from short_lives(1000)
