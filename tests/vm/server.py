"""What the deployment tests share. They change the whole machine, so they run only in deploy.py's guest."""
import io
import json
import os
import re
import shutil
import tarfile
import urllib.request
from hashlib import sha256
from pathlib import Path
from typing import Any, Mapping, Sequence

import pytest

from harness import deployment, jdks, paths, workloads
from harness.metrics import Scrape
from harness.process import PATIENCE_S, Argument, run, wait_until

only_in_guest = pytest.mark.skipif(
    not Path("/run/gcpausesnoop-server").exists(),
    reason="it changes the whole machine, so it runs only under make test-deploy")

QUICK_JVM = ("-Xms64m", "-Xmx64m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:MetaspaceSize=128m")
APP_IMAGE = "localhost/app:1"
# What a container of that image has from the host, at the same paths.
APP_FILES = Path("/srv/app")
APP_MOUNTS = (Path("/usr"), *Path("/etc").glob("java-*"), APP_FILES)


def write(path: Path | str, text: str) -> Path:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return Path(path)


def start_daemon(name: str, *command: Argument) -> None:
    run("systemd-run", f"--unit={name}", "-pDelegate=yes", "-pRestart=on-failure", "-pRestartSec=1", *command)


def journal(unit: str) -> str:
    return run("journalctl", "--output=cat", f"--unit={unit}")


def scrape(address: str) -> Scrape | None:
    """None while nothing listens there."""
    try:
        with urllib.request.urlopen(f"http://{address}/metrics", timeout=PATIENCE_S) as response:
            return Scrape(response.read().decode())
    except OSError:
        return None


def wait_for_total(address: str, expected: int, name: str, **labels: str) -> Scrape:
    """It must reach this value, and not pass it."""
    def reached() -> Scrape | None:
        latest = scrape(address)
        return latest if latest and latest.total(name, **labels) >= expected else None
    latest = wait_until(reached, f"{name} with {labels} is {expected}", every_s=1)
    assert latest.total(name, **labels) == expected
    return latest


def report(*arguments: Argument) -> str:
    return run(paths.STATIC_TRACER, "report", *arguments)


def reported(type: str, *recordings: Path) -> list[dict[str, Any]]:
    records = map(json.loads, report("--json", *recordings).splitlines())
    return [record for record in records if record["type"] == type]


def workloads_on_page(*recordings: Path) -> list[str]:
    """One for each process."""
    data = re.search(r'id="data">(.*?)</script>', report("--format", "html", *recordings), re.DOTALL)
    assert data
    return sorted(process["attach"]["workload"] for process in json.loads(data[1])["processes"])


class App:
    """A JVM in a container, which takes the puppet's commands from a FIFO."""

    def __init__(self, name: str) -> None:
        APP_FILES.mkdir(parents=True, exist_ok=True)
        jar, self._fifo = APP_FILES / "app.jar", APP_FILES / name
        if not jar.exists():
            shutil.copy(workloads.jar(), jar)
        os.mkfifo(self._fifo)
        self.command = ["/busybox", "sh", "-c",
                        f"exec {jdks.SYSTEM.java} {' '.join(QUICK_JVM)} -jar {jar} <> {self._fifo}"]

    def collect(self, times: int) -> None:
        self._fifo.write_text(f"gc {times}\n")


def tracer_image(name: str) -> Path:
    """The Containerfile's last stage. Its first needs a network, so the binary is the host's build."""
    files, entry_point = deployment.image_contents()
    return _image(name, files, {}, entry_point)


def app_image() -> Path:
    return _image(APP_IMAGE, {"busybox": Path("/bin/busybox")}, {"lib": "usr/lib", "lib64": "usr/lib64"},
                  ["/busybox", "sleep", "1d"])


def _image(name: str, files: Mapping[str, Path], links: Mapping[str, str],
           entry_point: Sequence[str]) -> Path:
    """An archive, as `docker save` writes them."""
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w", dereference=True) as archive:
        for target, source in files.items():
            archive.add(source, target)
        for target, destination in links.items():
            link = tarfile.TarInfo(target)
            link.type, link.linkname = tarfile.SYMTYPE, destination
            archive.addfile(link)
    digest = sha256(layer.getvalue()).hexdigest()
    config = {"architecture": "amd64", "os": "linux", "config": {"Entrypoint": entry_point},
              "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}"]}}
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]
    path = Path(f"/tmp/{digest}.tar")
    with tarfile.open(path, "w") as archive:
        for member, content in (("layer.tar", layer.getvalue()), ("config.json", json.dumps(config).encode()),
                                ("manifest.json", json.dumps(manifest).encode())):
            entry = tarfile.TarInfo(member)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return path
