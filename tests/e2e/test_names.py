"""A process is named by its main class, jar or module, and no name can harm the output."""
import hashlib
import os
import re
import shutil

import pytest

from harness import jdks, workloads
from harness.terminal import Terminal
from harness.workloads import PUPPET

HOSTILE = "evil\x1b]0;title\x07\x1b[2J\r\n\"\\"


def name_of(stage, process):
    tracer = stage.trace(process)
    tracer.interrupt()
    (name,) = {record["name"] for record in tracer.records(pid=process.pid)}
    return name


def test_main_class(stage):
    main = ["--class-path", stage.jar("library.jar"), "--add-opens", "java.base/java.lang=ALL-UNNAMED",
            "-Dnot=the.Name", PUPPET, "gc 0"]
    assert name_of(stage, stage.jvm(main=main)) == PUPPET


def test_main_class_after_a_long_class_path(stage):
    class_path = ":".join([str(workloads.jar()), *(f"/nowhere/library-{n}.jar" for n in range(3000))])
    assert name_of(stage, stage.jvm(main=["-cp", class_path, PUPPET])) == PUPPET


@pytest.mark.parametrize("jdk", [jdks.SYSTEM, jdks.CONDA[8]])
def test_jar(stage, jdk):
    assert name_of(stage, stage.jvm(jdk, main=["-jar", stage.jar("app.jar"), "gc 0"])) == "app.jar"


def test_module(stage):
    main = ["-p", stage.jar("my.mod.jar"), "--add-modules", "java.management", "-m", f"my.mod/{PUPPET}"]
    assert name_of(stage, stage.jvm(main=main)) == "my.mod"


def test_main_class_in_an_argument_file(stage):
    arguments = stage.new_path("arguments")
    arguments.write_text(f'-cp "{workloads.jar()}"\n{PUPPET}\n')
    assert name_of(stage, stage.jvm(main=[f"@{arguments}"])) == PUPPET


def test_renamed_launcher(stage, host):
    jdk = jdks.SYSTEM.with_own_libjvm(stage.new_path("jdk"))
    launcher = jdk.java.rename(jdk.java.with_name("order-daemon"))
    tracer = stage.trace_all(host)
    daemon = stage.process([launcher, "-cp", workloads.jar(), PUPPET], inside=host)
    assert tracer.wait_for("attach", pid=host.pid_of(daemon))["name"] == PUPPET


@pytest.mark.cgroup
@pytest.mark.parametrize("layout", ["docker-{}.scope", "cri-containerd-{}.scope", "{}"])
def test_container_id_comes_from_the_cgroup(stage, layout):
    container_id = hashlib.sha256(layout.encode()).hexdigest()
    parent = stage.cgroup()
    group = parent.child(layout.format(container_id))
    attach = stage.trace(stage.jvm(wrapper=group.wrapper)).only("attach")

    assert attach["cgroup"].endswith(f"/{parent.path.name}/{group.path.name}")
    assert attach["container_id"] in (container_id, container_id[:12])


def test_hostile_name_survives_json(stage):
    name = HOSTILE + ".jar"
    assert name_of(stage, stage.jvm(main=["-jar", stage.jar(name)])) == name


def test_name_that_is_not_utf8_gives_valid_json(stage):
    program = shutil.copy("/bin/cat", stage.directory / os.fsdecode(b"bad\xff\xc3name"))
    assert re.fullmatch("bad.+name", name_of(stage, stage.process([program])))


def test_hostile_name_does_not_reach_the_terminal(stage):
    jvm = stage.jvm(main=["-jar", stage.jar(HOSTILE + ".jar")])
    with Terminal() as terminal:
        tracer = stage.tracer("-p", jvm.pid, stdout=terminal.descriptor)
        assert terminal.screen.find(lambda line: "evil" in line)
        jvm.do("dump 1")
        jvm.finish()
        tracer.finish()

    assert any("evil" in line and "ThreadDump" in line for line in terminal.screen.lines)
    without_colours = re.sub(r"\x1b\[[\d;]*m", "", terminal.screen.text + tracer.stderr.text)
    assert re.findall(r"[\x00-\x09\x0b-\x1f\x7f]", without_colours) == []
