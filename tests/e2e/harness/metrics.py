"""A tracer's HTTP endpoint, and a strict reader of what it serves."""
import http.client
import re
from dataclasses import dataclass
from typing import Any, Callable

from .namespace import in_network_of
from .process import PATIENCE_S, Argument, Process, wait_until
from .stage import Stage
from .tracer import Tracer

PREFIX = "gcpausesnoop_"
LISTEN = ("--listen", "127.0.0.1:0")

_ANNOUNCEMENT = re.compile(r"serving metrics on http://(\S+):(\d+)/metrics")
_LABEL = r'(\w+)="((?:[^"\\\n]|\\["\\n])*)"'
_SAMPLE = re.compile(rf"{PREFIX}(?P<name>\w+)(?:\{{(?P<labels>(?:{_LABEL},?)*)\}})? (?P<value>\S+)")


@dataclass(frozen=True)
class Sample:
    name: str  # Without the prefix.
    labels: dict[str, str]
    value: float

    @property
    def series(self) -> tuple[str, frozenset[tuple[str, str]]]:
        return self.name, frozenset(self.labels.items())


class Scrape:
    def __init__(self, text: str) -> None:
        assert text.endswith("\n")
        self.text = text
        self.samples = [_parse(line) for line in text.split("\n") if line and not line.startswith("#")]
        assert len({sample.series for sample in self.samples}) == len(self.samples), "a series is repeated"

    def select(self, name: str, **labels: str) -> list[Sample]:
        return [sample for sample in self.samples
                if sample.name == name and labels.items() <= sample.labels.items()]

    def total(self, name: str, **labels: str) -> float:
        return sum(sample.value for sample in self.select(name, **labels))

    def only(self, name: str, **labels: str) -> Sample:
        samples = self.select(name, **labels)
        assert len(samples) == 1, f"{name} with {labels}: {samples}"
        return samples[0]


class Endpoint:
    """Waits for the tracer to say where it listens. It is always reached on the tracer's own loopback."""

    def __init__(self, tracer: Tracer) -> None:
        line = tracer.stderr.find(_ANNOUNCEMENT.search)
        assert line, f"no address from {tracer}"
        self.tracer = tracer
        self.announced_host, port = _ANNOUNCEMENT.findall(line)[0]
        self.port = int(port)

    def connect(self) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        with in_network_of(self.tracer):
            connection.connect()
        return connection

    def get(self, path: str) -> tuple[http.client.HTTPResponse, str]:
        connection = self.connect()
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response, response.read().decode()
        finally:
            connection.close()

    def scrape(self) -> Scrape:
        response, text = self.get("/metrics")
        assert response.status == 200
        return Scrape(text)

    def wait_until(self, condition: Callable[[Scrape], object], what: str) -> Scrape:
        return wait_until(lambda: scrape if condition(scrape := self.scrape()) else None, what, every_s=0.03)

    def wait_for_total(self, expected: float, name: str, **labels: str) -> Scrape:
        """For a counter: it must reach this value, and not pass it."""
        scrape = self.wait_until(lambda scrape: scrape.total(name, **labels) >= expected,
                                 f"{name} with {labels} is {expected}")
        assert scrape.total(name, **labels) == expected
        return scrape


def serve(stage: Stage, process: Process, *arguments: Argument, **options: Any) -> Endpoint:
    """Traces one process, and waits until its series are there."""
    endpoint = Endpoint(stage.trace(process, *LISTEN, *arguments, **options))
    endpoint.wait_for_total(1, "target_info", pid=str(process.pid))
    return endpoint


def _parse(line: str) -> Sample:
    match = _SAMPLE.fullmatch(line)
    assert match, f"not a sample: {line!r}"
    labels = {name: _unescape(value) for name, value in re.findall(_LABEL, match["labels"] or "")}
    return Sample(match["name"], labels, float(match["value"]))


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: escape[1].replace("n", "\n"), text)
