"""Threads that queue behind a slow console: the top lock is the logger's, and its holder is in the write."""
import pytest

from harness import jdks, locks

SLOW_WRITE = "workloads.locks.SlowConsole.write"
# Library: its name in a record, and the monitor that it takes, if it takes one.
LIBRARIES = {
    "jul": ("java.util.logging", "java.util.logging.ConsoleHandler"),
    "logback": ("Logback", None),
    "log4j2": ("Log4j", "org.apache.logging.log4j.core.appender.OutputStreamManager"),
    "log4j1": ("Log4j", "org.apache.log4j.spi.RootLogger"),
    "stdout": ("System.out", "java.io.PrintStream"),
}
# On these, the JDK's own streams and handlers take a ReentrantLock.
MAJORS_WITHOUT_STREAM_MONITORS = range(19, 24)

JDKS = (jdks.CONDA[8], jdks.SYSTEM, jdks.CONDA[21], jdks.CONDA[25])
ALL_CASES = [(jdk, library, threads) for jdk in JDKS for library in LIBRARIES for threads in (8, 3)]
# Each JDK with each library, and the thread counts in turn.
USUAL_CASES = [(jdk, library, (8, 3)[(row + column) % 2])
               for row, jdk in enumerate(JDKS) for column, library in enumerate(LIBRARIES)
               if library in ("jul", "logback", "log4j2") or row % 2 == column % 2]


def pytest_generate_tests(metafunc):
    cases = ALL_CASES if metafunc.config.getoption("all_pairs") else USUAL_CASES
    metafunc.parametrize("jdk, library, threads", cases)


def expected_lock(jdk, library):
    monitor = LIBRARIES[library][1]
    if not monitor or (library in ("jul", "stdout") and jdk.major in MAJORS_WITHOUT_STREAM_MONITORS):
        return "juc", locks.NONFAIR_LOCK
    return "monitor", monitor


def test_top_lock_is_the_loggers(stage, jdk, library, threads):
    jvm = stage.contender(jdk, jdks.G1)
    jvm.do(f"open {library}", "idle")
    tracer = locks.watch(stage, jvm)
    jvm.do(f"log http-request-worker {threads}", "await http-request-worker 250")
    locks.wait_for_holder_in(tracer, SLOW_WRITE)
    jvm.do("stop http-request-worker")
    waited_ns, blocked_ns = jvm.do("waited http-request-worker"), jvm.do("blocked http-request-worker")
    top, *others = locks.ranking(tracer, jvm)

    assert (top["kind"], top["lock"]) == expected_lock(jdk, library)
    assert top["logging"] is True
    assert LIBRARIES[library][0] in top["log"] and top["cure"]
    # The workload's own clock also counts the time that a thread was kept from a CPU outside the wait.
    assert top["total_ns"] == (pytest.approx(blocked_ns, rel=0.02) if top["kind"] == "monitor"
                               else pytest.approx(waited_ns, rel=0.25))
    assert top["waiters"] == threads
    locks.assert_consistent(top)

    names = {f"http-request-worker-{number}" for number in range(threads)}
    assert {top["waiter"]["name"], top["holder"]["name"]} <= names
    assert SLOW_WRITE in top["holder"]["stack"]
    assert SLOW_WRITE not in top["waiter"]["stack"]
    assert top["waiter"]["stack"][-1] == top["holder"]["stack"][-1] == "workloads.locks.Crew$Member.run"
    # Any one idle thread waits for as long as the run lasts, which is about top's total for each waiter.
    assert locks.total(others, "total_ns") < top["total_ns"] / threads / 2
