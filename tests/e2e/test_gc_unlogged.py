"""A JVM that logs nothing yields the same fields as one that logs everything."""
import pytest

from harness import gc_run
from harness.process import wait_until

# These depend on what a collection happened to meet, or on whether it was the first.
INCIDENTAL = {"flags", "allocated_bytes", "allocated_old_bytes", "pause_max_ns"}
TIMED_BY_COUNTERS = {"safepoint_cleanup", "safepoint_leaving"}


def label(record):
    return record["type"], record.get("kind")


def shape(records):
    """The fields and the rows of workers that every one of the records has."""
    def parts(record):
        rows = {row["name"] for phase in record.get("phases", []) for row in phase.get("phases", [])
                if "workers_ns" in row}
        return record.keys() - INCIDENTAL | rows

    return set.intersection(*map(parts, records))


@pytest.mark.collectors("Serial", "Parallel", "CMS", "G1", "Shenandoah", "ZGC")
def test_same_fields_with_logging_off(stage, run):
    wanted = {label(record) for record in run.records} & {("cycle", None), ("pause", "cycle")}
    if run.collector.name not in ("Shenandoah", "ZGC"):
        wanted |= {("pause", "young"), ("pause", "full")}
    jvm = stage.jvm(run.jdk, run.collector, log=None,
                    flags=[*gc_run.tuning(run.jdk, run.collector), "-XX:-UsePerfData"])
    tracer = stage.trace(jvm)

    def usual(records, which):
        return [record for record in records if label(record) == which and record.get("outcome") != "aborted"]

    jvm.do("gc 1")
    wait_until(lambda: jvm.do("churn 100") and all(usual(tracer.records(), which) for which in wanted),
               f"the tracer has shown {wanted}")
    tracer.interrupt()

    missing = [each for each in tracer.only("attach").get("missing", [])
               if each["feature"] not in TIMED_BY_COUNTERS]
    assert missing == run.of_type("attach")[0].get("missing", [])
    for which in wanted:
        assert shape(usual(run.records, which)) <= shape(usual(tracer.records(), which)), which
