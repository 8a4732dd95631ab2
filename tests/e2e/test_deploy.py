"""The unit and the DaemonSet leave the tracer all that it needs, and no capability that it does not."""
import gzip
import hashlib
import itertools
import json
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import deployment, dotnets, jdks, locks, oracle, paths, why, workloads
from harness.deployment import DaemonSet, Unit
from harness.metrics import Endpoint
from harness.process import run, wait_until

TENANT_UID = 65534
AS_TENANT = ["setpriv", f"--reuid={TENANT_UID}", f"--regid={TENANT_UID}", "--clear-groups"]
EVERYTHING = ("--json", "--min", "0us", *why.STALL, *locks.INTERVAL)
PERF_EVENT_UPROBES = {"GCPAUSESNOOP_NO_UPROBE_MULTI": "1"}


@pytest.fixture
def modern_kernel():
    if deployment.kernel_needs_sys_admin():
        pytest.skip("on this kernel the tracer also needs CAP_SYS_ADMIN")


def tenant_jvm(stage, inside, jdk=jdks.SYSTEM, wrapper=()):
    """Another user's JVM, from copies because the checkout may be private."""
    log = stage.new_path("safepoints")
    log.touch()
    shutil.chown(log, TENANT_UID)
    return stage.jvm(jdk, log=log, main=["-jar", stage.jar("tenant.jar")], inside=inside,
                     wrapper=[*wrapper, *AS_TENANT])


def assert_holds_only(tracer, uid, capabilities):
    status = dict(re.findall(r"(\w+):\t(.*)", Path(f"/proc/{tracer.pid}/status").read_text()))
    assert int(status["CapEff"], 16) == int(status["CapBnd"], 16) == deployment.capability_mask(capabilities)
    assert (status["Uid"].split(), status["NoNewPrivs"]) == ([str(uid)] * 4, "1")
    with pytest.raises(OSError, match="Read-only"):
        Path(f"/proc/{tracer.pid}/root/probe").touch()


def assert_sees_pauses(stage, host, tracer, earlier):
    """Of another user's JVMs: one from before the tracer, and one that starts in a container."""
    container, jdk = stage.container(host, jdks.SYSTEM)
    for jvm in (earlier, tenant_jvm(stage, container, jdk)):
        pid = host.pid_of(jvm)
        assert tracer.wait_for("attach", pid=pid)["missing"] == []
        oracle.exercise(jvm)
        oracle.assert_traced_exactly(tracer, jvm, pid)


def assert_sees_locks_and_stacks(stage, host, tracer):
    own_jar, libraries = workloads.locks_class_path().split(":", 1)
    main = ["-cp", f"{shutil.copy(own_jar, stage.directory)}:{libraries}", workloads.CONTENTION]
    container, jdk = stage.container(host, jdks.SYSTEM)
    log, jvm = stage.blocked_log(), stage.jvm(jdk, log=None, main=main, inside=container, wrapper=AS_TENANT)
    shutil.chown(log.path, TENANT_UID)
    tracer.wait_for("attach", pid=host.pid_of(jvm))

    log.block()
    jvm.do(f"write writer 2 monitor {log.path}")
    stall = why.first_that(lambda stall: locks.crew_of(stall, "holder") == "writer", stalls_of(tracer))
    assert (stall["holder"]["blocked_in"], stall["holder"]["path"]) == ("write", str(log.path))
    assert why.has_frame(stall["waiter"], "workloads.locks.Guard$")

    jvm.do("inline 2")
    assert locks.wait_for_holder_in(tracer, "workloads.locks.Inlined.linger")["total_ns"] > 0

    # A thread that never sleeps is caught by a perf event of its own.
    jvm.do("compute spinner 2 monitor 60000000")
    why.first_that(lambda stall: locks.crew_of(stall, "holder") == "spinner"
                   and why.has_frame(stall["holder"], "workloads.locks."), stalls_of(tracer))
    jvm.kill()


def stalls_of(tracer):
    """A function that returns the next lock stall at each call."""
    numbers = itertools.count(1)
    return lambda: tracer.wait_for("stall", next(numbers), what="lock")


def reload(unit, tracer):
    command = [str(tracer.pid) if word == "$MAINPID" else word for word in unit.words("ExecReload")]
    run("setpriv", f"--reuid={deployment.DYNAMIC_UID}", *command)


def test_systemd_accepts_the_unit(stage):
    units = stage.new_path("units")
    drop_ins = units / f"{deployment.UNIT.name}.d"
    drop_ins.mkdir(parents=True)
    unit = shutil.copy(deployment.UNIT, units)
    assess = ["systemd-analyze", "security", "--offline=true", "--threshold=25", unit]
    run(*assess)

    shutil.copy(deployment.SYS_ADMIN_DROP_IN, drop_ins)
    verify = stage.process(["unshare", "--mount", "sh", "-ec",
                            f"{Unit().installation(stage)}; systemd-analyze verify {unit}"])
    verify.finish()
    assert [line for line in verify.stderr.lines if "gcpausesnoop" in line] == []  # Warnings leave status 0.


