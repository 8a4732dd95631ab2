"""PID and mount namespaces, in which host-wide tracing sees only what was started there."""
import contextlib
import ctypes
import os
import signal
from pathlib import Path
from typing import Iterator

from .process import Argument, Process, run

_CLONE_NEWPID, _CLONE_NEWNET = 0x20000000, 0x40000000
_libc = ctypes.CDLL(None, use_errno=True)


class Namespace:
    """Its processes and its mounts end with it. The caller must first reap those that it started."""

    def __init__(self, parent: "Namespace | None" = None) -> None:
        self._holder = Process(["unshare", "--pid", "--mount-proc", "--fork", "--kill-child",
                                "sh", "-c", "echo ready; exec cat"], inside=parent)
        self._holder.expect(lambda line: line == "ready", "namespace")
        self._init = int(Path(f"/proc/{self._holder.pid}/task/{self._holder.pid}/children").read_text())
        self._level = len(_pids_by_level(self._init)) - 1

    def __enter__(self) -> "Namespace":
        return self

    def __exit__(self, *_: object) -> None:
        os.kill(self._init, signal.SIGKILL)
        self._holder.wait()
        self._holder.close_input()

    @contextlib.contextmanager
    def entered(self) -> Iterator[list[str]]:
        # nsenter --pid would fork. This way the process is our own child: signals and statuses are direct.
        _start_children_in(f"/proc/{self._init}/ns/pid")
        try:
            yield ["nsenter", f"--mount=/proc/{self._init}/ns/mnt"]
        finally:
            _start_children_in("/proc/self/ns/pid")

    def pid_of(self, process: Process) -> int:
        """The pid by which this namespace knows a live process that is in it, or below it."""
        return _pids_by_level(process.pid)[self._level]

    def path(self, inner: Path | str) -> Path:
        """How to reach one of this namespace's paths from outside."""
        return Path(f"/proc/{self._init}/root{inner}")

    def run(self, *command: Argument) -> str:
        return run(*command, inside=self)

    def mount_overlay(self, lower: Path, at: Path, scratch: Path) -> None:
        """Shows `lower` at `at` as an image is shown to a container. Writes go to memory."""
        scratch.mkdir()
        at.mkdir(exist_ok=True)
        self.run("mount", "-t", "tmpfs", "tmpfs", scratch)
        self.run("mkdir", scratch / "upper", scratch / "work")
        options = f"lowerdir={lower},upperdir={scratch}/upper,workdir={scratch}/work"
        self.run("mount", "-t", "overlay", "-o", options, "overlay", at)

    def set_next_pid(self, pid: int) -> None:
        self.run("sh", "-c", f"echo {pid - 1} > /proc/sys/kernel/ns_last_pid")


@contextlib.contextmanager
def in_network_of(process: Process) -> Iterator[None]:
    """Sockets that this thread opens meanwhile belong to the process's network namespace."""
    with open("/proc/thread-self/ns/net") as own:
        _enter(f"/proc/{process.pid}/ns/net", _CLONE_NEWNET)
        try:
            yield
        finally:
            _enter(f"/proc/self/fd/{own.fileno()}", _CLONE_NEWNET)


def _pids_by_level(pid: int) -> list[int]:
    status = Path(f"/proc/{pid}/status").read_bytes()
    return [int(word) for word in status.split(b"\nNSpid:")[1].split(b"\n")[0].split()]


def _start_children_in(pid_namespace: str) -> None:
    _enter(pid_namespace, _CLONE_NEWPID)


def _enter(namespace: str, kind: int) -> None:
    with open(namespace) as file:
        if _libc.setns(file.fileno(), kind) != 0:
            raise OSError(ctypes.get_errno(), f"setns {namespace}")
