"""Each fault of a Kestrel server under load is its first finding, with the method to blame."""
import pytest

from harness import kestrel
from harness.dotnets import WEB
from harness.versions import cases

# A machine that runs the load too stretches pauses, which is no fault of the server.
OF_THE_MACHINE = {"cpu_contended"}


def first_finding(stage, server, path, connections):
    kestrel.load(stage, server, "/ok", 1, seconds=1).finish()
    tracer = stage.trace(server)
    kestrel.load(stage, server, path, connections)
    return next(finding for finding in (tracer.wait_for("finding", nth, state="open") for nth in range(1, 9))
                if finding["finding"] not in OF_THE_MACHINE)


@pytest.mark.parametrize("runtime, path, connections, name, method", cases(
    WEB,
    ((10,), "/lock", 16, "lock_contention", "Locked"),
    ((8,), "/deadlock", 16, "deadlock", "Transfer"),
    ((9,), "/large", 2, "large_allocations", "Large"),
    ((10,), "/starve", 400, "thread_pool_starved", "Blocking"),
    ((6,), "/gc", 1, "explicit_gc", "Collect")))
def test_fault_is_the_first_finding(stage, runtime, path, connections, name, method):
    finding = first_finding(stage, kestrel.start(stage, runtime), path, connections)
    assert finding["finding"] == name, finding
    assert f"Server.{method}" in finding["threads"][0]["stack"] and f"Server.{method}" in finding["text"]


@pytest.mark.parametrize("runtime", cases(WEB, ((8,),)))
def test_leak_is_a_full_heap(stage, runtime):
    server = kestrel.start(stage, runtime,
                           wrapper=["prlimit", "--core=0", "env", "DOTNET_GCHeapHardLimit=8000000"])
    finding = first_finding(stage, server, "/leak", 2)
    assert finding["finding"] == "heap_full" and "of 128M" in finding["text"], finding
    assert "dotnet-gcdump" in finding["cure"]


@pytest.mark.parametrize("runtime", cases(WEB, ((6, 10),)))
def test_full_queue_of_the_console_logger(stage, runtime):
    log = stage.blocked_log()
    log.block()
    server = kestrel.start(stage, runtime, wrapper=["sh", "-c", 'exec "$@" 2>"$0"', log.path])
    finding = first_finding(stage, server, "/log", 8)
    assert finding["finding"] == "logging_contention" and "Server.Log" in finding["waiter"]["stack"], finding
    writer, = finding["threads"]
    assert (writer["tid"], writer["blocked_in"], writer["path"]) == (
        log.wait_for_writer(server), "write", str(log.path))
