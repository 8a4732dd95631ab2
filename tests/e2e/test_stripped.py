"""A libjvm with neither symbols nor a debug file still gives every pause."""
import statistics

import pytest

from harness import jdks, oracle, why
from harness.jvm import NO_PERIODIC_SAFEPOINTS

# The JVM's own figures cannot be found without symbols, so the durations are those between probes.
MEDIAN_ERROR_NS = 1_000_000
EACH_JDK = pytest.mark.parametrize("jdk", [jdks.CONDA[8], jdks.CONDA[17], jdks.CONDA[25]])


@EACH_JDK
@pytest.mark.parametrize("flags", [[], ["-XX:-UsePerfData"]], ids=["perf-data", "no-perf-data"])
def test_pauses_equal_the_log(stage, jdk, flags):
    jvm = stage.jvm(jdk.stripped(stage.new_path("jdk")), jdks.G1, flags=[*NO_PERIODIC_SAFEPOINTS, *flags])
    tracer = stage.trace(jvm)
    jvm.do(oracle.MARK, "dump 5", "churn 200", "gc 10")
    jvm.finish()
    tracer.finish()

    pauses, log = tracer.records("pause"), jvm.logged_safepoints()
    assert len(oracle.since_mark(log)) <= len(pauses) <= len(log)
    pairs = list(zip(pauses, log[-len(pauses):]))
    for field in ("total_ns", "ttsp_ns"):
        errors = [abs(pause[field] - getattr(logged, field)) for pause, logged in pairs]
        assert statistics.median(errors) < MEDIAN_ERROR_NS, (field, pairs)
    for pause, logged in pairs:
        assert 0 < pause["ttsp_ns"] <= pause["total_ns"]
        assert pause.get("op", logged.op) == logged.op
        why.assert_consistent(pause)
    assert tracer.only("summary")["pauses"] == len(pauses)
    assert tracer.losses() == []


@pytest.mark.parametrize("jdk", [jdks.CONDA[17], jdks.CONDA[25]])
@pytest.mark.parametrize("collector", [jdks.ZGC, jdks.SHENANDOAH])
def test_concurrent_collector_is_named_and_traced(stage, jdk, collector):
    jvm = stage.jvm(jdk.stripped(stage.new_path("jdk")), collector)
    tracer = stage.trace(jvm)
    jvm.do("gc 1")
    jvm.finish()
    tracer.finish()

    attach = tracer.only("attach")
    features = [entry["feature"] for entry in attach["missing"]]
    assert attach["collector"] == collector.name and len(set(features)) == len(features)
    assert len(tracer.records("pause")) >= 3


@EACH_JDK
def test_attach_says_what_a_debug_package_would_add(stage, host, jdk):
    stage.jvm(jdk.stripped(stage.new_path("jdk")), jdks.G1, inside=host)
    listing = stage.tracer("list", "--json", inside=host)
    listing.finish()
    attach = listing.only("attach")
    assert (attach["runtime"], attach["collector"]) == ("jvm", "G1")
    assert any("debug" in entry["reason"] and "package" in entry["reason"] for entry in attach["missing"])
