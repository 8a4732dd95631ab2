"""What the tracer could not do once, it says, and does later. What it is not asked for costs nothing."""
import ctypes
import mmap
import os
import resource
import struct
import sys
from datetime import datetime, timezone
from pathlib import Path

import pytest

from harness import disturb, dotnets, jdks, scale, slow_files, why
from harness.process import wait_until
from harness.tracer import time_of

SYS_PIDFD_GETFD = 438
ARMED_OFFSET = 6  # in struct slot
STANDARD_STREAMS = 3


def leave_descriptors(tracer, spare):
    """Returns the limits that it had."""
    used = {int(name) for name in os.listdir(f"/proc/{tracer.pid}/fd")}
    limit = [number for number in range(len(used) + spare + 1) if number not in used][spare]
    _, hard = resource.prlimit(tracer.pid, resource.RLIMIT_NOFILE)
    return resource.prlimit(tracer.pid, resource.RLIMIT_NOFILE, (limit, hard))


@pytest.mark.parametrize("spare", range(6))
def test_jvm_found_with_too_few_descriptors(stage, host, spare):
    first = stage.jvm(inside=host)
    tracer = stage.trace_all(host)
    tracer.wait_for("attach")
    first.do("gc 1")
    tracer.wait_for("pause", kind="full")
    limits = leave_descriptors(tracer, spare)
    jvm = stage.jvm(inside=host)
    pid = host.pid_of(jvm)
    assert "Too many open files" in tracer.wait_for("skip", pid=pid)["reason"]

    resource.prlimit(tracer.pid, resource.RLIMIT_NOFILE, limits)
    attach = tracer.wait_for("attach", pid=pid)
    jvm.do("gc 1")
    tracer.wait_for("pause", pid=pid, kind="full")
    tracer.interrupt()
    assert all(attach[key] == tracer.records("attach")[0][key] for key in ("name", "missing", "cgroup"))
    assert len(tracer.records("skip")) == tracer.only("lost", what="processes")["count"] == 1


def test_scan_with_too_few_descriptors(stage, host):
    tracer = stage.trace_all(host)
    with disturb.stopped(tracer):
        # Its first scan may be under way, and would free descriptors to spare when it ends.
        _, hard = resource.prlimit(tracer.pid, resource.RLIMIT_NOFILE)
        limits = resource.prlimit(tracer.pid, resource.RLIMIT_NOFILE, (STANDARD_STREAMS, hard))
        # Enough news to overflow every CPU's buffer, so that only a scan can find the JVM.
        for cpu in os.sched_getaffinity(0):
            host.run("taskset", "--cpu-list", cpu, "sh", "-c", "for i in $(seq 300); do /bin/true; done")
        jvm = stage.jvm(inside=host)
    wait_until(lambda: host.run("true") or tracer.records("lost", what="scans"), "a scan has failed")
    resource.prlimit(tracer.pid, resource.RLIMIT_NOFILE, limits)
    tracer.wait_for("attach", pid=host.pid_of(jvm))
    tracer.interrupt()
    assert "Too many open files" in tracer.stderr.text


@pytest.mark.parametrize("choice", ["name", "runtime", pytest.param("cgroup", marks=pytest.mark.cgroup)])
def test_rejected_processes_hold_nothing(stage, host, choice):
    group = stage.cgroup() if choice == "cgroup" else None
    tracer = stage.trace_all(host, f"--{choice}", group.path if group else "dotnet")
    before = scale.holdings(tracer)
    witness = stage.trace_all(host)
    jvms = [stage.jvm(inside=host) for _ in range(3)]
    witness.wait_for("attach", nth=len(jvms))

    def holds_no_more():
        now = scale.holdings(tracer)
        return now.threads <= before.threads and now.descriptors <= before.descriptors

    wait_until(holds_no_more, "it has let go of them")
    tracer.interrupt()
    assert [record["type"] for record in tracer.records()] == ["start"]


def test_rejected_process_is_looked_at_after_an_exec(stage, host):
    tracer, witness = stage.trace_all(host, "--runtime", "jvm", "-n", "wanted"), stage.trace_all(host)
    script = ("import ctypes, os, sys; ctypes.CDLL(sys.argv[1]); print('loaded', flush=True); "
              "os.read(0, 1); os.execv(sys.argv[2], sys.argv[2:])")
    runtime = dotnets.NEWEST
    if runtime.why_missing:
        pytest.skip(runtime.why_missing)
    process = stage.process([sys.executable, "-c", script, runtime.libcoreclr,
                             jdks.SYSTEM.home / "bin/java", "-jar", stage.jar("wanted.jar")], inside=host)
    witness.wait_for("skip", pid=host.pid_of(process))
    process.send("")
    assert tracer.wait_for("attach")["pid"] == host.pid_of(process)


