"""A libjvm without symbols is traced in full through its debug file. What is no libjvm is skipped."""
import re
import shutil
from pathlib import Path

import pytest

from harness import jdks, oracle
from harness.process import run


class StrippedJdk:
    """Its build id is a new one, so that no debug package on this machine matches."""

    def __init__(self, stage):
        self.jdk = jdks.SYSTEM.with_own_libjvm(stage.new_path("jdk"))
        libjvm = self.jdk.libjvm
        old_id = bytes.fromhex(re.search(r"Build ID: (\w+)", run("readelf", "--notes", libjvm))[1])
        self.build_id = old_id[::-1].hex()
        libjvm.write_bytes(libjvm.read_bytes().replace(old_id, old_id[::-1]))

        self.debug_file = stage.directory / "libjvm.debug"
        run("objcopy", "--only-keep-debug", libjvm, self.debug_file)
        run("objcopy", "--strip-all", "--remove-section=.gnu_debuglink", libjvm)

    def link_debug_file(self):
        run("objcopy", f"--add-gnu-debuglink={self.debug_file}", self.jdk.libjvm)

    def install_debug_file(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(self.debug_file, path)


@pytest.fixture
def stripped(stage):
    return StrippedJdk(stage)


def private_debug_directory(stage, namespace):
    """The namespace's /usr/lib/debug, which need not exist on the machine and is not changed there."""
    namespace.mount_overlay(Path("/usr/lib"), Path("/usr/lib"), stage.new_path("overlay"))
    return namespace.path("/usr/lib/debug")


def asks_for_debug_package(attach):
    return any("debug" in entry["reason"] for entry in attach["missing"])


def assert_is_traced(stage, host, jvm):
    pid = host.pid_of(jvm)
    tracer = stage.trace_all(host)
    assert not asks_for_debug_package(tracer.wait_for("attach", pid=pid))
    oracle.exercise(jvm)
    oracle.assert_traced_exactly(tracer, jvm, pid)


def test_skip_is_listed_with_its_reason(stage, host):
    library = stage.directory / "libjvm.so"
    shutil.copy("/bin/cat", library)
    pid = host.pid_of(stage.mapper(library, inside=host))
    reason = stage.trace_all(host).wait_for("skip", pid=pid)["reason"]

    as_json, as_text = stage.tracer("list", "--json", inside=host), stage.tracer("list", inside=host)
    as_json.finish()
    as_text.finish()
    assert as_json.only("skip", pid=pid)["reason"] == reason
    assert reason in " ".join(as_text.stdout.text.split())


@pytest.mark.parametrize("directory", [".", ".debug"])
def test_debuglink_next_to_the_library(stage, host, stripped, directory):
    stripped.link_debug_file()
    stripped.install_debug_file(stripped.jdk.libjvm.parent / directory / "libjvm.debug")
    assert_is_traced(stage, host, stage.jvm(stripped.jdk, inside=host))


def test_debuglink_under_the_containers_usr_lib_debug(stage, host, stripped):
    container = stage.namespace(host)
    stripped.link_debug_file()
    mirror = private_debug_directory(stage, container) / stripped.jdk.libjvm.parent.relative_to("/")
    stripped.install_debug_file(mirror / "libjvm.debug")
    assert_is_traced(stage, host, stage.jvm(stripped.jdk, inside=container))


@pytest.mark.parametrize("owner", ["container", "tracer"])
def test_debug_file_by_build_id(stage, host, stripped, owner):
    container = stage.namespace(host)
    directory = private_debug_directory(stage, container if owner == "container" else host) / ".build-id"
    stripped.install_debug_file(directory / stripped.build_id[:2] / f"{stripped.build_id[2:]}.debug")
    assert_is_traced(stage, host, stage.jvm(stripped.jdk, inside=container))


def test_debug_file_of_another_build_is_not_used(stage, host, stripped):
    """Its addresses could put a probe in the middle of an instruction."""
    stripped.link_debug_file()
    run("objcopy", "--only-keep-debug", jdks.SYSTEM.libjvm, stripped.jdk.libjvm.with_name("libjvm.debug"))
    stage.jvm(stripped.jdk, inside=host)
    listing = stage.tracer("list", "--json", inside=host)
    listing.finish()
    assert asks_for_debug_package(listing.only("attach"))


@pytest.mark.parametrize("contents", [
    pytest.param(lambda: b"not a library\n" * 1000, id="text"),
    pytest.param(lambda: Path("/bin/cat").read_bytes(), id="another-program"),
    pytest.param(lambda: jdks.SYSTEM.libjvm.read_bytes()[:1 << 20], id="truncated"),
])
def test_fake_libjvm_is_skipped_and_tracing_goes_on(stage, host, contents):
    library = stage.directory / "libjvm.so"
    library.write_bytes(contents())
    tracer = stage.trace_all(host)
    impostor = stage.mapper(library, inside=host)
    assert tracer.wait_for("skip", pid=host.pid_of(impostor))["reason"]

    jvm = stage.jvm(inside=host)
    tracer.wait_for("attach", pid=host.pid_of(jvm))
    tracer.interrupt()
    assert len(tracer.records("skip")) == len(tracer.records("attach")) == 1
