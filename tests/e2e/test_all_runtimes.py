"""One tracer shows a JVM, .NET, Go and Node.js together, wherever it shows one."""
import itertools

import pytest

from harness import disturb, dotnets, go, nodes
from harness.tracer import time_of


@pytest.mark.cgroup("cpu")
@pytest.mark.parametrize("runtime", [dotnets.NEWEST])
def test_four_runtimes_under_one_quota_share_a_timeline(stage, host, runtime):
    if reason := go.NEWEST.why_missing or nodes.NEWEST.why_missing:
        pytest.skip(reason)
    group = stage.cgroup("cpu")
    place = {"inside": host, "wrapper": group.wrapper}
    node = stage.adopt(nodes.Node(nodes.NEWEST, stage.new_path("release"), **place))
    node.wait_ready()
    puppets = [stage.jvm(**place), stage.dotnet(runtime, **place),
               go.start(stage, go.puppet(go.NEWEST), **place), node]
    pids = [host.pid_of(puppet) for puppet in puppets]
    runtimes = dict(zip(pids, ["jvm", "dotnet", "go", "node"]))

    by_default = stage.tracer("list", "--json", inside=host)
    by_default.finish()
    assert {each["pid"] for each in by_default.records("attach")} == set(pids[:2])
    assert "--runtime all" in by_default.stderr.text

    recording = stage.new_path("recording")
    tracer = stage.trace_all(host, "--runtime", "all", "-o", recording)
    tracer.wait_for("attach", 4)
    with disturb.quota(group, 20, 100):
        for puppet in puppets * 2:
            puppet.do("gc 2" if puppet is puppets[1] else "gc 1")
    tracer.interrupt()
    assert {each["pid"]: each["runtime"] for each in tracer.records("attach")} == runtimes
    asked_for = [pause for pause in tracer.records("pause")
                 if pause["kind"] in ("full", "cycle") and pause.get("op") != "Incremental Mark-Compact"]
    assert [pid for pid, _ in itertools.groupby(pause["pid"] for pause in sorted(asked_for, key=time_of))
            ] == pids * 2

    names = sorted(each["name"] for each in tracer.records("attach"))
    changes = stage.tracer("diff", "--json", recording, recording)
    changes.finish()
    assert sorted(each["name"] for each in changes.records("change")) == names
