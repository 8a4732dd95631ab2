"""A healthy Kestrel server under load raises no alarm."""
import pytest

from harness import dotnets, kestrel, scale
from harness.process import PATIENCE_S

SECONDS = scale.size(3, 600)


@pytest.mark.parametrize("runtimes", [scale.size((dotnets.WEB[9],), tuple(dotnets.WEB.values()))])
def test_healthy_kestrel(stage, runtimes):
    """The versions run side by side."""
    servers = [kestrel.start(stage, runtime) for runtime in runtimes]
    for server in servers:
        kestrel.load(stage, server, "/ok", 1, seconds=1).finish()
    tracers = [stage.trace(server) for server in servers]
    for left in range(SECONDS, 0, -PATIENCE_S // 2):
        seconds = min(left, PATIENCE_S // 2)
        for load in [kestrel.load(stage, server, "/ok", 16, seconds) for server in servers]:
            load.finish()
            assert "Non-2xx" not in load.stdout.text
    for tracer in tracers:
        tracer.interrupt()
        summary = tracer.only("summary")
        assert summary["pauses"] and summary.get("unwatched", []) == []
        # With the load on the same machine, the CPUs really are contended.
        assert [each for each in summary["findings"] if each["finding"] != "cpu_contended"] == []
