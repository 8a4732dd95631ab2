"""Threads that are stuck get the finding that says why, first and while they wait, with who is to blame."""
import time

import pytest

from harness import jdks, locks
from harness.paths import WORKLOADS
from harness.process import run, wait_until

JAMS = "workloads.locks.Jams"
OLDEST, NEWEST = jdks.CONDA[8], jdks.CONDA[25]
# Then ZGC's references are stale, other objects lie where they point, and no further cycle mends them.
ONLY_ASKED_MOVES = ["-Xmx1g", "-XX:-ZProactive", "-XX:ZFragmentationLimit=0"]
MOVE_AND_OVERWRITE = ["gc", "churn 40"]


def trace(stage, jvm):
    return stage.trace(jvm, "-q")


def first_finding(tracer, name):
    finding = tracer.wait_for("finding")
    assert (finding["finding"], finding["state"]) == (name, "open"), finding["text"]
    return finding


def all_findings(tracer):
    tracer.interrupt()
    return [finding["finding"] for finding in tracer.only("summary")["findings"]]


def blamed(finding):
    return [thread["name"] for thread in finding["threads"]]


def source_at(thread, frame):
    """The line of the workload at which that frame is."""
    file = frame.split(".")[2].split("$")[0]
    lines = (WORKLOADS / "jvm" / "locks" / f"{file}.java").read_text().splitlines()
    return lines[thread["lines"][thread["stack"].index(frame)] - 1].strip()


@pytest.mark.parametrize("jdk, collector, guards", [
    (OLDEST, jdks.PARALLEL, "monitor reentrant readwrite"), (jdks.CONDA[11], jdks.G1, "monitor monitor"),
    (jdks.SYSTEM, jdks.SHENANDOAH, "reentrant fair"), (jdks.CONDA[21], jdks.ZGC, "monitor reentrant"),
    (NEWEST, jdks.G1, "monitor monitor"), (NEWEST, jdks.ZGC, "monitor reentrant readwrite")])
@pytest.mark.parametrize("is_before_attach", [False, True])
def test_deadlock_is_one_finding_with_its_cycle(stage, jdk, collector, guards, is_before_attach):
    jvm = stage.contender(jdk, collector)
    tracer = None if is_before_attach else trace(stage, jvm)
    size = jvm.do(f"cycle stuck {guards}")
    tracer = tracer or trace(stage, jvm)
    finding = first_finding(tracer, "deadlock")

    first = int(blamed(finding)[0].removeprefix("stuck-"))
    assert blamed(finding) == [f"stuck-{(first + i) % size}" for i in range(size)]
    assert finding["severity"] == "critical" and "restart" in finding["cure"]
    for thread in finding["threads"]:
        assert source_at(thread, f"{JAMS}.takeSecond") == "guard.hold(() -> {});"
    assert all_findings(tracer) == ["deadlock"]


@pytest.mark.parametrize("jdk, jam, words", [
    (OLDEST, "initializers", "the initializer of Jams$Left"),
    (jdks.CONDA[21], "initializers", "the initializer of Jams$Right"),
    (jdks.SYSTEM, "initializer-and-monitor", "the initializer of Jams$NeedsMonitor"),
    (NEWEST, "initializer-and-monitor", "the initializer of Jams$NeedsMonitor"),
    (OLDEST, "abandoned", 'whose owner "leaver" has ended'), (NEWEST, "abandoned", '"leaver" has ended'),
    (jdks.SYSTEM, "upgrade", "whose read lock it holds itself")])
def test_deadlock_that_the_jvm_itself_misses(stage, jdk, jam, words):
    jvm = stage.contender(jdk)
    tracer = trace(stage, jvm)
    size = jvm.do(f"jam {jam}")
    finding = first_finding(tracer, "deadlock")
    assert words in finding["text"] and sorted(blamed(finding)) == [f"{jam}-{i}" for i in range(size)]
    assert all_findings(tracer) == ["deadlock"]


def test_cycle_that_a_timeout_will_break_is_no_deadlock(stage):
    jvm = stage.contender()
    tracer = trace(stage, jvm)
    jvm.do("jam timed")
    first_finding(tracer, "lock_contention")
    assert "deadlock" not in all_findings(tracer)


