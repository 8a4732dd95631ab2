"""A .NET process's own account of its suspensions and collections, from the lines of Recorder.cs."""
from dataclasses import dataclass, field
from typing import Iterable

_SUSPENSION_REASONS = {0: "Other", 1: "GC", 6: "GCPrep"}
_ANNOUNCED_AS_BACKGROUND = 1


@dataclass
class Collection:
    index: int
    generation: int
    is_background: bool


@dataclass
class Suspension:
    op: str
    began_ns: int
    total_ns: int = 0
    stopped_ns: int = 0  # When every thread had stopped.
    held_ns: int = 0  # From then until the restart began.
    collections: list[Collection] = field(default_factory=list)  # Those that began in it.

    @property
    def blocking(self) -> Collection | None:
        return next((gc for gc in self.collections if not gc.is_background), None)

    @property
    def kind(self) -> str:
        if self.blocking:
            return "full" if self.blocking.generation == 2 else "young"
        return "cycle" if self.collections or self.op == "GCPrep" else "vm"


@dataclass(frozen=True)
class Account:
    suspensions: list[Suspension]

    @property
    def background_indices(self) -> list[int]:
        return [gc.index for each in self.suspensions for gc in each.collections if gc.is_background]

    def between(self, first_index: int, last_index: int) -> "Account":
        """From the suspension of one blocking GC to that of another, inclusive."""
        indices = [each.blocking and each.blocking.index for each in self.suspensions]
        return Account(self.suspensions[indices.index(first_index):indices.index(last_index) + 1])


def parse(lines: Iterable[str]) -> Account:
    """One thread may ask for a suspension while another's lasts, and a third may be the one to end it."""
    suspensions: list[Suspension] = []
    asked: dict[str, Suspension] = {}
    restarting: dict[str, Suspension] = {}
    current = None
    for line in lines:
        if not line.startswith("event "):
            continue
        _, name, thread, ns, *pairs = line.split()
        fields = {key: int(value) for key, value in (pair.split("=") for pair in pairs)}
        if name == "GCSuspendEEBegin":
            asked[thread] = Suspension(_SUSPENSION_REASONS[fields["Reason"]], int(ns))
        elif name == "GCSuspendEEEnd" and thread in asked:
            suspensions.append(current := asked.pop(thread))
            current.stopped_ns = int(ns)
        elif name == "GCStart" and current:
            current.collections.append(
                Collection(fields["Count"], fields["Depth"], fields["Type"] == _ANNOUNCED_AS_BACKGROUND))
        elif name == "GCEnd" and current:
            for gc in current.collections:
                if gc.index == fields["Count"]:
                    gc.is_background = False  # Whatever was announced, the application never ran beside it.
        elif name == "GCRestartEEBegin" and current:
            current.held_ns = int(ns) - current.stopped_ns
            restarting[thread], current = current, None
        elif name == "GCRestartEEEnd" and thread in restarting:
            ended = restarting.pop(thread)
            ended.total_ns = int(ns) - ended.began_ns
    return Account(suspensions)
