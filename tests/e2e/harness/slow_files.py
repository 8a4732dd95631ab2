"""A file system that is slow, or dead, in a namespace of its own."""
import contextlib
import sys
from pathlib import Path
from typing import ContextManager, Iterator

from . import disturb
from .paths import WORKLOADS
from .stage import Stage

PAGE_BYTES = 4096


def why_unavailable() -> str | None:
    return None if Path("/dev/fuse").exists() else "there is no /dev/fuse"


class SlowFiles:
    """Serves `files`, by name, below `path`. Only processes started inside `namespace` see them."""

    def __init__(self, stage: Stage, files: dict[str, bytes], delay_ms: int = 0) -> None:
        backing, self.path = stage.new_path("backing"), stage.new_path("slow")
        self._backing = backing
        backing.mkdir()
        self.path.mkdir()
        for name, content in files.items():
            (backing / name).write_bytes(content)
        self.namespace = stage.namespace()
        command = [sys.executable, str(WORKLOADS / "slow_files.py"), str(backing), str(self.path)]
        self._server = stage.process([*command, delay_ms], inside=self.namespace)
        self._server.expect(lambda line: line == "ready", "file system")

    def dead(self) -> ContextManager[None]:
        """Meanwhile no request is answered."""
        return disturb.stopped(self._server)

    @contextlib.contextmanager
    def failing(self, name: str, from_byte: int) -> Iterator[None]:
        """Meanwhile, reading that file from there on is an I/O error, unless the page is cached."""
        marker = self._backing / f"{name}.fails-from"
        draft = marker.with_suffix(".draft")  # The server must never find the marker empty.
        draft.write_text(str(from_byte))
        draft.rename(marker)
        try:
            yield
        finally:
            marker.unlink()
