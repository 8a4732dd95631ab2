"""--listen: where it serves, what it counts, and that no client can hold it up."""
import contextlib
import math
import os
import shutil
import socket
from pathlib import Path

import pytest

from harness import dotnets, jdks, metrics, oracle, why
from harness.jvm import NO_PERIODIC_SAFEPOINTS
from harness.metrics import LISTEN, Endpoint
from harness.process import wait_until
from harness.workloads import PUPPET

BOUNDS = [float(f"{step}e{power}") for power in range(-5, 2) for step in (1, 2.5, 5)][1:] + [100, math.inf]
HISTOGRAMS = {"pause_seconds", "time_to_safepoint_seconds", "cycle_seconds", "cycle_max_pause_seconds",
              "alloc_stall_seconds", "lock_wait_seconds"}


def assert_promtool_accepts(stage, scrape):
    promtool = stage.process(["promtool", "check", "metrics"])
    promtool.send(scrape.text)
    promtool.finish()


def quiet_jvm(stage, **options):
    """It pauses only when told to, and runs no command for long enough to be compiled."""
    return stage.jvm(flags=[*NO_PERIODIC_SAFEPOINTS, "-Xint"], **options)


def serve_host(stage, host, *arguments):
    return Endpoint(stage.trace_all(host, *LISTEN, *arguments))


def listening_addresses(process):
    """In the kernel's hexadecimal, from the process's own descriptors."""
    sockets = set()
    for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            sockets.add(os.readlink(descriptor))
    rows = [line.split() for table in Path(f"/proc/{process.pid}/net").glob("tcp*")
            for line in table.read_text().splitlines()[1:]]
    return [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]


def test_bare_port_is_on_loopback_alone(stage):
    endpoint = Endpoint(stage.trace(stage.process(["cat"]), "--listen", 0))
    assert listening_addresses(endpoint.tracer) == [f"0100007F:{endpoint.port:04X}"]


def test_nothing_listens_unless_asked(stage):
    assert listening_addresses(stage.trace(stage.process(["cat"]))) == []


def test_paths(stage):
    endpoint = metrics.serve(stage, stage.process(["cat"]))
    statuses = {"/healthz": 200, "/metrics": 200, "/metrics?x=1": 200, "/nothing": 404, "/metrics/x": 404}
    assert {path: endpoint.get(path)[0].status for path in statuses} == statuses
    assert endpoint.get("/metrics")[0].getheader("Content-Type").startswith("text/plain; version=0.0.4")


def test_port_in_use(stage):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        tracer = stage.tracer("-p", stage.process(["cat"]).pid, "--listen", port)
        assert tracer.wait() == 1
    message, = tracer.stderr.lines
    assert str(port) in message and "in use" in message
    assert tracer.stdout.lines == []


@pytest.mark.parametrize("arguments", [(), ("--min", "1h"), ("-q",)], ids=["plain", "min", "quiet"])
def test_histograms_equal_the_log_whatever_is_printed(stage, host, arguments):
    jvm = quiet_jvm(stage, inside=host)
    endpoint = serve_host(stage, host, *arguments)
    endpoint.wait_for_total(1, "target_info", state="traced", pid=str(host.pid_of(jvm)), collector="Serial")
    oracle.exercise(jvm)
    log = oracle.since_mark(jvm.logged_safepoints())
    scrape = endpoint.wait_for_total(len(log), "pause_seconds_count", process_name=PUPPET, runtime="jvm")

    for name, lengths in (("pause_seconds", [safepoint.total_ns / 1e9 for safepoint in log]),
                          ("time_to_safepoint_seconds", [safepoint.ttsp_ns / 1e9 for safepoint in log])):
        assert scrape.total(f"{name}_sum") == pytest.approx(sum(lengths))
        for bound in BOUNDS:
            assert sum(bucket.value for bucket in scrape.select(f"{name}_bucket")
                       if float(bucket.labels["le"]) == bound) == sum(length <= bound for length in lengths)
    assert scrape.total("pause_seconds_count", kind="full") == 2
    assert scrape.total("pause_verdict_seconds_total") == pytest.approx(scrape.total("pause_seconds_sum"))
    endpoint.tracer.interrupt()
    assert len(endpoint.tracer.records("pause")) == (0 if arguments else len(log))


def test_every_histogram_is_there_from_the_attach_with_the_same_buckets(stage):
    scrape = metrics.serve(stage, stage.jvm(collector=jdks.ZGC)).scrape()
    assert_promtool_accepts(stage, scrape)
    for name in HISTOGRAMS:
        counts = scrape.select(f"{name}_count")
        assert counts, name
        for count in counts:
            buckets = scrape.select(f"{name}_bucket", **count.labels)
            assert [float(bucket.labels["le"]) for bucket in buckets] == BOUNDS
    assert scrape.total("alloc_stall_seconds_count") == 0
    assert {sample.name for sample in scrape.samples if "pid" in sample.labels} == {"target_info"}


def test_gauge_rises_while_a_pause_is_blocked(stage):
    log = stage.blocked_log()
    jvm = stage.jvm(log=None, flags=[*why.gc_log_flags(jdks.SYSTEM, log.path), *NO_PERIODIC_SAFEPOINTS])
    endpoint = metrics.serve(stage, jvm)
    log.block()
    jvm.begin("gc 1")
    log.wait_for_writer(jvm)

    def age(scrape):
        return scrape.only("pause_in_progress_seconds").value

    first = endpoint.wait_until(age, "the pause shows")
    later = endpoint.wait_until(lambda scrape: age(scrape) > age(first) + 0.2, "it has grown")
    assert later.total("pause_seconds_count", kind="full") == 0
    wait_until(lambda: log.unblock() or jvm.is_done(), "the JVM has caught up")
    ended = endpoint.wait_for_total(1, "pause_seconds_count", kind="full")
    assert ended.total("pause_seconds_sum") > age(later)
    endpoint.wait_until(lambda scrape: age(scrape) == 0, "the gauge is back at 0")


