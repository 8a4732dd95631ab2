"""Who caused a pause, and on which line."""
import itertools
import re

import pytest

from harness import disturb, dotnets, jdks, workloads
from harness.jvm import NO_PERIODIC_SAFEPOINTS
from harness.paths import WORKLOADS
from harness.process import run, wait_until

# A busy machine can stretch any pause past the default, or keep it from a CPU.
NOTHING_IS_SLOW = ["--slow", "1m"]
OF_THE_MACHINE = ("cpu_contended", "page_faults")
EVERY_JDK = [*jdks.CONDA.values(), jdks.NEXT]


def start(stage, jdk=jdks.SYSTEM, collector=jdks.G1, *flags, **options):
    return stage.jvm(jdk, collector, log=None, flags=flags, main=["-jar", workloads.pauses_jar()], **options)


@pytest.mark.parametrize("jdk", EVERY_JDK)
@pytest.mark.parametrize("mode", ["-Xint", "-Xbatch"])
def test_lines_are_those_of_the_jvms_own_trace(stage, jdk, mode):
    jvm = start(stage, jdk, jdks.SERIAL, mode)
    tracer = stage.trace(jvm, "--stall", "100ms")
    jvm.do("queue")
    waiter = tracer.wait_for("stall", what="lock")["waiter"]

    def shown(frames):
        """The JVM leaves these out of its traces."""
        return [frame for frame in frames if not re.search(r"\$\$Lambda|Thread.runWith", frame[0])]

    traced = [line.split()[1:] for line in jvm.stdout.lines if line.startswith("at ")]
    assert shown(zip(waiter["stack"], waiter["lines"], strict=True)) == shown(
        (name, int(line) if int(line) > 0 else None) for name, line in traced)


def first_finding(tracer):
    for nth in itertools.count(1):
        if (finding := tracer.wait_for("finding", nth))["finding"] not in OF_THE_MACHINE:
            return finding


def last_word(tracer, name):
    """The one finding of that name, as the summary has it."""
    tracer.interrupt()
    finding, = (each for each in tracer.only("summary")["findings"] if each["finding"] == name)
    return finding


def assert_at(thread, name, method, code, source="Culprits"):
    """The thread has that name, and is in that method on the line that has that code."""
    lines = (WORKLOADS / "jvm" / "pauses" / f"{source}.java").read_text().splitlines()
    line, = (number for number, text in enumerate(lines, 1) if code in text)
    frames = zip(thread["stack"], thread["lines"], strict=True)
    assert thread["name"] == name and (f"workloads.pauses.{method}", line) in frames, thread


def requesters(tracer, type, **fields):
    return {each["requester"]["name"] for each in tracer.records(type, **fields) if "requester" in each}


CONCURRENT = ["-XX:+ExplicitGCInvokesConcurrent"]


@pytest.mark.parametrize("jdk, collector, flags, asked_for", [
    (jdks.CONDA[8], jdks.PARALLEL, [], "pause"), (jdks.CONDA[8], jdks.CMS, CONCURRENT, "cycle"),
    (jdks.CONDA[11], jdks.G1, [], "pause"), (jdks.CONDA[11], jdks.ZGC, [], "cycle"),
    (jdks.CONDA[17], jdks.G1, CONCURRENT, "cycle"), (jdks.CONDA[17], jdks.SHENANDOAH, [], "cycle"),
    (jdks.CONDA[21], jdks.ZGC, [], "cycle"), (jdks.CONDA[25], jdks.ZGC, [], "cycle"),
    (jdks.CONDA[25], jdks.SERIAL, [], "pause")])
