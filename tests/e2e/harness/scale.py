"""The sizes of the stress tests, and what a tracer holds in the kernel."""
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, TypeVar

from .namespace import Namespace
from .process import Process, run
from .stage import AS_NOBODY, Stage

_PAGE_BYTES = 4096
T = TypeVar("T")


def size(quick: T, full: T) -> T:
    """`make stress` asks for the full one."""
    return full if os.environ.get("GCPAUSESNOOP_STRESS") else quick


def status_number(process: Process, key: str) -> int:
    return int(Path(f"/proc/{process.pid}/status").read_text().split(f"\n{key}:")[1].split()[0])


def resident_mb(process: Process, key: str = "VmRSS") -> float:
    return status_number(process, key) * 1024 / 1e6


@dataclass(frozen=True)
class Holdings:
    threads: int
    descriptors: int
    bpf_objects: frozenset[tuple[str, int]]  # such as ("prog", 12)


def _descriptors(tracer: Process) -> list[str]:
    details = []
    for path in Path(f"/proc/{tracer.pid}/fdinfo").iterdir():
        try:
            details.append(path.read_text())
        except OSError:  # It has just been closed.
            continue
    return details


def attached_tracepoints(tracer: Process) -> list[str]:
    return re.findall(r"^tp_name:\s*(\w+)", "".join(_descriptors(tracer)), re.MULTILINE)


def holdings(tracer: Process) -> Holdings:
    details = _descriptors(tracer)
    objects = re.findall(r"^(prog|map|link)_id:\s*(\d+)", "".join(details), re.MULTILINE)
    return Holdings(status_number(tracer, "Threads"), len(details),
                    frozenset((kind, int(number)) for kind, number in objects))


def bpftool(*arguments: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run([os.environ.get("BPFTOOL", "/usr/sbin/bpftool"), *arguments], capture_output=True,
                          text=True)


def still_exists(kind: str, number: int) -> bool:
    return bpftool(kind, "show", "id", str(number)).returncode == 0


def probed_offsets(pid: int, library: Path) -> list[int]:
    """Where the process's code differs from the file's."""
    changed: set[int] = set()
    with open(f"/proc/{pid}/mem", "rb") as memory, open(library, "rb") as file:
        for address, offset in _code_pages(pid, library):
            live = os.pread(memory.fileno(), _PAGE_BYTES, address)
            stored = os.pread(file.fileno(), _PAGE_BYTES, offset)
            if live != stored:
                changed |= {offset + i for i, (a, b) in enumerate(zip(live, stored)) if a != b}
    return sorted(offset for offset in changed if offset - 1 not in changed)


def _code_pages(pid: int, library: Path) -> Iterator[tuple[int, int]]:
    for mapping in Path(f"/proc/{pid}/maps").read_text().splitlines():
        addresses, permissions, offset, *_, path = mapping.split()
        if "x" in permissions and Path(path) == library.resolve():
            start, end = (int(address, 16) for address in addresses.split("-"))
            for address in range(start, end, _PAGE_BYTES):
                yield address, int(offset, 16) + address - start


def map_large_fakes(stage: Stage, host: Namespace, count: int) -> None:
    """Each is a different file called libjvm.so, whose code is a million references to data."""
    source, library = stage.directory / "large.s", stage.directory / "large"
    source.write_text(".text\n.fill 1000000, 7, 0x058b48\n.section .note.GNU-stack\n")
    run("gcc", "-shared", "-nostdlib", "-s", "-o", library, source)
    for number in range(count):
        stage.mapper(shutil.copy(library, stage.directory / f"libjvm.so.{number}"), AS_NOBODY, inside=host)


def kernel_variable(tracer: Process, name: str) -> int:
    """A global variable of its BPF programs."""
    for kind, number in holdings(tracer).bpf_objects:
        if kind == "map" and ".bss" in bpftool("map", "show", "id", str(number)).stdout:
            if match := re.search(rf'"{name}": (\d+)', bpftool("map", "dump", "id", str(number)).stdout):
                return int(match[1])
    raise LookupError(name)