@pytest.mark.parametrize("offset_s", [-30, 86400])
def test_tracer_in_a_time_namespace(stage, offset_s):
    if not Path("/proc/self/ns/time").exists():
        pytest.skip("the kernel has no time namespaces")
    log = stage.blocked_log()
    jvm = stage.jvm(flags=why.gc_log_flags(jdks.SYSTEM, log.path))
    tracer = stage.trace(jvm, *why.STALL, wrapper=["unshare", "--time", "--fork", f"--monotonic={offset_s}"])
    log.block()
    began = datetime.now(timezone.utc)
    jvm.begin("gc 1")
    stall = why.wait_for_stall(tracer, "pause", 2 * why.STALL_NS)
    log.unblock()
    pause = tracer.wait_for("pause", kind="full")
    assert stall["elapsed_ns"] <= pause["total_ns"]
    assert began <= time_of(pause) <= datetime.now(timezone.utc)


def set_armed(tracer, is_armed):
    """Makes the probes of the tracer's only target miss their events, or hear them again."""
    (number,) = (int(path.name) for path in Path(f"/proc/{tracer.pid}/fdinfo").iterdir()
                 if path.exists() and "max_entries:\t1024\nmap_flags:\t0x400" in path.read_text())
    pidfd = os.pidfd_open(tracer.pid)
    slots = ctypes.CDLL(None).syscall(SYS_PIDFD_GETFD, pidfd, number, 0)
    with mmap.mmap(slots, mmap.PAGESIZE) as memory:
        struct.pack_into("H", memory, ARMED_OFFSET, is_armed)
    os.close(slots)
    os.close(pidfd)


@pytest.mark.parametrize("runtime", [dotnets.NEWEST])
def test_dotnet_pause_whose_end_was_missed_shifts_no_other(stage, runtime):
    program = stage.dotnet(runtime, dotnets.NONCONCURRENT)
    program.do("retain 3000")
    tracer = stage.trace(program, "--stall", "20ms")
    program.begin("gc 2")
    idle_ns = program.cpu_ns()
    wait_until(lambda: program.cpu_ns() > idle_ns + 20_000_000, "the collection is under way")
    with disturb.stopped(program):
        set_armed(tracer, False)
    program.wait_done()
    set_armed(tracer, True)

    for _ in range(3):  # Each is reported at its own end, and not at the start of the next.
        tracer.wait_for("pause", gc_id=program.do("gc 0"))
    assert tracer.wait_for("lost", what="pauses")["count"] == 1


@pytest.mark.parametrize("runtime", [dotnets.OLDEST, dotnets.NEWEST])
def test_dotnet_threads_that_suspend_at_once(stage, runtime):
    program = stage.dotnet(runtime)
    tracer = stage.trace(program)
    count = program.do("rivals 200")
    tracer.wait_for("pause", gc_id=program.do("gc 0"))
    assert len(tracer.records("pause", op="Other")) >= count and tracer.losses() == []


@pytest.mark.fuse
def test_libjvm_that_could_not_be_read_once(stage):
    library = jdks.SYSTEM.libjvm.read_bytes()
    files = slow_files.SlowFiles(stage, {"libjvm.so": library})
    files.namespace.run("mount", "--bind", files.path / "libjvm.so", jdks.SYSTEM.libjvm)
    jvm = stage.jvm(inside=files.namespace)
    with files.failing("libjvm.so", len(library) * 99 // 100):  # The JVM itself needs none of that.
        tracer = stage.tracer("--json", "-p", jvm.pid)
        assert "Input/output error" in tracer.wait_for("skip")["reason"]
    tracer.wait_for("attach")
    jvm.do("gc 1")
    tracer.wait_for("pause", kind="full")


def test_more_rejected_processes_than_slots(stage, host):
    script = ("import mmap, os, sys; file = open(sys.argv[1]); "
              "code = mmap.mmap(file.fileno(), 4096, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_EXEC); "
              "all(os.fork() for _ in range(1100)) and print('ready', flush=True); os.read(0, 1)")
    decoy = stage.directory / "libjvm.so"
    decoy.write_bytes(bytes(4096))
    stage.process([sys.executable, "-S", "-c", script, decoy], inside=host).expect(bool, "decoys")
    jvm = stage.jvm(inside=host)
    tracer = stage.trace_all(host, "-n", "Puppet")
    assert tracer.wait_for("attach")["pid"] == host.pid_of(jvm)
    wait_until(lambda: scale.holdings(tracer).threads < 10, "it has let go of the rest", every_s=0.05)
