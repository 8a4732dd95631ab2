"""How each collector's concurrent cycles appear in the log of -Xlog."""
import re

from .model import SIZE, GcLog, OldMarking, milliseconds, size

_PAUSE = re.compile(r"Pause (?!Young|Full|Degenerated).* [\d.]+ms")
_PHASE = re.compile(r"(?:[YyO]: )?(Concurrent [^(:]*?)(?: \(.*\))?(?: \S+->\S+)? ([\d.]+)ms")
_Z_PAUSE = re.compile(r"(?:[YyO]: )?Pause (?:Mark Start|Mark End|Relocate Start)(?: \(Major\))? [\d.]+ms")
_Z_CYCLE = re.compile(rf"(?P<title>Garbage|Minor|Major) Collection \((?P<cause>(?:[^()]|\(\))+)\)"
                      rf"(?: (?P<before>{SIZE})\(\d+%\)->(?P<after>{SIZE})| (?P<aborted>Aborted))?")


def note(log: GcLog, collector: str, gc_id: int, tags: str, line: str) -> None:
    """Takes each line that has a GC id."""
    if collector not in _READERS:
        return
    _READERS[collector](log, gc_id, tags, line)
    if gc_id not in log.cycles or "(Old)" in line:
        return
    if _Z_PAUSE.fullmatch(line) or (tags == "gc" and _PAUSE.fullmatch(line)):
        log.cycles[gc_id].pauses += 1
    elif (phase := _PHASE.fullmatch(line)) and not re.search(r"\([XZ](Worker|Driver)", line):
        log.cycles[gc_id].phases.append((phase[1], milliseconds(phase[2])))


def _cms(log: GcLog, gc_id: int, tags: str, line: str) -> None:
    if line == "Pause Initial Mark":
        log.cycle(gc_id)
    elif re.fullmatch(r"Concurrent Reset [\d.]+ms", line):
        log.end_last_cycle("done")
    elif line.startswith("Concurrent mode "):
        log.end_last_cycle("aborted")


def _g1(log: GcLog, gc_id: int, tags: str, line: str) -> None:
    if match := re.fullmatch(r"Concurrent (?:Mark |Undo )?Cycle( [\d.]+ms)?", line):
        log.cycle(gc_id)
        if match[1]:
            log.end_last_cycle("done")
    elif line == "Concurrent Mark Abort":
        log.end_last_cycle("aborted")


def _shenandoah(log: GcLog, gc_id: int, tags: str, line: str) -> None:
    if tags != "gc":
        return
    if line.startswith("Concurrent marking (Old)"):
        # If the young cycle that starts it degenerates, its first id is a new one too.
        if gc_id in log.cycles or not log.old_markings or log.old_markings[-1].finished:
            log.old_markings.append(OldMarking([]))
        log.old_markings[-1].gc_ids.append(gc_id)
    elif line.startswith("Pause Final Mark (Old)"):
        log.old_markings[-1].finished = True
    elif line.startswith("Concurrent reset") and "after collect" not in line:
        log.cycle(gc_id).generation = "young" if "(Young)" in line else None
    elif re.match(r"Pause Final Update Refs|(Pause|Concurrent) Final Roots", line) and gc_id in log.cycles:
        log.cycles[gc_id].outcome = "done"
    elif line.startswith(("Pause Degenerated", "Pause Full")) and gc_id - 1 in log.cycles:
        log.end_last_cycle("aborted")


def _zgc(log: GcLog, gc_id: int, tags: str, line: str) -> None:
    if match := _Z_CYCLE.match(line):
        cycle = log.cycle(gc_id)
        cycle.cause = match["cause"]
        cycle.generation = {"Minor": "young", "Major": "old"}.get(match["title"])
        if match["aborted"]:
            cycle.outcome = "aborted"
        elif match["after"]:
            cycle.outcome, cycle.heap = "done", (size(match["before"]), size(match["after"]))


_READERS = {"CMS": _cms, "G1": _g1, "Shenandoah": _shenandoah, "ZGC": _zgc}
