"""Go programs, against the runtime's own account: MemStats, runtime/metrics and gctrace."""
import platform
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import disturb, go, metrics, why
from harness.process import wait_until

# Without --all-pairs: those that have little to compile that the other tests do not need.
USUAL_BUILDS = [(go.OLDEST, "cgo"), (go.NEWEST, "cgo-pie")]
ALL_BUILDS = [(toolchain, name) for toolchain in go.ALL for name in go.BUILDS
              if name == "cgo" or toolchain in (go.OLDEST, go.NEWEST)]
NO_PREEMPTION = "asyncpreemptoff=1"


def pytest_generate_tests(metafunc):
    all_pairs = metafunc.config.getoption("all_pairs")
    if "toolchain" in metafunc.fixturenames:
        metafunc.parametrize("toolchain", go.ALL if all_pairs else [go.OLDEST, go.NEWEST], ids=str)
    if "build" in metafunc.fixturenames:
        builds = ALL_BUILDS if all_pairs else USUAL_BUILDS
        metafunc.parametrize("build", builds, ids=[f"{toolchain}-{name}" for toolchain, name in builds])


def built(toolchain, build=None):
    if toolchain.why_missing:
        pytest.skip(toolchain.why_missing)
    return go.puppet(toolchain, build)


@pytest.fixture
def program(toolchain):
    return built(toolchain)


@pytest.fixture
def newest():
    return built(go.NEWEST)


def run_traced(stage, process, *commands):
    """The tracer once it has ended, and the runtime's accounts from the start and the end of its trace."""
    tracer = stage.trace(process)
    before = process.account()
    process.do(*commands)
    after = process.account()
    tracer.interrupt()
    assert tracer.losses() == []
    return tracer, before, after


def assert_cycles_match(process, tracer, before, after):
    cycles, traced = tracer.records("cycle"), go.gctrace(process, after["cycles"])
    assert [cycle["gc_id"] for cycle in cycles] == list(range(before["cycles"] + 1, after["cycles"] + 1))
    assert len(cycles) >= 3
    for cycle in cycles[-256:]:
        go.assert_matches(cycle, traced[cycle["gc_id"]])
        pauses = tracer.records("pause", gc_id=cycle["gc_id"])
        assert (pauses[0]["op"], pauses[-1]["op"]) == ("sweep termination", "mark termination")
        assert sum(pause["total_ns"] for pause in pauses) == cycle["pause_total_ns"]
        if len(pauses) == 2:  # Or else marking had to go on, after a stop whose end is not told.
            assert cycle["pause_total_ns"] == after["pause_ns"][str(cycle["gc_id"])]
            assert not any("total_is_lower_bound" in pause for pause in pauses)
    forced = [cycle["cause"] == "runtime.GC()" for cycle in cycles]
    for index, cycle in enumerate(cycles):
        # In Go 1.19 the next cycle can overwrite this before gctrace has printed it.
        assert traced[cycle["gc_id"]].is_forced in forced[index:index + 2]
    return cycles


def gain(before, after, histogram, field):
    return after[histogram][field] - before[histogram][field]


def test_collections_equal_the_runtimes_own(stage, toolchain, program):
    process = go.start(stage, program)
    tracer, before, after = run_traced(stage, process, "keep 8", "churn 250", "gc 2")
    assert "go" + tracer.only("attach", runtime="go")["runtime_version"] == after["version"]
    cycles = assert_cycles_match(process, tracer, before, after)
    assert {cycle["cause"] for cycle in cycles} == {"heap growth", "runtime.GC()"}
    assert cycles[-1]["requester"]["stack"][:2] == ["runtime.GC", "main.collect"]
    traced = go.gctrace(process, after["cycles"])
    for earlier, cycle in zip(cycles, cycles[1:]):
        marked_bytes = earlier["heap_after_bytes"] + cycle["allocated_bytes"]
        assert marked_bytes >> 20 == traced[cycle["gc_id"]].marked_mb
    assert cycles[-1]["heap_before_bytes"] >> 20 == traced[after["cycles"]].start_mb

    pauses = tracer.records("pause", kind="cycle")
    assert len(pauses) == gain(before, after, "gc_stops", "Count")
    for pause in pauses:
        why.assert_consistent(pause)
    if toolchain.minor >= 23:
        least, most = (gain(before, after, "gc_stopping", bound) for bound in ("LeastNs", "MostNs"))
        assert least - 1 <= sum(pause["ttsp_ns"] for pause in pauses) <= most
    summary = tracer.only("summary")
    assert summary["assist_ns"] == sum(cycle["assist_ns"] for cycle in cycles) > 0
    assert [each["feature"] for each in summary["unwatched"]] == ["locks"]


