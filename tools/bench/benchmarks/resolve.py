"""finding the functions of a stripped library: all of `list` with one process, so an upper bound"""
import time
from functools import partial
from typing import Iterator

from figures import Figure, Unavailable, interleave
from harness import dotnets, jdks
from harness.namespace import Namespace
from harness.stage import Stage

DOTNETS = [dotnets.OLDEST, dotnets.NEWEST]
JDKS = [jdks.CONDA[8], jdks.CONDA[25]]
TARGET_MS = 200


def list_ms(stage: Stage, host: Namespace, processes: int) -> float:
    began = time.perf_counter()
    listing = stage.tracer("list", "--json", inside=host)
    listing.finish()
    elapsed = time.perf_counter() - began
    assert len(listing.records("attach")) == processes, "the library was not resolved"
    return elapsed * 1e3


def measure(rounds: int) -> Iterator[Figure]:
    for reason in [runtime.why_missing for runtime in DOTNETS] + [jdk.why_missing for jdk in JDKS]:
        if reason:
            raise Unavailable(reason)
    with Stage() as stage:
        hosts = {}
        for runtime in DOTNETS:
            hosts[f".NET {runtime.major}"] = host = stage.namespace()
            stage.dotnet(runtime, inside=host)
        for jdk in JDKS:
            hosts[f"JDK {jdk.major}, stripped"] = host = stage.namespace()
            stage.jvm(jdk.stripped(stage.new_path("jdk")), log=None, inside=host)

        baseline, *samples = interleave(rounds, partial(list_ms, stage, stage.namespace(), 0),
                                        *(partial(list_ms, stage, host, 1) for host in hosts.values()))
        yield Figure("no process", "ms", baseline)
        for label, taken in zip(hosts, samples):
            yield Figure(label, "ms", taken, at_most=TARGET_MS)
