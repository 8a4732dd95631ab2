"""A target that is stopped, or stuck on a dead file system, holds up neither other reports nor the exit."""
import pytest

from harness import disturb, jdks, slow_files, why
from harness.process import wait_until


class Bystander:
    """A healthy JVM that shares a tracer with a stuck one."""

    def __init__(self, stage, stuck):
        self.log = stage.blocked_log()
        self.jvm = stage.jvm(flags=why.gc_log_flags(jdks.SYSTEM, self.log.path))
        # LeakSanitizer stops every thread at the exit, and would wait for one that is stuck.
        self.tracer = stage.tracer("--json", *why.STALL, "-p", f"{stuck.pid},{self.jvm.pid}",
                                   env={"LSAN_OPTIONS": "detect_leaks=0"})
        self.tracer.wait_for("attach", pid=self.jvm.pid)

    def assert_is_reported_to_the_end(self):
        pid = self.jvm.pid
        self.log.block()
        self.jvm.begin("gc 1")
        stall = why.wait_for_stall(self.tracer, "pause", 4 * why.STALL_NS, pid=pid)
        why.assert_writing(stall["why"]["thread"], self.log.wait_for_writer(self.jvm), self.log.path)
        self.log.unblock()
        self.tracer.wait_for("pause", pid=pid, kind="full")
        self.tracer.interrupt()
        assert self.tracer.only("summary", pid=pid)["pauses"] >= 1


def test_target_stopped_in_a_pause_before_the_attach(stage):
    stuck = stage.jvm()
    stuck.do("ring 21", "gc 0")  # So that the next command spends no CPU on linking.
    idle_ns = stuck.cpu_ns()
    stuck.begin("gc 1")
    wait_until(lambda: stuck.cpu_ns() > idle_ns + 30_000_000, "the collection is under way")
    with disturb.stopped(stuck):
        bystander = Bystander(stage, stuck)
        stall = why.wait_for_stall(bystander.tracer, "pause", pid=stuck.pid)
        bystander.assert_is_reported_to_the_end()

    assert (stall["why"]["verdict"], stall["elapsed_is_lower_bound"]) == ("suspended", True)
    assert any(why.has_frame(thread, "VM_Operation::evaluate") for thread in stall["threads"])


@pytest.mark.fuse
def test_target_whose_log_is_on_a_dead_file_system(stage):
    files = slow_files.SlowFiles(stage, {"gc.log": b""})
    log = files.path / "gc.log"
    stuck = stage.jvm(flags=why.gc_log_flags(jdks.SYSTEM, log), inside=files.namespace)
    with files.dead():
        stuck.begin("gc 1")
        bystander = Bystander(stage, stuck)
        stall = why.wait_for_stall(bystander.tracer, "pause", pid=stuck.pid)
        bystander.assert_is_reported_to_the_end()

    assert (stall["why"]["verdict"], stall["why"]["thread"]["path"]) == ("blocked_io", str(log))


@pytest.mark.fuse
@pytest.mark.parametrize("dies", ["before the attach", "after the attach"])
def test_target_whose_libjvm_is_on_a_dead_file_system(stage, dies):
    files = slow_files.SlowFiles(stage, {"libjvm.so": jdks.SYSTEM.libjvm.read_bytes()})
    files.namespace.run("mount", "--bind", files.path / "libjvm.so", jdks.SYSTEM.libjvm)
    log = stage.blocked_log()
    stuck = stage.jvm(flags=why.gc_log_flags(jdks.SYSTEM, log.path), inside=files.namespace)
    bystander = None
    if dies == "after the attach":
        bystander = Bystander(stage, stuck)
        bystander.tracer.wait_for("attach", pid=stuck.pid)
        # The kernel lets no process exit while a FUSE server has taken a request of its and not answered.
        stuck.do("gc 1")
        bystander.tracer.wait_for("pause", pid=stuck.pid, kind="full")
    log.block()
    with files.dead():
        stuck.begin("gc 1")
        (bystander or Bystander(stage, stuck)).assert_is_reported_to_the_end()
