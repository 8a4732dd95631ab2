"""A healthy server, idle or under load, raises no alarm."""
import pytest

from harness import jdks, locks, oracle, scale, workloads
from harness.process import PATIENCE_S

SECONDS = scale.size(3, 120)
# Where a thread dump shows a thread that has nothing to do.
IDLE_FRAMES = (".getTask", ".idleJobPoll")
COMPILER_FRAME = "::compiler_thread_loop"
IDLE_PLACES = (".accept", ".lockAndDoSelect", "SelectorImpl.wakeup", ".clearInterrupt")
# Jetty then starts spare acceptors.
MANY_CORES = "-XX:ActiveProcessorCount=32"


@pytest.mark.parametrize("server, jdk", scale.size(
    [("jetty", jdks.SYSTEM)],
    [(server, jdk) for server in ("jetty", "tomcat") for jdk in (jdks.SYSTEM, jdks.CONDA[25])]))
def test_healthy_server(stage, server, jdk):
    main = ["-cp", workloads.servers_class_path(), workloads.WEB_SERVER, server, stage.directory]
    jvm = stage.jvm(jdk, jdks.G1, flags=["-Xmx256m", MANY_CORES], main=main)
    tracer = stage.trace(jvm, "-i", "1s")
    port = jvm.do(oracle.MARK)
    for _ in range(SECONDS):
        locks.let_intervals_pass(tracer, 1)
    for left in range(SECONDS, 0, -PATIENCE_S // 2):
        load = stage.process(["wrk", "-c32", f"-d{min(left, PATIENCE_S // 2)}", f"http://127.0.0.1:{port}/"])
        load.finish()
        assert "Non-2xx" not in load.stdout.text
    jvm.finish()
    tracer.finish()

    oracle.assert_traced_exactly(tracer, jvm)
    assert tracer.records("pause", kind="young") and tracer.records("stall") == []
    for lock in tracer.records("lock", idle=None):
        # The JVM can take a lock of its own in any method, and a thread dump shows that thread as running.
        idle_frames = (COMPILER_FRAME, *(() if lock["kind"] in ("mutex", "class_init") else IDLE_FRAMES))
        assert not any(frame.endswith(idle_frames) for frame in locks.stack_of(lock, "waiter")), str(lock)
        assert lock["kind"] == "class_init" or not lock.get("taken_in", "").endswith(IDLE_PLACES), str(lock)
    if server == "jetty":
        assert any(".accept" in lock.get("taken_in", "") for lock in tracer.records("lock", idle=True))
