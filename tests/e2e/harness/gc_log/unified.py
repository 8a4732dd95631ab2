"""The log of -Xlog, in JDK 11 and later, decorated with tags alone."""
import re
from collections import defaultdict

from . import g1_table, unified_cycles
from .model import SIZE, Collection, GcLog, Rounded, Stop, milliseconds, size

_LINE = re.compile(r"^\[(?P<tags>[\w,]+) *\] (?:GC\((?P<id>\d+)\) )?(?P<text>.*)", re.MULTILINE)
_STOP_ENDS = re.compile(r'Safepoint "(?P<op>[^"]+)"|Total time for which')
_PAUSE = re.compile(rf"Pause (?P<title>.*?)(?: (?P<before>{SIZE})->(?P<after>{SIZE})\({SIZE}\))? [\d.]+ms")
_CAUSE = re.compile(r"(?:Full|Young)(?: \((?:Normal|Mixed|Prepare Mixed|Concurrent \w+)\))?"
                    r" \(((?:[^()]|\(\))+)\)")
_SPACE = re.compile(rf"(\w+): ({SIZE})(?:\({SIZE}\))?->({SIZE})")
_SPACES = {"DefNew": "young", "ParNew": "young", "PSYoungGen": "young", "Eden": "eden", "From": "survivor",
           "Tenured": "old", "CMS": "old", "ParOldGen": "old"}
_FLAGS = {
    "To-space exhausted": "evacuation_failure",
    r"\(Evacuation Failure": "evacuation_failure",
    "Concurrent mode failure": "concurrent_mode_failure",
    "Promotion failed$": "promotion_failure",
    "Pause Degenerated": "degenerated",
}
_CMS_CAUSES = {"Initial Mark": "CMS Initial Mark", "Remark": "CMS Final Remark"}
_Z_STEP = re.compile(r"Pause (Mark Start|Mark End|Relocate Start) [\d.]+ms")

Lines = list[tuple[str, str]]  # Tags and text.


def parse(text: str, collector: str) -> GcLog:
    log = GcLog()
    region = re.search(rf"Heap Region Size: ({SIZE})", text, re.IGNORECASE)
    region_bytes = int(size(region[1]).value) if region else 0
    by_id: dict[int, Lines] = defaultdict(list)
    op = None
    for tags, number, line in _LINE.findall(text):
        if stall := re.search(r"Allocation Stall \((.*)\) ([\d.]+)ms", line):
            log.stalls.append((stall[1], milliseconds(stall[2])))
        elif number:
            by_id[int(number)].append((tags, line))
            unified_cycles.note(log, collector, int(number), tags, line)
        elif line == "Promotion failed":  # ParNew leaves out the id.
            by_id[max(by_id)].append((tags, line))
        elif line.startswith("Entering safepoint region: "):
            op = line.partition(": ")[2]
        elif end := _STOP_ENDS.match(line):
            found = (_collection(gc_id, lines, collector, region_bytes) for gc_id, lines in by_id.items())
            has_z_step = any(_Z_STEP.fullmatch(text) for lines in by_id.values() for _, text in lines)
            log.stops.append(Stop(end["op"] or op, [each for each in found if each], has_z_step))
            by_id.clear()
    return log


def _collection(gc_id: int, lines: Lines, collector: str, region_bytes: int) -> Collection | None:
    pause = next(filter(None, (_PAUSE.fullmatch(line) for tags, line in lines if tags == "gc")), None)
    if not pause:
        return None
    title = pause["title"]
    if not title.startswith(("Young", "Full", "Degenerated")):
        return Collection(gc_id, "cycle", _CMS_CAUSES[title] if collector == "CMS" else None,
                          ends_old_marking="(Old)" in title)

    text = "\n".join(line for _, line in lines)
    collection = Collection(gc_id, _kind(title, text))
    if cause := _CAUSE.match(title):
        collection.cause = cause[1]
    collection.flags = {flag for words, flag in _FLAGS.items() if re.search(words, text, re.MULTILINE)}
    collection.steps = g1_table.parse(line for tags, line in lines if tags == "gc,phases")
    collection.sizes = _spaces("\n".join(line for tags, line in lines if tags == "gc,heap"), region_bytes)
    collection.sizes["heap"] = size(pause["before"]), size(pause["after"])
    if times := re.search(r"User=([\d.]+)s Sys=([\d.]+)s", text):
        collection.cpu_ns = round((float(times[1]) + float(times[2])) * 1e9)
    return collection


def _kind(title: str, text: str) -> str:
    if "Young" not in title or re.search("upgrad.* to full", text, re.IGNORECASE):
        return "full"
    return "mixed" if "(Mixed)" in title else "young"


def _spaces(text: str, region_bytes: int) -> dict[str, tuple[Rounded, Rounded]]:
    sizes = {_SPACES[name]: (size(before), size(after))
             for name, before, after in _SPACE.findall(text) if name in _SPACES}
    for name, before, after in re.findall(r"(Eden|Survivor|Old) regions: (\d+)->(\d+)", text):
        sizes[name.lower()] = Rounded.of(before, region_bytes), Rounded.of(after, region_bytes)
    return sizes
