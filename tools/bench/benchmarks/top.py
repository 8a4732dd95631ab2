"""the CPU of `top` (of one core), on a terminal of 200 by 110, with 100 idle JVMs"""
from typing import Iterator

from benchmarks.scale import windows
from figures import Figure
from harness import jdks
from harness.paths import TRACER
from harness.stage import Stage
from harness.terminal import Terminal

JVMS = 100


def measure(rounds: int) -> Iterator[Figure]:
    with Terminal() as terminal, Stage() as stage:
        host = stage.namespace()
        for _ in range(JVMS):
            stage.jvm(collector=jdks.G1, log=None, inside=host)
        top = stage.process(["sh", "-c", 'exec "$0" top <&1', TRACER], stdout=terminal.descriptor,
                            inside=host, env={"TERM": "xterm", "COLUMNS": "200", "LINES": "110"})
        shares = windows(top, rounds, 1, lambda _: None, settle_s=15)
        assert top.is_running(), top
        yield Figure(f"{JVMS} idle JVMs", "%", shares, at_most=1)
