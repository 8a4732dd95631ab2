"""A log file whose writer blocks on demand, which holds a JVM in mid-pause for as long as a test likes."""
import contextlib
import fcntl
import os
from pathlib import Path

from .process import Process, wait_until


class BlockedLog:
    def __init__(self, path: Path) -> None:
        os.mkfifo(path)
        self.path = path
        self._pipe = os.open(path, os.O_RDWR | os.O_NONBLOCK)

    def __enter__(self) -> "BlockedLog":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._pipe)

    def block(self, room_bytes: int = 0) -> None:
        """Fills the pipe to the last byte, or empties it and then fills all but `room_bytes`."""
        if room_bytes:
            self.unblock()
            os.write(self._pipe, b"\n" * (fcntl.fcntl(self._pipe, fcntl.F_GETPIPE_SZ) - room_bytes))
            return
        for size in (4096, 1):
            with contextlib.suppress(BlockingIOError):
                while True:
                    os.write(self._pipe, b"\n" * size)

    def unblock(self) -> None:
        with contextlib.suppress(BlockingIOError):
            while True:
                os.read(self._pipe, 1 << 16)

    def wait_for_writer(self, process: Process) -> int:
        """Waits until a thread of the process sleeps in a system call on this log, and returns its id."""
        threads = Path(f"/proc/{process.pid}/task")
        return int(wait_until(lambda: [thread for thread in threads.iterdir() if self._is_blocked(thread)],
                              f"a write to {self.path} blocks")[0].name)

    def _is_blocked(self, thread: Path) -> bool:
        try:
            descriptor = int((thread / "syscall").read_text().split()[1], 16)
            return (thread / "fd" / str(descriptor)).readlink() == self.path
        except (OSError, IndexError):  # It has exited, is running, or its first argument is no descriptor.
            return False
