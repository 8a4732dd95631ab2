"""Containers of real Docker and Podman have their names, with either cgroup driver."""
import re

import pytest

import server
from harness import paths
from harness.deployment import DaemonSet
from harness.process import run, wait_until
from harness.tracer import Tracer
from server import App

pytestmark = [server.only_in_guest, pytest.mark.parametrize("driver", ["systemd", "cgroupfs"])]

ADDRESS = "127.0.0.1:9747"
# Docker 20.10 does not know BPF, PERFMON or CHECKPOINT_RESTORE. SYS_ADMIN includes them.
CAPABILITIES = ("SYS_ADMIN", "SYS_PTRACE", "DAC_READ_SEARCH")
SECRET = "PASSWORD=swordfish"


def start_app(engine, name, *options):
    app = App(name)
    run(*engine, "run", "--detach", "--name", name, "--network", "none", "--env", SECRET, *options,
        *(f"--volume={path}:{path}" for path in server.APP_MOUNTS),
        "--entrypoint", app.command[0], server.APP_IMAGE, *app.command[1:])
    return app


@pytest.fixture
def docker(driver):
    unit = f"docker-{driver}"
    server.start_daemon(unit, "dockerd", "--bridge=none", "--iptables=false",
                        f"--exec-opt=native.cgroupdriver={driver}")
    wait_until(lambda: "API listen on" in server.journal(unit), "Docker is up", every_s=1)
    yield
    for container in run("docker", "ps", "--all", "--quiet").split():
        run("docker", "rm", "--force", container)
    run("systemctl", "stop", unit)


def test_our_image_names_another_docker_container(driver, docker):
    image, name = DaemonSet().container["image"], f"web-{driver}"
    for archive in (server.app_image(), server.tracer_image(image)):
        run("docker", "load", "--input", archive)
    run("docker", "run", "--detach", "--name", "tracer", "--pid=host", "--network=host", "--read-only",
        "--cap-drop=ALL", *(f"--cap-add={each}" for each in CAPABILITIES),
        "--security-opt=seccomp=unconfined", "--security-opt=apparmor=unconfined",
        image, "--listen", ADDRESS, "--min", "0us", "--details")
    wait_until(lambda: server.scrape(ADDRESS), "the tracer listens", every_s=1)
    app = start_app(["docker"], name)
    server.wait_for_total(ADDRESS, 1, "target_info", workload=name, state="traced")
    app.collect(2)
    server.wait_for_total(ADDRESS, 2, "pause_seconds_count", workload=name, kind="full")

    run("docker", "stop", "--time=120", "tracer")
    text = run("docker", "logs", "tracer")
    assert len(re.findall(rf"^\S+ +\d+ {name} .*System\.gc", text, re.MULTILINE)) == 2, text
    assert f"container {name}" in text and f"{name} [app.jar]" in text and SECRET not in text


def test_podman_container(driver):
    podman, name = ["podman", f"--cgroup-manager={driver}"], f"api-{driver}"
    run(*podman, "load", "--input", server.app_image())
    with Tracer("--json", "-w", f"^{name}$", binary=paths.STATIC_TRACER) as tracer:
        tracer.wait_for("start")
        # With --rm, Podman lists it in another file.
        app = start_app(podman, name, *(["--rm"] if driver == "cgroupfs" else []))
        attach = tracer.wait_for("attach", workload=name, container_name=name)
        app.collect(1)
        tracer.wait_for("pause", pid=attach["pid"], kind="full")
        tracer.interrupt()
    assert ("libpod_parent" in attach["cgroup"]) == (driver == "cgroupfs")
    assert SECRET not in tracer.stdout.text
