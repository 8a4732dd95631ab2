"""Node.js's pauses equal --trace-gc, and what blocks its event loop is named."""
import contextlib
import json
import os
import shutil
import signal
import socket
import sys
from pathlib import Path

import pytest

from harness import disturb, nodes, why
from harness.process import run, wait_until

BLOCKED = {"finding": "event_loop_blocked", "state": "open"}


def pytest_generate_tests(metafunc):
    """`build` is the oldest and the newest, and `one_build` the newest. With --all-pairs each is all.
    Where there is only the system's, each is that."""
    for name, usual in (("build", [nodes.OLDEST, nodes.NEWEST]), ("one_build", [nodes.NEWEST])):
        if name in metafunc.fixturenames:
            if all(build.why_missing for build in usual):
                usual = [nodes.SYSTEM]
            builds = nodes.ALL if metafunc.config.getoption("all_pairs") else usual
            metafunc.parametrize(name, builds, ids=str)


def require(build):
    if build.why_missing:
        pytest.skip(build.why_missing)


@pytest.fixture
def start(stage):
    with contextlib.ExitStack() as started:
        def start(build, *flags, **options):
            require(build)
            node = started.enter_context(nodes.Node(build, stage.new_path("release"), *flags, **options))
            node.wait_ready()
            if not options.get("arguments"):
                node.do("idle 1")
            return node
        yield start


def rounds_to(number, text):
    return abs(number - float(text)) <= 0.5001 * 10 ** -len(text.partition(".")[2])


def agrees(pause, line):
    return (pause["kind"] == line.kind and rounds_to(pause["total_ns"] / 1e6, line.ms)
            and rounds_to(pause["heap_before_bytes"] / 2**20, line.before_mb)
            and rounds_to(pause["heap_after_bytes"] / 2**20, line.after_mb) and pause["cause"] in line.rest)


def between_requests(items, is_request):
    """From the first call of gc() to the last. V8 also collects before the attach."""
    marks = [index for index, item in enumerate(items) if is_request(item)]
    return items[marks[0]:marks[-1] + 1]


def trace_commands(stage, node, *commands, arguments=(), collections=0):
    """It repeats them until there have been so many collections. There are fewer on a slow machine."""
    tracer = stage.trace(node, *arguments)
    node.do("gc")
    before = len(node.collections())
    wait_until(lambda: node.do(*commands) is not None and len(node.collections()) - before >= collections,
               "there have been enough collections")
    node.do("gc")
    node.finish()
    tracer.finish()
    assert not tracer.losses()
    return (tracer, between_requests(tracer.records("pause"), lambda pause: pause["cause"] == "testing"),
            between_requests(node.collections(), lambda line: " testing" in line.rest))


def test_pauses_equal_trace_gc(stage, start, build):
    node = start(build, "--trace-gc", "--max-old-space-size=96", "--max-semi-space-size=4")
    tracer, pauses, lines = trace_commands(stage, node, "churn 2500", "idle 20", collections=20)
    assert len(pauses) == len(lines) > 20
    for pause, line in zip(pauses, lines):
        assert agrees(pause, line), (pause, line)
        assert "thread" not in pause
        why.assert_consistent(pause)
    assert {"Scavenge", "Mark-Compact", "Incremental Mark-Compact"} == {pause["op"] for pause in pauses}
    assert nodes.frame_of("collectNow") in pauses[0]["requester"]["stack"]

    attach, summary = tracer.only("attach"), tracer.only("summary")
    assert (attach["runtime"], attach["name"], attach["heap_limit_bytes"]) == ("node", "puppet.js", 96 << 20)
    assert f"v{attach['runtime_version']}" == run(build.program, "--version")
    assert {each["feature"] for each in summary["unwatched"]} - {"event_loop_timers"} == {
        "marking_steps", "worker_threads"}
    assert summary["verdicts_ns"].get("unknown", 0) < summary["total_ns"] / 2


def test_light_sees_the_same_pauses(stage, start, one_build):
    node = start(one_build, "--trace-gc", "--max-semi-space-size=4")
    _, pauses, lines = trace_commands(stage, node, "churn 600", arguments=("--light", "--slow", "30s"),
                                      collections=5)
    assert len(pauses) == len(lines) > 5 and all(map(agrees, pauses, lines))