def assert_moves_during_one_collection(endpoint, begin, gauge, count):
    """A collection may be over before two scrapes have met it, so this begins as many as it takes."""
    def has_moved():
        counted, during = endpoint.scrape().total(count), []

        def is_over(scrape):
            if scrape.total(count) == counted and scrape.only(gauge).value:
                during.append((scrape.only(gauge).value, scrape.only("gc_cpu_seconds_total").value))
            return scrape.total(count) > counted

        begin()
        endpoint.wait_until(is_over, "the collection ends")
        return during and all(last > first + 0.05 for first, last in zip(during[0], during[-1]))

    wait_until(has_moved, f"{gauge} and GC CPU both rise within one collection")


def test_gc_cpu_moves_during_a_jvm_pause(stage):
    jvm = stage.jvm(flags=["-Xmx512m", "-Xms512m", *NO_PERIODIC_SAFEPOINTS])
    jvm.do("ring 22")
    assert_moves_during_one_collection(metrics.serve(stage, jvm), lambda: jvm.begin("gc 1"),
                                       "pause_in_progress_seconds", "pause_seconds_count")


@pytest.mark.parametrize("runtime", [dotnets.NEWEST])
def test_gc_cpu_moves_during_a_dotnet_background_gc(stage, runtime):
    program = stage.dotnet(runtime)
    program.do("retain 3000")
    assert_moves_during_one_collection(metrics.serve(stage, program), program.begin_background_gc,
                                       "cycle_in_progress_seconds", "cycle_seconds_count")


def test_replicas_are_summed_and_their_exit_takes_nothing_away(stage, host):
    replicas = [quiet_jvm(stage, inside=host) for _ in range(2)]
    other = quiet_jvm(stage, inside=host, main=["-jar", stage.jar("other.jar")])
    endpoint = serve_host(stage, host)
    endpoint.wait_for_total(3, "target_info")
    for number, jvm in enumerate([*replicas, other], 1):
        jvm.do(oracle.MARK, "churn 20", f"gc {number}")
    before = endpoint.wait_for_total(1 + 2, "pause_seconds_count", process_name=PUPPET, kind="full")
    assert before.only("gc_cpu_seconds_total", process_name=PUPPET).value > 0

    for left, jvm in ((1, replicas[0]), (0, replicas[1])):
        jvm.finish()
        after = endpoint.wait_until(lambda scrape: scrape.total("target_info", process_name=PUPPET) == left,
                                    "the exit shows")
        values = {sample.series: sample.value for sample in after.samples}
        for sample in before.samples:
            if sample.name.endswith(("_total", "_count", "_sum", "_bucket")):
                assert values[sample.series] >= sample.value, sample
        before = after
    logged = sum(len(oracle.since_mark(jvm.logged_safepoints())) for jvm in replicas)
    endpoint.wait_for_total(logged, "pause_seconds_count", process_name=PUPPET)

    successor = quiet_jvm(stage, inside=host)
    endpoint.wait_for_total(1, "target_info", process_name=PUPPET)
    successor.do("gc 4")
    endpoint.wait_for_total(1 + 2 + 4, "pause_seconds_count", process_name=PUPPET, kind="full")


def test_hostile_names_stay_label_text(stage):
    name = 'evil"} 1\ngcpausesnoop_forged{a="\\n\\.jar'
    jvm = stage.jvm(main=["-jar", stage.jar(name)])
    # These two differ only in bytes that are not UTF-8, which must not make one series appear twice.
    cats = [stage.process([shutil.copy("/bin/cat", stage.directory / os.fsdecode(raw))])
            for raw in (b"bad\xff", b"bad\xfe")]
    endpoint = metrics.serve(stage, jvm, "-p", ",".join(str(cat.pid) for cat in cats))
    scrape = endpoint.wait_for_total(3, "target_info")

    assert_promtool_accepts(stage, scrape)
    names = {int(info.labels["pid"]): info.labels["process_name"] for info in scrape.select("target_info")}
    assert names[jvm.pid] == name.replace("\n", "\\x0a")
    assert all(names[cat.pid].startswith("bad") for cat in cats)
    assert scrape.select("forged") == []


def test_stuck_clients_delay_nothing(stage):
    jvm = quiet_jvm(stage)
    endpoint = metrics.serve(stage, jvm)
    request = b"GET /metrics HTTP/1.1\r\nHost: tracer\r\n\r\n"
    # The answers to these are more than a socket's buffers can take, so the server's write must wait.
    largest_buffer = int(Path("/proc/sys/net/ipv4/tcp_wmem").read_text().split()[2])
    unread = request * (2 * largest_buffer // len(endpoint.scrape().text))

    with contextlib.ExitStack() as cleanup:
        clients = [cleanup.enter_context(socket.socket()) for _ in range(3)]
        for client, sent in zip(clients, (b"", request[:-2], unread)):
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.connect(("127.0.0.1", endpoint.port))
            client.sendall(sent)
        assert clients[2].recv(12, socket.MSG_PEEK) == b"HTTP/1.1 200"
        for count in range(1, 6):
            jvm.do("gc 1")
            endpoint.tracer.wait_for("pause", count, kind="full")
            endpoint.wait_for_total(count, "pause_seconds_count", kind="full")

        # It is still served, so the others did not get their turn by its being timed out.
        clients[1].sendall(request[-2:])
        assert clients[1].recv(12, socket.MSG_WAITALL) == b"HTTP/1.1 200"
        endpoint.tracer.interrupt()
