"""Counts how often given threads hit the probes in a library, without the help of whoever put them there."""
import ctypes
import os
import platform
import struct
from pathlib import Path

from figures import Unavailable

_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
_UPROBE_TYPE = Path("/sys/bus/event_source/devices/uprobe/type")
_libc = ctypes.CDLL(None, use_errno=True)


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
