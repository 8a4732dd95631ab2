"""The build for kernels before Linux 5.15, which any kernel can be made to load."""
import json
import os
import re
from pathlib import Path

from harness import jdks, locks
from harness.process import run, wait_until

OLD = {"GCPAUSESNOOP_OLD_KERNEL": "1"}
BPFTOOL = os.environ.get("BPFTOOL", "/usr/sbin/bpftool")


def entries(tracer, name):
    texts = [path.read_text() for path in Path(f"/proc/{tracer.pid}/fdinfo").iterdir() if path.exists()]
    for map_id in {found[1] for text in texts if (found := re.search(r"map_id:\s*(\d+)", text))}:
        if json.loads(run(BPFTOOL, "--json", "map", "show", "id", map_id)).get("name") == name:
            return len(json.loads(run(BPFTOOL, "--json", "map", "dump", "id", map_id)))
    raise AssertionError(f"it has no map called {name}")


def test_threads_and_processes_leave_no_entries_behind(stage, host):
    tracer = stage.trace_all(host, env=OLD)
    jvm = stage.jvm(jdks.SYSTEM, jdks.G1, inside=host)
    tracer.wait_for("attach")
    jvm.do("gc 2")
    assert entries(tracer, "enrolled") == 1 and entries(tracer, "threads") > 5
    jvm.finish()
    tracer.wait_for("detach")
    assert len(tracer.records("pause", kind="full")) == 2 and tracer.losses() == []
    tables = ("enrolled", "threads", "java_names", "swapping")
    wait_until(lambda: not any(entries(tracer, name) for name in tables), "the tables are empty")


def test_every_wait_is_counted(stage):
    program = stage.native("contention")
    tracer = locks.watch(stage, program, env=OLD)
    program.do("mutex 40 5000 1", "semaphore 50 5000 1")
    locks.let_intervals_pass(tracer, 2)
    assert {lock["lock"]: lock["waits"] for lock in locks.ranking(tracer, program)} == {
        "wait_for_mutex": 40, "wait_for_semaphore": 50}
