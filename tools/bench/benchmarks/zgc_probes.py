"""uprobe hits per ZGC pause beyond a safepoint's three, counted on the VM thread and the GC workers"""
from pathlib import Path
from typing import Iterator

from figures import Figure, Unavailable
from harness import jdks
from harness.jvm import NO_PERIODIC_SAFEPOINTS, Jvm
from harness.scale import probed_offsets
from harness.stage import Stage
from probe_hits import HitCounter

JDKS = [jdks.SYSTEM, jdks.CONDA[11], jdks.CONDA[25]]
# Only these run during a pause. The workers also run between pauses, so the count errs on the high side.
THREADS = ("VM Thread", "ZWorker", "XWorker", "RuntimeWorker")
# Every worker exists from the start, and nothing collects unasked.
FLAGS = [*NO_PERIODIC_SAFEPOINTS, "-Xmx512m", "-XX:-ZProactive", "-XX:-UseDynamicNumberOfGCThreads",
         "-XX:ParallelGCThreads=1", "-XX:ConcGCThreads=1"]
SAFEPOINT_PROBES = 3
COLLECTIONS = 20


def threads_called(jvm: Jvm, names: tuple[str, ...]) -> list[int]:
    return [int(task.name) for task in Path(f"/proc/{jvm.pid}/task").iterdir()
            if (task / "comm").read_text().startswith(names)]


def is_hit_by_a_request(jvm: Jvm, library: Path, offset: int) -> bool:
    """That probe fires before a pause or a handshake, and the workers ask for handshakes as they mark."""
    with HitCounter(library, [offset], threads_called(jvm, ("java",))) as counter:
        jvm.do("dump 1")
        return counter.hits() > 0


def further_hits(jdk: jdks.Jdk, rounds: int) -> Iterator[float]:
    with Stage() as stage:
        jvm = stage.jvm(jdk, jdks.ZGC, log=None, flags=FLAGS)
        jvm.do("churn 20", "gc 1")
        tracer = stage.trace(jvm)
        offsets = [offset for offset in probed_offsets(jvm.pid, jdk.libjvm)
                   if not is_hit_by_a_request(jvm, jdk.libjvm, offset)]
        with HitCounter(jdk.libjvm, offsets, threads_called(jvm, THREADS)) as counter:
            def totals(nth: int) -> tuple[int, int, int]:
                """Hits, pauses, and those of them that were ZGC's, once the last probe has fired."""
                jvm.do("safepoints 1")
                tracer.wait_for("pause", nth, op="FindDeadlocks")
                kinds = [pause["kind"] for pause in tracer.records("pause")]
                return counter.hits(), len(kinds), kinds.count("cycle")

            before = totals(1)
            for nth in range(2, rounds + 2):
                jvm.do(f"gc {COLLECTIONS}")
                after = totals(nth)
                hits, pauses, own = (new - old for new, old in zip(after, before))
                assert hits >= SAFEPOINT_PROBES * pauses, "the counters missed the safepoints' own probes"
                yield (hits - SAFEPOINT_PROBES * pauses) / own
                before = after


def measure(rounds: int) -> Iterator[Figure]:
    for jdk in JDKS:
        if jdk.why_missing:
            raise Unavailable(jdk.why_missing)
        yield Figure(f"JDK {jdk.major}: further hits", "", list(further_hits(jdk, rounds)), at_most=0)
