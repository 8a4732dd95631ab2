"""Counts how often given threads hit the probes in a library, without the help of whoever put them there."""
import ctypes
import os
import platform
import struct
from pathlib import Path
from typing import Iterator

from figures import Unavailable

_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
_UPROBE_TYPE = Path("/sys/bus/event_source/devices/uprobe/type")
_PAGE_BYTES = 4096
_libc = ctypes.CDLL(None, use_errno=True)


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


class HitCounter:
    """One counting uprobe for each thread at each offset."""

    def __init__(self, library: Path, offsets: list[int], tids: list[int]) -> None:
        if not _UPROBE_TYPE.exists():
            raise Unavailable("this kernel has no uprobe events for perf")
        self._counters = [_open_counter(library, offset, tid) for offset in offsets for tid in tids]

    def __enter__(self) -> "HitCounter":
        return self

    def __exit__(self, *_: object) -> None:
        for counter in self._counters:
            os.close(counter)

    def hits(self) -> int:
        return sum(struct.unpack("Q", os.read(counter, 8))[0] for counter in self._counters)


def _open_counter(library: Path, offset: int, tid: int) -> int:
    path = ctypes.create_string_buffer(bytes(library))
    # The first 72 bytes of struct perf_event_attr: type, size, and at the end uprobe_path and probe_offset.
    attributes = struct.pack("II48xQQ", int(_UPROBE_TYPE.read_text()), 72, ctypes.addressof(path), offset)
    any_cpu = no_group = -1
    counter: int = _libc.syscall(_PERF_EVENT_OPEN[platform.machine()], attributes, tid, any_cpu, no_group,
                                 ctypes.c_ulong(0))
    if counter < 0:
        raise OSError(ctypes.get_errno(), f"perf_event_open at {library}+{offset:#x}")
    return counter
