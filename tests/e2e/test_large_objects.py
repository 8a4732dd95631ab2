"""Objects too large for the young generation are counted, and named as a cause."""
import pytest

from harness import dotnets, jdks


def allocate(stage, jdk, collector, command):
    has_fixed_eden = collector.name in ("Serial", "Parallel", "CMS")
    jvm = stage.jvm(jdk, collector, flags=["-Xmn8m"] if has_fixed_eden else [])
    tracer = stage.trace(jvm)
    allocated = jvm.do(command)
    tracer.interrupt()
    return allocated, tracer


@pytest.mark.parametrize("jdk", [jdks.CONDA[8], jdks.CONDA[11], jdks.SYSTEM, jdks.CONDA[25]])
def test_humongous_objects_are_counted(stage, jdk):
    allocated, tracer = allocate(stage, jdk, jdks.G1, "arrays 3 600")
    assert tracer.only("summary")["allocated_bytes"] == pytest.approx(allocated, rel=0.15)


@pytest.mark.parametrize("jdk, collector", [
    *((jdks.SYSTEM, collector) for collector in (jdks.SERIAL, jdks.PARALLEL, jdks.SHENANDOAH, jdks.ZGC)),
    (jdks.CONDA[11], jdks.CMS)])
def test_large_objects_are_counted_or_the_count_is_a_lower_bound(stage, jdk, collector):
    allocated, tracer = allocate(stage, jdk, collector, "arrays 10 200")
    summary = tracer.only("summary")
    least = 0 if summary.get("allocated_is_lower_bound") else 0.85
    assert least < summary["allocated_bytes"] / allocated < 1.25


def test_count_from_a_few_collections_is_shown_as_a_lower_bound(stage):
    jvm = stage.jvm()
    recording = stage.new_path("recording")
    tracer = stage.trace(jvm)
    jvm.do("array 20", "gc 1", "array 5", "gc 1", "array 20")
    tracer.interrupt()
    assert tracer.only("summary")["allocated_is_lower_bound"]
    recording.write_text(tracer.stdout.text + "\n")
    report = stage.tracer("report", recording)
    report.finish()
    assert "  at least 5." in report.stdout.text


@pytest.mark.parametrize("runtime", [dotnets.NEWEST])
def test_dotnet_summary_has_the_cause_of_a_background_collection(stage, runtime):
    program = stage.dotnet(runtime)
    program.do("retain 1000")
    tracer = stage.trace(program)
    program.do("large 1000")
    tracer.wait_for("pause", kind="cycle", cause="AllocLarge")
    tracer.interrupt()
    row, = [row for row in tracer.only("summary")["by_cause"]
            if (row["kind"], row["cause"]) == ("cycle", "AllocLarge")]
    assert row["count"] == len(tracer.records("pause", kind="cycle", cause="AllocLarge"))
