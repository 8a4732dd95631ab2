"""A real Prometheus on loopback, with the rules that we ship, and the dashboard's queries for it."""
import http.client
import json
import re
import time
import urllib.parse
from typing import Any, Mapping

from .deployment import DIRECTORY
from .metrics import Endpoint
from .process import PATIENCE_S, wait_until
from .stage import Stage

RULES = DIRECTORY / "rules.yml"
Series = dict[str, Any]

_LISTENING = re.compile(r'msg="Listening on" address=127\.0\.0\.1:(\d+)')


class Prometheus:
    def __init__(self, stage: Stage, hosts: Mapping[str, Endpoint]) -> None:
        """Waits until each host has been scraped."""
        targets = [{"targets": [f"127.0.0.1:{endpoint.port}"], "labels": {"instance": name}}
                   for name, endpoint in hosts.items()]
        configuration = stage.new_path("prometheus")
        configuration.write_text(json.dumps({
            "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
            "rule_files": [str(RULES)],
            "scrape_configs": [{"job_name": "gcpausesnoop", "static_configs": targets}]}))
        self._process = stage.process(["prometheus", f"--config.file={configuration}",
                                       f"--storage.tsdb.path={stage.new_path('tsdb')}",
                                       "--web.listen-address=127.0.0.1:0"])
        line = self._process.stderr.find(_LISTENING.search)
        assert line and self._process.stderr.find(lambda line: "Server is ready" in line), self._process
        self._port = int(_LISTENING.findall(line)[0])
        self.wait_for(f"count(up == 1) == {len(hosts)}")

    def _api(self, path: str, **parameters: object) -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=PATIENCE_S)
        try:
            connection.request("GET", f"/api/v1/{path}?{urllib.parse.urlencode(parameters)}")
            answer = json.load(connection.getresponse())
        finally:
            connection.close()
        assert answer["status"] == "success", (parameters, answer)
        return answer["data"]

    def query(self, expression: str, since: float | None = None) -> list[Series]:
        """Its present value or, given a time, its graph from then on."""
        answer = (self._api("query_range", query=expression, start=since, end=time.time(), step=0.5) if since
                  else self._api("query", query=expression))
        result: list[Series] = answer["result"]
        return result

    def wait_for(self, expression: str) -> list[Series]:
        """Waits until it selects something."""
        return wait_until(lambda: self.query(expression), expression, every_s=0.1)


def dashboard() -> dict[str, Any]:
    model: dict[str, Any] = json.loads((DIRECTORY / "dashboard.json").read_text())
    return model


def interpolate(query: str, **chosen: str) -> str:
    """As Grafana would, for the last five minutes. A variable that is not chosen is at "All"."""
    values = {variable["name"]: variable.get("allValue") for variable in dashboard()["templating"]["list"]}
    values |= {"__range": "5m", "__rate_interval": "1m", **chosen}
    return re.sub(r"\$(\w+)", lambda match: str(values[match[1]]), query)
