"""The versions of Go under test, the puppet that each builds, and the runtime's own account of it."""
import functools
import json
import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping, Sequence

from .paths import BUILD, WORKLOADS
from .process import Argument, Place, Process, run
from .puppet import Puppet
from .stage import Stage

_CONDA_DIRECTORY = Path(os.environ.get("GCPAUSESNOOP_GOS", "/var/cache/gcpausesnoop/go"))
_TARGETS = BUILD / "workloads" / "go"
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}

# The options of each way to build, and whether it has C in it.
BUILDS = {
    "stripped": (["-ldflags=-s -w -buildid="], False),
    "pie": (["-buildmode=pie", "-ldflags=-s -w"], False),
    "cgo": (["-ldflags=-linkmode=external"], True),
    "cgo-pie": (["-buildmode=pie", "-ldflags=-s -w -linkmode=external"], True),
    "unoptimized": (["-gcflags=all=-N -l"], False),
}


@dataclass(frozen=True)
class Toolchain:
    minor: int

    def __str__(self) -> str:
        return f"go1.{self.minor}"

    @property
    def root(self) -> Path:
        return _CONDA_DIRECTORY / f"1.{self.minor}" / "go"

    @property
    def go(self) -> Path:
        return self.root.parent / "bin" / "go"

    @property
    def why_missing(self) -> str | None:
        # A guest has only what its host has built for it.
        if not self.go.exists() and not (_TARGETS / platform.machine() / str(self)).exists():
            return (f"Go 1.{self.minor} is not installed: GCPAUSESNOOP_GO_VERSIONS=1.{self.minor} "
                    "tools/install-deps.sh adds it, where micromamba is on the PATH")
        return None


ALL = [Toolchain(minor) for minor in range(19, 27)]
OLDEST, NEWEST = ALL[0], ALL[-1]


@functools.cache
def puppet(toolchain: Toolchain, build: str | None = None, machine: str = platform.machine()) -> Path:
    """Being position-independent or not means compiling the whole library, so each has one usual way."""
    build = build or ("pie" if toolchain == NEWEST else "stripped")
    options, has_c = BUILDS[build]
    sources = [WORKLOADS / "go" / name for name in ["puppet.go", *["with_c.go"] * has_c]]
    target = _TARGETS / machine / str(toolchain) / build / "puppet"
    if not target.exists() or any(source.stat().st_mtime > target.stat().st_mtime for source in sources):
        run("env", f"GOROOT={toolchain.root}", f"GOCACHE={_TARGETS / 'cache'}", f"GOPATH={_TARGETS / 'path'}",
            "GOTOOLCHAIN=local", "GOPROXY=off", "GOFLAGS=", "CC=gcc", f"CGO_ENABLED={int(has_c)}",
            f"GOARCH={_ARCHITECTURES[machine]}", toolchain.go, "build", *options, "-o", target, *sources)
    return target


class Go(Puppet):
    """It writes gctrace to its standard error."""

    def __init__(self, program: Path, *, wrapper: Sequence[Argument] = (), inside: Place | None = None,
                 env: Mapping[str, str] | None = None, debug: str = "") -> None:
        super().__init__([*wrapper, program], inside=inside, env={
            "GODEBUG": f"gctrace=1,{debug}", "GOGC": "100", "GOMEMLIMIT": "off", "GOMAXPROCS": "2",
            **(env or {})})

    def account(self) -> dict[str, Any]:
        self.do("account")
        account: dict[str, Any] = json.loads([line for line in self.stdout.lines if line.startswith("{")][-1])
        return account


def start(stage: Stage, program: Path, **options: Any) -> Go:
    """Once it is ready for the commands in puppet.go."""
    process = stage.adopt(Go(program, **options))
    process.wait_ready()
    return process


@dataclass(frozen=True)
class Traced:
    """A line of gctrace. Its sizes are in whole megabytes, and its times are cut to two digits or so."""
    clock_ms: list[str]  # The first pause, marking and the last pause.
    assist_ms: str
    background_ms: str
    idle_ms: str
    start_mb: int
    marked_mb: int  # When marking ended.
    live_mb: int
    goal_mb: int
    is_forced: bool


_GCTRACE = re.compile(r"gc (\d+) @.*: (\S+) ms clock, [\d.]+\+([\d.]+)/([\d.]+)/([\d.]+)\+\S+ ms cpu, "
                      r"(\d+)->(\d+)->(\d+) MB, (\d+) MB goal")


def gctrace(process: Process, last: int) -> dict[int, Traced]:
    """By the cycle's number, once that of the `last` has been written."""
    assert process.stderr.find(lambda line: line.startswith(f"gc {last} @")), process
    return {int(match[1]): Traced(match[2].split("+"), match[3], match[4], match[5], int(match[6]),
                                  int(match[7]), int(match[8]), int(match[9]), line.endswith("(forced)"))
            for line in list(process.stderr.lines) if (match := _GCTRACE.match(line))}


def bounds_ns(*printed_ms: str) -> tuple[int, int]:
    """Of the sum of some times, from which gctrace has cut the last digits."""
    least = sum(round(float(ms) * 1e6) for ms in printed_ms)
    cut = sum(1000 if ms == "0" else 10 ** (6 - len(ms.partition(".")[2])) for ms in printed_ms)
    return least, least + cut


def assert_matches(cycle: Mapping[str, Any], traced: Traced) -> None:
    sizes_mb = cycle["heap_after_bytes"] >> 20, cycle["heap_goal_bytes"] >> 20
    assert sizes_mb == (traced.live_mb, traced.goal_mb), (cycle, traced)
    # Other threads allocate between the runtime's reading of this and the probe's.
    assert traced.start_mb <= cycle["heap_before_bytes"] >> 20 <= traced.marked_mb, (cycle, traced)
    for field, printed in (("assist_ns", [traced.assist_ms]),
                           ("cpu_ns", [traced.assist_ms, traced.background_ms, traced.idle_ms])):
        least, most = bounds_ns(*printed)
        assert least <= cycle[field] < most, (field, cycle, traced)
