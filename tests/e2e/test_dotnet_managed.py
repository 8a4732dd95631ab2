""".NET's managed stacks, locks and heap equal the program's own account."""
import re

import pytest

from harness import disturb, dotnet_apps, dotnets, locks, why, workloads
from harness.dotnets import CONDA, SERVER, WORKSTATION
from harness.versions import cases

CLASSES = {"monitor": "Shop.Ledger", "lock": "System.Threading.Lock",
           "rwlock": "System.Threading.ReaderWriterLockSlim", "semaphore": "System.Threading.SemaphoreSlim"}
NOTHING_IS_SLOW = ("--slow", "1m")


def skip_if_lacking(runtime, sort):
    if sort == "lock" and runtime.major < 9:
        pytest.skip("System.Threading.Lock came with .NET 9")


def assert_stacks_are_true(program, tracer):
    count = program.do("scene stacks")
    stall = why.wait_for_stall(tracer, "lock", waiters=count - 1)
    truths = [line.split()[1:] for line in program.stdout.lines if line.startswith("stack ")]
    assert (stall["lock"], stall["kind"], len(stall["threads"])) == ("Shop.Ledger", "monitor", count)
    assert stall["holder"]["name"] == "a-name-longer-than-the-kernel's-0"
    stacks = []
    for thread in stall["threads"]:
        assert not thread["stack_truncated"], thread
        # The program prints its stack just before it waits, and a P/Invoke is no frame to it.
        waiting = re.compile(r"System.Threading.(Monitor|Thread.Sleep)|Shop.Scenes.Sleep|\[")
        stacks.append([frame for frame in thread["stack"] if not waiting.match(frame)])
    assert sorted(stacks) == sorted([frame for frame in frames if frame != "Shop.Scenes.qsort"]
                                    for _, *frames in truths)
    return {thread["tid"] for thread in stall["threads"]}, {int(tid) for tid, *_ in truths}


@pytest.mark.parametrize("runtime", CONDA.values())
def test_stacks_equal_stack_trace(stage, runtime):
    program = stage.dotnet(runtime)
    seen, true = assert_stacks_are_true(program, stage.trace(program, *why.STALL))
    assert seen == true


@pytest.mark.parametrize("runtime", [dotnets.SDK])
def test_single_file_program_in_a_pid_namespace(stage, host, runtime):
    tracer = stage.trace_all(host, *why.STALL)
    program = stage.dotnet(runtime, main=[dotnet_apps.single_file(stage.new_path("app"))],
                           inside=stage.namespace(host))
    attach = tracer.wait_for("attach")
    assert (attach["missing"], attach["runtime_version"]) == ([], runtime.framework.name)
    assert_stacks_are_true(program, tracer)


@pytest.mark.parametrize("runtime, sort", cases(CONDA, ((6, 10), "monitor"), ((9,), "lock"), ((8,), "rwlock"),
                                                ((10,), "semaphore")))
def test_waits_equal_the_programs_own_count(stage, runtime, sort):
    skip_if_lacking(runtime, sort)
    program = stage.dotnet(runtime)
    program.do(f"scene contend {sort} 50")
    tracer = stage.trace(program)
    before = program.do("scene contentions")
    waited_ns = program.do(f"scene contend {sort} 1500")
    contentions = program.do("scene contentions") - before
    tracer.interrupt()

    assert tracer.records("pause", kind="young")
    lock, = [lock for lock in tracer.only("summary")["locks"] if lock["lock"] == CLASSES[sort]]
    assert lock["total_ns"] == pytest.approx(waited_ns, rel=0.05)
    assert lock["waiter"]["name"].startswith("clerk-")
    assert any("<Contend>" in frame for frame in lock["waiter"]["stack"])
    if sort != "semaphore":
        assert any("<Contend>" in frame for frame in lock["holder"]["stack"])
    if sort == "monitor":
        assert lock["waits"] == pytest.approx(contentions, rel=0.05, abs=5)


@pytest.mark.parametrize("runtime, sort", cases(CONDA, ((6, 9), "monitor"), ((10,), "lock"),
                                                ((8,), "rwlock")))
def test_deadlock(stage, runtime, sort):
    skip_if_lacking(runtime, sort)
    program = stage.dotnet(runtime)
    tracer = stage.trace(program, *why.STALL)
    program.do(f"scene deadlock {sort}")
    finding = tracer.wait_for("finding")
    assert finding["finding"] == "deadlock"
    assert sorted(thread["name"] for thread in finding["threads"]) == ["pay", "refund"]
    for thread in finding["threads"]:
        assert "Shop.Scenes.Transfer" in thread["stack"] and thread["waits_for"] == CLASSES[sort]


