"""A real Go server under load: the distribution's Prometheus, on loopback, with nothing to scrape."""
import re
import shutil

from . import go
from .process import Process, run, wait_until
from .stage import Stage
from .tracer import Tracer

_LISTENING = re.compile(r'msg="Listening on" address=127\.0\.0\.1:(\d+)')
_QUERY = "/api/v1/query_range?query=vector(time())&start=0&end=2000&step=1"


def why_unavailable() -> str | None:
    missing = [name for name in ("prometheus", "wrk") if not shutil.which(name)]
    return f"{missing[0]} is not installed: tools/install-deps.sh adds it" if missing else None


class GoServer:
    def __init__(self, stage: Stage) -> None:
        """It writes gctrace to its standard error."""
        configuration = stage.new_path("prometheus")
        configuration.write_text("{}")
        self.process: Process = stage.process(
            ["prometheus", f"--config.file={configuration}", f"--storage.tsdb.path={stage.new_path('tsdb')}",
             "--web.listen-address=127.0.0.1:0"], env={"GODEBUG": "gctrace=1"})
        line = self.process.stderr.find(_LISTENING.search)
        assert line and self.process.stderr.find(lambda line: "Server is ready" in line), self.process
        self._url = f"http://127.0.0.1:{_LISTENING.findall(line)[0]}{_QUERY}"

    def load(self, seconds: int) -> None:
        report = run("wrk", "--threads=1", "--connections=4", f"--duration={seconds}s", self._url)
        assert "Non-2xx" not in report, report


def trace_and_compare(stage: Stage, load_s: int) -> Tracer:
    """Holds the cycles and pauses of a loaded server against its gctrace."""
    server = GoServer(stage)
    tracer = stage.trace(server.process)

    def has_many_cycles() -> bool:
        server.load(load_s)
        return len(tracer.records("cycle")) > 20

    wait_until(has_many_cycles, "many cycles have ended")
    tracer.interrupt()
    cycles = tracer.records("cycle")
    first, last = cycles[0]["gc_id"], cycles[-1]["gc_id"]
    assert len(cycles) == last - first + 1 and tracer.losses() == []
    traced = go.gctrace(server.process, last)
    is_old = int(tracer.only("attach")["runtime_version"].split(".")[1]) < 22
    for cycle in cycles:
        go.assert_matches(cycle, traced[cycle["gc_id"]])
        pauses, clock_ms = tracer.records("pause", gc_id=cycle["gc_id"]), traced[cycle["gc_id"]].clock_ms
        for pause, printed in zip((pauses[0], pauses[-1]), clock_ms[::2]):
            least, most = go.bounds_ns(printed)
            # From Go 1.22, gctrace starts its clock before the runtime starts that of the pause.
            assert (least if is_old else 0) <= pause["total_ns"] < most, (pause, printed)
    return tracer
