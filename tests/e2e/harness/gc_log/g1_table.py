"""The steps and workers of a G1 young pause, which look much the same in every release."""
import re
from typing import Iterable

from .model import Row, Step, milliseconds

_STEP = re.compile(r"(?P<name>[A-Z][^:]*): (?P<ms>[\d.]+) ?ms(, GC Workers: \d+)?")
_STATISTICS = re.compile(r"(?P<name>.+?)(?P<timed> \(ms\))?:? +(?P<figures>Min: .*)")


def parse(lines: Iterable[str]) -> dict[str, Step]:
    """The steps come out flat, each with the rows below it."""
    steps: dict[str, Step] = {}
    step = row = None
    for line in lines:
        line = line.strip(" []")
        if match := _STEP.fullmatch(line):
            step = steps[match["name"]] = Step(milliseconds(match["ms"]))
            row = None
        elif step and (match := _STATISTICS.fullmatch(line)):
            figures = dict(re.findall(r"(\w+): +(-?[\d.]+)", match["figures"].lower()))
            workers = int(figures.pop("workers")) if "workers" in figures else None
            if match["timed"]:
                row = Row({name: milliseconds(digits) for name, digits in figures.items()}, workers)
                step.rows[match["name"]] = row
            elif row:
                row.counts[match["name"]] = int(figures["sum"])
    return steps
