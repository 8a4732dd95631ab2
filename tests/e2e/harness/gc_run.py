"""Drives a traced JVM through all that its collector can do, and keeps both accounts of it."""
import time
from dataclasses import dataclass
from typing import Sequence

from . import gc_log, jdks
from .gc_log.model import Cycle, GcLog, Stop
from .process import PATIENCE_S, wait_until
from .stage import Stage
from .tracer import Record

# What must have happened, in the words of GcLog.events(), at an easy pace and then under pressure.
_CALM = {"Serial": {"young"}, "Parallel": {"young"}, "CMS": {"young", "done"},
         "G1": {"young", "mixed", "done"}, "Shenandoah": {"done"}, "ZGC": {"done"}}
_PRESSED = {"Serial": {"promotion_failure"}, "Parallel": {"full"},
            "CMS": {"concurrent_mode_failure", "aborted"}, "G1": {"evacuation_failure", "aborted"},
            "Shenandoah": {"degenerated", "aborted"}, "ZGC": {"alloc_stall"}}
_TUNING = {
    "CMS": ["-Xmn16m", "-XX:CMSInitiatingOccupancyFraction=40", "-XX:CMSMaxAbortablePrecleanTime=50"],
    "G1": ["-Xmn16m", "-XX:InitiatingHeapOccupancyPercent=30"],
    # Pacing would hold the application back before it ran out of memory.
    "Shenandoah": ["-XX:+UnlockExperimentalVMOptions", "-XX:+IgnoreUnrecognizedVMOptions",
                   "-XX:-ShenandoahPacing"],
}


@dataclass(frozen=True)
class Run:
    jdk: jdks.Jdk
    collector: jdks.Collector
    records: list[Record]
    log: GcLog
    settled_ids: set[int]  # The cycles that were over before the JVM began to exit.
    allocated_bytes: int  # As the workload was told to.

    def of_type(self, type: str) -> list[Record]:
        return [record for record in self.records if record["type"] == type]

    @property
    def summary(self) -> Record:
        summary, = self.of_type("summary")
        return summary

    def pauses(self, *kinds: str) -> list[tuple[Record, Stop]]:
        """Each pause beside its safepoint in the log: all, or those that the log says are of these kinds."""
        traced = self.of_type("pause")
        untraced = len(self.log.stops) - len(traced)
        assert untraced >= 0 and not any(stop.collections for stop in self.log.stops[:untraced])
        pairs = [(pause, stop) for pause, stop in zip(traced, self.log.stops[untraced:])
                 if not kinds or stop.kind in kinds]
        assert pairs
        return pairs

    def cycles_with_own_ids(self) -> list[Record]:
        """All but generational Shenandoah's old ones."""
        return [cycle for cycle in self.of_type("cycle")
                if self.collector.name != "Shenandoah" or cycle.get("generation") != "old"]

    def cycles(self) -> list[tuple[Record, Cycle]]:
        """Each settled cycle beside the log's."""
        traced = {cycle["gc_id"]: cycle for cycle in self.cycles_with_own_ids()}
        assert self.settled_ids and self.settled_ids <= traced.keys()
        return [(traced[gc_id], self.log.cycles[gc_id]) for gc_id in sorted(self.settled_ids)]


class Driver:
    """A JVM with a GC log, and its tracer."""

    def __init__(self, stage: Stage, jdk: jdks.Jdk, collector: jdks.Collector, flags: Sequence[str] = (),
                 arguments: Sequence[str] = ()) -> None:
        self._source = jdk, collector, stage.new_path("gc-log")
        self._allocated_mb = 0
        self.jvm = stage.jvm(jdk, collector, log=None,
                             flags=[*gc_log.flags(*self._source), *tuning(jdk, collector), *flags])
        self.tracer = stage.trace(self.jvm, *arguments)

    def log(self) -> GcLog:
        return gc_log.read(*self._source)

    def allocate(self, command: str, megabytes: int) -> None:
        self._allocated_mb += self.jvm.do(f"{command} {megabytes}")

    def allocate_until(self, command: str, megabytes: int, events: set[str]) -> None:
        deadline = time.monotonic() + PATIENCE_S
        self.allocate(command, megabytes)
        while missing := events - self.log().events():
            assert time.monotonic() < deadline, f"the log never showed {missing}"
            self.allocate(command, megabytes)

    def finish(self) -> Run:
        settled = {cycle.gc_id for cycle in self.log().cycles.values() if cycle.outcome}
        # On 8 and 11 an operation can join the safepoint of another, which then gives the pause its name.
        wait_until(lambda: self.jvm.do("safepoints 1") and self.tracer.records("pause", op="FindDeadlocks"),
                   "the tracer has caught up", every_s=0.05)
        self.jvm.finish()
        self.tracer.finish()
        assert self.tracer.losses() == []
        return Run(*self._source[:2], self.tracer.records(), self.log(), settled, self._allocated_mb << 20)


def collectors_phases(pause: Record) -> list[Record]:
    """Without those of the safepoint itself."""
    return [phase for phase in pause["phases"][1:-1]
            if phase["name"] not in ("Safepoint cleanup", "Leaving safepoint")]


def tuning(jdk: jdks.Jdk, collector: jdks.Collector) -> list[str]:
    """Makes cycles and failures come soon."""
    if (jdk.major, collector.name) == (11, "ZGC"):
        return ["-Xmx160m"]  # It keeps a reserve that the application cannot use.
    return _TUNING.get(collector.name, [])


def record(jdk: jdks.Jdk, collector: jdks.Collector) -> Run:
    with Stage() as stage:
        driver = Driver(stage, jdk, collector)
        driver.jvm.do("gc 1", "dump 2")
        if collector.name == "ZGC":  # The count of bytes allocated starts when the tracer has read a cycle.
            driver.tracer.wait_for("cycle")
        driver.allocate("churn", 200)
        driver.allocate_until("churn", 100, _CALM[collector.name])
        driver.allocate("retain", 20 if collector.name == "ZGC" else 40)
        driver.allocate_until("flood", 40, _PRESSED[collector.name])
        driver.jvm.do("retain 0", "gc 1", "dump 2")
        return driver.finish()
