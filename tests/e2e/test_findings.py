"""Real processes get the finding that fits them, first and while it lasts; healthy ones get none."""
import re
import signal

import pytest

from harness import disturb, dotnets, jdks, made_up, workloads
from harness.jvm import java_command
from harness.metrics import serve
from harness.process import run

# A busy machine can stretch any pause past the default.
NOTHING_IS_SLOW = ["--slow", "1m"]


def leaker(stage, jdk=jdks.SYSTEM, collector=jdks.SERIAL):
    main = ["-cp", workloads.jar(), workloads.PUPPET.replace("Puppet", "Leak")]
    return stage.jvm(jdk, collector, log=None, flags=["-Xms64m", "-Xmx64m"], main=main)


def names(summary):
    return [finding["finding"] for finding in summary["findings"]]


@pytest.mark.parametrize("jdk, collector", [
    (jdks.CONDA[8], jdks.CMS), (jdks.CONDA[8], jdks.PARALLEL), (jdks.CONDA[11], jdks.SERIAL),
    (jdks.CONDA[17], jdks.G1), (jdks.CONDA[17], jdks.ZGC), (jdks.CONDA[21], jdks.SHENANDOAH),
    (jdks.CONDA[25], jdks.ZGC), (jdks.CONDA[25], jdks.GENERATIONAL_SHENANDOAH)])
def test_leak_is_a_full_heap_before_it_is_anything_else(stage, jdk, collector):
    jvm = leaker(stage, jdk, collector)
    tracer = stage.trace(jvm, "-q")
    jvm.send("go")
    first = tracer.wait_for("finding")
    jvm.kill()
    tracer.finish()

    assert (first["finding"], first["state"], first["severity"]) == ("heap_full", "open", "critical")
    assert "leak" in first["text"] and first["cure"] and first["threads"] == []
    states = [each["state"] for each in tracer.records("finding", finding_id=first["finding_id"])]
    assert set(states[1:-1]) <= {"ongoing"} and states[-1] == "ended"
    assert names(tracer.only("summary"))[0] == "heap_full"


@pytest.mark.parametrize("jdk", [jdks.CONDA[17]])
def test_leak_on_a_jdk_that_forgets_what_exited_threads_allocated(stage, jdk):
    older = jdk.with_own_libjvm(stage.new_path("jdk"))
    run("objcopy", "--strip-symbol=_ZN13ThreadService23_exited_allocated_bytesE", older.libjvm)
    jvm = leaker(stage, older, jdks.ZGC)
    tracer = stage.trace(jvm)
    jvm.send("go")
    tracer.wait_for("finding", finding="heap_full")
    assert tracer.records("cycle", allocated_is_lower_bound=True)


def test_leak_is_followed_by_how_the_process_died(stage):
    jvm = leaker(stage, collector=jdks.G1)
    tracer = stage.trace(jvm, "-q")
    jvm.send("go")
    tracer.wait_for("finding", finding="heap_full")
    jvm.kill()
    tracer.finish()
    full, killed = tracer.only("summary")["findings"][:2]
    assert (full["finding"], killed["finding"], full["ended_by"]) == ("heap_full", "killed", "exit")
    assert full["text"].endswith("Then the process died of SIGKILL.") and "SIGKILL" in killed["text"]
    assert "jcmd" in tracer.records("finding")[0]["cure"] and "HeapDumpOnOutOfMemoryError" in full["cure"]


def test_small_young_generation_is_frequent_gc(stage):
    jvm = stage.jvm(flags=["-Xmn4m"], wrapper=disturb.FAVOURED)
    jvm.do("retain 8")
    tracer = stage.trace(jvm, *NOTHING_IS_SLOW)
    jvm.begin("flood 1000000")
    finding = tracer.wait_for("finding", finding="frequent_gc")
    assert "-Xmn" in finding["cure"] and finding["threads"] == []
    assert not tracer.records("finding", finding="heap_full")


