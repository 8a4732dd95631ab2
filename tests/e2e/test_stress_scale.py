"""Nothing is lost or left over with many processes, threads or pauses. The benchmarks have the costs."""
import json

from harness import jdks, locks, oracle, scale, why
from harness.jvm import NO_PERIODIC_SAFEPOINTS
from harness.process import wait_until

MAX_PROCESSES = 1024
MAX_HANGS = 64
MAX_STACKS = 128
MAX_WAITERS = 1024


def test_many_jvms_at_once(stage, host):
    tracer = stage.trace_all(host)
    jvms = [stage.jvm(collector=jdks.G1, inside=host) for _ in range(scale.size(10, 100))]
    pids = [host.pid_of(jvm) for jvm in jvms]
    tracer.wait_for("attach", nth=len(jvms))
    for command in (oracle.MARK, "churn 40", "gc 1"):
        for jvm in jvms:
            jvm.begin(command)
    for jvm in jvms:
        jvm.wait_done()
        jvm.finish()
    tracer.wait_for("detach", nth=len(jvms))
    records = tracer.records()
    for jvm, pid in zip(jvms, pids):
        pauses = [record for record in records if record["type"] == "pause" and record["pid"] == pid]
        oracle.assert_pauses_equal(pauses, jvm.logged_safepoints(), jvm.jdk.major)
    # With so many busy threads for each core, the tracer can get no CPU for a second. Details then give way.
    may_give_way = ("gc_details", "evidence") if len(jvms) > 10 else ()
    assert [lost for lost in tracer.losses() if lost["what"] not in may_give_way] == []


def test_many_threads(stage):
    log = stage.blocked_log()
    jvm = stage.jvm(flags=why.gc_log_flags(jdks.SYSTEM, log.path))
    jvm.do(f"threads {scale.size(500, 5000)} 0")
    tracer = stage.trace(jvm, *why.STALL)
    jvm.do(oracle.MARK, "safepoints 20")
    log.block()
    jvm.begin("gc 1")
    writer = log.wait_for_writer(jvm)
    why.assert_writing(why.wait_for_stall(tracer, "pause")["why"]["thread"], writer, log.path)
    wait_until(lambda: log.unblock() or jvm.is_done(), "the JVM has caught up")
    jvm.finish()
    oracle.assert_traced_exactly(tracer, jvm)


def test_safepoints_as_fast_as_a_jvm_can_make_them(stage):
    """The quick size fits in the ring buffer, so it passes however little CPU the tracer gets."""
    jvm = stage.jvm(flags=NO_PERIODIC_SAFEPOINTS)
    recording = stage.directory / "run.jsonl.gz"
    tracer = stage.trace(jvm, "-q", "-o", recording)
    for _ in range(scale.size(1, 40)):
        jvm.do("safepoints 5000")
    jvm.finish()
    tracer.finish()

    logged = [safepoint.total_ns for safepoint in oracle.since_mark(jvm.logged_safepoints())]
    summary = tracer.only("summary")
    assert (summary["pauses"], summary["total_ns"], tracer.losses()) == (len(logged), sum(logged), [])
    report = stage.tracer("report", "--json", "-q", recording)
    report.finish()
    assert report.losses() == []


def entries_in_maps(held):
    """But for the two caches, whose old entries are pushed out by new ones."""
    maps = [json.loads(scale.bpftool("-j", "map", "show", "id", str(number)).stdout)
            for kind, number in held.bpf_objects if kind == "map"]
    tables = [table for table in maps if table["type"] == "hash"]
    assert tables
    return sum(len(json.loads(scale.bpftool("-j", "map", "dump", "id", str(table["id"])).stdout))
               for table in tables)


def test_short_lived_jvms_leave_nothing_behind(stage, host):
    tracer = stage.trace_all(host, "-q", "--listen", "0", "-o", stage.new_path("recording"))

    def run_jvm(number):
        jvm = stage.jvm(collector=jdks.G1, log=None, inside=host)
        tracer.expect(lambda line: line.startswith('{"type":"attach"'), "attach", nth=number)
        jvm.do("gc 1")
        jvm.finish()

    # Taken while the first scan of /proc may still have a thread, so the end may have less.
    before, count = scale.holdings(tracer), scale.size(20, 1000)
    for number in range(1, count + 1):
        run_jvm(number)
    tracer.wait_for("detach", nth=count)

    def is_as_before():
        now = scale.holdings(tracer)
        return (now.threads <= before.threads and now.descriptors <= before.descriptors
                and now.bpf_objects == before.bpf_objects and entries_in_maps(now) == 0)

    wait_until(is_as_before, f"the tracer holds no more than {before}", every_s=0.05)
    assert all(summary["pauses"] >= 1 for summary in tracer.records("summary"))


def test_process_past_the_limit_is_skipped_aloud(stage, host):
    script = f"for i in $(seq {MAX_PROCESSES + 3}); do sleep 1000 & echo $!; done; exec cat"
    sleepers = stage.process(["sh", "-c", script], inside=host)
    sleepers.expect(lambda line: True, "pid", nth=MAX_PROCESSES + 3)
    tracer = stage.trace_all(host, "-p", ",".join(sleepers.stdout.lines))
    tracer.wait_for("attach", nth=MAX_PROCESSES)
    tracer.interrupt()
    skipped = {record["pid"]: record["reason"] for record in tracer.records("skip")}
    assert len(skipped) == 3 and all("limit of 1024" in reason for reason in skipped.values())


def test_hangs_past_the_limit_are_counted(stage):
    jvm = stage.contender()
    tracer = stage.trace(jvm, *why.STALL)
    jvm.do(*(f"sleep crew{number} 2 reentrant 600000000" for number in range(MAX_HANGS + 6)))

    def count():
        waiters = {stall["waiter"]["tid"] for stall in tracer.records("stall", what="lock")}
        return len(waiters), sum(lost["count"] for lost in tracer.records("lost", what="stalls"))

    wait_until(lambda: count()[0] >= MAX_HANGS and count()[1] >= 6, "all are accounted for", every_s=0.1)


def test_threads_past_a_stalls_limit_are_counted(stage):
    jvm = stage.contender()
    tracer = stage.trace(jvm, *why.STALL)
    jvm.do(f"sleep crew {MAX_STACKS + 11} reentrant 600000000")

    def has_all(stall):
        shown = sum(thread.get("count", 1) for thread in stall["threads"])
        return (shown, stall.get("threads_omitted")) == (1 + MAX_STACKS, 10)

    wait_until(lambda: any(map(has_all, tracer.records("stall", what="lock"))),
               "a stall has the holder, and shows or counts every waiter", every_s=0.1)


def test_waiters_become_a_lower_bound_when_threads_cannot_be_told_apart(stage):
    jvm = stage.contender()
    tracer = locks.watch(stage, jvm)
    jvm.do("sleep few 3 reentrant 1000")
    assert "waiters_is_lower_bound" not in tracer.wait_for("lock", kind="juc")
    jvm.do("stop few", f"sleep many {MAX_WAITERS + 10} reentrant 100")
    tracer.wait_for("lock", kind="juc", waiters_is_lower_bound=True)
    tracer.interrupt()
    assert tracer.only("summary")["locks"][0]["waiters_is_lower_bound"] is True
