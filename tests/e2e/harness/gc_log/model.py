"""What a GC log states, in the tracer's terms. What it does not state is None or absent."""
from dataclasses import dataclass, field
from decimal import Decimal

KINDS_BY_WEIGHT = ("vm", "cycle", "young", "mixed", "full")
_BYTES = {"B": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30}
SIZE = r"[\d.]+[BKMG]"


@dataclass(frozen=True)
class Rounded:
    """A printed number. `step` is what its last digit is worth."""
    value: float
    step: float

    @staticmethod
    def of(digits: str, unit: int) -> "Rounded":
        return Rounded(float(Decimal(digits) * unit), unit / 10 ** len(digits.partition(".")[2]))

    def __sub__(self, other: "Rounded") -> "Rounded":
        return Rounded(self.value - other.value, self.step + other.step)

    def admits(self, exact: float) -> bool:
        """For sizes, some of which are cut off and some rounded up."""
        return abs(exact - self.value) <= self.step

    def rounds(self, exact_ns: float) -> bool:
        """For times, which are rounded to the nearest. So are the tracer's, to nanoseconds."""
        return abs(exact_ns - self.value) <= self.step / 2 + 10


def size(text: str) -> Rounded:
    return Rounded.of(text[:-1], _BYTES[text[-1]])


def milliseconds(digits: str) -> Rounded:
    return Rounded.of(digits, 10**6)


@dataclass
class Row:
    """One line of G1's table of workers."""
    statistics: dict[str, Rounded]  # min, avg, max, diff and mostly sum
    workers: int | None
    counts: dict[str, int] = field(default_factory=dict)


@dataclass
class Step:
    time: Rounded
    rows: dict[str, Row] = field(default_factory=dict)


@dataclass
class Collection:
    gc_id: int
    kind: str
    cause: str | None = None
    flags: set[str] = field(default_factory=set)
    # Before and after, of the heap, eden, survivor, young or old.
    sizes: dict[str, tuple[Rounded, Rounded]] = field(default_factory=dict)
    cpu_ns: int | None = None
    ends_old_marking: bool = False
    steps: dict[str, Step] = field(default_factory=dict)


@dataclass
class Stop:
    """A safepoint. ZGC's are never among the collections: they are counted only in their cycles."""
    op: str | None
    collections: list[Collection]
    has_z_step: bool = False  # On 11 one can share a safepoint that is named for another operation.

    @property
    def kind(self) -> str:
        steps = "ZOperation", "ZMark", "ZRelocate", "XMark", "XRelocate"
        if self.has_z_step or (self.op and self.op.startswith(steps)):
            return "cycle"
        return max((each.kind for each in self.collections), key=KINDS_BY_WEIGHT.index, default="vm")

    @property
    def flags(self) -> set[str]:
        return {flag for each in self.collections for flag in each.flags}


@dataclass
class Cycle:
    gc_id: int
    cause: str | None = None
    generation: str | None = None
    outcome: str | None = None  # None while it runs.
    pauses: int = 0
    phases: list[tuple[str, Rounded]] = field(default_factory=list)
    heap: tuple[Rounded, Rounded] | None = None


@dataclass
class OldMarking:
    """Generational Shenandoah's. It starts under a young cycle's id, and resumes under a new one each time
    that a young cycle has interrupted it."""
    gc_ids: list[int]
    finished: bool = False


@dataclass
class GcLog:
    stops: list[Stop] = field(default_factory=list)
    cycles: dict[int, Cycle] = field(default_factory=dict)
    old_markings: list[OldMarking] = field(default_factory=list)
    stalls: list[tuple[str, Rounded]] = field(default_factory=list)  # By the thread's name.

    def cycle(self, gc_id: int) -> Cycle:
        return self.cycles.setdefault(gc_id, Cycle(gc_id))

    def end_last_cycle(self, outcome: str) -> None:
        """For collectors that run one at a time. The first word on the outcome stands."""
        if self.cycles:
            last = self.cycles[max(self.cycles)]
            last.outcome = last.outcome or outcome

    def events(self) -> set[str]:
        """The kinds, flags and outcomes that have occurred, and `alloc_stall` if one has."""
        events = {event for stop in self.stops for event in (stop.kind, *stop.flags)}
        events |= {cycle.outcome for cycle in self.cycles.values() if cycle.outcome}
        return events | ({"alloc_stall"} if self.stalls else set())