@pytest.mark.parametrize("runtime", cases(CONDA, ((6, 10),)))
@pytest.mark.parametrize("is_tiered", [1, 0])
def test_what_was_stuck_before_the_attach_is_found(stage, runtime, is_tiered):
    program = stage.dotnet(runtime, wrapper=["env", f"DOTNET_TieredCompilation={is_tiered}"])
    program.do("scene abandon", "scene initialize", "scene deadlock rwlock")
    tracer = stage.trace(program, *why.STALL)
    assert why.wait_for_stall(tracer, "lock", owner_ended=True)["waiter"]["name"] == "heir"
    assert len(why.wait_for_stall(tracer, "lock", kind="managed")["deadlock"]) == 2
    tracer.expect(lambda line: "whose owner has ended" in line, "the finding")
    finding = tracer.wait_for("finding", finding="class_init")
    assert finding["lock"] == "Shop.Rates" and "Shop.Rates..cctor" in finding["threads"][0]["stack"]


@pytest.mark.parametrize("runtime", cases(CONDA, ((6, 10),)))
def test_idle_threads_are_no_contention(stage, runtime):
    program = stage.dotnet(runtime)
    program.do("scene idle")
    tracer = locks.watch(stage, program, *why.STALL)
    program.do("scene idle")
    locks.let_intervals_pass(tracer, 6)
    tracer.interrupt()
    assert tracer.records("stall") == tracer.records("finding") == []
    assert not [lock for lock in tracer.records("lock") if lock["kind"] in ("pool", "queue", "managed")]


@pytest.mark.parametrize("runtime", cases(CONDA, ((8,),)))
def test_loop_that_gives_its_permit_back_wants_a_pool(stage, runtime):
    program = stage.dotnet(runtime)
    tracer = stage.trace(program, *why.STALL)
    # Both sorts of loop wait at one depth, and neither is known when the other goes to sleep.
    with disturb.stopped(tracer):
        program.do("scene idle", "scene exhaust")
    assert tracer.wait_for("finding", finding="pool_exhausted")["waiter"]["name"] == "wanting"


@pytest.mark.parametrize("runtime", cases(CONDA, ((8,),)))
def test_blocked_console(stage, runtime):
    log = stage.blocked_log()
    program = stage.dotnet(runtime, wrapper=["sh", "-c", 'exec "$@" 2>"$0"', log.path])
    tracer = stage.trace(program, *why.STALL)
    log.block()
    program.begin("scene console")  # From .NET 9, its answer is stuck too.
    writer, = tracer.wait_for("finding", finding="logging_contention")["threads"]
    assert (writer["tid"], writer["blocked_in"], writer["path"]) == (
        log.wait_for_writer(program), "write", str(log.path))
    assert "Shop.Scenes.Print" in writer["stack"]
    why.wait_for_stall(tracer, "lock", logging=True, waiters=5)
    assert {finding["finding"] for finding in tracer.records("finding")} == {"logging_contention"}


@pytest.mark.parametrize("runtime, mode", cases(CONDA, ((6, 9), WORKSTATION), ((8, 10), SERVER)))
def test_sizes_equal_gc_memory_info(stage, runtime, mode):
    program = stage.dotnet(runtime, mode, wrapper=["env", "DOTNET_GCHeapHardLimit=40000000",
                                                   "DOTNET_GCDynamicAdaptationMode=0"])
    before = program.do("retain 600", "info")
    tracer = stage.trace(program, *NOTHING_IS_SLOW)
    for generation in (0, 1, 2):
        program.do("churn 40", "large 5", f"gc {generation}", "info")
    program.begin_background_gc()
    allocated = program.do("settle", "info", "gc 2", "info") - before
    tracer.interrupt()

    infos = [{key: int(value) for key, value in (pair.split("=") for pair in line.split()[1:])}
             for line in program.stdout.lines if line.startswith("info ")][1:]
    for info in infos:
        assert tracer.only("attach")["heap_limit_bytes"] == info.pop("limit") == 1 << 30
        record, = [record for record in tracer.records(gc_id=info["gc_id"]) if record.get("kind") != "cycle"]
        assert {key: record[key] for key in info} == info
    assert tracer.records("cycle")
    assert tracer.only("summary")["allocated_bytes"] == pytest.approx(allocated, rel=0.01)


