"""The builds of Node.js under test, a process that runs the puppet, and what --trace-gc says."""
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from .paths import WORKLOADS
from .process import Argument, Place
from .puppet import Puppet

_CONDA_DIRECTORY = Path(os.environ.get("GCPAUSESNOOP_NODES", "/var/cache/gcpausesnoop/node"))
PUPPET = WORKLOADS / "node" / "puppet.js"


@dataclass(frozen=True)
class Build:
    name: str
    program: Path

    def __str__(self) -> str:
        return self.name

    @property
    def why_missing(self) -> str | None:
        return None if self.program.exists() else f"{self.program} is not installed: see docs/node.md"


CONDA = {major: Build(f"node{major}", _CONDA_DIRECTORY / str(major) / "bin" / "node")
         for major in (18, 20, 22, 24, 26)}
OLDEST, NEWEST = CONDA[min(CONDA)], CONDA[max(CONDA)]
SYSTEM = Build("system", Path(os.environ.get("GCPAUSESNOOP_SYSTEM_NODE", "/usr/bin/node")))
ALL = [*CONDA.values(), SYSTEM]


@dataclass(frozen=True)
class Collection:
    """One line of --trace-gc. Each figure is text, with as many digits as V8 gave it."""
    kind: str
    before_mb: str
    after_mb: str
    ms: str
    rest: str


# Each thread writes its isolate and the rest of its line separately, so the two cannot be matched.
_LINE = re.compile(r"(Scavenge|Mark-sweep|Mark-Compact)[^\d\n]* ([\d.]+) \([\d.]+\) -> ([\d.]+) \([\d.]+\) "
                   r"MB,(?: pooled: [\d. ]+ MB,)? ([\d.]+) / (.*)")


class Node(Puppet):
    def __init__(self, build: Build, release: Path, *flags: str, arguments: Sequence[str] = (),
                 wrapper: Sequence[Argument] = (), inside: Place | None = None) -> None:
        self._release = release
        super().__init__([*wrapper, build.program, "--expose-gc", *flags, PUPPET, *arguments], inside=inside,
                         env={"RELEASE": str(release), "NODE_OPTIONS": ""})

    def block(self, function: str) -> None:
        self._release.unlink(missing_ok=True)
        self.begin(f"block {function}")

    def release(self) -> None:
        self._release.touch()

    def collections(self) -> list[Collection]:
        return [Collection("young" if match[1] == "Scavenge" else "full", *match.groups()[1:])
                for match in _LINE.finditer(self.stdout.text)]


def frame_of(function: str) -> str:
    """As a stack has it, with the line on which the puppet defines it."""
    lines = PUPPET.read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1)
                if re.match(rf"\s*(async )?(function )?{function}\(.*\) {{$", text))
    return f"{function} ({PUPPET}:{line})"
