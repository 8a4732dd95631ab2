"""what tracing costs as a share of a Kestrel server's CPU under wrk, counted as `share` does"""
from typing import Iterator

from benchmarks import share
from figures import Line, Unavailable
from harness import dotnets, kestrel
from harness.stage import Stage
from programs import WARM_UP_MS, Program


def measure(rounds: int) -> Iterator[Line]:
    runtime = dotnets.WEB[8]
    if runtime.why_missing:
        raise Unavailable(runtime.why_missing)
    hit_ns = share.probe_hit_ns(rounds)
    with Stage() as stage:
        server = kestrel.start(stage, runtime)

        def load(ms: int) -> int:
            kestrel.load(stage, server, "/ok", seconds=ms // 1000).finish()
            return 0

        load(WARM_UP_MS)
        for mode, (options, target) in share.MODES.items():
            rows = list(share.windows(Program(stage, server, load, 0), options, rounds))
            yield from share.shares("Kestrel" + mode, rows, hit_ns, target)
