"""how fast `report` and `diff` read, and their memory, on copies of real records from 10 hosts"""
import gzip
import itertools
import json
import subprocess
import time
from datetime import timedelta
from pathlib import Path
from typing import Iterator

from figures import Figure
from harness.paths import FIXTURES, TRACER
from harness.stage import Stage
from harness.tracer import time_of

HOSTS = 10
EVENTS = ("pause", "cycle", "alloc_stall", "lock", "stall")
# The large file takes a minute to read, and its memory does not vary.
SIZES = {100_000: 3, 1_000_000: 1}


def write_recording(path: Path, count: int) -> str:
    """Returns the time of its middle."""
    real = [json.loads(line) for line in gzip.open(FIXTURES / "schema-1.jsonl.gz")]
    openings = [record for record in real if record["type"] in ("start", "attach")]
    events = [json.dumps({**record, "host": "@host", "time": "@time"}, separators=(",", ":"))
              for record in real if record["type"] in EVENTS]
    began = time_of(openings[-1])
    with path.open("w") as out:
        for host in (f"host{number}" for number in range(HOSTS)):
            out.writelines(json.dumps({**record, "host": host}) + "\n" for record in openings)
            for step, event in zip(range(count // HOSTS), itertools.cycle(events)):
                moment = (began + timedelta(seconds=step)).isoformat()
                out.write(event.replace("@host", host).replace("@time", moment) + "\n")
    return (began + timedelta(seconds=count // HOSTS // 2)).isoformat()


def read(recording: Path, arguments: list[str], out: Path) -> tuple[float, float]:
    """MB read a second, and peak resident MB."""
    usage, began = out.with_suffix(".usage"), time.perf_counter()
    with out.open("w") as output:
        subprocess.run(["time", "-f", "%M", "-o", usage, TRACER, *arguments, recording], stdout=output,
                       check=True)
    return recording.stat().st_size / 1e6 / (time.perf_counter() - began), int(usage.read_text()) * 1024 / 1e6


def measure(rounds: int) -> Iterator[Figure]:
    with Stage() as stage:
        recording, out = stage.new_path("recording"), stage.new_path("report")
        for count, most_rounds in SIZES.items():
            middle = write_recording(recording, count)
            commands = {"report --at": ["report", "--at", middle], "diff --at": ["diff", "--at", middle],
                        "text": ["report"], "html": ["report", "--format", "html"]}
            for name, arguments in commands.items():
                samples = [read(recording, arguments, out) for _ in range(min(rounds, most_rounds))]
                speeds, memory = zip(*samples)
                yield Figure(f"{name}, {count:,} records: speed", "MB/s", speeds, at_least=15)
                yield Figure(f"{name}, {count:,} records: resident", "MB", memory)
            yield Figure(f"the page, {count:,} records", "MB", [out.stat().st_size / 1e6], at_most=10)