@pytest.mark.parametrize("jdk", [OLDEST, jdks.CONDA[21], NEWEST])
def test_slow_initializer_is_named_with_its_thread(stage, jdk):
    jvm = stage.contender(jdk)
    tracer = trace(stage, jvm)
    jvm.do("jam initializer")
    finding = first_finding(tracer, "class_init")
    waited_ns = jvm.do("release")
    # The last wait of a thread that exits just as tracing stops can be missed.
    wait_until(lambda: "initializer-" not in run("ps", "-Lo", "comm", "-p", jvm.pid), "they have exited")

    assert (finding["lock"], blamed(finding)) == (f"{JAMS}$Tables", ["warm-up"])
    assert source_at(finding["threads"][0], f"{JAMS}$Tables.<clinit>") == "awaitRelease();"
    assert all_findings(tracer) == ["class_init"]
    top = tracer.only("summary")["locks"][0]
    assert top["kind"] == "class_init" and top["total_ns"] == pytest.approx(waited_ns, rel=0.1)


@pytest.mark.parametrize("jdk", [OLDEST, NEWEST])
def test_reader_that_holds_the_lock_is_blamed(stage, jdk):
    jvm = stage.contender(jdk)
    tracer = trace(stage, jvm)
    jvm.do("jam reader")
    finding = first_finding(tracer, "lock_contention")
    assert "Readers hold it" in finding["text"] and blamed(finding) == ["exporter"]
    assert f"{JAMS}.exportAll" in finding["threads"][0]["stack"]


@pytest.mark.parametrize("jdk, kind, lock", [
    (OLDEST, "permits", "Semaphore"), (jdks.SYSTEM, "permits-in-loop", "Semaphore"),
    (jdks.NEXT, "permits-in-loop", "Semaphore"), (NEWEST, "permits", "Semaphore"),
    (jdks.CONDA[11], "full-queue", "ArrayBlockingQueue"),
    (jdks.CONDA[21], "queue-as-pool", "ArrayBlockingQueue"),
    (jdks.SYSTEM, "hikari", "HikariPool"), (NEWEST, "hikari", "HikariPool"),
    (NEWEST, "permits-in-loop", "Semaphore")])
def test_exhausted_pool_is_told_from_the_idle_threads_beside_it(stage, jdk, kind, lock):
    jvm = stage.contender(jdk)
    jvm.do("idle", "consumers")
    tracer = stage.trace(jvm)
    wanting = jvm.do(f"exhaust {kind}")
    finding = first_finding(tracer, "pool_exhausted")

    assert finding["lock"].endswith(lock) and blamed(finding) == []
    assert "workloads.locks.Pools.handleOrder" in finding["waiter"]["stack"]
    assert all_findings(tracer) == ["pool_exhausted"]
    pools = [each for each in tracer.only("summary")["locks"] if each["kind"] in ("pool", "queue")]
    assert [(each["waiters"], locks.crew_of(each, "waiter")) for each in pools] == [(wanting, "wanting")]


@pytest.mark.parametrize("jdk, library, writer", [
    (jdks.SYSTEM, "logback", "AsyncAppender-Worker"), (NEWEST, "logback", "AsyncAppender-Worker"),
    (OLDEST, "log4j1", "AsyncAppender-Dispatcher"), (jdks.SYSTEM, "log4j2", "Log4j2-"),
    (jdks.CONDA[21], "home-made", "printer")])
def test_full_queue_of_a_logger_blames_its_blocked_writer(stage, jdk, library, writer):
    jvm, log = stage.contender(jdk), stage.blocked_log()
    jvm.do(f"async {library} {log.path}")
    log.block()
    tracer = trace(stage, jvm)
    jvm.do("log request 4")
    finding = first_finding(tracer, "logging_contention")

    (culprit,) = finding["threads"]
    assert culprit["name"].startswith(writer) and str(log.path) in finding["text"]
    assert "java.io.FileOutputStream.writeBytes" in culprit["stack"]
    assert all_findings(tracer) == ["logging_contention"]


@pytest.mark.parametrize("jdk, collector, guard", [
    (jdks.CONDA[21], jdks.G1, "reentrant"), (NEWEST, jdks.G1, "monitor"), (NEWEST, jdks.SHENANDOAH, "fair"),
    (jdks.CONDA[21], jdks.ZGC, "reentrant"), (NEWEST, jdks.ZGC, "reentrant")])
