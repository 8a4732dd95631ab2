"""Processes on musl. No runtime that was built for it is at hand, so glibc's builds run on it."""
import shutil
from pathlib import Path

import pytest

from harness import dotnets, jdks, locks, why, workloads
from harness.paths import WORKLOADS
from harness.process import run
from harness.puppet import Puppet

LOADER = Path("/lib/ld-musl-x86_64.so.1")
pytestmark = pytest.mark.skipif(not (shutil.which("musl-gcc") and shutil.which("patchelf")),
                                reason="musl-tools or patchelf is missing: tools/install-deps.sh adds them")


def move_to_musl(stage, launcher, *library_directories):
    """Changes the launcher, and returns the wrapper that it then needs."""
    libraries = stage.new_path("libraries")
    libraries.mkdir()
    for name in ("libstdc++.so.6", "libgcc_s.so.1", "libz.so.1"):
        (libraries / name).symlink_to(Path("/usr/lib/x86_64-linux-gnu") / name)
    (libraries / "ld-linux-x86-64.so.2").symlink_to(LOADER)
    preloaded = libraries / "preloaded.so"
    run("musl-gcc", "-fno-builtin", "-shared", "-fPIC", "-o", preloaded, WORKLOADS / "native/glibc_on_musl.c")
    run("patchelf", "--set-interpreter", LOADER, launcher)
    path = ":".join(map(str, (*library_directories, libraries)))
    return ["env", f"LD_PRELOAD={preloaded}", f"LD_LIBRARY_PATH={path}"]


def trace_idleness_and_collections(stage, program, collect):
    tracer = locks.watch(stage, program, *why.STALL)
    for _ in range(3):
        program.do(collect)
        locks.let_intervals_pass(tracer, 2)
    tracer.interrupt()
    missing = {entry["feature"] for entry in tracer.only("attach")["missing"]}
    assert "native_holders" in missing and not missing & {"threads", "locks"}
    assert locks.total(tracer.records("lock"), "total_ns") < why.STALL_NS
    assert tracer.records("stall", what="lock") == tracer.records("finding", finding="lock_contention") == []
    return tracer.records("pause", kind="full")


def jdk_on_musl(stage, jdk):
    copy = jdk.with_own_libjvm(stage.new_path("jdk"))
    return copy, move_to_musl(stage, copy.java, copy.libjvm.parent, copy.home / "lib")


@pytest.mark.parametrize("jdk", [jdks.CONDA[17]])
def test_jvm_has_pauses_and_no_false_waits(stage, jdk):
    copy, wrapper = jdk_on_musl(stage, jdk)
    jvm = stage.jvm(copy, jdks.G1, wrapper=wrapper)
    pauses = trace_idleness_and_collections(stage, jvm, "gc 1")
    assert [pause["total_ns"] for pause in pauses] == [
        logged.total_ns for logged in jvm.logged_safepoints() if logged.op == "G1CollectFull"]


@pytest.mark.parametrize("runtime", [dotnets.CONDA[8]])
def test_dotnet_has_pauses_and_locks_and_no_false_waits(stage, runtime):
    root = stage.new_path("dotnet")
    root.mkdir()
    for name in ("host", "shared"):
        (root / name).symlink_to(runtime.root / name)
    launcher = shutil.copy(runtime.dotnet, root)
    wrapper = move_to_musl(stage, launcher)
    program = stage.dotnet(runtime, main=[launcher, workloads.assembly()], wrapper=wrapper)
    assert len(trace_idleness_and_collections(stage, program, "gc 2")) == 3

    program.do("retain 4000")
    tracer = stage.trace(program, *why.STALL)
    program.begin_background_gc()
    program.do("gc 2", "scene serialize")
    assert tracer.wait_for("alloc_stall")["thread"]["tid"] == program.pid
    program.do("scene deadlock monitor")
    finding = tracer.wait_for("finding", finding="deadlock")
    assert all("Shop.Scenes.Transfer" in thread["stack"] for thread in finding["threads"])


@pytest.mark.parametrize("jdk, collector", [(jdks.CONDA[11], jdks.G1), (jdks.CONDA[25], jdks.ZGC)])
def test_idle_jvm_has_no_stall_or_finding(stage, jdk, collector):
    copy, wrapper = jdk_on_musl(stage, jdk)
    jvm = stage.contender(copy, collector, wrapper=wrapper)
    jvm.do("idle")
    tracer = locks.watch(stage, jvm, *why.STALL)
    locks.let_intervals_pass(tracer, 6)
    tracer.interrupt()
    assert tracer.records("stall") == tracer.records("finding") == []


@pytest.mark.parametrize("jdk", [jdks.CONDA[17]])
def test_busy_jvm_has_verdicts(stage, jdk):
    copy, wrapper = jdk_on_musl(stage, jdk)
    jvm = stage.jvm(copy, jdks.G1, wrapper=wrapper)
    tracer = stage.trace(jvm)
    jvm.do("churn 500", "gc 10")
    tracer.interrupt()
    pauses = tracer.records("pause")
    unknown_ns = sum(pause["why"]["parts_ns"].get("unknown", 0) for pause in pauses)
    assert len(pauses) > 10 and unknown_ns < locks.total(pauses, "total_ns") / 10


@pytest.mark.parametrize("jdk", [jdks.CONDA[17], jdks.CONDA[25]])
def test_loggers_lock_has_its_total_and_its_holder(stage, jdk):
    copy, wrapper = jdk_on_musl(stage, jdk)
    jvm = stage.contender(copy, jdks.G1, wrapper=wrapper)
    jvm.do("open log4j2", "idle")
    tracer = locks.watch(stage, jvm)
    jvm.do("log worker 4", "await worker 250")
    locks.wait_for_holder_of(tracer, "worker")
    jvm.do("stop worker")
    blocked_ns = jvm.do("blocked worker")
    top, *_ = locks.ranking(tracer, jvm)
    assert top["logging"] and top["total_ns"] == pytest.approx(blocked_ns, rel=0.1)
    assert top["holder"]["stack"][-1] == "workloads.locks.Crew$Member.run"


@pytest.mark.parametrize("loader_name", ["libc.so", LOADER.name])
def test_native_waits_are_exact_and_conditions_are_left_out(stage, loader_name):
    """Alpine's library has the second name."""
    executable, folder = stage.new_path("contention"), stage.new_path("musl")
    folder.mkdir()
    loader = shutil.copy(LOADER, folder / loader_name)
    run("musl-gcc", "-O2", "-pthread", "-D_GNU_SOURCE", "-o", executable, WORKLOADS / "native/contention.c")
    run("patchelf", "--set-interpreter", loader, executable)
    counts = {"semaphore": 50, "mutex": 40, "rwlock": 30, "stdio": 20}
    with Puppet([executable]) as program:
        program.wait_ready()
        tracer = locks.watch(stage, program)
        program.do("condition 25 5000 1", *(f"{name} {waits} 5000 1" for name, waits in counts.items()))
        locks.let_intervals_pass(tracer, 2)
        ranked = locks.ranking(tracer, program)
    assert {lock["lock"]: lock["waits"] for lock in ranked} == {
        f"wait_for_{name}": waits for name, waits in counts.items()}
    assert all("run_waiter" in lock["waiter"]["stack"] for lock in ranked)
    assert {lock["lock"] for lock in ranked if "holder" in lock} <= {"wait_for_stdio"}
