"""Control groups that exist for the length of a test."""
import contextlib
import errno
from pathlib import Path

from .process import Argument, wait_until


def unified_root() -> Path | None:
    """Where cgroup v2 is mounted, if it is."""
    for mount in Path("/proc/mounts").read_text().splitlines():
        _, path, file_system, *_ = mount.split()
        if file_system == "cgroup2":
            return Path(path)
    return None


class Cgroup:
    def __init__(self, path: Path) -> None:
        path.mkdir()
        self.path = path
        self._children = contextlib.ExitStack()

    def __enter__(self) -> "Cgroup":
        return self

    def __exit__(self, *_: object) -> None:
        self._children.close()
        wait_until(self._try_remove, f"{self.path} is empty")

    def child(self, name: str) -> "Cgroup":
        return self._children.enter_context(Cgroup(self.path / name))

    @property
    def wrapper(self) -> list[Argument]:
        """Put before a command, it runs that in this group from its first instruction."""
        return ["sh", "-c", 'echo $$ > "$0" && exec "$@"', self.path / "cgroup.procs"]

    def _try_remove(self) -> bool:
        try:
            self.path.rmdir()
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
        return not self.path.exists()