def test_waits_of_virtual_threads_are_near_their_own_count(stage, jdk, collector, guard):
    jvm = stage.contender(jdk, collector, flags=ONLY_ASKED_MOVES * (collector is jdks.ZGC))
    jvm.do("virtual-idle 2000", *MOVE_AND_OVERWRITE)
    tracer = locks.watch(stage, jvm)
    jvm.do(f"virtual-contend {guard} 40")
    finding = first_finding(tracer, "lock_contention")
    locks.let_intervals_pass(tracer, 20)
    waited_ns = jvm.do("virtual-stop")
    top = locks.ranking(tracer, jvm)[0]

    assert "virtual threads" in finding["text"] and "workloads.locks.Virtuals.post" in top["waiter"]["stack"]
    assert "workloads.locks.Virtuals.writeLedger" in top["holder"]["stack"]
    assert top["is_estimate"] and top["total_ns"] == pytest.approx(waited_ns, rel=0.15)


def test_waits_of_virtual_threads_count_once_and_where_the_lock_is_taken(stage):
    """After each collection the lock is found anew, through a waiter that may have moved on."""
    jvm = stage.contender(NEWEST, jdks.G1)
    jvm.do("virtual-idle 250")
    began_ns = time.monotonic_ns()
    tracer = locks.watch(stage, jvm)
    threads = jvm.do("virtual-churn 20")
    for _ in range(12):
        tracer.wait_for("lock", len(tracer.records("lock", virtual_threads=True)) + 1, virtual_threads=True)
        jvm.do("gc")
    jvm.finish()
    tracer.finish()

    estimates = tracer.records("lock", virtual_threads=True)
    assert {lock["taken_in"].rpartition(".")[2] for lock in estimates} <= {"debit", "credit"}
    assert locks.total(estimates, "total_ns") < threads * (time.monotonic_ns() - began_ns)


@pytest.mark.parametrize("jdk", [jdks.CONDA[21], NEWEST])
def test_virtual_threads_that_use_a_queue_as_a_pool_are_told_from_consumers(stage, jdk):
    jvm = stage.contender(jdk)
    jvm.do("virtual-exhaust 20")
    tracer = stage.trace(jvm)
    first_finding(tracer, "pool_exhausted")
    assert all_findings(tracer) == ["pool_exhausted"]
    assert {lock["taken_in"] for lock in tracer.records("lock", virtual_threads=True)} == {
        "workloads.locks.Virtuals.render"}


@pytest.mark.parametrize("jdk, collector", [
    (jdks.SYSTEM, jdks.ZGC), (jdks.CONDA[21], jdks.ZGC), (jdks.CONDA[21], jdks.GENERATIONAL_ZGC),
    (jdks.NEXT, jdks.ZGC), (NEWEST, jdks.ZGC)])
def test_deadlock_whose_locks_zgc_has_moved(stage, jdk, collector):
    jvm = stage.contender(jdk, collector, flags=ONLY_ASKED_MOVES)
    size = jvm.do("cycle stuck reentrant fair")
    jvm.do(*MOVE_AND_OVERWRITE)
    finding = first_finding(trace(stage, jvm), "deadlock")
    assert sorted(blamed(finding)) == [f"stuck-{i}" for i in range(size)]


@pytest.mark.parametrize("jdk", [NEWEST])
def test_virtual_threads_are_not_called_healthy_where_zgc_cannot_be_followed(stage, jdk):
    changed = jdk.with_own_libjvm(stage.new_path("jdk"))
    run("objcopy", "--strip-symbol=ZPointerRemappedOldMask", changed.libjvm)
    jvm = stage.contender(changed, jdks.ZGC)
    jvm.do("virtual-idle 10")
    tracer = trace(stage, jvm)
    tracer.wait_for("lost", what="virtual_threads")
    tracer.interrupt()
    assert [each["feature"] for each in tracer.only("summary")["unwatched"]] == ["virtual_threads"]


@pytest.mark.parametrize("jdk", [jdks.CONDA[21], NEWEST])
def test_pinned_carriers_are_blamed_for_the_threads_that_cannot_run(stage, jdk):
    jvm = stage.contender(jdk, flags=["-XX:ActiveProcessorCount=2"])
    jvm.do("virtual-idle 100")
    tracer = trace(stage, jvm)
    ready = jvm.do("virtual-pin 50")
    finding = first_finding(tracer, "carriers_pinned")
    assert f"{ready} virtual threads" in finding["text"]
    assert f"{JAMS}$Tables.<clinit>" in finding["threads"][0]["stack"]
    assert all_findings(tracer) == ["carriers_pinned"]
