"""Runs end-to-end tests in arm64 guests, which have Debian's own kernel, C library, JDK and Node.js."""
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import go, jdks, paths, workloads

BUILD = paths.BUILD / "aarch64"
_PACKAGES = ("busybox-static", "python3-pytest", "bash", "dash", "coreutils", "util-linux", "mount",
             "binutils", "liblogback-java", "libslf4j-java", "liblog4j1.2-java", "liblog4j2-java",
             "libdisruptor-java", "libhikaricp-java", "libh2-java", "nodejs", "prometheus", "wrk")


@dataclass(frozen=True)
class Guest:
    suite: str
    flavour: str
    jdk_major: int


# Debian 13's libraries sign their return addresses.
GUESTS = {"6.1": Guest("bookworm", "arm64", 17), "6.12": Guest("trixie", "arm64-16k", 25)}


def prepare(guest: Guest) -> tuple[Path, list[str]]:
    """Returns its root, and the variables that the tests need there."""
    root = BUILD / guest.suite
    subprocess.run([paths.ROOT / "tools/debian-root.sh", guest.suite, "arm64", root, *_PACKAGES,
                    f"openjdk-{guest.jdk_major}-jdk-headless"], check=True)
    for directory in ("proc", "sys", "dev", "run", "tmp", paths.ROOT.relative_to("/")):
        (root / directory).mkdir(parents=True, exist_ok=True)
    (root / "etc/passwd").write_text("root:x:0:0::/tmp:/bin/sh\n")
    # Tests that ask for this version by its number get the one JDK that there is.
    numbered = root / jdks.CONDA[guest.jdk_major].home.relative_to("/")
    numbered.parent.mkdir(parents=True, exist_ok=True)
    numbered.unlink(missing_ok=True)
    numbered.symlink_to(f"/usr/lib/jvm/java-{guest.jdk_major}-openjdk-arm64")
    workloads.native("contention", "aarch64")
    for toolchain in go.ALL:
        if toolchain.go.exists():
            go.puppet(toolchain, machine="aarch64")
    return root, [f"GCPAUSESNOOP={BUILD}/gcpausesnoop-static", f"GCPAUSESNOOP_SYSTEM_JDK={guest.jdk_major}",
                  "GCPAUSESNOOP_PATIENCE_S=180"]