def test_a_workers_pauses_are_its_own(stage, start, build):
    node = start(build, "--trace-gc")
    recording = stage.new_path("recording")
    tracer, pauses, lines = trace_commands(stage, node, "workers 2", arguments=("-o", recording))
    assert len(pauses) == len(lines)
    for pause in pauses:
        assert any(agrees(pause, line) for line in lines), pause
    tids = {pause["thread"]["tid"] for pause in pauses if "thread" in pause}
    assert len(tids) == 2 and node.pid not in tids

    own = [pause["total_ns"] for pause in tracer.records("pause") if "thread" not in pause]
    report = stage.tracer("report", "--json", recording)
    report.finish()
    for summary in (tracer.only("summary"), report.only("summary")):
        assert (summary["pauses"], summary["total_ns"], summary["max_ns"]) == (len(own), sum(own), max(own))


def test_what_blocks_the_loop_is_named_while_it_does(stage, start, build):
    node = start(build)
    tracer = stage.trace(node)
    blocks = {"hotLoop": None, "größe": None, "parseOrders": "JSON.parse", "runTool": "execFileSync",
              "checkAddress": "a regular expression", "hashPassword": "pbkdf2Sync", "setTimers": None,
              "spinPromises": None}
    if any(each["feature"] == "event_loop_timers" for each in tracer.only("attach")["missing"]):
        del blocks["setTimers"]
    for function, call in blocks.items():
        node.block(function)
        frame = nodes.frame_of(function)

        def names_it(line):
            record = json.loads(line)
            return (record.get("finding") == "event_loop_blocked" and f" in {frame}." in record["text"]
                    and (not call or f"by {call} in" in record["text"]))

        tracer.expect(names_it, f"finding about {function}")
        assert not node.is_done()
        node.release()
        node.wait_done()
    tracer.interrupt()
    assert len(tracer.records("finding", **BLOCKED)) == len(blocks)


def get(port, path):
    connection = socket.create_connection(("127.0.0.1", port))
    connection.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
    return connection


def test_a_server_is_healthy_until_a_handler_blocks(stage, start, build):
    node = start(build)
    port = node.do("serve")
    tracer = stage.trace(node, "--stall", "500ms")
    for _ in range(300):
        with get(port, "/") as connection:
            assert connection.recv(12) == b"HTTP/1.1 200"
    node.do("busy 700", "idle 700")
    assert not tracer.records("finding") and not tracer.records("stall")
    with get(port, "/report"):
        finding = tracer.wait_for("finding", **BLOCKED)
        stall = tracer.wait_for("stall", what="event_loop")
    assert nodes.frame_of("hotLoop") in finding["text"]
    assert nodes.frame_of("handle") in stall["threads"][0]["stack"]


def test_a_long_turn_of_brief_callbacks_is_no_block(stage, start, build):
    node = start(build)
    port = node.do("serve")
    tracer = stage.trace(node)
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(socket.create_connection(("127.0.0.1", port))) for _ in range(100)]
        for _ in range(3):
            node.send_signal(signal.SIGSTOP)  # So that one turn finds all the requests.
            for connection in connections:
                connection.sendall(b"HEAD /brief HTTP/1.1\r\nHost: test\r\n\r\n")
            node.send_signal(signal.SIGCONT)
            assert all(connection.recv(4096).startswith(b"HTTP/1.1 200") for connection in connections)
    tracer.interrupt()
    assert not tracer.records("finding", finding="event_loop_blocked")


def test_a_deep_stack_is_cut_short(stage, start, one_build):
    node = start(one_build)
    tracer = stage.trace(node)
    node.block("descend")
    thread = tracer.wait_for("stall", what="event_loop")["threads"][0]
    assert nodes.frame_of("hotLoop") in thread["stack"] and thread["stack_truncated"]
    assert thread["stack"][-1] == nodes.frame_of("descend")


def test_start_up_is_no_finding(stage, start, build):
    node = start(build, arguments=["--slow-start"])
    tracer = stage.trace(node, "--stall", "300ms")
    stall = tracer.wait_for("stall", what="event_loop")
    tracer.interrupt()
    assert stall["op"] == "start-up" and stall["elapsed_is_lower_bound"]
    assert nodes.frame_of("hotLoop") in stall["threads"][0]["stack"]
    assert not tracer.records("finding")


def test_a_slow_main_module_is_start_up_too(stage, build):
    require(build)
    module = stage.directory / "main.mjs"
    module.write_text('console.log("ready"); for (;;);')
    node = stage.process([build.program, module])
    node.expect(lambda line: line == "ready", '"ready"')
    assert stage.trace(node, "--stall", "300ms").wait_for("stall", what="event_loop")["op"] == "start-up"


