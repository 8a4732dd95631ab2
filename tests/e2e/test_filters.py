"""-p, -n and -c choose the processes, and `list` shows them without tracing."""
import pytest

from harness import jdks
from harness.workloads import PUPPET


def start_jar(stage, name, **options):
    return stage.jvm(main=["-jar", stage.jar(name)], **options)


def names_traced(tracer, jvms):
    """The names that get as far as a pause record, when every JVM pauses."""
    for jvm in jvms:
        jvm.do("dump 1")
    tracer.interrupt()
    names = sorted(record["name"] for record in tracer.records("pause", op="ThreadDump"))
    assert sorted(record["name"] for record in tracer.records("attach")) == names
    return names


def test_pids_may_be_listed_and_repeated(stage):
    a, b, c, _ = jvms = [start_jar(stage, f"{letter}.jar") for letter in "abcd"]
    tracer = stage.tracer("--json", "-p", f"{a.pid},{b.pid}", "--pid", c.pid, "-p", a.pid)
    tracer.wait_for("attach", nth=3)
    assert names_traced(tracer, jvms) == ["a.jar", "b.jar", "c.jar"]


def test_tracing_ends_when_the_last_pid_exits(stage):
    first, last = stage.jvm(), stage.jvm()
    tracer = stage.tracer("--json", "-p", f"{first.pid},{last.pid}")
    tracer.wait_for("attach", nth=2)
    first.finish()
    tracer.wait_for("detach", pid=first.pid, reason="exited")
    last.do("dump 1")
    tracer.wait_for("pause", pid=last.pid, op="ThreadDump")
    last.kill()
    tracer.finish()
    assert tracer.only("detach", pid=last.pid)["reason"] == "exited"


def test_pid_with_no_known_runtime_is_native(stage):
    cat = stage.process(["cat"])
    tracer = stage.trace(cat)
    cat.finish()
    tracer.finish()
    assert tracer.only("attach", name="cat")["runtime"] == "native"


def test_name_is_an_unanchored_extended_regex(stage, host):
    jvms = [start_jar(stage, name, inside=host) for name in ("eu-orders.jar", "billing.jar")]
    tracer = stage.trace_all(host, "-n", "(order|feed)s?[.]")
    tracer.wait_for("attach")
    jvms += [start_jar(stage, name, inside=host) for name in ("ordering.jar", "feed.jar")]
    tracer.wait_for("attach", nth=2)
    assert names_traced(tracer, jvms) == ["eu-orders.jar", "feed.jar"]


@pytest.mark.cgroup
def test_cgroup_covers_its_descendants_and_not_its_namesakes(stage, host):
    parent = stage.cgroup()
    chosen, namesake = parent.child("web"), parent.child("web2")

    def start_in(group, name):
        return start_jar(stage, name, wrapper=group.wrapper, inside=host)

    jvms = [start_in(chosen, "in.jar"), start_in(namesake, "beside.jar")]
    tracer = stage.trace_all(host, "-c", chosen.path)
    tracer.wait_for("attach")
    jvms += [start_in(parent, "above.jar"), start_in(chosen.child("worker"), "below.jar")]
    tracer.wait_for("attach", nth=2)
    assert names_traced(tracer, jvms) == ["below.jar", "in.jar"]


def test_filters_intersect(stage, host):
    by_pid, by_both, _ = jvms = [start_jar(stage, name, inside=host)
                                 for name in ("other.jar", "app-1.jar", "app-2.jar")]
    tracer = stage.trace_all(host, "-n", "^app", "-p", f"{host.pid_of(by_pid)},{host.pid_of(by_both)}")
    tracer.wait_for("attach")
    assert names_traced(tracer, jvms) == ["app-1.jar"]


def test_list_shows_each_jvm_and_exits(stage, host):
    jvms = [stage.jvm(collector=jdks.G1, inside=host), start_jar(stage, "app.jar", inside=host)]
    expected = [(host.pid_of(jvms[0]), PUPPET, "G1"), (host.pid_of(jvms[1]), "app.jar", "Serial")]
    as_json, as_text = stage.tracer("list", "--json", inside=host), stage.tracer("list", inside=host)
    as_json.finish()
    as_text.finish()

    listed = [(record["pid"], record["name"], record["collector"]) for record in as_json.records("attach")]
    assert sorted(listed) == expected
    assert {record["type"] for record in as_json.records()} <= {"start", "attach"}
    for pid, name, collector in expected:
        assert any({str(pid), name, collector} <= set(line.split()) for line in as_text.stdout.lines)
