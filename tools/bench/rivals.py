"""The ways of watching a JVM that are compared on whole programs. Each checks that it saw collections."""
import contextlib
import os
import re
import shutil
import signal
from pathlib import Path
from typing import Callable, ContextManager, Iterator

from figures import Unavailable
from harness import jdks, scale
from harness.process import Argument, Process, run, wait_until
from harness.stage import Stage
from observers import HERE, start_bpftrace

# Watches a JVM for the length of a `with` block, and yields its own process if it has one.
Rival = Callable[[Stage, Process], ContextManager[Process | None]]
_TOOLS = jdks.SYSTEM.home / "bin"


@contextlib.contextmanager
def nobody(stage: Stage, jvm: Process) -> Iterator[None]:
    yield None


def gcpausesnoop(*options: Argument) -> Rival:
    @contextlib.contextmanager
    def watch(stage: Stage, jvm: Process) -> Iterator[Process]:
        tracer = stage.tracer("-p", jvm.pid, *options)
        tracer.expect(lambda line: "attached" in line, "attach")
        yield tracer
        tracer.interrupt()
        text = tracer.stdout.text
        assert re.search(r"\d+ pauses?, ", text) and not re.search(r"LOST \d+ (?!lock_waits)", text), text

    return watch


@contextlib.contextmanager
def gc_log(stage: Stage, jvm: Process) -> Iterator[None]:
    log = stage.new_path("gc-log")
    run(_TOOLS / "jcmd", jvm.pid, "VM.log", f"output={log}", "what=gc*,safepoint")
    yield None
    run(_TOOLS / "jcmd", jvm.pid, "VM.log", "disable")
    assert "Pause" in log.read_text()


def jfr(settings: str) -> Rival:
    @contextlib.contextmanager
    def watch(stage: Stage, jvm: Process) -> Iterator[None]:
        recording = stage.new_path("recording").with_suffix(".jfr")
        run(_TOOLS / "jcmd", jvm.pid, "JFR.start", "name=bench", f"settings={settings}")
        yield None
        run(_TOOLS / "jcmd", jvm.pid, "JFR.stop", "name=bench", f"filename={recording}")
        assert re.search(r"jdk\.GCPhasePause +[1-9]", run(_TOOLS / "jfr", "summary", recording))
        recording.unlink()

    return watch


def _stop(tool: Process, evidence: str) -> None:
    tool.send_signal(signal.SIGINT)
    tool.wait()
    assert re.search(evidence, tool.stdout.text, re.MULTILINE), tool


@contextlib.contextmanager
def javagc(stage: Stage, jvm: Process) -> Iterator[Process]:
    program = shutil.which("javagc", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        raise Unavailable("javagc is not installed: tools/install-deps.sh adds libbpf-tools")
    tool = stage.process([program, "--pid", jvm.pid, "--time", 1])
    wait_until(lambda: scale.probed_offsets(jvm.pid, jdks.SYSTEM.libjvm), "javagc has attached", every_s=0.1)
    yield tool
    _stop(tool, rf"\b{jvm.pid}\b")


@contextlib.contextmanager
def bpftrace(stage: Stage, jvm: Process) -> Iterator[Process]:
    script: Path = stage.new_path("script")
    pauses = (HERE / "safepoints.bt").read_text().replace("LIBJVM", str(jdks.SYSTEM.libjvm))
    script.write_text(pauses + (HERE / "futex_waits.bt").read_text())
    tool = start_bpftrace(stage, "-p", jvm.pid, script, jvm.pid)
    yield tool
    _stop(tool, r"^pause \d+")
