"""On musl a process has its pauses, and nothing false. No build for musl is at hand, so glibc's run on it."""
import shutil
from pathlib import Path

import pytest

from harness import dotnets, jdks, locks, why, workloads
from harness.paths import WORKLOADS
from harness.process import run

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
    assert "locks" in {entry["feature"] for entry in tracer.only("attach")["missing"]}
    assert tracer.records("lock") == tracer.records("stall", what="lock") == []
    return tracer.records("pause", kind="full")


@pytest.mark.parametrize("jdk", [jdks.CONDA[17]])
def test_jvm_has_pauses_and_no_false_waits(stage, jdk):
    copy = jdk.with_own_libjvm(stage.new_path("jdk"))
    wrapper = move_to_musl(stage, copy.java, copy.libjvm.parent, copy.home / "lib")
    jvm = stage.jvm(copy, jdks.G1, wrapper=wrapper)
    pauses = trace_idleness_and_collections(stage, jvm, "gc 1")
    assert [pause["total_ns"] for pause in pauses] == [
        logged.total_ns for logged in jvm.logged_safepoints() if logged.op == "G1CollectFull"]


@pytest.mark.parametrize("runtime", [dotnets.CONDA[8]])
def test_dotnet_has_pauses_and_no_false_waits(stage, runtime):
    root = stage.new_path("dotnet")
    root.mkdir()
    for name in ("host", "shared"):
        (root / name).symlink_to(runtime.root / name)
    launcher = shutil.copy(runtime.dotnet, root)
    wrapper = move_to_musl(stage, launcher)
    program = stage.dotnet(runtime, main=[launcher, workloads.assembly()], wrapper=wrapper)
    assert len(trace_idleness_and_collections(stage, program, "gc 2")) == 3
