"""Debian's kernels: fetched with apt and unpacked under the build directory, never installed."""
import lzma
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

# The release that has each, for a host whose own package lists do not.
SUITES = {"5.10": "bullseye", "6.1": "bookworm", "6.12": "trixie"}
# In the order of loading. Some kernels have one built in, or do without it.
MODULES = ("virtio_ring", "virtio", "virtio_pci_legacy_dev", "virtio_pci_modern_dev", "virtio_pci", "netfs",
           "fscache", "9pnet", "9pnet_virtio", "9p", "overlay", "fuse", "veth")
_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def fetch(series: str, cache: Path, flavour: str = "amd64") -> Path:
    """Returns a directory that has `vmlinuz`, and `modules` with names that sort in the order of loading."""
    directory = cache / f"{series}-{flavour}"
    listing = directory / "modules.txt"
    if listing.exists() and tuple(listing.read_text().split()) == MODULES:
        return directory
    shutil.rmtree(directory, ignore_errors=True)
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as name:
        scratch = Path(name)
        _unpack(_download(series, flavour, scratch), scratch, scratch / "kernel")
        (scratch / "kernel").rename(directory)
    listing.write_text("\n".join(MODULES))
    return directory


def _output(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def _newest_package(series: str, flavour: str, apt_options: list[str]) -> str | None:
    names = _output("apt-cache", *apt_options, "pkgnames", f"linux-image-{series}.").split()
    pattern = rf"linux-image-[\d.]+(-\d+|\+deb[\d.]+)-{flavour}"
    plain = [name for name in names if re.fullmatch(pattern, name)]
    plain.sort(key=lambda name: [int(number) for number in re.findall(r"\d+", name)])
    return plain[-1] if plain else None


def _lists_of(suite: str, architecture: str, scratch: Path) -> list[str]:
    """Options for an apt that knows only this suite, from the host's mirror. The host's own is untouched."""
    mirrors = _output("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not mirrors:
        raise SystemExit("apt knows no Debian mirror here: this needs a Debian host, after apt-get update")
    source = f"deb [arch={architecture} signed-by={_KEYRING}] {mirrors[0]} {suite} main\n"
    (scratch / "sources.list").write_text(source)
    (scratch / "lists" / "partial").mkdir(parents=True)
    options = [f"-oDir::Etc::SourceList={scratch}/sources.list", "-oDir::Etc::SourceParts=-",
               f"-oDir::State::Lists={scratch}/lists", f"-oDir::Cache={scratch}",
               "-oDir::State::Status=/dev/null", "-oAPT::Sandbox::User=root",
               f"-oAPT::Architecture={architecture}", f"-oAPT::Architectures={architecture}"]
    _output("apt-get", *options, "-qq", "update")
    return options


def _download(series: str, flavour: str, scratch: Path) -> Path:
    options = ["-oAPT::Sandbox::User=root"]  # apt's own user may be unable to reach the build directory.
    if not (package := _newest_package(series, flavour, options)) and series in SUITES:
        options = _lists_of(SUITES[series], flavour.partition("-")[0], scratch)
        package = _newest_package(series, flavour, options)
    if not package:
        raise SystemExit(f"apt has no Linux {series}; try one of {', '.join(SUITES)}")
    print(f"fetching {package}", flush=True)
    subprocess.run(["apt-get", *options, "-qq", "download", package], check=True, cwd=scratch)
    return next(scratch.glob("*.deb"))


def _unpack(package: Path, scratch: Path, target: Path) -> None:
    files = scratch / "files"
    _output("dpkg-deb", "--extract", str(package), str(files))
    (target / "modules").mkdir(parents=True)
    shutil.copy(next(files.glob("boot/vmlinuz-*")), target / "vmlinuz")
    found = {path.name.split(".")[0]: path for path in files.rglob("*.ko*")}
    for position, name in enumerate(MODULES):
        if path := found.get(name):
            code = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
            (target / "modules" / f"{position:02}-{name}.ko").write_bytes(code)