def test_a_long_collection_is_a_pause_and_no_blocked_loop(stage, start, one_build):
    node = start(one_build)
    node.do("hoard 1500")
    tracer = stage.trace(node, "--stall", "20ms", "--slow", "60ms")

    def is_long_and_seen():
        """A pause can be over before the tracer next looks."""
        node.do("gc")
        return tracer.records("stall", what="pause") and any(
            pause["total_ns"] > 60e6 for pause in tracer.records("pause"))

    wait_until(is_long_and_seen, "a long pause, and a stall")
    tracer.interrupt()
    assert not tracer.records("finding", finding="event_loop_blocked")


def test_a_suspended_thread_is_called_that(stage, start, one_build):
    node = start(one_build)
    tracer = stage.trace(node, "--stall", "300ms")
    node.block("hotLoop")
    tracer.wait_for("stall", what="event_loop")
    node.send_signal(signal.SIGSTOP)
    tracer.expect(lambda line: json.loads(line).get("why", {}).get("verdict") == "suspended", "suspension")


@pytest.mark.cgroup("cpu")
def test_a_throttled_thread_is_not_blamed(stage, start, one_build):
    group = stage.cgroup("cpu")
    node = start(one_build, wrapper=group.wrapper)
    tracer = stage.trace(node, "--stall", "500ms")
    with disturb.quota(group, 5, 100):
        node.block("hotLoop")
        stall = tracer.wait_for("stall", what="event_loop")
    assert stall["why"]["verdict"] == "cpu_throttled"
    assert not tracer.records("finding", finding="event_loop_blocked")


def test_a_full_heap_is_found_before_the_process_dies(stage, start, build):
    node = start(build, "--max-old-space-size=48", "--max-semi-space-size=1", wrapper=["prlimit", "--core=0"])
    tracer = stage.trace(node)
    node.begin("leak")
    finding = tracer.wait_for("finding", finding="heap_full", state="open")
    assert node.wait() == -signal.SIGABRT and "heap out of memory" in node.stderr.text
    tracer.finish()
    assert "of 48.0M" in finding["text"] and "--max-old-space-size" in finding["cure"]
    # Collections went on after it.
    records = tracer.records()
    assert sum(each["type"] == "pause" for each in records[records.index(finding):]) > 1


def test_a_command_is_traced_from_its_start(stage, build):
    require(build)
    tracer = stage.tracer("--json", "--runtime", "node", "--", build.program, "--expose-gc",
                          "--max-old-space-size=64", "-e", "setInterval(gc, 20)")
    tracer.wait_for("pause", cause="testing")
    attach = tracer.only("attach", runtime="node")
    os.kill(attach["pid"], signal.SIGTERM)
    tracer.wait()
    assert attach["heap_limit_bytes"] == 64 << 20 and not tracer.records("skip")


def test_it_is_listed(stage, start, one_build):
    node = start(one_build, "--max-old-space-size=80")
    listing = stage.tracer("list", "--json", "-p", node.pid)
    listing.finish()
    assert listing.only("attach", runtime="node", collector="V8")["heap_limit_bytes"] == 80 << 20


def skip_reason(stage, process):
    return stage.tracer("--json", "-p", process.pid).wait_for("skip", runtime="node")["reason"]


def test_a_stripped_build_is_skipped(stage, start):
    require(nodes.NEWEST)
    library = next((nodes.NEWEST.program.parents[1] / "lib").glob("libnode.so.*"))
    run("strip", "-o", stage.directory / library.name, library)
    node = start(nodes.NEWEST, wrapper=["env", f"LD_PRELOAD={stage.directory / library.name}"])
    assert "not stripped" in skip_reason(stage, node)


def test_code_on_large_pages_is_skipped(stage, start):
    node = start(nodes.SYSTEM, "--use-largepages=on")
    if node.stderr.lines or "libnode" in Path(f"/proc/{node.pid}/maps").read_text():
        pytest.skip("this build, or this kernel, does not move code to large pages")
    assert "--use-largepages" in skip_reason(stage, node)


def test_another_program_of_that_name_is_skipped(stage):
    require(nodes.NEWEST)
    program = shutil.copy(Path(sys.executable).resolve(), stage.directory / "node")
    process = stage.process([program, "-c", "while True: pass"])
    assert "is not Node.js" in skip_reason(stage, process)
