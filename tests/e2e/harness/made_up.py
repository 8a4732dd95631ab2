"""Made-up recordings, for the cases that no real run gives on demand."""
import json
import subprocess
from datetime import datetime, timedelta, timezone
from typing import Any, Iterable

from .paths import TRACER
from .process import PATIENCE_S
from .tracer import Record

ORIGIN = datetime(2026, 1, 31, 14, 3, tzinfo=timezone.utc)
ORIGIN_US = int(ORIGIN.timestamp()) * 10**6
MS = 10**6


def record(type: str, at_ms: float = 0, **fields: Any) -> Record:
    """A field given as None is left out."""
    time = (ORIGIN + timedelta(milliseconds=at_ms)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    whole = {"type": type, "host": "web-1", "time": time, "pid": 7, "name": "Orders", **fields}
    return {name: value for name, value in whole.items() if value is not None}


def attach(at_ms: float = 0, **fields: Any) -> Record:
    return record("attach", at_ms, **{"runtime": "jvm", "collector": "G1", **fields})


def pause(at_ms: float, total_ns: int, verdict: str = "gc_work", **fields: Any) -> Record:
    why = {"verdict": verdict, "parts_ns": {verdict: total_ns}}
    return record("pause", at_ms, total_ns=total_ns, **{"op": "Collect", "why": why, **fields})


def lock(total_ns: int, **fields: Any) -> Record:
    return record("lock", total_ns=total_ns, **{"lock_id": "1", "lock": "Cache", "waits": 1, **fields})


def report(format: str, records: Iterable[Record], *arguments: str) -> str:
    lines = "".join(json.dumps(each) + "\n" for each in records)
    result = subprocess.run([TRACER, "report", "--format", format, *arguments, "-"], input=lines.encode(),
                            capture_output=True, timeout=PATIENCE_S)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout.decode()
