"""What is shipped traces a JVM from outside the checkout, and holds what it should."""
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import oracle, paths
from harness.metrics import Endpoint
from harness.process import run

UNIT = "lib/systemd/system/gcpausesnoop.service"
INSTALLED = {"bin/gcpausesnoop", "share/man/man8/gcpausesnoop.8", UNIT,
             "share/bash-completion/completions/gcpausesnoop", "share/doc/gcpausesnoop/README.md",
             *(f"share/doc/gcpausesnoop/examples/{name}"
               for name in ("rules.yml", "dashboard.json", "sys-admin.conf"))}


def attempt(*command):
    """With no time limit, for builds. What an outer make passes down must not reach an inner one."""
    inherited = ("MAKEFLAGS", "MAKELEVEL", "MFLAGS", "BUILD", "DESTDIR", "PREFIX", "UNITDIR")
    environment = {name: value for name, value in os.environ.items() if name not in inherited}
    return subprocess.run(list(map(str, command)), env=environment, text=True, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def succeed(*command):
    result = attempt(*command)
    assert result.returncode == 0, result.stdout
    return result.stdout


def make(*arguments, directory=paths.ROOT):
    return succeed("make", "--silent", "--no-print-directory", "-C", directory, *arguments)


def files_below(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if not path.is_dir()}


def program_of(unit):
    (command,) = [line for line in unit.read_text().splitlines() if line.startswith("ExecStart=")]
    return shlex.split(command.removeprefix("ExecStart="))[0]


def assert_traces_without_the_checkout(stage, host, binary):
    jvm = stage.jvm(main=["-jar", stage.jar("shipped.jar")], inside=host)
    host.run("mount", "-t", "tmpfs", "tmpfs", paths.ROOT)
    pid = host.pid_of(jvm)
    tracer = stage.trace_all(host, "--listen", "0", binary=binary)
    assert tracer.wait_for("attach", pid=pid)["missing"] == []
    oracle.exercise(jvm)
    oracle.assert_traced_exactly(tracer, jvm, pid)
    Endpoint(tracer).wait_for_total(len(tracer.records("pause")), "pause_seconds_count")
    tracer.interrupt()


@pytest.fixture
def static_copy(stage):
    if not paths.STATIC_TRACER.exists():
        pytest.skip("the static binary is not built: run make static")
    return Path(shutil.copy(paths.STATIC_TRACER, stage.directory))


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    directory = tmp_path_factory.mktemp("deb")
    make("deb-only", f"DEB_DIRECTORY={directory}")
    yield next(directory.glob("gcpausesnoop_*.deb"))
    shutil.rmtree(directory)


@pytest.fixture
def unpacked(stage, package):
    root = stage.new_path("package")
    run("dpkg-deb", "--raw-extract", package, root)
    return root


def test_static_binary_traces(stage, host, static_copy):
    assert_traces_without_the_checkout(stage, host, static_copy)


def test_static_binary_finds_the_sudo_user_in_the_files(stage, host, static_copy):
    for name, text in (("passwd", "other:x:4100:4100::/:\ntenant:x:4200:4201::/home/tenant:/bin/sh\n"),
                       ("group", "own:x:4201:tenant\nin:x:4202:other,tenant\nout:x:4203:other,tenants\n")):
        (stage.directory / name).write_text(text)
        host.run("mount", "--bind", stage.directory / name, f"/etc/{name}")
    tracer = stage.tracer("-q", "--", "sh", "-c", 'echo "is $USER $HOME $(id -u) $(id -G)"', inside=host,
                          binary=static_copy, env={"SUDO_UID": "4200", "SUDO_GID": "4201"})
    tracer.finish()
    assert "is tenant /home/tenant 4200 4201 4202" in tracer.stdout.lines


def test_package_traces(stage, host, unpacked):
    assert_traces_without_the_checkout(stage, host, unpacked / program_of(unpacked / UNIT).lstrip("/"))


def test_package_passes_lintian(package):
    succeed("lintian", "--allow-root", "--fail-on", "error", package)


def test_package_has_the_files_and_enables_nothing(unpacked):
    expected = {name if name == UNIT else f"usr/{name}" + ".gz" * name.endswith(".8") for name in INSTALLED}
    assert expected <= files_below(unpacked)
    assert not [path for path in unpacked.rglob("*") if path.is_symlink() or path.suffix == ".wants"]


@pytest.mark.parametrize("script, arguments, expected", [
    ("postinst", ["configure", ""], []),
    ("postinst", ["configure", "0.0.1"], ["try-restart gcpausesnoop.service"]),
    ("prerm", ["upgrade", "9"], []),
    ("prerm", ["remove"], ["stop gcpausesnoop.service"]),
    ("postrm", ["remove"], [])])
def test_package_scripts_never_start_the_unit(stage, host, unpacked, script, arguments, expected):
    """As on a host that runs systemd, but with commands that only print their arguments."""
    host.run("sh", "-c", "mount -t tmpfs tmpfs /run && mkdir -p /run/systemd/system")
    commands, calls = stage.new_path("bin"), stage.new_path("calls")
    commands.mkdir()
    calls.touch()
    for name in ("systemctl", "deb-systemd-invoke"):
        (commands / name).write_text(f'#!/bin/sh\necho "$*" >> {calls}\n')
        (commands / name).chmod(0o755)
    host.run("env", f"PATH={commands}", unpacked / "DEBIAN" / script, *arguments)
    assert [call for call in calls.read_text().splitlines() if "daemon-reload" not in call] == expected


def test_install_from_a_fresh_clone_traces(stage, host):
    if not (paths.ROOT / ".git").exists():
        pytest.skip("the source tree is not a git checkout, so there is nothing to clone")
    if (head := attempt("git", "-C", paths.ROOT, "rev-parse", "HEAD")).returncode != 0:
        pytest.skip(f"git cannot read this checkout: {head.stdout.splitlines()[0]}")
    clone, prefix = stage.new_path("clone"), stage.new_path("prefix")
    succeed("git", "clone", "--quiet", paths.ROOT, clone)
    # Unoptimised, it builds in a third of the time.
    make(f"-j{os.cpu_count()}", "install", f"PREFIX={prefix}", "CFLAGS=-O0", directory=clone)
    shutil.rmtree(clone)
    assert_traces_without_the_checkout(stage, host, Path(program_of(prefix / UNIT)))


@pytest.mark.parametrize("prefix", [None, "/usr", "/opt/pause tools/R&D|100%/"])
def test_install_and_uninstall(stage, prefix):
    root = stage.new_path("staged here")
    settings = [f"DESTDIR={root}", *([f"PREFIX={prefix}"] if prefix else [])]
    prefix = Path(prefix or "/usr/local")
    installed = root / prefix.relative_to("/")
    make("install", *settings)
    assert INSTALLED <= files_below(installed) and len(files_below(root)) == len(files_below(installed))
    assert program_of(installed / UNIT) == f"{prefix}/bin/gcpausesnoop".replace("%", "%%")

    (installed / "bin" / "neighbour").touch()
    make("uninstall", *settings)
    assert files_below(installed) == {"bin/neighbour"}
    assert not (installed / "share/doc/gcpausesnoop").exists()


def test_systemd_finds_the_program_under_an_awkward_prefix(stage):
    prefix = stage.new_path("pause tools 100%n")
    make("install", f"PREFIX={prefix}")
    unit = shutil.copy(prefix / UNIT, stage.directory)
    assert "gcpausesnoop" not in succeed("systemd-analyze", "verify", unit)
    (prefix / "bin" / "gcpausesnoop").unlink()
    assert f"{prefix}/bin/gcpausesnoop" in attempt("systemd-analyze", "verify", unit).stdout


@pytest.mark.parametrize("prefix", ["relative", "/opt/it's"])
def test_prefix_that_no_unit_could_name_is_refused(stage, prefix):
    result = attempt("make", "-C", paths.ROOT, "install", f"DESTDIR={stage.directory}/", f"PREFIX={prefix}")
    assert result.returncode != 0 and "PREFIX" in result.stdout
    assert files_below(stage.directory) == set()


def test_old_libbpf_stops_the_build_at_once(stage):
    packages, build = stage.new_path("pkgconfig"), stage.new_path("build")
    packages.mkdir()
    (packages / "libbpf.pc").write_text("Name: libbpf\nDescription: old\nVersion: 0.5.0\n")
    made = attempt("env", f"PKG_CONFIG_PATH={packages}", "make", "-C", paths.ROOT, f"BUILD={build}")
    assert made.returncode != 0 and not list(build.rglob("*.o"))
    assert "needs libbpf 1.1 or later, and found 0.5.0" in made.stdout and "make static" in made.stdout
