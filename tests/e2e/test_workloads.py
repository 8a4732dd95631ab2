"""A process has the name that its operators know. tests/vm has the same under real systemd and runtimes."""
import gzip
import hashlib
import json

import pytest

from harness.metrics import LISTEN, Endpoint
from harness.stage import Stage
from harness.workloads import PUPPET

pytestmark = pytest.mark.cgroup

POD, WEB = (hashlib.sha256(name).hexdigest() for name in (b"pod", b"web"))
SECRET = "PASSWORD=swordfish"
# For each workload: its cgroup, and what else its `attach` says.
PLACES = {
    "orders.service": ("orders.service", {"unit": "orders.service"}),
    "shop/checkout": (f"cri-containerd-{POD}.scope",
                      {"pod": "checkout-7d9f8b6c5d-x2k4p", "pod_namespace": "shop", "container_name": "app"}),
    "web": (f"docker-{WEB}.scope", {"container_name": "web"}),
}


def write_runtime_files(host):
    for directory in ("/var/log", "/var/lib"):
        host.run("mount", "-t", "tmpfs", "tmpfs", directory)
    link = host.path(f"/var/log/containers/checkout-7d9f8b6c5d-x2k4p_shop_app-{POD}.log")
    config = host.path(f"/var/lib/docker/containers/{WEB}/config.v2.json")
    for file in (link, config):
        file.parent.mkdir(parents=True)
    link.symlink_to("/var/log/pods/0.log")
    config.write_text(json.dumps({"Name": "/web", "Config": {"Env": [SECRET]}}))


def output_of(stage, *arguments, **options):
    tracer = stage.tracer(*arguments, **options)
    tracer.finish()
    return tracer


@pytest.fixture(scope="module")
def run():
    """One program in three places. The nth collects n times."""
    with Stage() as stage:
        parent = stage.cgroup()
        groups = {workload: parent.child(group) for workload, (group, _) in PLACES.items()}
        host, recording = stage.namespace(), stage.directory / "recording.jsonl.gz"
        write_runtime_files(host)
        jvms = {workload: stage.jvm(log=None, inside=host, wrapper=group.wrapper)
                for workload, group in groups.items()}
        tracer = stage.tracer(*LISTEN, "--min", "0us", "--details", "-o", recording, inside=host)
        endpoint = Endpoint(tracer)
        for count, (workload, jvm) in enumerate(jvms.items(), 1):
            endpoint.wait_for_total(1, "target_info", workload=workload, state="traced")
            jvm.do(f"gc {count}")
            scrape = endpoint.wait_for_total(count, "pause_seconds_count", workload=workload, kind="full")
        tracer.interrupt()
        yield stage, host, groups, tracer.stdout.text, scrape, recording


def test_records(run):
    stage, *_, recording = run
    report = output_of(stage, "report", "--json", recording)
    for workload, (_, facts) in PLACES.items():
        attach = report.only("attach", workload=workload, name=PUPPET, **facts)
        assert report.only("summary", workload=workload)["pid"] == attach["pid"]
    assert SECRET.encode() not in gzip.decompress(recording.read_bytes())


def test_text(run):
    stage, host, _, live, _, recording = run
    listing = output_of(stage, "list", inside=host).stdout.text
    for text in (live, output_of(stage, "report", "--min", "0us", "--details", recording).stdout.text):
        for count, workload in enumerate(PLACES, 1):
            assert f" {workload} [{PUPPET}]: " in text
            assert sum(line.split()[2:3] == [workload] and "System.gc()" in line
                       for line in text.splitlines()) == count
    for place in ("unit orders.service", "pod shop/checkout-7d9f8b6c5d-x2k4p", "container web"):
        assert place in live and place in listing


def test_page(run, page):
    stage, *_, recording = run
    page.open(output_of(stage, "report", "--format", "html", recording).stdout.text)
    assert set(page.texts(".ranking .link")) == {f"{workload} · {PUPPET}" for workload in PLACES}
    page.find(".processes input").send_keys("x2k4p")
    assert "pod shop/checkout-7d9f8b6c5d-x2k4p · container app" in page.text(".process h2")


def test_every_series_of_a_process_has_the_label(run):
    *_, scrape, _ = run
    assert {sample.labels["workload"] for sample in scrape.samples
            if "process_name" in sample.labels} == PLACES.keys()


def test_filters(run):
    stage, host, groups, *_, recording = run
    for command in (["list"], ["report", recording]):
        for choice in (["-w", "^shop/"], ["-c", groups["shop/checkout"].path]):
            chosen = output_of(stage, *command, "--json", *choice, inside=host)
            assert chosen.only("attach")["workload"] == "shop/checkout"
            assert len({record["pid"] for record in chosen.records() if "pid" in record}) == 1


def test_unit_that_runs_the_tracer_is_no_workload(run):
    stage, host, groups, *_ = run
    listing = output_of(stage, "list", "--json", inside=host, wrapper=groups["orders.service"].wrapper)
    assert "workload" not in listing.only("attach", unit="orders.service")