def test_other_stops_have_their_reason_and_caller(stage, toolchain, program):
    process = go.start(stage, program, env={"GOGC": "off"})
    tracer, before, after = run_traced(stage, process, "stats 5", "dump 2", "procs 3", "profile 1")
    pauses = tracer.records("pause")
    reasons = [pause["op"] for pause in pauses]
    assert reasons[:9] == ["read mem stats"] * 6 + ["all goroutines stack trace"] * 2 + ["GOMAXPROCS"]
    assert reasons[9] == "goroutine profile" and reasons[-1] == "read mem stats"
    assert all(pause["kind"] == "vm" and pause["total_is_lower_bound"] for pause in pauses)
    assert pauses[1]["requester"]["stack"][:2] == ["runtime.ReadMemStats", "main.pollMemory"]
    assert pauses[6]["requester"]["stack"][:2] == ["runtime.Stack", "main.dumpGoroutines"]
    may_be_cut = platform.machine() == "aarch64" and toolchain.minor < 21
    is_cut = may_be_cut and pauses[6]["requester"]["stack_truncated"]
    assert pauses[6]["requester"]["name"] == ("goroutine" if is_cut else "main.main")
    if toolchain.minor >= 22:
        assert len(pauses) - 1 == gain(before, after, "other_stops", "Count")
        total_ns = sum(pause["total_ns"] for pause in pauses[1:])
        assert 0 < total_ns <= gain(before, after, "other_stops", "MostNs")


def test_each_way_to_build(stage, build):
    process = go.start(stage, built(*build))
    tracer, before, after = run_traced(stage, process, "gc 3")
    assert [each["feature"] for each in tracer.only("attach")["missing"]] == ["locks"]
    assert_cycles_match(process, tracer, before, after)


def test_probes_do_no_harm_while_stacks_move(stage, program):
    process = go.start(stage, program)
    tracer = stage.trace(process)
    before = process.account()
    assert process.do("recurse 400") == 0
    process.do("gc 1")
    after = process.account()
    tracer.interrupt()
    assert tracer.losses() == []
    assert_cycles_match(process, tracer, before, after)
    process.finish()


def test_thread_that_will_not_stop_is_named(stage, program):
    process = go.start(stage, program, debug=NO_PREEMPTION)
    tracer = stage.trace(process, "--slow", "20ms")
    pause = why.first_that(
        lambda pause: pause["total_ns"] > 50_000_000 and why.share(pause, "cpu_contended") < 0.4
        and why.shows_late_thread(pause),
        lambda: why.next_pause(tracer, process, "spin 150"))
    reason = why.assert_verdict(pause, "slow_to_safepoint")
    assert reason["thread"]["stack"][0] == "main.countDown" and "asyncpreemptoff" in reason["cure"]
    assert pause["ttsp_ns"] > 0.9 * pause["total_ns"]


def test_stop_that_never_ends(stage, program):
    process = go.start(stage, program, debug=NO_PREEMPTION)
    tracer = stage.trace(process, *why.STALL)
    process.begin("spin 0")
    stall = why.wait_for_stall(tracer, "pause")
    assert stall["op"] == "read mem stats" and not stall["elapsed_is_lower_bound"]
    spinner, = (thread for thread in stall["threads"] if why.has_frame(thread, "main.countDown"))
    assert spinner["stack"][:2] == ["main.countDown", "main.checkSums"] and not spinner["stack_truncated"]
    tracer.interrupt()
    assert tracer.only("pause")["unfinished"]
    latecomer = stage.trace(process, *why.STALL)
    stall = why.wait_for_stall(latecomer, "pause")
    assert stall["elapsed_is_lower_bound"]
    assert any(why.has_frame(thread, "main.countDown") for thread in stall["threads"])


@pytest.mark.cgroup("cpu")
def test_quota(stage, program):
    group = stage.cgroup("cpu")
    process = go.start(stage, program, wrapper=group.wrapper, env={"GOMAXPROCS": "8"})
    process.do("sleepers 2000")
    tracer = stage.trace(process, *why.SLOW)
    with disturb.quota(group, 10, 100):
        pause = why.first_that(
            lambda pause: pause["total_ns"] > 150_000_000,
            lambda: why.next_pause(tracer, process, "dump 1", op="all goroutines stack trace"))
    assert "10.0ms per 100ms" in why.assert_verdict(pause, "cpu_throttled")["text"]
    assert "GOMAXPROCS within it: that was 8" in tracer.wait_for("finding", finding="cpu_throttled")["cure"]


def test_heap_against_its_limit(stage, program):
    process = go.start(stage, program, env={"GOMEMLIMIT": "24MiB"})
    tracer = stage.trace(process)
    assert tracer.only("attach")["heap_limit_bytes"] == 24 << 20
    process.do("keep 24")
    wait_until(lambda: process.do("churn 200") or tracer.records("finding", finding="heap_full"),
               "the heap is found to be full")
    finding = tracer.wait_for("finding", finding="heap_full")
    assert "memory limit" in finding["text"] and "GOMEMLIMIT" in finding["cure"]
    assert tracer.records("cycle", cause="memory limit")


def test_low_gogc_is_not_a_full_heap(stage, newest):
    process = go.start(stage, newest, env={"GOGC": "5"})
    process.do("keep 16")
    tracer, *_ = run_traced(stage, process, "churn 400")
    assert len(tracer.records("cycle", cause="heap growth")) > 4
    assert tracer.records("finding", finding="heap_full") == []


