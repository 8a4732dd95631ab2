"""The log of -XX:+PrintGCDetails, in which concurrent threads write into the middle of a pause's line."""
import re

from . import g1_table
from .model import SIZE, Collection, GcLog, Rounded, Stop, size

_STOP_ENDS = re.compile(r"Total time for which application threads were stopped.*")
_CONCURRENT = re.compile(r"\[(?:CMS-|GC )concurrent-(?P<what>[^\]]*)\](?: \[Times[^\]]*\] )?\n?")
_STRAY = re.compile(r" CMS: abort preclean due to time |(?<!secs\])(?<!\n) \[Times[^\]]*\] \n?")
_CAUSE = r"\((?P<cause>(?:[^()]|\(\))+)\)"
_OPENING = re.compile(rf"(?:#(?P<id>\d+): )?\[(?P<title>Full GC|GC pause|GC remark|GC cleanup|GC(?= \())"
                      rf"(?: {_CAUSE})?")
_OLD_GENERATION = re.compile(r"#(\d+): \[(?:Tenured|CMS)\b")
_CHANGE = rf"({SIZE})(?:\({SIZE}\))?->({SIZE})"
_SIZES = {
    "heap": rf"(?:Heap:|\]|\))\s+{_CHANGE}",
    "eden": rf"Eden: +{_CHANGE}",
    "survivor": rf"Survivors: +{_CHANGE}",
    "young": rf"\[(?:DefNew|ParNew|PSYoungGen): {_CHANGE}",
}
_FLAGS = {
    "(to-space exhausted)": "evacuation_failure",
    "(concurrent mode failure)": "concurrent_mode_failure",
    "(promotion failed)": "promotion_failure",
    "--[PSYoungGen": "promotion_failure",
}


def parse(text: str) -> GcLog:
    log = GcLog()
    for stop in _STOP_ENDS.split(text)[:-1]:
        for match in _CONCURRENT.finditer(stop):
            _note_concurrent(log, match["what"])
        # A stamp and its message are separate writes, so a cycle's stamps are removed by their number.
        stop = re.sub(r"#(\d+): ", lambda stamp: "" if int(stamp[1]) in log.cycles else stamp[0], stop)
        stop = _STRAY.sub("", _CONCURRENT.sub("", stop))
        openings = list(_OPENING.finditer(stop))
        ends = [opening.start() for opening in openings[1:]] + [len(stop)]
        log.stops.append(Stop(None, [_collection(log, opening, stop[opening.start():end])
                                     for opening, end in zip(openings, ends)]))
    return log


def _note_concurrent(log: GcLog, what: str) -> None:
    if match := re.fullmatch(r"([\w-]+): [\d.]+/([\d.]+) secs", what):
        log.cycles[max(log.cycles)].phases.append((match[1], Rounded.of(match[2], 10**9)))
    if what.startswith("reset:"):
        log.end_last_cycle("done")
    elif what == "mark-abort":
        log.end_last_cycle("aborted")


def _collection(log: GcLog, opening: re.Match[str], text: str) -> Collection:
    title, cause = opening["title"], opening["cause"]
    if title in ("GC remark", "GC cleanup") or cause in ("CMS Initial Mark", "CMS Final Remark"):
        cycle = log.cycle(int(opening["id"]) if cause == "CMS Initial Mark" else max(log.cycles))
        cycle.pauses += 1
        return Collection(cycle.gc_id, "cycle", cause)

    collection = Collection(int(opening["id"]), "mixed" if "(mixed)" in text else "young", cause)
    if title == "Full GC":
        collection.kind = "full"
    if old := _OLD_GENERATION.search(text):
        collection.gc_id, collection.kind = int(old[1]), "full"
    collection.flags = {flag for words, flag in _FLAGS.items() if words in text}
    collection.steps = g1_table.parse(text.splitlines())
    _note_sizes(collection, text)
    if times := re.search(r"user=([\d.]+) sys=([\d.]+)", text):
        collection.cpu_ns = round((float(times[1]) + float(times[2])) * 1e9)

    if "(concurrent mode " in text:
        log.end_last_cycle("aborted")
    if "(initial-mark)" in text:
        log.end_last_cycle("done")  # G1 has no line for that.
        log.cycle(collection.gc_id + 1)
    return collection


def _note_sizes(collection: Collection, text: str) -> None:
    sizes = collection.sizes
    for space, pattern in _SIZES.items():
        if changes := re.findall(pattern, text):
            sizes[space] = size(changes[-1][0]), size(changes[-1][1])
    if collection.kind == "full":
        sizes.pop("young", None)  # It may be that of a young collection which gave up.
    elif "young" in sizes:
        sizes["old"] = sizes["heap"][0] - sizes["young"][0], sizes["heap"][1] - sizes["young"][1]
