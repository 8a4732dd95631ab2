"""A Node.js HTTP server under load has no finding of its own making, and loses no pause."""
import pytest

from harness import nodes, scale
from harness.process import run

pytestmark = pytest.mark.skipif(scale.size(True, False), reason="too slow for `make test`: see `make stress`")

# The machine's other work may bring these about.
OF_THE_MACHINE = {"cpu_contended", "cpu_throttled"}


@pytest.mark.parametrize("connections", [16, 900])
@pytest.mark.parametrize("build", nodes.ALL, ids=str)
def test_a_server_under_load_is_healthy(stage, build, connections):
    if build.why_missing:
        pytest.skip(build.why_missing)
    with nodes.Node(build, stage.new_path("release"), "--trace-gc") as node:
        node.wait_ready()
        port = node.do("serve")
        tracer = stage.trace(node)
        node.do("gc")
        run("wrk", "-t1", f"-c{connections}", "-d10s", f"http://127.0.0.1:{port}/")
        node.finish()
    tracer.finish()
    assert not [each for each in tracer.records("finding") if each["finding"] not in OF_THE_MACHINE]
    causes = [pause["cause"] for pause in tracer.records("pause")]
    lines = [line.rest for line in node.collections()]
    first_line = next(index for index, rest in enumerate(lines) if " testing" in rest)
    assert len(causes) - causes.index("testing") == len(lines) - first_line > 10
