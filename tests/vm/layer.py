"""Debian's packages for a guest: unpacked under the build directory, so that no daemon starts on the host."""
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Sequence

# Over the host's root, a directory of one of these names would hide the link.
_MERGED = ("bin", "sbin", "lib")


def fetch(packages: Sequence[str], directory: Path) -> Path:
    """Returns a directory with the files of those packages and their dependencies, if the host lacks them."""
    listing = directory / "packages.txt"
    if listing.exists() and listing.read_text().split() == list(packages):
        return directory
    shutil.rmtree(directory, ignore_errors=True)
    for name in _MERGED:
        (directory / "usr" / name).mkdir(parents=True)
        (directory / name).symlink_to(f"usr/{name}")
    print("fetching", *packages, flush=True)
    with tempfile.TemporaryDirectory(dir=directory.parent) as scratch:
        Path(scratch, "partial").mkdir()
        subprocess.run(["apt-get", "-qq", "install", "--download-only", "--no-install-recommends",
                        f"-oDir::Cache::Archives={scratch}", "-oAPT::Sandbox::User=root",
                        "-oDebug::NoLocking=true", *packages], check=True)
        for package in Path(scratch).glob("*.deb"):
            files = subprocess.check_output(["dpkg-deb", "--fsys-tarfile", package])
            subprocess.run(["tar", "-x", "--keep-directory-symlink", "-C", directory], input=files,
                           check=True)
    listing.write_text("\n".join(packages))
    return directory