def test_each_request_has_its_own_caller(stage, jdk, collector, flags, asked_for):
    jvm = start(stage, jdk, collector, f"-javaagent:{workloads.pauses_jar()}", *flags)
    tracer = stage.trace(jvm, *NOTHING_IS_SLOW)
    jvm.do("small", "collect")
    assert first_finding(tracer)["finding"] == "explicit_gc"
    jvm.do("dump", "check", "retransform")
    asked = {"ThreadDump": "sampler", "FindDeadlocks": "watchdog", "RedefineClasses": "apm-agent"}
    for op in asked:
        tracer.wait_for("pause", 3, op=op, kind="vm")
    explicit = last_word(tracer, "explicit_gc")

    caller, = explicit["threads"]
    assert_at(caller, "pdf-export-scheduler", "Culprits.tidyUp", "System.gc(); }")
    assert "Culprits.tidyUp:" in explicit["text"] and explicit["cure"].startswith("remove the call")
    assert requesters(tracer, asked_for, cause="System.gc()") == {"pdf-export-scheduler"}
    assert "orders" not in requesters(tracer, "pause") | requesters(tracer, "cycle")

    assert {op: requesters(tracer, "pause", op=op, kind="vm") for op in asked} == {
        op: {name} for op, name in asked.items()}
    operations, = (each for each in tracer.only("summary")["findings"] if each["finding"] == "vm_operations")
    blamed = {thread["name"]: thread for thread in operations["threads"]}
    assert blamed.keys() == set(asked.values())
    assert_at(blamed["sampler"], "sampler", "Culprits.sampleThreads", "dumpAllThreads")
    assert_at(blamed["watchdog"], "watchdog", "Culprits.checkHealth", "findDeadlockedThreads")
    assert_at(blamed["apm-agent"], "apm-agent", "Culprits.installProbes", "retransformClasses")
    assert all(word in operations["cure"] for word in ("stack traces", "deadlocks", "agent"))


def test_caller_that_has_ended_keeps_its_stack(stage):
    jvm = start(stage)
    tracer = stage.trace(jvm)
    with disturb.stopped(tracer):
        jvm.do("collect-once")
    assert_at(tracer.wait_for("pause", kind="full")["requester"], "one-off", "Culprits.tidyUp", "gc(); }")


def test_collections_for_direct_buffers_have_their_own_cure(stage):
    jvm = start(stage, jdks.SYSTEM, jdks.G1, "-XX:MaxDirectMemorySize=8m")
    tracer = stage.trace(jvm, *NOTHING_IS_SLOW)
    jvm.do("buffers")
    finding = first_finding(tracer)
    assert finding["finding"] == "explicit_gc" and "MaxDirectMemorySize" in finding["cure"]
    assert_at(finding["threads"][0], "uploader", "Culprits.openBuffer", "allocateDirect")


def test_tool_is_named_for_what_it_asks(stage):
    jvm = start(stage)
    tracer = stage.trace(jvm, *NOTHING_IS_SLOW)
    for _ in range(2):
        run(jdks.SYSTEM.home / "bin" / "jcmd", jvm.pid, "GC.class_histogram")
    finding = first_finding(tracer)
    assert finding["finding"] == "vm_operations" and "jcmd" in finding["text"]
    assert [thread["name"] for thread in finding["threads"]] == ["Attach Listener"]
    assert "histograms" in finding["cure"]


@pytest.mark.parametrize("jdk, collector", [
    (jdks.CONDA[8], jdks.G1), (jdks.CONDA[8], jdks.PARALLEL), (jdks.CONDA[11], jdks.G1),
    (jdks.CONDA[17], jdks.G1), (jdks.CONDA[21], jdks.SERIAL), (jdks.CONDA[25], jdks.G1)])
def test_large_objects_have_their_class_size_and_line(stage, jdk, collector):
    jvm = start(stage, jdk, collector)
    tracer = stage.trace(jvm, *NOTHING_IS_SLOW)
    jvm.do("small", "large")
    assert first_finding(tracer)["finding"] == "large_allocations"
    finding = last_word(tracer, "large_allocations")

    allocator, = finding["threads"]
    assert_at(allocator, "renderer", "Culprits.renderPage", "3 << 20")
    assert ("G1HeapRegionSize" in finding["cure"]) == (collector == jdks.G1)
    assert requesters(tracer, "pause") - requesters(tracer, "pause", kind="vm") == {"renderer"}
    assert requesters(tracer, "cycle") == ({"renderer"} if collector == jdks.G1 else set())
    objects = [pause["allocation"] for pause in tracer.records("pause") if "allocation" in pause]
    expected = {"size_bytes": (3 << 20) + 16, **({"class": "byte[]"} if jdk.major > 8 else {})}
    assert objects and all(each == expected for each in objects)


@pytest.mark.parametrize("jdk", [jdks.CONDA[8], jdks.CONDA[11]])
def test_bias_revocations(stage, jdk):
    jvm = start(stage, jdk, jdks.G1, "-XX:BiasedLockingStartupDelay=0")
    # They come in one burst, whose stacks must fit in the ring beside those of locks if the tracer is late.
    tracer = stage.trace(jvm, *NOTHING_IS_SLOW, "--no-locks")
    jvm.do("hand-over")
    finding = first_finding(tracer)
    assert (finding["finding"], finding["cure"]) == ("vm_operations", "add -XX:-UseBiasedLocking")
    revoker, = finding["threads"]
    assert_at(revoker, "consumer", "Culprits.consume", "take().touch()")


