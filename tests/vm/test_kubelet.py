"""Our image, with the DaemonSet's pod spec, under a real kubelet and containerd.

There is no control plane. The pods are static ones, with the names that their controllers would give them.
"""
import json
import os
import re
from pathlib import Path

import pytest

import server
from harness.deployment import DaemonSet
from harness.process import run, wait_until
from server import App, write

KUBELET = Path(os.environ.get("GCPAUSESNOOP_KUBELET", "/var/cache/gcpausesnoop/kubelet"), "bin/kubelet")
pytestmark = [server.only_in_guest,
              pytest.mark.skipif(not KUBELET.exists(), reason="no kubelet: it needs micromamba to install")]

MANIFESTS = Path("/etc/kubernetes/manifests")
SOCKET = "/run/containerd/containerd.sock"
POD_ADDRESS = "10.88.0.2"  # The tracer's pod is the only one that has a network of its own.
RECORDING = "/dev/shm/pauses.jsonl"  # Which needs no volume.
# Each pod's workload, and how often it collects.
PODS = {"checkout-7d9f8b6c5d-x2k4p": ("shop/checkout", 1), "checkout-7d9f8b6c5d-m8zqw": ("shop/checkout", 2),
        "ledger-0": ("shop/ledger", 4)}


def start_node(driver, images):
    addresses = {"type": "host-local", "subnet": "10.88.0.0/24", "rangeStart": POD_ADDRESS,
                 "rangeEnd": POD_ADDRESS}
    write("/etc/cni/net.d/00-before-podman.conflist",
          json.dumps({"cniVersion": "0.4.0", "name": "pod", "plugins": [{"type": "ptp", "ipam": addresses}]}))
    server.start_daemon("cri", "containerd", "--config", write("/etc/containerd/test.toml", f"""version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{server.APP_IMAGE}"
cni.bin_dir = "/usr/lib/cni"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options.SystemdCgroup = {json.dumps(driver == "systemd")}
"""))
    wait_until(lambda: "successfully booted" in server.journal("cri"), "containerd is up", every_s=1)
    for image in images:
        run("ctr", "--namespace", "k8s.io", "images", "import", image)
    MANIFESTS.mkdir(parents=True)
    server.start_daemon("kubelet", KUBELET, "--config", write("/etc/kubernetes/kubelet.json", json.dumps({
        "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
        "staticPodPath": str(MANIFESTS), "containerRuntimeEndpoint": f"unix://{SOCKET}",
        "cgroupDriver": driver, "enableServer": False, "failSwapOn": False, "resolvConf": "",
        "localStorageCapacityIsolation": False, "makeIPTablesUtilChains": False,
        "authorization": {"mode": "AlwaysAllow"}, "authentication": {"webhook": {"enabled": False}}})))


def start_pod(namespace, name, spec):
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": namespace, "name": name},
           "spec": spec}
    write(MANIFESTS / f".{name}", json.dumps(pod)).rename(MANIFESTS / f"{name}.json")


def start_app(name):
    app, mounts = App(name), {f"v{number}": str(path) for number, path in enumerate(server.APP_MOUNTS)}
    start_pod("shop", name, {
        "hostNetwork": True,
        "volumes": [{"name": volume, "hostPath": {"path": path}} for volume, path in mounts.items()],
        "containers": [{"name": "app", "image": server.APP_IMAGE, "command": app.command,
                        "volumeMounts": [{"name": volume, "mountPath": path}
                                         for volume, path in mounts.items()]}]})
    return app


def log_of_tracer():
    log, = Path("/var/log/containers").glob("gcpausesnoop-*.log")
    return log.read_text()


@pytest.mark.parametrize("driver", ["systemd", "cgroupfs"])
def test_pods_have_their_names(driver):
    daemon_set = DaemonSet()
    container = daemon_set.container
    container["securityContext"]["capabilities"]["add"].append("SYS_ADMIN")  # For Debian 12's kernel.
    container["args"] += ["--min", "0us", "--details", "-o", RECORDING]
    start_node(driver, [server.app_image(), server.tracer_image(f"docker.io/library/{container['image']}")])

    # One pod is older than the tracer, and the others are newer.
    first, *others = PODS
    apps = {first: start_app(first)}
    wait_until(lambda: any("ready" in log.read_text() for log in Path("/var/log/pods").glob("*/app/*.log")),
               "the first pod is up", every_s=1)
    start_pod("gcpausesnoop", "gcpausesnoop-b7nzq", daemon_set.pod)
    address = f"{POD_ADDRESS}:{daemon_set.port('metrics')}"
    server.wait_for_total(address, 1, "target_info", state="traced")
    apps |= {name: start_app(name) for name in others}
    server.wait_for_total(address, len(PODS), "target_info", state="traced")
    for name, (_, collections) in PODS.items():
        apps[name].collect(collections)

    server.wait_for_total(address, 1 + 2, "pause_seconds_count", workload="shop/checkout", kind="full")
    scrape = server.wait_for_total(address, 4, "pause_seconds_count", workload="shop/ledger", kind="full")
    expected = sorted(workload for workload, _ in PODS.values())
    assert sorted(info.labels["workload"] for info in scrape.select("target_info")) == expected

    for workload, count in (("shop/checkout", 1 + 2), ("shop/ledger", 4)):
        pause = rf" {workload} .*System\.gc"
        wait_until(lambda: len(re.findall(pause, log_of_tracer())) == count, pause, every_s=1)
    assert all(f"pod shop/{name}-node-1" in log_of_tracer() for name in PODS)

    recording = Path(f"/proc/{run('pgrep', '--exact', 'gcpausesnoop')}/root{RECORDING}")
    wait_until(lambda: recording.read_text().count('"kind":"full"') >= 1 + 2 + 4, "all is written", every_s=1)
    assert server.workloads_on_page(recording) == expected
    attaches = server.reported("attach", recording)
    names = {(each["pod_namespace"], each["pod"], each["container_name"], each["workload"])
             for each in attaches}
    assert names == {("shop", f"{name}-node-1", "app", workload) for name, (workload, _) in PODS.items()}
    for attach in attaches:
        assert attach["missing"] == [] and attach["cgroup"].endswith(".scope") == (driver == "systemd")