@pytest.mark.parametrize("command, name, caller, cure", [
    ("stats 200", "vm_operations", "main.pollMemory", "runtime/metrics"),
    ("dump 4", "vm_operations", "main.dumpGoroutines", "goroutine profile"),
    ("gc 3", "explicit_gc", "main.collect", "runtime.GC")])
def test_too_many_requests(stage, newest, command, name, caller, cure):
    process = go.start(stage, newest)
    tracer = stage.trace(process)
    process.do("stats 3", "profile 1", command)
    finding = tracer.wait_for("finding", finding=name)
    assert caller in finding["text"] and cure in finding["cure"]


def test_light_and_time_namespace_change_no_figure(stage, newest):
    shifted = ["unshare", "--time", "--monotonic", "86400", "--kill-child"]
    if subprocess.run([*shifted, "true"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("this kernel has no time namespaces")
    process = go.start(stage, newest, wrapper=shifted)
    pid = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
    tracer = stage.tracer("--json", "--light", "-p", pid)
    tracer.wait_for("attach")
    before = process.account()
    process.do("gc 3")
    after = process.account()
    tracer.interrupt()
    assert_cycles_match(process, tracer, before, after)
    assert all(0 < pause["total_ns"] < 60e9 for pause in tracer.records("pause"))


def test_metrics(stage, newest):
    process = go.start(stage, newest)
    endpoint = metrics.serve(stage, process)
    last = process.do("keep 8", "churn 50", "account")
    endpoint.tracer.wait_for("cycle", gc_id=last)
    cycles = endpoint.tracer.records("cycle")
    scrape = endpoint.wait_for_total(len(cycles), "cycle_seconds_count")
    assert scrape.total("pause_seconds_count", kind="cycle") == sum(cycle["pauses"] for cycle in cycles)
    assist_ns = sum(cycle["assist_ns"] for cycle in cycles)
    assert scrape.total("gc_assist_seconds_total") == pytest.approx(assist_ns / 1e9)
    assert scrape.select("gc_cpu_seconds_total") == []  # It would have only the pauses' part.


def test_left_out_by_default_and_said_once(stage, host, newest):
    for _ in range(2):
        go.start(stage, newest, inside=host)
    notice = "gcpausesnoop: left out 2 go processes; --runtime all includes them"
    tracer = stage.trace_all(host)
    assert tracer.stderr.find(lambda line: "left out" in line)
    go.start(stage, newest, inside=host)
    tracer.interrupt()
    assert tracer.stderr.lines == [notice] and tracer.records("attach") == []

    def listing(*options):
        lister = stage.tracer("list", "--json", *options, inside=host)
        lister.finish()
        return len(lister.records("attach", runtime="go")), lister.stderr.lines

    assert listing() == listing("-n", "pupp") == (0, [notice.replace("2", "3")])
    assert listing("-n", "other") == listing("--runtime", "jvm") == (0, [])
    assert listing("--runtime", "all") == listing("--runtime", "jvm,go") == (3, [])


def test_found_by_contents_once_for_each_file(stage, host, newest):
    path = stage.directory / "service"
    shutil.copy("/bin/cat", path)
    first = go.start(stage, newest, inside=host)
    tracer = stage.trace_all(host, "--runtime", "go", "-v")
    tracer.wait_for("attach", pid=host.pid_of(first))

    def readings(process):
        return [line for line in tracer.stderr.lines if f"program of process {host.pid_of(process)} " in line]

    cat = stage.process([path], inside=host)
    wait_until(lambda: any("no runtime" in line for line in readings(cat)), "the program has been read")
    cat.finish()
    shutil.copy(newest, path)  # It keeps its inode.
    for _ in range(2):
        process = go.start(stage, path, inside=host)
        tracer.wait_for("attach", pid=host.pid_of(process), name="service")
    tracer.interrupt()
    assert not any("has go" in line for line in readings(process))


def test_command_is_traced_whatever_its_runtime(stage, newest):
    tracer = stage.tracer("--", "sh", "-c", f"{newest}; true")
    tracer.expect(lambda line: "attached: go 1." in line, "attach")
    tracer.send("gc 1\nstats 1")
    tracer.finish()
    text = " ".join(tracer.stdout.text.split())
    assert all(part in text for part in ("vm >", "assists", "goal 4.00M", "to assisting the collector")), text


@pytest.mark.parametrize("old, new, reason", [
    (b"go1.26", b"go1.99", "only Go 1.19 to 1.26 can be traced, and this is 1.99"),
    (b"runtime.gcstopm\0", b"runtime.unknown\0", "has no runtime.gcstopm"),
], ids=["version", "function"])
def test_unknown_build_is_skipped(stage, newest, old, new, reason):
    path = stage.directory / "altered"
    path.write_bytes(newest.read_bytes().replace(old, new))
    path.chmod(0o755)
    process = go.start(stage, path)
    skip = stage.tracer("--json", "-p", process.pid).wait_for("skip", runtime="go")
    assert reason in skip["reason"]
