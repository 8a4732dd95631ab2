"""Traces a workload's locks, and picks its records apart."""
from typing import Any, Callable, Iterable

from .process import Argument, Process, wait_until
from .stage import Stage
from .tracer import Record, Tracer

# Tests keep the contention going until a record shows what they need, so they want records soon.
INTERVAL = ("-i", "200ms")
NONFAIR_LOCK = "java.util.concurrent.locks.ReentrantLock$NonfairSync"
MONITOR = "workloads.locks.Guard$Monitor"


def watch(stage: Stage, process: Process, *arguments: Argument, **options: Any) -> Tracer:
    return stage.trace(process, *INTERVAL, *arguments, **options)


def wait_for_lock(tracer: Tracer, matches: Callable[[Record], object], what: str) -> Record:
    def first() -> Record | None:
        assert tracer.is_running(), f"no {what} from {tracer}"
        return next(filter(matches, tracer.records("lock")), None)

    try:
        return wait_until(first, what, every_s=0.05)
    except TimeoutError as error:
        worst = sorted(tracer.records("lock"), key=lambda lock: -lock["total_ns"])[:3]
        raise AssertionError(f"{error}; the worst records were {worst}") from None


def _wait_for_java_lock(tracer: Tracer, matches: Callable[[Record], object], what: str) -> Record:
    """Any thread can also be caught holding one of the JVM's own mutexes, such as the compile queue's."""
    return wait_for_lock(tracer, lambda lock: lock["kind"] != "mutex" and matches(lock), what)


def wait_for_holder_in(tracer: Tracer, frame: str) -> Record:
    return _wait_for_java_lock(tracer, lambda lock: frame in stack_of(lock, "holder"), f"{frame} holds")


def wait_for_holder_of(tracer: Tracer, crew: str) -> Record:
    return _wait_for_java_lock(tracer, lambda lock: crew_of(lock, "holder") == crew, f"{crew} holds")


def let_intervals_pass(tracer: Tracer, count: int) -> None:
    tracer.wait_for("interval", nth=len(tracer.records("interval")) + count)


def ranking(tracer: Tracer, workload: Process) -> list[Record]:
    """Ends both, and returns the summary's locks."""
    workload.finish()
    tracer.finish()
    locks: list[Record] = tracer.only("summary").get("locks", [])
    return locks


def sums_by_id(tracer: Tracer) -> list[Record]:
    """Each lock's latest words and stacks, with its total and its most waiters."""
    sums: dict[str, Record] = {}
    for lock in tracer.records("lock"):
        before = sums.get(lock["lock_id"], {"total_ns": 0, "waiters": 0})
        sums[lock["lock_id"]] = {**before, **lock, "total_ns": before["total_ns"] + lock["total_ns"],
                                 "waiters": max(before["waiters"], lock["waiters"])}
    return list(sums.values())


def stack_of(lock: Record, role: str) -> list[str]:
    """`role` is "waiter" or "holder"."""
    stack: list[str] = lock.get(role, {}).get("stack", [])
    return stack


def name_of(lock: Record, role: str) -> str:
    name: str = lock.get(role, {}).get("name", "")
    return name


def crew_of(lock: Record, role: str) -> str:
    """A crew's threads are called CREW-0, CREW-1 and so on."""
    return name_of(lock, role).rpartition("-")[0]


def total(locks: Iterable[Record], field: str) -> int:
    return sum(lock[field] for lock in locks)


def assert_consistent(lock: Record) -> None:
    buckets = lock["histogram"]
    assert total(buckets, "count") == lock["waits"] >= lock["waiters"] >= 1
    assert buckets[-1]["le_ns"] // 2 < lock["max_ns"] <= buckets[-1]["le_ns"]
    ceiling_ns = sum(bucket["le_ns"] * bucket["count"] for bucket in buckets)
    assert max(lock["max_ns"], ceiling_ns // 2) <= lock["total_ns"] <= ceiling_ns