@pytest.mark.parametrize("jdk, collector", [
    (jdks.CONDA[8], jdks.CMS), (jdks.CONDA[11], jdks.PARALLEL), (jdks.CONDA[17], jdks.G1),
    (jdks.CONDA[25], jdks.ZGC)])
def test_generated_classes(stage, jdk, collector):
    jvm = start(stage, jdk, collector, "-XX:MetaspaceSize=8m")
    tracer = stage.trace(jvm, *NOTHING_IS_SLOW)
    jvm.do("generate")
    finding = first_finding(tracer)
    assert finding["finding"] == "frequent_gc" and "room for classes" in finding["text"]
    assert "-XX:MetaspaceSize" in finding["cure"] and "-Xmx" not in finding["cure"]
    wait_until(lambda: any(each["threads"] for each in tracer.records("finding", finding="frequent_gc")),
               "the culprit is named")
    generator, = last_word(tracer, "frequent_gc")["threads"]
    assert_at(generator, "rule-compiler", "Culprits.compileRule", "newProxyInstance")


@pytest.mark.parametrize("jdk, collector", [
    (jdks.CONDA[8], jdks.PARALLEL), (jdks.CONDA[17], jdks.G1), (jdks.CONDA[17], jdks.ZGC),
    (jdks.CONDA[25], jdks.SERIAL), (jdks.CONDA[25], jdks.ZGC)])
def test_critical_region_holds_up_allocation(stage, jdk, collector):
    jvm = start(stage, jdk, collector)
    tracer = stage.trace(jvm, "--stall", "300ms")
    jvm.begin(f"critical {workloads.critical_library()} 2000")
    finding = first_finding(tracer)
    assert not jvm.is_done() and finding["finding"] == "allocation_stalls"
    holder, = finding["threads"]
    assert_at(holder, "compressor", "Culprits.archive", "{ compress(data, ms)")
    assert "smaller pieces" in finding["cure"] and ("JDK 22" in finding["cure"]) == (collector == jdks.G1)

    stall = tracer.wait_for("alloc_stall", cause="GCLocker")
    assert (stall["thread"]["name"], stall["why"]["thread"]["name"]) == ("query", "compressor")
    tracer.interrupt()
    stalled = {each["thread"]["name"] for each in tracer.records("alloc_stall")}
    assert stalled <= {"query", "main", "Common-Cleaner"}
    assert "lock_contention" not in [each["finding"] for each in tracer.records("finding")]


@pytest.mark.parametrize("jdk, collector", [(jdks.CONDA[11], jdks.G1), (jdks.CONDA[25], jdks.ZGC)])
def test_critical_region_is_named_without_a_stall_record(stage, jdk, collector):
    jvm = start(stage, jdk, collector)
    tracer = stage.trace(jvm, "--stall", "1m")
    jvm.do(f"critical {workloads.critical_library()} 900")
    finding = first_finding(tracer)
    assert finding["finding"] == "allocation_stalls" and "-Xmx" not in finding["cure"]
    assert [thread["name"] for thread in finding["threads"]] == ["compressor"]


@pytest.mark.parametrize("jdk", [jdks.CONDA[21], jdks.CONDA[25], jdks.NEXT])
def test_handshakes_take_the_time_that_the_closers_measure(stage, jdk):
    jvm = start(stage, jdk, jdks.G1, "--enable-preview")
    tracer = stage.trace(jvm, *NOTHING_IS_SLOW)
    closing_ns = jvm.do("arenas 1200")
    assert first_finding(tracer)["finding"] == "vm_operations"
    finding = last_word(tracer, "vm_operations")

    closer, = finding["threads"]
    assert_at(closer, "index-closer", "Arenas.closeIndex", "arena.close()", source="Arenas")
    assert "confined" in finding["cure"]
    traced_ns = sum(each["total_ns"] for each in tracer.records("handshake", op="CloseScopedMemory"))
    assert 0.7 * closing_ns < traced_ns < closing_ns


@pytest.mark.parametrize("jdk", [jdks.CONDA[21], jdks.CONDA[25]])
def test_slow_handshake_is_blamed_on_the_thread_that_runs_on(stage, jdk):
    jvm = stage.jvm(jdk, flags=["-Xbatch", *NO_PERIODIC_SAFEPOINTS])
    jvm.do("warm 0")
    tracer = stage.trace(jvm)
    jvm.do("peek 600")
    handshake = tracer.wait_for("handshake", op="GetStackTrace")
    finding = first_finding(tracer)

    assert handshake["requester"]["name"] == "main" and finding["finding"] == "slow_to_safepoint"
    late, = finding["threads"]
    assert late == handshake["why"]["thread"] and late["name"] == "quarterly-report-builder"
    assert "workloads.Straggler.checksum" in late["stack"] and "UseCountedLoopSafepoints" in finding["cure"]


