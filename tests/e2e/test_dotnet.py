"""Traced .NET suspensions and background GCs equal the account of the runtime's own EventListener."""
import pytest

from harness import disturb, dotnet_apps, dotnets, why
from harness.dotnets import NONCONCURRENT, SERVER, WORKSTATION
from harness.tracer import time_of

EACH_RUNTIME_AND_MODE = pytest.mark.parametrize("runtime, mode", [
    *((runtime, mode) for runtime in dotnets.CONDA.values() for mode in (WORKSTATION, SERVER)),
    (dotnets.CONDA[8], NONCONCURRENT)])
ONE_RUNTIME = pytest.mark.parametrize("runtime", [dotnets.NEWEST])
OLD_AND_NEW = pytest.mark.parametrize("runtime, mode", [(dotnets.OLDEST, WORKSTATION),
                                                        (dotnets.NEWEST, SERVER)])

STALL_CYCLE = ("--stall-cycle", "100ms")
SLOW_TO_MARK = "retain 5000"


def exercise(program, mode):
    """Causes every kind of collection, and returns the index of the first."""
    first_index = program.do("gc 0")
    program.do("retain 600", "gc 1", "gc 2", "suspend", "churn 100")
    for _ in range(2 if mode.is_concurrent else 0):
        program.begin_background_gc()
        program.do("gc 0", "suspend", "churn 20", "settle")
    program.do("gc 2", "gc 2")
    return first_index


def pauses_of(tracer, account):
    """The runtime also suspends of its own accord, so the first and last GC of the account are the marks."""
    pauses = tracer.records("pause")
    ids = [pause.get("gc_id") for pause in pauses]
    first, last = (ids.index(account.suspensions[end].blocking.index) for end in (0, -1))
    return pauses[first:last + 1]


def assert_pause_matches(pause, suspension):
    assert (pause["op"], pause["kind"]) == (suspension.op, suspension.kind), (pause, suspension)
    assert 0 <= pause["ttsp_ns"] <= pause["total_ns"], pause
    why.assert_consistent(pause)
    if gc := suspension.blocking or next(iter(suspension.collections), None):
        assert (pause["gc_id"], pause["generation"]) == (gc.index, str(gc.generation)), (pause, suspension)
        assert pause["cause"], pause
    elif suspension.kind == "vm":
        assert not pause.keys() & {"gc_id", "generation", "cause"}, pause


def assert_pauses_cover(pauses, suspensions):
    """One that queued behind another begins as that one ends, and can find the threads stopped already. The
    runtime reads its clock before it reaches a probe, so some of its time can be counted as that one's."""
    spare_ns = 0
    for earlier, pause, suspension in zip([None, *pauses], pauses, suspensions):
        has_queued = earlier and abs(
            (time_of(pause) - time_of(earlier)).total_seconds() * 1e9 - earlier["total_ns"]) < 10_000
        assert pause["ttsp_ns"] > 0 or has_queued, (earlier, pause)
        spare_ns = (spare_ns if has_queued else 0) + pause["total_ns"] - suspension.held_ns
        assert spare_ns >= 0, (earlier, pause, suspension)


def trace_and_compare(stage, program, mode):
    program.do("listen")
    tracer = stage.trace(program)
    account = program.account(exercise(program, mode))
    program.finish()
    tracer.finish()

    pauses = pauses_of(tracer, account)
    assert [pause["op"] for pause in pauses] == [suspension.op for suspension in account.suspensions]
    for pause, suspension in zip(pauses, account.suspensions):
        assert_pause_matches(pause, suspension)
    assert_pauses_cover(pauses, account.suspensions)
    assert pauses[0]["cause"] == "Induced" and pauses[0]["ttsp_ns"] > 0
    assert {pause["kind"] for pause in pauses} >= {"young", "full", "vm"}
    # A thread can lose its CPU between a probe and the runtime's reading of the clock, above all to the
    # threads that it has just woken. So the three pairs that differ most are left out.
    pairs = sorted(((pause["total_ns"], each.total_ns) for pause, each in zip(pauses, account.suspensions)),
                   key=lambda pair: abs(pair[0] - pair[1]))
    traced, reported = zip(*pairs[:-3])
    total_ns = sum(suspension.total_ns for suspension in account.suspensions)
    assert sum(traced) == pytest.approx(sum(reported), abs=0.02 * total_ns)

    assert [cycle["gc_id"] for cycle in tracer.records("cycle")] == account.background_indices
    assert bool(account.background_indices) == mode.is_concurrent
    assert tracer.losses() == []
    return tracer