def test_large_live_set_is_a_long_pause(stage):
    jvm = stage.jvm(wrapper=disturb.FAVOURED)
    jvm.do("ring 20", "retain 4")
    tracer = stage.trace(jvm, "--slow", "20ms")
    jvm.begin("flood 1000000")
    finding = tracer.wait_for("finding", finding="long_pause")
    assert "Allocation Failure" in finding["text"] and "UseG1GC" in finding["cure"]


@pytest.mark.parametrize("jdk", [jdks.SYSTEM, jdks.CONDA[25]])
def test_collector_that_is_outrun_is_allocation_stalls_and_no_full_heap(stage, jdk):
    jvm = stage.jvm(jdk, jdks.ZGC, log=None, flags=["-Xms256m", "-Xmx256m"])
    jvm.do("retain 60")
    tracer = stage.trace(jvm, "-q")
    jvm.begin("flood 1000000")
    finding = tracer.wait_for("finding", finding="allocation_stalls", state="ongoing")
    tracer.interrupt()
    assert "ConcGCThreads" in finding["cure"] and finding["threads"] == []
    assert not {"heap_full", "lock_contention"} & set(names(tracer.only("summary")))


def test_cycles_back_to_back_are_a_busy_collector(stage):
    flags = ["-XX:+UnlockDiagnosticVMOptions", "-XX:ShenandoahGCHeuristics=aggressive"]
    jvm = stage.jvm(collector=jdks.SHENANDOAH, log=None, flags=flags, wrapper=disturb.FAVOURED)
    jvm.do("retain 8")
    tracer = stage.trace(jvm, "-q", *NOTHING_IS_SLOW)
    assert "of the process's" in tracer.wait_for("finding", finding="busy_collector")["text"]


def test_sudden_end_of_memory_is_a_full_heap(stage):
    jvm = stage.jvm(collector=jdks.G1)
    tracer = stage.trace(jvm)
    jvm.begin("retain 200")
    jvm.wait()
    tracer.finish()
    assert "OutOfMemoryError" in jvm.stderr.text
    assert tracer.records("finding")[0]["finding"] == names(tracer.only("summary"))[0] == "heap_full"


def test_text_folds_the_evidence_and_the_report_agrees(stage):
    jvm, recording = leaker(stage), stage.new_path("recording")
    tracer = stage.tracer("-p", jvm.pid, "-o", recording, "--check")
    tracer.expect(lambda line: "attached" in line, "the attach")
    jvm.send("go")
    tracer.expect(lambda line: "HEAP FULL goes on" in line, "the finding worsens", nth=2)
    jvm.kill()
    assert tracer.wait() == 3

    said, _, summary = tracer.stdout.text.partition("HEAP FULL:")[2].partition("Summary of")
    assert "HEAP FULL" in summary.splitlines()[1] and max(map(len, tracer.stdout.lines)) <= 100
    full = stage.tracer("report", "--details", recording)
    full.finish()
    assert "HEAP FULL" in full.stdout.lines[1]
    lines = re.compile(r"Leak +full ").findall
    assert len(lines(said)) < len(lines(full.stdout.text.partition("HEAP FULL:")[2])) and "folded" in said

    as_json = stage.tracer("report", "--json", "--check", recording)
    assert as_json.wait() == 3
    assert len(as_json.records("finding")) == recording.read_text().count('"type":"finding"')
    bare = [{**each, "findings": []} for each in as_json.records() if each["type"] != "finding"]
    assert as_json.records("finding")[0]["finding_id"] in made_up.report("json", bare)


def test_finding_ends_in_a_quiet_process_and_the_metrics_follow(stage):
    jvm = stage.jvm()
    endpoint = serve(stage, jvm, *NOTHING_IS_SLOW)
    assert endpoint.scrape().only("findings_total", finding="explicit_gc").value == 0
    jvm.do("gc 3")
    scrape = endpoint.wait_for_total(1, "finding_active", finding="explicit_gc")
    assert 0 < scrape.only("heap_after_gc_bytes").value < 96 << 20
    scrape = endpoint.wait_until(lambda scrape: not scrape.total("finding_active"), "the finding has ended")
    assert scrape.total("findings_total") == 1


