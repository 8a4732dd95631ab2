"""Every JVM is found, wherever and whenever it starts, and is counted once."""
import shutil

import pytest

from harness import disturb, jdks, oracle
from harness.jvm import java_command


def assert_all_traced_exactly(tracer, host, jvms):
    """Runs the JVMs at once, each with a different number of pauses, so that a mix-up cannot pass."""
    pids = [host.pid_of(jvm) for jvm in jvms]
    for pid in pids:
        tracer.wait_for("attach", pid=pid)
    for number, jvm in enumerate(jvms, 1):
        for command in (oracle.MARK, "churn 60", f"dump {10 * number}", f"gc {number}"):
            jvm.begin(command)
    for jvm in jvms:
        jvm.finish()

    for jvm, pid in zip(jvms, pids):
        oracle.assert_traced_exactly(tracer, jvm, pid)
    tracer.interrupt()
    assert sorted(record["pid"] for record in tracer.records("attach")) == sorted(pids)
    assert tracer.records("skip") == []


def test_jvms_started_before_and_after_and_in_a_container(stage, host):
    before = stage.jvm(collector=jdks.G1, inside=host)
    tracer = stage.trace_all(host)
    tracer.wait_for("attach", pid=host.pid_of(before))
    after = stage.jvm(collector=jdks.PARALLEL, inside=host)
    container, jdk = stage.container(host, jdks.SYSTEM)
    contained = stage.jvm(jdk, inside=container)
    assert container.pid_of(contained) != host.pid_of(contained)

    assert_all_traced_exactly(tracer, host, [before, after, contained])
    assert [record["collector"] for record in tracer.records("attach")] == ["G1", "Parallel", "Serial"]


@pytest.mark.parametrize("jdk", jdks.CONDA.values())
def test_jvm_started_later_on_each_jdk(stage, host, jdk):
    tracer = stage.trace_all(host)
    assert_all_traced_exactly(tracer, host, [stage.jvm(jdk, jdks.G1, inside=host)])
    assert tracer.only("attach")["collector"] == "G1"


@pytest.mark.parametrize("images", [(jdks.SYSTEM, jdks.SYSTEM), (jdks.SYSTEM, jdks.CONDA[21])],
                         ids=["one-library-through-two-overlays", "two-libraries-at-one-path"])
def test_two_containers(stage, host, images):
    containers = [stage.container(host, image) for image in images]
    jvms = [stage.jvm(jdk, inside=container) for container, jdk in containers]
    assert_all_traced_exactly(stage.trace_all(host), host, jvms)


def test_deleted_library(stage, host):
    jdk = jdks.SYSTEM.with_own_libjvm(stage.new_path("jdk"))
    jvm = stage.jvm(jdk, inside=host)
    jdk.libjvm.unlink()
    assert_all_traced_exactly(stage.trace_all(host), host, [jvm])


@pytest.mark.parametrize("upgrade", [jdks.SYSTEM, jdks.CONDA[21]])
def test_library_replaced_by_an_upgrade(stage, host, upgrade):
    home = stage.new_path("jdk")
    old = stage.jvm(jdks.SYSTEM.with_own_libjvm(home), inside=host)
    shutil.rmtree(home)
    new = stage.jvm(upgrade.with_own_libjvm(home), inside=host)
    assert_all_traced_exactly(stage.trace_all(host), host, [old, new])


def test_jvm_that_a_script_executes(stage, host):
    script = stage.process(["sh", "-c", 'read line; exec "$@"', "sh", *java_command()], inside=host)
    tracer = stage.trace_all(host)
    script.send("go")
    tracer.wait_for("attach", pid=host.pid_of(script), runtime="jvm")
    script.send("dump 4")
    script.finish()
    tracer.interrupt()
    assert len(tracer.records("pause", op="ThreadDump")) == 4


def test_program_named_java_and_jvm_outside_the_namespace_are_left_alone(stage, host):
    stage.jvm()
    stage.process([shutil.copy("/bin/cat", stage.directory / "java")], inside=host)
    tracer = stage.trace_all(host)
    stage.jvm()
    assert_all_traced_exactly(tracer, host, [stage.jvm(inside=host)])


def test_reused_pid_is_a_new_process(stage, host):
    tracer = stage.trace_all(host)
    pid = 5000
    jvms = {}
    for name in ("first.jar", "second.jar"):
        with disturb.stopped(tracer):  # Or a new thread of its own could take the number.
            host.set_next_pid(pid)
            jvms[name] = jvm = stage.jvm(main=["-jar", stage.jar(name)], inside=host)
        assert host.pid_of(jvm) == pid
        tracer.wait_for("attach", pid=pid, name=name)
        oracle.exercise(jvm)
    tracer.interrupt()

    life = [(record["type"], record["name"]) for record in tracer.records(pid=pid)
            if record["type"] in ("attach", "summary", "detach")]
    assert life == [(type, name) for name in jvms for type in ("attach", "summary", "detach")]
    for name, jvm in jvms.items():
        pauses = tracer.records("pause", name=name)
        oracle.assert_pauses_equal(pauses, jvm.logged_safepoints(), jvm.jdk.major)
        assert tracer.only("summary", name=name)["pauses"] == len(pauses)