@pytest.mark.parametrize("runtime, mode", [(dotnets.OLDEST, dotnets.SERVER),
                                           (dotnets.CONDA[8], dotnets.WORKSTATION),
                                           (dotnets.NEWEST, dotnets.SERVER)])
def test_dotnet_names_the_thread_that_calls_collect(stage, runtime, mode):
    program = stage.dotnet(runtime, mode)
    tracer = stage.trace(program, *NOTHING_IS_SLOW)
    program.do("gc 2", "gc 0", "churn 100", "retain 600")
    program.begin_background_gc()
    program.do("settle")
    cycle = tracer.wait_for("cycle", cause="InducedNotForced")
    finding = last_word(tracer, "explicit_gc")

    assert {thread["tid"] for thread in finding["threads"]} == {cycle["requester"]["tid"]} == {program.pid}
    assert "Puppet.BeginBackground" in cycle["requester"]["stack"]
    first, second, *_ = tracer.records("pause", cause="Induced")
    assert first["requester"]["tid"] == second["requester"]["tid"] == program.pid
    assert tracer.records("pause", cause="AllocSmall") and not requesters(tracer, "pause", cause="AllocSmall")


def advice_of(attach):
    return attach["advice"]


@pytest.mark.parametrize("jdk, collector, flags, key, fits, unfit", [
    (jdks.CONDA[8], jdks.CMS, [], "explicit_gc", "+ExplicitGCInvokesConcurrent", "Disable"),
    (jdks.CONDA[8], jdks.G1, ["-XX:+ExplicitGCInvokesConcurrent"], "explicit_gc", "remove", "Concurrent"),
    (jdks.CONDA[25], jdks.PARALLEL, [], "explicit_gc", "+DisableExplicitGC", "Concurrent"),
    (jdks.CONDA[8], jdks.G1, [], "large_allocations", "G1HeapRegionSize", "-Xmx"),
    (jdks.CONDA[25], jdks.G1, ["-XX:G1HeapRegionSize=8m"], "large_allocations", "under 4", "RegionSize"),
    (jdks.CONDA[11], jdks.G1, [], "long_pause", "MaxGCPauseMillis (now 200)", "ZGC"),
    (jdks.CONDA[21], jdks.ZGC, [], "allocation_stalls", "+ZGenerational", "-Xmn"),
    (jdks.CONDA[25], jdks.ZGC, [], "allocation_stalls", "-Xmx", "ZGenerational"),
    (jdks.CONDA[17], jdks.SERIAL, ["-Xmn8m"], "frequent_gc", "-Xmn", "-Xmx")])
def test_advice_fits_the_collector_and_its_flags(stage, jdk, collector, flags, key, fits, unfit):
    attach = stage.trace(start(stage, jdk, collector, *flags)).only("attach")
    assert attach["heap_limit_bytes"] == 96 << 20
    assert fits in advice_of(attach)[key] and unfit not in advice_of(attach)[key]
    assert ("RevokeBias" in advice_of(attach)) == (jdk.major <= 11)


def test_stripped_jvm_has_its_heap_limit(stage):
    jvm = start(stage, jdks.SYSTEM.stripped(stage.new_path("jdk")))
    attach = stage.trace(jvm).only("attach")
    assert attach["heap_limit_bytes"] == 96 << 20 and f"jcmd {jvm.pid} " in advice_of(attach)["heap_full"]


@pytest.mark.parametrize("jdk", [jdks.CONDA[11], jdks.CONDA[17], jdks.CONDA[25]])
def test_string_in_the_old_place_of_a_name_is_not_taken_for_it(stage, jdk):
    jvm = start(stage, jdk, jdks.ZGC)
    tracer = stage.trace(jvm)
    jvm.do("displace 20")
    tracer.interrupt()
    # On JDK 11 a step of a cycle can share the safepoint, and then the pause is the cycle's.
    checks = {"op": "FindDeadlocks", "kind": "vm"}
    names = requesters(tracer, "pause", **checks)
    assert names <= {f"displaced-{number}" for number in range(20)}
    assert len(names) == len(tracer.records("pause", **checks)) >= (10 if jdk.major == 11 else 20)
