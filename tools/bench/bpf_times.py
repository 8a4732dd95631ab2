"""The kernel's own timing of BPF programs."""
import contextlib
import ctypes
import os
import platform
import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator

_BPF_SYSCALL = {"x86_64": 321, "aarch64": 280}
_PROG_LOAD, _RAW_TRACEPOINT_OPEN, _ENABLE_STATS = 5, 17, 32
_KPROBE_TYPE, _RAW_TRACEPOINT_TYPE = 2, 17
_RETURN_ZERO = struct.pack("B7xB7x", 0xb7, 0x95)
_libc = ctypes.CDLL(None, use_errno=True)


@contextlib.contextmanager
def _bpf(command: int, attributes: bytes) -> Iterator[int]:
    descriptor = _libc.syscall(_BPF_SYSCALL[platform.machine()], command, attributes, len(attributes))
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), f"bpf({command})")
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def timing() -> contextlib.AbstractContextManager[int]:
    """It slows every program down, so nothing else may be timed meanwhile."""
    return _bpf(_ENABLE_STATS, struct.pack("I", 0))


@dataclass
class Runs:
    ns: int = 0
    count: int = 0

    def add(self, facts: dict[str, str]) -> "Runs":
        self.ns += int(facts.get("run_time_ns", 0))
        self.count += int(facts.get("run_cnt", 0))
        return self


def _facts(fdinfo: Path) -> dict[str, str]:
    with contextlib.suppress(OSError):
        return dict(re.findall(r"^(\w+):\s*(\d+)$", fdinfo.read_text(), re.MULTILINE))
    return {}


@contextlib.contextmanager
def empty_switch_program() -> Iterator[Callable[[], Runs]]:
    """Its time is what the timing itself takes, and the call."""
    code, licence, name = map(ctypes.create_string_buffer, (_RETURN_ZERO, b"GPL", b"sched_switch"))
    request = struct.pack("IIQQ", _RAW_TRACEPOINT_TYPE, 2, ctypes.addressof(code), ctypes.addressof(licence))
    with _bpf(_PROG_LOAD, request) as program:
        with _bpf(_RAW_TRACEPOINT_OPEN, struct.pack("QI", ctypes.addressof(name), program)):
            yield lambda: Runs().add(_facts(Path(f"/proc/self/fdinfo/{program}")))


def runs_in(pid: int) -> tuple[Runs, Runs]:
    """Of a process's uprobe programs, and of its others."""
    probes, others = Runs(), Runs()
    for facts in map(_facts, Path(f"/proc/{pid}/fdinfo").iterdir()):
        (probes if facts.get("prog_type") == str(_KPROBE_TYPE) else others).add(facts)
    return probes, others