@pytest.mark.cgroup("memory")
@pytest.mark.parametrize("runtime", [dotnets.NEWEST])
def test_limit_follows_the_container(stage, runtime):
    group = stage.cgroup("memory")
    limit_file, = [*group.path.glob("memory.max"), *group.path.glob("memory.limit_in_bytes")]
    limit_file.write_text(str(400 << 20))
    program = stage.dotnet(runtime, wrapper=group.wrapper)
    program.do("gc 0", "info")
    limit = int(program.stdout.text.partition("limit=")[2].split()[0])
    assert stage.trace(program).only("attach")["heap_limit_bytes"] == limit <= 400 << 20


@pytest.mark.parametrize("runtime, scene", cases(CONDA, ((8,), "spin"), ((6, 10), "fill")))
def test_thread_that_delays_a_suspension_is_named(stage, runtime, scene):
    program = stage.dotnet(runtime)
    program.do(f"scene {scene}", "gc 2")
    tracer = stage.trace(program, *NOTHING_IS_SLOW)

    def slow_pause():
        pause = tracer.wait_for("pause", gc_id=program.do("gc 0"))
        # A sample can land in the runtime's signal handler, where the stack ends.
        stack = pause["why"].get("thread", {}).get("stack", [])
        return pause["ttsp_ns"] > 20e6 and any(frame.startswith("Shop.") for frame in stack) and pause

    pause = next(filter(None, (slow_pause() for _ in range(60))))
    thread = pause["why"]["thread"]
    assert thread["name"] == "market-feed" and f"Shop.Scenes.{scene.title()}" in thread["stack"], pause
    assert pause["why"]["verdict"] in ("slow_to_safepoint", "cpu_contended"), pause
    assert "Puppet.Collect" in pause["requester"]["stack"] or "Puppet.Obey" in pause["requester"]["stack"]


@pytest.mark.parametrize("runtime, mode", cases(CONDA, ((6,), WORKSTATION), ((10,), SERVER)))
def test_allocation_that_waits_for_a_background_gc(stage, runtime, mode):
    program = stage.dotnet(runtime, mode)
    program.do("retain 4000")
    tracer = stage.trace(program, "--slow", "80ms")
    program.begin_background_gc()
    program.do("gc 2")  # It waits too, but not for memory.
    assert tracer.wait_for("pause", kind="full") and tracer.records("alloc_stall") == []
    took_ns = program.do("scene serialize")
    stall = tracer.wait_for("alloc_stall")
    tracer.interrupt()
    assert took_ns / 2 < max(each["total_ns"] for each in tracer.records("alloc_stall")) <= took_ns
    assert stall["thread"]["tid"] == program.pid
    assert tracer.records("finding", finding="allocation_stalls")


@pytest.mark.parametrize("runtime", cases(CONDA, ((6, 9),)))
def test_starved_pool_has_the_runtimes_own_backlog(stage, runtime):
    program = stage.dotnet(runtime)
    backlog = program.do("scene starve 100")
    tracer = stage.trace(program, *why.STALL)
    finding = tracer.wait_for("finding")
    assert finding["finding"] == "thread_pool_starved"
    assert "Task.Result in Scenes.Fetch" in finding["text"] and "await" in finding["cure"]
    stall = tracer.wait_for("stall", what="thread_pool")
    assert stall["waiters"] == backlog > 90
    assert all("Shop.Scenes.Fetch" in thread["stack"] for thread in stall["threads"]), stall


@pytest.mark.parametrize("runtime", [dotnets.CONDA[8]])
def test_unknown_version_keeps_its_pauses_and_says_what_it_lacks(stage, runtime):
    root = stage.new_path("dotnet")
    dotnet_apps.copy_with_version(runtime, root, b"77.")
    program = stage.dotnet(runtime, main=[root / "dotnet", workloads.assembly()])
    tracer = stage.trace(program, *why.STALL)
    program.do("scene deadlock monitor")
    assert "heap_after_bytes" not in tracer.wait_for("pause", gc_id=program.do("gc 2"), kind="full")
    tracer.interrupt()
    assert {each["feature"] for each in tracer.only("summary")["unwatched"]} >= {
        "managed_stacks", "managed_locks", "heap_bytes", "thread_pool", "late_thread"}


@pytest.mark.parametrize("runtime", [dotnets.CONDA[8]])
def test_version_whose_layout_is_not_as_stated_is_not_believed(stage, runtime):
    root = stage.new_path("dotnet")
    dotnet_apps.copy_with_version(runtime, root, b"9.0")
    tracer = stage.trace(stage.dotnet(runtime, main=[root / "dotnet", workloads.assembly()]))
    missing = {each["feature"] for each in tracer.only("attach")["missing"]}
    assert missing >= {"managed_stacks", "managed_locks"}
