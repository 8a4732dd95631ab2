"""A running gcpausesnoop, and the records that it prints."""
import json
import signal
import subprocess
from datetime import datetime
from pathlib import Path
from typing import Any, Mapping, Sequence

from .paths import TRACER
from .process import Argument, Place, Process

Record = dict[str, Any]


class Tracer(Process):
    """The methods that deal in records need --json among the arguments."""

    def __init__(self, *arguments: Argument, binary: Path = TRACER, wrapper: Sequence[Argument] = (),
                 inside: Place | None = None, env: Mapping[str, str] | None = None,
                 stdout: int = subprocess.PIPE) -> None:
        super().__init__([*wrapper, binary, *arguments], inside=inside, env=env, stdout=stdout)

    def records(self, type: str | None = None, **fields: object) -> list[Record]:
        """The records so far that have this type and these fields."""
        records = map(_parse, list(self.stdout.lines))
        return [record for record in records if _matches(record, type, fields)]

    def evidence(self) -> list[Record]:
        """The records so far, but for the findings that were worked out from them."""
        return [record for record in self.records() if record["type"] != "finding"]

    def only(self, type: str, **fields: object) -> Record:
        records = self.records(type, **fields)
        assert len(records) == 1, f"{len(records)} {type} records with {fields} from {self}"
        return records[0]

    def losses(self) -> list[Record]:
        """The `lost` records, but for those about locks, which any burst of contention can bring."""
        return [record for record in self.records("lost") if record["what"] not in ("stacks", "lock_waits")]

    def wait_for(self, type: str, nth: int = 1, **fields: object) -> Record:
        line = self.expect(lambda line: _matches(_parse(line), type, fields), f"{type} with {fields}", nth)
        return _parse(line)

    def interrupt(self) -> None:
        """Ctrl-C, which must end it normally."""
        self.send_signal(signal.SIGINT)
        self.finish()


def time_of(record: Record) -> datetime:
    return datetime.strptime(record["time"], "%Y-%m-%dT%H:%M:%S.%f%z")


def _parse(line: str) -> Record:
    record: Record = json.loads(line.encode())  # Encoding fails if the line was not valid UTF-8.
    return record


def _matches(record: Record, type: str | None, fields: Mapping[str, object]) -> bool:
    return type in (None, record["type"]) and all(record.get(key) == value for key, value in fields.items())