def test_stripped_jvm_has_findings_and_says_what_it_cannot_see(stage):
    jvm = leaker(stage, jdks.CONDA[17].stripped(stage.new_path("jdk")))
    tracer = stage.trace(jvm, *NOTHING_IS_SLOW)
    jvm.send("go")
    assert tracer.wait_for("finding", finding="frequent_gc")["cure"].startswith("if the collector")
    tracer.interrupt()
    assert "kind" in [each["feature"] for each in tracer.only("summary")["unwatched"]]


@pytest.mark.cgroup("cpu")
@pytest.mark.parametrize("runtime", [jdks.CONDA[17], dotnets.CONDA[8]])
def test_pauses_alone_give_a_long_pause_a_quota_and_a_death(stage, runtime):
    group = stage.cgroup("cpu")
    if isinstance(runtime, jdks.Jdk):
        program = stage.jvm(runtime.stripped(stage.new_path("jdk")), log=None, wrapper=group.wrapper)
        program.do("ring 20")
    else:
        program = stage.dotnet(runtime, wrapper=group.wrapper)
    tracer = stage.trace(program, "-q", "--slow", "5ms")
    program.begin("churn 1000000" if isinstance(runtime, jdks.Jdk) else "leak")
    tracer.wait_for("finding", finding="long_pause")
    with disturb.quota(group, 10, 100):
        assert tracer.wait_for("finding", finding="cpu_throttled")["cost_ns"] > 0
    program.kill()
    tracer.finish()
    assert names(tracer.only("summary"))[0] == "killed"


def test_dotnet_program_that_asks_for_collections(stage):
    if reason := dotnets.OLDEST.why_missing:
        pytest.skip(reason)
    program = stage.dotnet(dotnets.OLDEST)
    tracer = stage.trace(program, *NOTHING_IS_SLOW)
    program.do("gc 2", "gc 2")
    tracer.wait_for("finding", finding="explicit_gc")
    tracer.interrupt()
    finding, = tracer.only("summary")["findings"]
    assert finding["state"] != "ended" and "Induced" in finding["text"]


@pytest.mark.parametrize("runtime", [dotnets.CONDA[6], dotnets.CONDA[10]])
def test_dotnet_leak_is_a_full_heap_and_then_a_death(stage, runtime):
    program = stage.dotnet(runtime, wrapper=["prlimit", "--core=0", "env", "DOTNET_GCHeapHardLimit=4000000"])
    tracer = stage.trace(program, "--slow", "10ms")
    program.begin("leak")
    tracer.finish()
    assert program.wait() == -signal.SIGABRT and "memory" in program.stderr.text.lower()
    assert names(tracer.only("summary"))[:2] == ["heap_full", "killed"]
    assert {each["ended_by"] for each in tracer.records("finding", finding="long_pause", state="ended")} \
        <= {"heap_full"}


def test_healthy_process_gets_a_short_summary(stage):
    command = java_command(collector=jdks.G1)
    tracer = stage.tracer("-q", "--check", "--no-locks", *NOTHING_IS_SLOW, "--", *command)
    tracer.expect(lambda line: "attached" in line, "attach")
    tracer.send("gc 1\ndump 1\nchurn 60")
    tracer.finish()
    summary = tracer.stdout.text.partition("Summary of")[2].splitlines()
    assert "nothing wrong" in summary[0] and "--no-locks" in summary[1] and len(summary) <= 30
    assert "PHASE" not in tracer.stdout.text


@pytest.mark.parametrize("status, expected", [(0, 3), (7, 7)])
def test_check_puts_the_commands_failure_first(stage, status, expected):
    tracer = stage.tracer("--json", "--check", "--", *java_command())
    tracer.wait_for("attach")
    tracer.send(f"churn 20\ngc 20\nexit {status}")
    assert tracer.wait() == expected and "explicit_gc" in names(tracer.only("summary"))


@pytest.mark.parametrize("value, problem",
                         [("200", "needs a unit"), ("0ms", "too short"), ("x", "not a time")])
def test_bad_slow(stage, value, problem):
    tracer = stage.tracer("report", "--slow", value, "-")
    assert tracer.wait() == 2 and "--slow" in tracer.stderr.text and problem in tracer.stderr.text
