"""`-- COMMAND` runs a command, traces it with its children, and ends as it does."""
import pwd
import shlex
import signal

import pytest

from harness import jdks, oracle, safepoint_log
from harness.jvm import java_command


def in_shell(command):
    return shlex.join(map(str, command))


def test_command_is_traced_exactly_and_its_output_kept_out_of_the_json(stage, host):
    log = stage.new_path("safepoints")
    tracer = stage.trace_all(host, "--", *java_command(log=log))
    tracer.wait_for("attach", runtime="jvm")
    for command in (oracle.MARK, "gc 2", "churn 60"):
        tracer.send(command)
    tracer.finish()

    major = jdks.SYSTEM.major
    oracle.assert_pauses_equal(tracer.records("pause"), safepoint_log.parse(major, log.read_text()), major)
    assert tracer.only("summary")["pauses"] == len(tracer.records("pause"))
    assert {"ready", "done 60"} <= set(tracer.stderr.lines)


def test_descendants_are_traced_and_bystanders_are_not(stage, host):
    def child(name):
        return in_shell(java_command(main=["-jar", stage.jar(name)]))

    bystanders = [stage.jvm(inside=host)]
    grandchild = in_shell(["sh", "-c", child("second.jar") + "; true"])
    tracer = stage.trace_all(host, "--", "sh", "-c", f"{child('first.jar')}; {grandchild}; true")
    tracer.wait_for("attach", name="first.jar")
    bystanders.append(stage.jvm(inside=host))
    for bystander in bystanders:
        bystander.do("dump 1")
    tracer.send("dump 2")
    tracer.send("exit 0")
    tracer.wait_for("attach", name="second.jar")
    tracer.send("dump 3")
    tracer.finish()

    assert [record["name"] for record in tracer.records("attach")] == ["first.jar", "second.jar"]
    dumps = [record["name"] for record in tracer.records("pause", op="ThreadDump")]
    assert dumps == ["first.jar"] * 2 + ["second.jar"] * 3


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 42", 42), ("kill -KILL $$", 128 + 9)])
def test_exit_status_is_the_commands(stage, host, script, status):
    assert stage.tracer("--", "sh", "-c", script, inside=host).wait() == status


@pytest.mark.parametrize("command, status", [("no-such-command", 127), ("/etc/passwd", 126)])
def test_command_that_cannot_be_run(stage, host, command, status):
    tracer = stage.tracer("--", command, inside=host)
    assert tracer.wait() == status
    assert any(line.startswith("gcpausesnoop: ") and command in line for line in tracer.stderr.lines)


def test_output_of_the_command_stays_on_standard_output_in_text_mode(stage, host):
    tracer = stage.tracer("--", "echo", "--json", "-p", inside=host)
    tracer.finish()
    assert "--json -p" in tracer.stdout.lines


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM], ids=lambda ending: ending.name)
def test_signals_are_forwarded(stage, host, ending):
    tracer = stage.tracer("--", "sh", "-c", "echo ready; exec cat", inside=host)
    tracer.expect(lambda line: line == "ready", "command")
    tracer.send_signal(ending)
    assert tracer.wait() == 128 + ending


def test_duration_terminates_the_command(stage, host):
    assert stage.tracer("-d", "300ms", "--", "cat", inside=host).wait() == 128 + signal.SIGTERM


def test_command_runs_as_the_user_who_called_sudo(stage, host):
    user = pwd.getpwnam("nobody")
    sudo = {"SUDO_UID": str(user.pw_uid), "SUDO_GID": str(user.pw_gid), "SUDO_USER": user.pw_name}
    java = in_shell(java_command(main=["-jar", stage.jar("app.jar")]))
    tracer = stage.trace_all(host, "--", "sh", "-c", f"cat /proc/self/status; exec {java}", env=sudo)
    tracer.wait_for("attach", name="app.jar")
    tracer.send("dump 2")
    tracer.finish()

    status = {words[0]: set(words[1:]) for words in map(str.split, tracer.stderr.lines) if words}
    assert (status["Uid:"], status["Gid:"]) == ({sudo["SUDO_UID"]}, {sudo["SUDO_GID"]})
    assert "0" not in status["Groups:"]
    assert status["CapEff:"] == {"0" * 16}
    assert len(tracer.records("pause", op="ThreadDump")) == 2
