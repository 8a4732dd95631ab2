"""from starting the tracer, host-wide, to its first attach"""
import time
from typing import Iterator

from figures import Figure, interleave
from harness.stage import Stage


def measure(rounds: int) -> Iterator[Figure]:
    with Stage() as stage:
        host = stage.namespace()
        stage.jvm(log=None, inside=host)

        def version_ms() -> float:
            began = time.perf_counter()
            stage.tracer("--version", inside=host).finish()
            return (time.perf_counter() - began) * 1e3

        def attach_ms() -> float:
            began = time.perf_counter()
            tracer = stage.trace_all(host)
            tracer.wait_for("attach")
            elapsed = time.perf_counter() - began
            tracer.interrupt()
            return elapsed * 1e3

        baseline, attach = interleave(rounds, version_ms, attach_ms)
        yield Figure("--version, which loads nothing", "ms", baseline)
        yield Figure("start to first attach", "ms", attach, at_most=300)
