"""Control groups that exist for the length of a test."""
import contextlib
import errno
from pathlib import Path

from .process import Argument, wait_until


def root(controller: str | None = None) -> Path | None:
    """Where cgroup v2 is mounted or, given a controller, the hierarchy of either version that has it."""
    for mount in Path("/proc/mounts").read_text().splitlines():
        _, path, file_system, options, *_ = mount.split()
        if file_system == "cgroup" and controller in options.split(","):
            return Path(path)
        if file_system == "cgroup2":
            if controller is None or controller in Path(path, "cgroup.subtree_control").read_text().split():
                return Path(path)
    return None


def why_unavailable(controller: str | None = None) -> str | None:
    if root(controller):
        return None
    return f"no cgroup mount has the {controller} controller" if controller else "cgroup v2 is not mounted"


class Cgroup:
    def __init__(self, path: Path, controller: str | None = None) -> None:
        path.mkdir()
        self.path = path
        self._controller = controller
        self._children = contextlib.ExitStack()

    def __enter__(self) -> "Cgroup":
        return self

    def __exit__(self, *_: object) -> None:
        self._children.close()
        wait_until(self._try_remove, f"{self.path} is empty")

    def child(self, name: str, delegated: bool = True) -> "Cgroup":
        """Unless `delegated`, a child on cgroup v2 has no controller of its own."""
        handed_down = self.path / "cgroup.subtree_control"  # Only cgroup v2 needs asking.
        if delegated and self._controller and handed_down.exists():
            handed_down.write_text(f"+{self._controller}")
        return self._children.enter_context(Cgroup(self.path / name, self._controller))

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
