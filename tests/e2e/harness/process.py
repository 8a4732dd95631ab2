"""A child process whose output can be waited for, line by line."""
import contextlib
import os
import signal
import subprocess
import threading
import time
from pathlib import Path
from typing import IO, Callable, ContextManager, Mapping, Protocol, Sequence, TypeVar

# Reached only when something is broken: nothing is timed against it.
PATIENCE_S = int(os.environ.get("GCPAUSESNOOP_PATIENCE_S", 60))

Argument = str | int | Path
T = TypeVar("T")
SomeProcess = TypeVar("SomeProcess", bound="Process")


class Place(Protocol):
    """Somewhere other than the host to start a process in."""

    def entered(self) -> ContextManager[list[str]]:
        """Applies to children started meanwhile, and yields what to put before their command."""


def wait_until(condition: Callable[[], T | None], what: str, every_s: float = 0.002) -> T:
    """Polls for a state that announces itself in no other way."""
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(every_s)
    return result


class Output:
    """Collects the lines of a stream in the background, so that its writer never blocks."""

    def __init__(self, stream: IO[bytes] | None) -> None:
        self.lines: list[str] = []
        self._ended = False
        self._changed = threading.Condition()
        threading.Thread(target=self._collect, args=(stream,), daemon=True).start()

    def _collect(self, stream: IO[bytes] | None) -> None:
        # A terminal ends with EIO where a pipe ends with no data.
        with stream or contextlib.nullcontext(), contextlib.suppress(OSError):
            for line in stream or ():
                with self._changed:
                    self.lines.append(line.decode(errors="surrogateescape").removesuffix("\n"))
                    self._changed.notify_all()
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def find(self, matches: Callable[[str], object], nth: int = 1) -> str | None:
        """Waits for the nth line that matches. None if the stream ends, or patience does, first."""
        deadline = time.monotonic() + PATIENCE_S
        index = 0
        with self._changed:
            while True:
                self._changed.wait_for(lambda: index < len(self.lines) or self._ended,
                                       deadline - time.monotonic())
                if index == len(self.lines):
                    return None
                nth -= bool(matches(self.lines[index]))
                if nth == 0:
                    return self.lines[index]
                index += 1

    def wait_for_end(self) -> None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._ended, PATIENCE_S):
                raise TimeoutError("something still holds the output of a process that has exited")

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


class Process:
    """As a context manager, it kills the process if that is still running at the end."""

    def __init__(self, command: Sequence[Argument], *, inside: Place | None = None,
                 env: Mapping[str, str] | None = None, stdout: int = subprocess.PIPE) -> None:
        self.command = [str(word) for word in command]
        with inside.entered() if inside else contextlib.nullcontext([]) as prefix:
            self._child = subprocess.Popen(
                [*prefix, *self.command], stdin=subprocess.PIPE, stdout=stdout, stderr=subprocess.PIPE,
                env={**_neutral_environment(), **(env or {})}, start_new_session=True)
        self.pid = self._child.pid
        self.stdout = Output(self._child.stdout)
        self.stderr = Output(self._child.stderr)

    def __enter__(self: SomeProcess) -> SomeProcess:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def __repr__(self) -> str:
        return "\n".join([" ".join(self.command), *self.stdout.lines[-10:], *self.stderr.lines[-10:]])

    def send(self, line: str) -> None:
        assert self._child.stdin
        self._child.stdin.write(line.encode() + b"\n")
        self._child.stdin.flush()

    def expect(self, matches: Callable[[str], object], what: str, nth: int = 1) -> str:
        """Waits for a line of standard output."""
        line = self.stdout.find(matches, nth)
        assert line is not None, f"no {what} from {self}"
        return line

    def send_signal(self, number: int) -> None:
        self._child.send_signal(number)

    def is_running(self) -> bool:
        return self._child.poll() is None

    def cpu_ns(self) -> int:
        """From the clock that clock_getcpuclockid(3) gives: /proc counts in ticks, which are too coarse."""
        return time.clock_gettime_ns(~self.pid << 3 | 2)

    def wait(self) -> int:
        """Waits for the exit and for all output. The status is negative after a fatal signal."""
        self.stdout.wait_for_end()
        self.stderr.wait_for_end()
        return self._child.wait(PATIENCE_S)

    def close_input(self) -> None:
        assert self._child.stdin
        with contextlib.suppress(BrokenPipeError):
            self._child.stdin.close()

    def finish(self) -> None:
        """Ends the input, and expects a successful exit."""
        self.close_input()
        status = self.wait()
        assert status == 0, f"status {status} from {self}"

    def kill(self) -> None:
        """Kills the process with the children that are still in its group."""
        if self._child.returncode is None:
            os.killpg(self.pid, signal.SIGKILL)
        self._child.wait()
        self.close_input()


def run(*command: Argument, inside: Place | None = None) -> str:
    """Runs a command that must succeed, and returns its output."""
    with Process(command, inside=inside) as process:
        process.finish()
        return process.stdout.text


def _neutral_environment() -> dict[str, str]:
    """Results must not depend on whether sudo started the run, or on the caller's runtime settings."""
    unwanted = ("SUDO_", "JAVA_", "_JAVA_", "JDK_", "CLASSPATH", "DOTNET_", "COMPlus_", "NO_COLOR")
    return {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
