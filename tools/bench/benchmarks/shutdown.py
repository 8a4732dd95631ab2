"""from Ctrl-C to the tracer's exit"""
import time
from functools import partial
from typing import Iterator

from figures import Figure, Unavailable, interleave
from harness import jdks
from harness.namespace import Namespace
from harness.stage import Stage


def exit_ms(stage: Stage, host: Namespace, jvm_count: int) -> float:
    tracer = stage.trace_all(host)
    if jvm_count:
        tracer.wait_for("attach", nth=jvm_count)
    began = time.perf_counter()
    tracer.interrupt()
    return (time.perf_counter() - began) * 1e3


def measure(rounds: int) -> Iterator[Figure]:
    for jdk in jdks.CONDA.values():
        if jdk.why_missing:
            raise Unavailable(jdk.why_missing)
    with Stage() as stage:
        empty, host = stage.namespace(), stage.namespace()
        jvms = [stage.jvm(jdk, jdks.G1, log=None, inside=host) for jdk in jdks.CONDA.values()]
        baseline, attached = interleave(rounds, partial(exit_ms, stage, empty, 0),
                                        partial(exit_ms, stage, host, len(jvms)))
        yield Figure("nothing attached", "ms", baseline)
        yield Figure(f"{len(jvms)} different JDKs attached", "ms", attached, at_most=500)
