"""Runs a command on another kernel, under QEMU's emulation: it needs no KVM, and gets no network."""
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Sequence

_INIT = Path(__file__).with_name("init.sh")
_KERNEL_OPTIONS = "quiet panic=-1 mitigations=off no_timer_check gcpausesnoop_guest"
_X86_64 = ("qemu-system-x86_64",), "ttyS0"
# This processor signs return addresses, by a method that is quick to emulate.
_AARCH64 = ("qemu-system-aarch64", "-M", "virt", "-cpu", "max,pauth-impdef=on,sve=off,sme=off"), "ttyAMA0"


def run(kernel: Path, checkout: Path, command: Sequence[str], limit_s: int,
        layer: Path | None = None, arm_root: Path | None = None) -> bool:
    """Shows the console, and returns whether the command succeeded. It may start with variables to set.

    Given a layer of more files, the guest is a server: its root is writable, and systemd runs the command.
    Given a root of arm64's files, the guest has that processor.
    """
    machine, console = _AARCH64 if arm_root else _X86_64
    with tempfile.TemporaryDirectory() as scratch:
        qemu = ["timeout", "--foreground", "--verbose", str(limit_s),
                # With a host thread for each CPU, a JVM has crashed at the entry of a compiled method.
                *machine, "-accel", "tcg,thread=single", "-nic", "none", "-smp", "2",
                "-m", "4096" if layer else "2048",
                "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot",
                "-kernel", str(kernel / "vmlinuz"),
                "-initrd", str(_initramfs(Path(scratch), kernel, checkout, command, bool(layer), arm_root)),
                "-append", f"console={console} {_KERNEL_OPTIONS}" + (" apparmor=0" if layer else ""),
                *_share(Path("/"), "host"), *(_share(layer, "layer") if layer else ()),
                *(_share(arm_root, "foreign") if arm_root else ())]
        succeeded = False
        with subprocess.Popen(qemu, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True,
                              errors="replace") as guest:
            for line in guest.stdout or ():
                print(line, end="", flush=True)
                succeeded |= bool(re.search(r"guest status: 0\b", line))
        return succeeded


def _share(path: Path, tag: str) -> list[str]:
    return ["-virtfs", f"local,path={path},mount_tag={tag},security_model=none,readonly=on,multidevs=remap"]


def _initramfs(scratch: Path, kernel: Path, checkout: Path, command: Sequence[str], is_server: bool,
               foreign_root: Path | None) -> Path:
    root, archive = scratch / "root", scratch / "initramfs"
    (root / "bin").mkdir(parents=True)
    shutil.copy((foreign_root or Path("/")) / "bin/busybox", root / "bin")
    shutil.copy(_INIT, root / "init")
    shutil.copytree(kernel / "modules", root / "modules")
    (root / "checkout").write_text(str(checkout))
    if is_server:
        (root / "server").touch()
    if foreign_root:
        (root / "is-foreign").touch()
    settings = [f"{name}={value}" for name, value in os.environ.items() if name.startswith("GCPAUSESNOOP")]
    job = ["env", "-C", str(checkout), "PATH=/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/tmp", "LANG=C.UTF-8",
           "COLUMNS=110", *settings, *command]
    (root / "job").write_text(f"uname -sr\n{shlex.join(job)}\n")
    names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
    with archive.open("wb") as file:
        subprocess.run(["/bin/busybox", "cpio", "-o", "-H", "newc"], input=names.encode(), stdout=file,
                       cwd=root, check=True)
    return archive