def test_unit(stage, host, modern_kernel):
    unit, earlier = Unit(), tenant_jvm(stage, host)
    tracer = unit.start(stage, host, *EVERYTHING)
    endpoint = Endpoint(tracer)
    assert endpoint.announced_host == "127.0.0.1"
    assert_holds_only(tracer, deployment.DYNAMIC_UID, unit.words("CapabilityBoundingSet"))

    reload(unit, tracer)
    assert_sees_pauses(stage, host, tracer, earlier)
    assert_sees_locks_and_stacks(stage, host, tracer)
    endpoint.wait_for_total(len(tracer.records("pause", name="tenant.jar")), "pause_seconds_count",
                            process_name="tenant.jar")
    tracer.send_signal(signal.SIGTERM)
    tracer.finish()


@pytest.mark.parametrize("runtime", [dotnets.NEWEST])
def test_unit_records_dotnet_and_reloads(stage, host, modern_kernel, runtime):
    unit, program = Unit(), stage.dotnet(runtime, inside=host)
    path = deployment.LOGS / "pauses.jsonl.gz"
    tracer = unit.start(stage, host, *EVERYTHING, "-o", path, "--append")
    tracer.wait_for("attach", runtime="dotnet")
    recording = Path(f"/proc/{tracer.pid}/root{path}")
    recording.rename(recording.with_name("rotated.gz"))
    reload(unit, tracer)
    wait_until(recording.exists, "the recording is reopened")

    with gzip.open(recording) as file:  # Its directory goes with the tracer.
        pause = tracer.wait_for("pause", gc_id=program.do("gc 2"), kind="full")
        tracer.interrupt()
        assert pause in map(json.loads, file)


@pytest.mark.parametrize("capability", Unit().words("CapabilityBoundingSet"))
def test_unit_needs_each_capability(stage, host, modern_kernel, capability):
    tenant_jvm(stage, host)
    tracer = Unit().start(stage, host, "--json", without=capability)
    outcome = tracer.stdout.find(lambda line: '"attach"' in line or '"skip"' in line)
    if outcome:
        assert tracer.only("skip")["reason"] and tracer.records("attach") == []
    else:
        assert tracer.wait() == 1 and tracer.stderr.text.startswith("gcpausesnoop: "), tracer


def test_drop_in_serves_kernels_without_multi_links(stage, host):
    jvm = tenant_jvm(stage, host)
    pid = host.pid_of(jvm)
    tracer = Unit(deployment.SYS_ADMIN_DROP_IN).start(stage, host, *EVERYTHING, env=PERF_EVENT_UPROBES)
    tracer.wait_for("attach", pid=pid)
    oracle.exercise(jvm)
    oracle.assert_traced_exactly(tracer, jvm, pid)


def test_daemonset_and_unit_have_the_same_capabilities():
    for key in ("CapabilityBoundingSet", "AmbientCapabilities"):
        assert Unit().words(key) == DaemonSet().capabilities


def test_containerfile_copies_all_that_make_needs(stage):
    for source in re.findall(r"^COPY (\w\S*) ", deployment.CONTAINERFILE.read_text(), re.MULTILINE):
        run("env", "-C", paths.ROOT, "cp", "--parents", "--recursive", source, stage.directory)
    run("env", "-u", "MAKEFLAGS", "make", "-C", stage.directory, "--dry-run", "static")


@pytest.mark.cgroup
def test_daemonset(stage, modern_kernel):
    if not paths.STATIC_TRACER.exists():
        pytest.skip("the image's binary is not built: run make static")
    # The groups come first, so that they are removed last.
    pods, container_id = stage.cgroup(), hashlib.sha256(b"tenant").hexdigest()
    own_group = pods.child(f"cri-containerd-{hashlib.sha256(b'tracer').hexdigest()}.scope")
    tenant_group = pods.child(f"cri-containerd-{container_id}.scope")
    node, daemon_set = stage.namespace(), DaemonSet()
    earlier = tenant_jvm(stage, stage.namespace(node), wrapper=tenant_group.wrapper)
    tracer = daemon_set.start(stage, node, *EVERYTHING, wrapper=own_group.wrapper)
    endpoint = Endpoint(tracer)
    assert_holds_only(tracer, 0, daemon_set.capabilities)

    # The kubelet and Prometheus come to the pod's own address.
    assert (endpoint.announced_host, endpoint.port) == ("0.0.0.0", daemon_set.port("metrics"))
    for probe in ("readinessProbe", "livenessProbe"):
        request = daemon_set.container[probe]["httpGet"]
        assert daemon_set.port(request["port"]) == endpoint.port
        assert endpoint.get(request["path"])[0].status == 200

    pid = node.pid_of(earlier)
    assert_sees_pauses(stage, node, tracer, earlier)
    assert_sees_locks_and_stacks(stage, node, tracer)
    endpoint.wait_for_total(len(tracer.records("pause", pid=pid)), "pause_seconds_count",
                            container_id=tracer.only("attach", pid=pid)["container_id"])
    assert container_id.startswith(tracer.only("attach", pid=pid)["container_id"])
    tracer.send_signal(signal.SIGTERM)
    tracer.finish()
