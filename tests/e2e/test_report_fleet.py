"""`report` over several hosts, and over a window of time, against the JVMs' own logs."""
import math
from types import SimpleNamespace

import pytest

from harness.jvm import NO_PERIODIC_SAFEPOINTS
from harness.stage import Stage
from harness.tracer import time_of

SERVICES = {"east": ("orders.jar", "billing.jar"), "west": ("orders.jar",)}
WORK = {"orders.jar": ("gc 12", "churn 100"), "billing.jar": ("safepoints 5",)}


@pytest.fixture(scope="module")
def fleet():
    """Two hosts, on which orders.jar has the same pid."""
    with Stage() as stage:
        paths, thinned, logs = [], [], {}
        for name, jars in SERVICES.items():
            host = stage.namespace()
            jvms = {jar: stage.jvm(flags=NO_PERIODIC_SAFEPOINTS, main=["-jar", stage.jar(jar)], inside=host)
                    for jar in jars}
            paths.append(stage.directory / f"{name}.jsonl.gz")
            named = ["unshare", "--uts", "sh", "-c", 'hostname "$0"; exec "$@"', name]
            tracer = stage.trace_all(host, "-q", "-o", paths[-1], wrapper=named)
            tracer.wait_for("attach", nth=len(jars))
            for jar, jvm in jvms.items():
                before = len(jvm.logged_safepoints())
                jvm.do(*WORK[jar])
                jvm.finish()
                logs[name, jar] = jvm.logged_safepoints()[before:]
            tracer.wait_for("detach", nth=len(jars))
            tracer.interrupt()
            thinned.append(stage.directory / f"{name}-thinned.jsonl")
            thinned[-1].write_text(tracer.stdout.text)
        yield SimpleNamespace(paths=paths, thinned=thinned, logs=logs)


def report(stage, *arguments):
    tracer = stage.tracer("report", *arguments)
    tracer.finish()
    return tracer


def logged_ns(fleet, jar=None):
    logs = [log for (_, name), log in fleet.logs.items() if jar in (None, name)]
    return sorted(pause.total_ns for log in logs for pause in log)


def test_services_are_ranked_by_time_stopped(stage, fleet):
    tracer = report(stage, "--json", *fleet.paths)
    orders, billing = tracer.records("service")
    assert len({summary["pid"] for summary in tracer.records("summary", name="orders.jar")}) == 1
    for service, name, processes in ((orders, "orders.jar", 2), (billing, "billing.jar", 1)):
        logged = logged_ns(fleet, name)
        assert (service["name"], service["processes"], service["hosts"]) == (name, processes, processes)
        assert (service["pauses"], service["total_ns"], service["max_ns"]) == (
            len(logged), sum(logged), logged[-1])


def test_fleet_has_percentiles_verdicts_and_the_worst_pauses(stage, fleet):
    whole, logged = report(stage, "--json", *fleet.paths).only("fleet"), logged_ns(fleet)
    assert (whole["hosts"], whole["services"], whole["processes"]) == (2, 2, 3)
    for field, share in (("p50_ns", 0.5), ("p99_ns", 0.99)):
        assert whole[field] == pytest.approx(logged[math.ceil(share * len(logged)) - 1], rel=0.01)
    assert sum(whole["verdicts_ns"].values()) == whole["total_ns"] == sum(logged)
    assert [pause["total_ns"] for pause in whole["worst_pauses"]] == logged[:-11:-1]
    for pause in whole["worst_pauses"]:
        assert pause["total_ns"] in [entry.total_ns for entry in fleet.logs[pause["host"], pause["name"]]]


def test_text_names_hosts_and_fits_a_terminal(stage, fleet):
    lines = report(stage, "-q", *fleet.paths).stdout.lines
    ranking = lines[lines.index("Services, worst first:") + 2:]
    assert [line.split()[:2] for line in ranking[:2]] == [["orders.jar", "2"], ["billing.jar", "1"]]
    assert "Fleet: 2 services in 3 processes on 2 hosts" in ranking
    assert any(line.startswith("Summary of") and "orders.jar on west" in line for line in lines)
    assert max(map(len, lines)) <= 100


def test_one_recording_has_no_fleet(stage, fleet):
    tracer = report(stage, "--json", fleet.paths[0])
    assert len(tracer.records("summary")) == 2
    assert tracer.records("service") == tracer.records("fleet") == []


def test_percentiles_are_not_guessed_from_summaries(stage, fleet):
    whole = report(stage, "--json", *fleet.thinned).only("fleet")
    assert whole["total_ns"] == sum(logged_ns(fleet))
    assert "p50_ns" not in whole


def test_window_has_the_pauses_that_touch_it(stage, fleet):
    pauses = report(stage, "--json", fleet.paths[1]).records("pause")
    # A pause has the probe's start and the JVM's length. If the JVM lost its CPU between reading its clock
    # and reaching the probe, the pause seems to reach into the next.
    first = next(i for i in range(3, 8) if (time_of(pauses[i]) - time_of(pauses[i - 1])).total_seconds() * 1e9
                 > pauses[i - 1]["total_ns"])
    since, until = pauses[first], pauses[first + 5]
    tracer = report(stage, "--json", "--since", since["time"], "--until", until["time"], *fleet.paths)
    assert tracer.records("pause") == pauses[first:first + 5]
    summary = tracer.only("summary")
    logged = fleet.logs["west", "orders.jar"][first:first + 5]
    assert (summary["pauses"], summary["total_ns"]) == (5, sum(pause.total_ns for pause in logged))
    assert summary["traced_ns"] == pytest.approx(
        (time_of(until) - time_of(since)).total_seconds() * 1e9, abs=1000)


def test_window_on_summaries_says_what_it_lacks(stage, fleet):
    tracer = report(stage, "--json", "--since", "2000-01-01T00:00:00+02:00", fleet.thinned[1])
    assert tracer.only("summary")["lost_events"] == len(fleet.logs["west", "orders.jar"])
