"""The tools whose cost to lock waits is compared. Each checks that it saw the waits that it was timed on."""
import contextlib
import os
import re
import shutil
import signal
from pathlib import Path
from typing import Callable, ContextManager, Iterator

from figures import Unavailable
from harness import jdks
from harness.process import Argument, Process, run
from harness.stage import Stage

HERE = Path(__file__).resolve().parent
# With SCHED_BATCH a woken thread does not preempt its waker, so every hand-off is one wait that sleeps.
ON_ONE_CPU: list[Argument] = ["taskset", "--cpu-list", max(os.sched_getaffinity(0)), "chrt", "--batch", 0]
# A thread that is preempted at the wrong moment finds its turn has come, and does not sleep.
_SHARE_THAT_SLEEPS = 0.9
_TRACEFS = "/sys/kernel/tracing"

# Watches a process for the length of a `with` block, in which that makes the given number of lock waits.
Observer = Callable[[Stage, Process, int], ContextManager[object]]


def nobody(stage: Stage, process: Process, waits: int) -> ContextManager[object]:
    return contextlib.nullcontext()


def gcpausesnoop(source: str) -> Observer:
    @contextlib.contextmanager
    def observe(stage: Stage, process: Process, waits: int) -> Iterator[Process]:
        tracer = stage.trace(process, "--quiet", "--lock-probe", source)
        yield tracer
        tracer.interrupt()
        _check("gcpausesnoop", sum(lock["waits"] for lock in tracer.only("summary").get("locks", [])), waits)

    return observe


def start_bpftrace(stage: Stage, *arguments: Argument) -> Process:
    if not shutil.which("bpftrace"):
        raise Unavailable("bpftrace is not installed: tools/install-deps.sh adds it")
    with_tracefs = f'mountpoint -q {_TRACEFS} || mount -t tracefs tracefs {_TRACEFS}; exec "$@"'
    script = stage.process(["unshare", "--mount", "sh", "-c", with_tracefs, "sh",
                            "bpftrace", "-B", "line", *arguments])
    script.expect(lambda line: line == "ready", '"ready"')
    return script


@contextlib.contextmanager
def bpftrace(stage: Stage, process: Process, waits: int) -> Iterator[Process]:
    script = start_bpftrace(stage, HERE / "futex_waits.bt", process.pid)
    yield script
    script.send_signal(signal.SIGINT)
    script.finish()
    _check("bpftrace", _number(r"@waits: (\d+)", script.stdout.text), waits)


@contextlib.contextmanager
def jfr(stage: Stage, process: Process, waits: int) -> Iterator[None]:
    """For a process that runs the system's JDK."""
    tools, recording = jdks.SYSTEM.home / "bin", stage.new_path("recording").with_suffix(".jfr")
    run(tools / "jcmd", process.pid, "JFR.start", "name=locks", f"settings={HERE / 'every_lock_wait.jfc'}")
    yield
    run(tools / "jcmd", process.pid, "JFR.stop", "name=locks", f"filename={recording}")
    _check("JFR", _number(r"jdk\.ThreadPark +(\d+)", run(tools / "jfr", "summary", recording)), waits)
    recording.unlink()


def _number(pattern: str, text: str) -> int:
    match = re.search(pattern, text)
    return int(match[1]) if match else 0


def _check(tool: str, seen: int, made: int) -> None:
    assert seen >= made * _SHARE_THAT_SLEEPS, f"{tool} saw {seen} of the {made} waits that were timed"
