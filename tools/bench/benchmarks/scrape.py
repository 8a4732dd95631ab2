"""one scrape of /metrics, to its last byte, with 200 G1 services that have all collected"""
import re
import time
import urllib.request
from typing import Iterator

from figures import Figure
from harness import jdks
from harness.stage import Stage

SERVICES = 200


def measure(rounds: int) -> Iterator[Figure]:
    with Stage() as stage:
        host = stage.namespace()
        tracer = stage.trace_all(host, "-q", "--listen", "0")
        url = re.sub(".* ", "", tracer.stderr.find(lambda line: "serving" in line) or "")
        for number in range(SERVICES):
            jvm = stage.jvm(collector=jdks.G1, log=None, main=["-jar", stage.jar(f"service{number}.jar")],
                            inside=host)
            tracer.wait_for("attach", name=f"service{number}.jar")
            jvm.do("churn 30", "gc 1")
        opener, times_ms = urllib.request.build_opener(urllib.request.ProxyHandler({})), []
        for _ in range(rounds):
            began = time.perf_counter()
            body = opener.open(url).read()
            times_ms.append((time.perf_counter() - began) * 1e3)
        assert body.count(b'state="traced"') == SERVICES
        yield Figure("series", "", [body.count(b"\ngcpausesnoop_")])
        yield Figure("size", "MB", [len(body) / 1e6])
        yield Figure("scrape", "ms", times_ms, at_most=50)
