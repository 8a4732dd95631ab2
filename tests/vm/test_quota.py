"""A cgroup v2 quota is blamed, wherever above the JVM it is set."""
import pytest

from harness import disturb, jdks, why
from harness.stage import Stage


@pytest.mark.parametrize("collector, limited, delegated", [
    pytest.param(jdks.G1, "container", True, id="own"),
    pytest.param(jdks.SERIAL, "pod", True, id="ancestor"),
    pytest.param(jdks.SERIAL, "pod", False, id="ancestor-that-keeps-the-controller")])
def test_quota(collector, limited, delegated):
    with Stage() as stage:
        pod = stage.cgroup("cpu")
        container = pod.child("container", delegated)
        assert (container.path / "cpu.max").exists() == delegated
        jvm = stage.jvm(collector=collector, wrapper=container.wrapper)
        jvm.do("ring 14", "gc 1")
        tracer = stage.trace(jvm)
        with disturb.quota(pod if limited == "pod" else container, 10, 100):
            pause = why.first_that(lambda pause: pause["total_ns"] > 300_000_000,
                                   lambda: why.next_pause(tracer, jvm, "gc 1", kind="full"))
    assert "10.0ms per 100ms" in why.assert_verdict(pause, "cpu_throttled", at_least=0.6)["text"]
    assert why.share(pause, "gc_work") > 0
