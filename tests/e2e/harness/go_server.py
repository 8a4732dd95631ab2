"""A real Go server under load: the distribution's Prometheus, on loopback, with nothing to scrape."""
import re
import shutil

from .process import Process, run
from .stage import Stage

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
