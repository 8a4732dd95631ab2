"""The kernel's own timing of BPF programs."""
import contextlib
import ctypes
import os
import platform
import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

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


@contextlib.contextmanager
def empty_switch_program() -> Iterator[None]:
    """Its time is what the timing itself takes, and the call."""
    code, licence, name = map(ctypes.create_string_buffer, (_RETURN_ZERO, b"GPL", b"sched_switch"))
    request = struct.pack("IIQQ", _RAW_TRACEPOINT_TYPE, 2, ctypes.addressof(code), ctypes.addressof(licence))
    with _bpf(_PROG_LOAD, request) as program:
        with _bpf(_RAW_TRACEPOINT_OPEN, struct.pack("QI", ctypes.addressof(name), program)):
            yield


@dataclass
class Runs:
    ns: int = 0
    probe_hits: int = 0
    switches: int = 0  # and the few runs of its other programs


def runs_of(pid: int) -> Runs:
    runs = Runs()
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(OSError):
            facts = dict(re.findall(r"^(\w+):\s*(\d+)$", path.read_text(), re.MULTILINE))
            runs.ns += int(facts.get("run_time_ns", 0))
            if facts.get("prog_type") == str(_KPROBE_TYPE):
                runs.probe_hits += int(facts["run_cnt"])
            else:
                runs.switches += int(facts.get("run_cnt", 0))
    return runs
