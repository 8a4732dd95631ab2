"""the tracer's own CPU (as a share of one core) and memory, while its JVMs are quiet"""
import time
from typing import Iterator

from figures import Figure
from harness import jdks
from harness.process import Process
from harness.scale import resident_mb
from harness.stage import Stage

JVM_COUNT = 10
THREAD_COUNT = 2000
WINDOW_S = 3


def measure(rounds: int) -> Iterator[Figure]:
    with Stage() as stage:
        host = stage.namespace()
        for _ in range(JVM_COUNT):
            stage.jvm(collector=jdks.G1, log=None, inside=host)
        crowded_host = stage.namespace()
        stage.jvm(collector=jdks.G1, log=None, inside=crowded_host).do(f"threads {THREAD_COUNT} 0")
        # All run through the same windows.
        alone, busy, crowded = tracers = [
            stage.trace_all(inside) for inside in (stage.namespace(), host, crowded_host)]
        crowded.wait_for("attach")
        busy.wait_for("attach", nth=JVM_COUNT)

        cpu: dict[Process, list[float]] = {tracer: [] for tracer in tracers}
        memory: dict[Process, list[float]] = {tracer: [] for tracer in tracers}
        for _ in range(rounds):
            began_ns, used_ns = time.monotonic_ns(), {tracer: tracer.cpu_ns() for tracer in tracers}
            time.sleep(WINDOW_S)
            window_ns = time.monotonic_ns() - began_ns
            for tracer in tracers:
                cpu[tracer].append(100 * (tracer.cpu_ns() - used_ns[tracer]) / window_ns)
                memory[tracer].append(resident_mb(tracer))

        yield Figure("CPU, no JVMs", "%", cpu[alone])
        yield Figure(f"CPU, {JVM_COUNT} JVMs", "%", cpu[busy], at_most=0.1)
        yield Figure(f"CPU, a JVM of {THREAD_COUNT:,} threads", "%", cpu[crowded], at_most=0.1)
        yield Figure("resident, no JVMs", "MB", memory[alone])
        yield Figure(f"resident, {JVM_COUNT} JVMs", "MB", memory[busy], at_most=20)
        yield Figure(f"resident, a JVM of {THREAD_COUNT:,} threads", "MB", memory[crowded], at_most=20)
