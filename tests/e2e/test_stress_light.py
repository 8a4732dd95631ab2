"""--light leaves the scheduler after its minute, and can come back to it."""
import time

import pytest

from harness import scale
from harness.process import wait_until

pytestmark = pytest.mark.skipif(scale.size(True, False), reason="too slow for `make test`: see `make stress`")


def test_it_leaves_no_wait_behind_and_stays_for_a_finding(stage, host):
    def watches():
        return "sched_switch" in scale.attached_tracepoints(tracer)

    def have_slow_pause():
        slow.do("gc 1")
        wait_until(watches, "it watches the scheduler")
    busy, slow = stage.contender(inside=host), stage.jvm(inside=host, flags=["-Xms1g", "-Xmx1g"])
    slow.do("retain 600")
    tracer = stage.trace_all(host, "--light", "--slow", "100ms")
    tracer.wait_for("attach", nth=2)
    busy.do("sleep busy 4 monitor 5000")
    have_slow_pause()
    tracer.wait_for("lock", pid=host.pid_of(busy))
    tracer.wait_for("finding", finding="lock_contention")
    time.sleep(70)
    assert watches() and tracer.records("finding", finding="lock_contention", state="ended") == []

    busy.do("stop busy")
    wait_until(lambda: not watches(), "it has left the scheduler", every_s=0.1)
    assert scale.kernel_variable(tracer, "reasons_to_follow") == 0
    busy.do("cycle stuck monitor monitor")
    time.sleep(3)
    assert tracer.records("stall") == []
    have_slow_pause()
    tracer.wait_for("finding", finding="deadlock")
