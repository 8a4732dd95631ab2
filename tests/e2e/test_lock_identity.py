"""One lock has one id, wherever collections move it, and different locks have different ids."""
import pytest

from harness import jdks, locks
from harness.process import wait_until

CLASSES = {
    "monitor": locks.MONITOR,
    "reentrant": locks.NONFAIR_LOCK,
    "fair": "java.util.concurrent.locks.ReentrantLock$FairSync",
    "readwrite": "java.util.concurrent.locks.ReentrantReadWriteLock$NonfairSync",
    "stamped": "java.util.concurrent.locks.StampedLock",
}
# Left alone, these collectors do not move what is in a well-filled region.
MOVE_EVERYTHING = {
    "ZGC": ["-XX:ZFragmentationLimit=0"],
    "Shenandoah": ["-XX:+UnlockExperimentalVMOptions", "-XX:ShenandoahGarbageThreshold=0",
                   "-XX:ShenandoahImmediateThreshold=100", "-XX:ShenandoahMinFreeThreshold=100"],
}
MOVES = 3


def address_of(jvm, collector, crew):
    """ZGC's references have colour bits, which change whether or not the object moves."""
    bits = jvm.do(f"reference {crew}")
    if collector.name != "ZGC":
        return bits
    if collector is jdks.GENERATIONAL_ZGC or jvm.jdk.major >= 23:
        return bits >> (bits & 0xF000).bit_length()
    return bits % 2**42


def wait_for_holders(tracer, crews):
    for crew in crews:
        locks.wait_for_holder_of(tracer, crew)


def is_a_crews(lock):
    """A piece whose class was not read is still a piece."""
    return lock["kind"] in ("monitor", "juc") and lock.get("lock") in (None, *CLASSES.values())


def assert_one_lock_each(tracer, jvm, guards):
    """`guards` has each crew's kind of lock, and a crew has three threads. Returns each crew's lock."""
    waited_ns = {crew: jvm.do(f"stop {crew}", f"waited {crew}") for crew in guards}
    ranked = [lock for lock in locks.ranking(tracer, jvm) if is_a_crews(lock)]
    assert sum(lock.get("instances", 1) for lock in ranked) == len(guards)
    assert sorted(lock["lock"] for lock in ranked) == sorted({CLASSES[guard] for guard in guards.values()})
    each = [lock for lock in locks.sums_by_id(tracer) if is_a_crews(lock)]
    assert sorted(locks.crew_of(lock, "waiter") for lock in each) == sorted(guards)
    by_crew = {locks.crew_of(lock, "waiter"): lock for lock in each}
    for crew, lock in by_crew.items():
        assert lock["lock"] == CLASSES[guards[crew]]
        assert lock["kind"] == ("monitor" if guards[crew] == "monitor" else "juc")
        assert lock["total_ns"] == pytest.approx(waited_ns[crew], rel=0.15)
        assert (lock["waiters"], lock["logging"], locks.crew_of(lock, "holder")) == (3, False, crew)
    return by_crew


@pytest.mark.collectors("Serial", "G1", "ZGC", "Shenandoah")
def test_lock_that_collections_move_stays_one(stage, pair):
    jdk, collector = pair
    jvm = stage.contender(jdk, collector, flags=MOVE_EVERYTHING.get(collector.name, []))
    tracer = locks.watch(stage, jvm)
    guards = {"orders": "monitor", "invoices": "reentrant"}
    jvm.do(*(f"sleep {crew} 3 {guard} 5000" for crew, guard in guards.items()))
    places = {crew: [address_of(jvm, collector, crew)] for crew in guards}

    def collect_until_moved():
        jvm.do("await orders 20", "churn 16", *(["gc"] if collector.name in MOVE_EVERYTHING else []))
        for crew, addresses in places.items():
            if (address := address_of(jvm, collector, crew)) != addresses[-1]:
                addresses.append(address)
        return all(len(addresses) > MOVES for addresses in places.values())

    wait_until(collect_until_moved, f"both locks have moved {MOVES} times")
    jvm.do("gc", "await orders 30")
    wait_for_holders(tracer, guards)
    assert_one_lock_each(tracer, jvm, guards)


@pytest.mark.parametrize("jdk", [jdks.CONDA[8], jdks.SYSTEM, jdks.CONDA[25]])
@pytest.mark.parametrize("computing_guard", ["monitor", "fair"])
def test_three_hot_locks_stay_three_when_one_holder_only_computes(stage, jdk, computing_guard):
    jvm = stage.contender(jdk, jdks.G1)
    tracer = locks.watch(stage, jvm)
    guards = {"orders": "monitor", "invoices": "reentrant", "prices": computing_guard}
    jvm.do("sleep orders 3 monitor 5000", "sleep invoices 3 reentrant 5000",
           f"compute prices 3 {computing_guard} 20000", "await prices 50")
    wait_for_holders(tracer, guards)
    by_crew = assert_one_lock_each(tracer, jvm, guards)

    assert "workloads.locks.Work.sleep" in by_crew["orders"]["holder"]["stack"]
    assert "workloads.locks.Work.sleep" in by_crew["invoices"]["holder"]["stack"]
    computing = by_crew["prices"]["holder"]
    assert "blocked_in" not in computing
    assert "workloads.locks.Work.compute" in computing.get("stack", []) or computing["stack_truncated"]


@pytest.mark.parametrize("collections", [0, 4])
@pytest.mark.parametrize("guard", ["monitor", "reentrant"])
def test_three_locks_of_one_class_taken_by_one_method_stay_three(stage, guard, collections):
    jvm = stage.contender()
    tracer = locks.watch(stage, jvm)
    guards = dict.fromkeys(("orders", "invoices", "prices"), guard)
    jvm.do(*(f"sleep {crew} 3 {guard} 5000" for crew in guards), "await prices 100")
    for _ in range(collections):
        jvm.do("churn 40", "await prices 30")
    wait_for_holders(tracer, guards)
    assert_one_lock_each(tracer, jvm, guards)


@pytest.mark.parametrize("jdk", [jdks.CONDA[8], jdks.CONDA[21]])
def test_read_write_and_stamped_locks_are_locks(stage, jdk):
    jvm = stage.contender(jdk)
    tracer = locks.watch(stage, jvm)
    jvm.do("sleep orders 3 readwrite 5000", "sleep prices 3 stamped 5000", "await prices 150")
    waited_ns = {CLASSES[guard]: jvm.do(f"stop {crew}", f"waited {crew}")
                 for crew, guard in (("orders", "readwrite"), ("prices", "stamped"))}
    worst = locks.ranking(tracer, jvm)[:2]
    assert {lock["lock"]: lock["total_ns"] for lock in worst} == pytest.approx(waited_ns, rel=0.15)
    assert [lock["kind"] for lock in worst] == ["juc", "juc"]
