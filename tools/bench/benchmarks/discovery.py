"""from a new JVM's mapping libjvm to its attach"""
import time
from pathlib import Path
from typing import Iterator

from figures import Figure, interleave
from harness.jvm import Jvm
from harness.namespace import Namespace
from harness.process import wait_until
from harness.stage import Stage


def start_until_mapped(stage: Stage, host: Namespace) -> tuple[Jvm, float]:
    jvm = stage.starting_jvm(log=None, inside=host)
    maps = Path(f"/proc/{jvm.pid}/maps")
    wait_until(lambda: "/libjvm.so" in maps.read_text(), "the JVM has mapped libjvm")
    return jvm, time.perf_counter()


def main_method_ms() -> float:
    with Stage() as stage:
        jvm, mapped = start_until_mapped(stage, stage.namespace())
        jvm.wait_ready()
        return (time.perf_counter() - mapped) * 1e3


def attach_ms() -> float:
    """With a new tracer each time, so that the library is one that it has not yet read."""
    with Stage() as stage:
        host = stage.namespace()
        tracer = stage.trace_all(host)
        _, mapped = start_until_mapped(stage, host)
        tracer.wait_for("attach")
        return (time.perf_counter() - mapped) * 1e3


def measure(rounds: int) -> Iterator[Figure]:
    baseline, attach = interleave(rounds, main_method_ms, attach_ms)
    yield Figure("untraced, until the program is ready", "ms", baseline)
    yield Figure("until the attach", "ms", attach, at_most=250)
