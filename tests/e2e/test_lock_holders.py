"""A holder that is blocked in a write is shown there, with the path."""
import pytest

from harness import jdks, locks
from harness.process import wait_until

# ZStat then logs every second, so there is a second thread to queue behind the first that blocks.
ZGC_FLAGS = ["-XX:+UnlockDiagnosticVMOptions", "-XX:ZStatisticsInterval=1"]


def is_writing(lock, log):
    holder = lock.get("holder", {})
    return (holder.get("blocked_in"), holder.get("path")) == ("write", str(log.path))


def block_until_seen(tracer, jvm, log, command):
    """Blocks the log again and again. Returns a record that shows it, and the threads that were writing."""
    writers = set()

    def block_once():
        log.block()
        jvm.begin(command)
        writers.add(log.wait_for_writer(jvm))
        locks.let_intervals_pass(tracer, 8)
        wait_until(lambda: log.unblock() or jvm.is_done(), "the JVM has caught up")
        locks.let_intervals_pass(tracer, 2)
        return next((lock for lock in tracer.records("lock") if is_writing(lock, log)), None)

    return wait_until(block_once, f"a holder is seen writing to {log.path}"), writers


@pytest.mark.parametrize("jdk, guard", [(jdks.CONDA[8], "reentrant"), (jdks.SYSTEM, "monitor"),
                                        (jdks.CONDA[25], "monitor")])
def test_java_holder_blocked_on_a_pipe(stage, jdk, guard):
    log = stage.blocked_log()
    jvm = stage.contender(jdk)
    tracer = locks.watch(stage, jvm)
    jvm.do(f"write audit-trail-writer 3 {guard} {log.path}")
    lock, writers = block_until_seen(tracer, jvm, log, "await audit-trail-writer 10")

    assert lock["lock"] == (locks.MONITOR if guard == "monitor" else locks.NONFAIR_LOCK)
    assert lock["holder"]["tid"] in writers
    assert locks.crew_of(lock, "holder") == "audit-trail-writer"
    assert "java.io.FileOutputStream.writeBytes" in lock["holder"]["stack"]


@pytest.mark.collectors("ZGC")
def test_zgc_threads_queue_for_a_blocked_log(stage, pair):
    log = stage.blocked_log()
    jvm = stage.contender(*pair, flags=[*ZGC_FLAGS, f"-Xlog:gc*=debug:file={log.path}::filecount=0"])
    tracer = locks.watch(stage, jvm)
    lock, writers = block_until_seen(tracer, jvm, log, "gc")
    tracer.interrupt()

    assert lock["lock"].startswith("LogFileOutput::write")
    assert (lock["kind"], lock["logging"]) == ("semaphore", True)
    assert "JVM" in lock["log"] and lock["cure"]
    assert pair[0].major < 17 or "-Xlog:async" in lock["cure"]
    assert lock["holder"]["tid"] in writers
    for role in ("waiter", "holder"):
        assert any(frame.startswith("LogFileOutput::write") for frame in lock[role]["stack"])
        assert any(frame.startswith("LogTagSet::") for frame in lock[role]["stack"])
    assert tracer.only("summary")["locks"][0]["lock_id"] == lock["lock_id"]