@EACH_RUNTIME_AND_MODE
def test_pauses_and_cycles_equal_the_listener(stage, runtime, mode):
    tracer = trace_and_compare(stage, stage.dotnet(runtime, mode), mode)

    attach = tracer.only("attach")
    assert (attach["runtime"], attach["collector"]) == ("dotnet", mode.collector)
    assert attach["runtime_version"] == runtime.framework.name
    assert attach["missing"] == []
    summary = tracer.only("summary")
    assert summary["pauses"] == len(tracer.records("pause"))
    assert 0 < summary["gc_cpu_ns"] <= summary["process_cpu_ns"]


@pytest.mark.parametrize("runtime", [dotnets.SDK])
@pytest.mark.parametrize("publish", [dotnet_apps.self_contained, dotnet_apps.single_file])
def test_program_that_brings_its_own_runtime(stage, host, runtime, publish):
    main = [publish(stage.new_path("app"))]
    trace_and_compare(stage, stage.dotnet(runtime, main=main), WORKSTATION)

    tracer = stage.trace_all(host)
    program = stage.dotnet(runtime, main=main, inside=host)
    tracer.wait_for("attach", pid=host.pid_of(program), runtime="dotnet")
    tracer.wait_for("pause", gc_id=program.do("gc 2"), kind="full")


def assert_shows_gc_thread(stall):
    assert stall["gc_cpu_cores"] > 0, stall
    assert any(thread["name"] == ".NET BGC" and len(thread.get("stack", [])) > 2
               for thread in stall["threads"]), stall


@OLD_AND_NEW
def test_long_background_gc_is_a_stall(stage, runtime, mode):
    program = stage.dotnet(runtime, mode)
    program.do(SLOW_TO_MARK)
    tracer = stage.trace(program, *STALL_CYCLE)
    program.begin_background_gc()
    stall = why.wait_for_stall(tracer, "cycle")
    assert not stall["elapsed_is_lower_bound"], tracer
    assert_shows_gc_thread(stall)
    cycle = tracer.wait_for("cycle")
    assert tracer.records().index(stall) < tracer.records().index(cycle)


@OLD_AND_NEW
def test_background_gc_that_began_before_the_tracer_is_a_stall(stage, runtime, mode):
    program = stage.dotnet(runtime, mode)
    program.do(SLOW_TO_MARK)
    program.begin_background_gc()
    with disturb.stopped(program):  # Or the GC could be over before the tracer had started.
        tracer = stage.trace(program, *STALL_CYCLE)
    stall = why.wait_for_stall(tracer, "cycle")
    assert stall["elapsed_is_lower_bound"]
    assert_shows_gc_thread(stall)


@ONE_RUNTIME
@pytest.mark.parametrize("arguments, expected", [
    pytest.param([], ["dotnet", "jvm"], id="both"),
    pytest.param(["--runtime", "jvm"], ["jvm"], id="jvm"),
    pytest.param(["--runtime", "dotnet"], ["dotnet"], id="dotnet"),
])
def test_runtime_option_picks_among_the_hosts_processes(stage, host, runtime, arguments, expected):
    def start_one_of_each():
        return [("jvm", stage.jvm(inside=host)), ("dotnet", stage.dotnet(runtime, inside=host))]

    programs = start_one_of_each()
    tracer = stage.trace_all(host, *arguments)
    programs += start_one_of_each()
    chosen = {host.pid_of(program): name for name, program in programs if name in expected}
    tracer.wait_for("attach", nth=len(chosen))
    listing = stage.tracer("list", "--json", *arguments, inside=host)
    listing.finish()
    for _, program in programs:
        program.do("gc 2")
    tracer.interrupt()

    for output in (tracer, listing):
        assert {attach["pid"]: attach["runtime"] for attach in output.records("attach")} == chosen
        assert output.records("skip") == []
    assert {pause["pid"] for pause in tracer.records("pause", kind="full")} == chosen.keys()


@ONE_RUNTIME
@pytest.mark.parametrize("damage", [
    pytest.param(lambda whole: b"not a library\n" * 1000, id="text"),
    pytest.param(lambda whole: whole[:64], id="header-only"),
    pytest.param(lambda whole: whole[:len(whole) // 2], id="truncated"),
    pytest.param(lambda whole: whole[:4096] + whole[:4095:-1], id="scrambled"),
    pytest.param(lambda whole: whole.replace(b"DotNETRuntime:", b"SomethingElse:"), id="no-tracepoints"),
])
def test_damaged_library_is_skipped_and_tracing_goes_on(stage, host, runtime, damage):
    library = stage.directory / "libcoreclr.so"
    library.write_bytes(damage(runtime.libcoreclr.read_bytes()))
    tracer = stage.trace_all(host)
    assert tracer.wait_for("skip", pid=host.pid_of(stage.mapper(library, inside=host)))["reason"]

    tracer.wait_for("attach", pid=host.pid_of(stage.dotnet(runtime, inside=host)))
    tracer.interrupt()
    assert len(tracer.records("skip")) == len(tracer.records("attach")) == 1
