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


def run(kernel: Path, checkout: Path, command: Sequence[str], limit_s: int) -> bool:
    """Shows the console, and returns whether the command succeeded. It may start with variables to set."""
    with tempfile.TemporaryDirectory() as scratch:
        qemu = ["timeout", "--foreground", "--verbose", str(limit_s),
                # With a host thread for each CPU, a JVM has crashed at the entry of a compiled method.
                "qemu-system-x86_64", "-accel", "tcg,thread=single", "-nic", "none", "-smp", "2",
                "-m", "2048", "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot",
                "-kernel", str(kernel / "vmlinuz"),
                "-initrd", str(_initramfs(Path(scratch), kernel, checkout, command)),
                "-append", "console=ttyS0 quiet panic=-1 mitigations=off no_timer_check gcpausesnoop_guest",
                "-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"]
        succeeded = False
        with subprocess.Popen(qemu, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True,
                              errors="replace") as guest:
            for line in guest.stdout or ():
                print(line, end="", flush=True)
                succeeded |= bool(re.search(r"guest status: 0$", line))
        return succeeded


def _initramfs(scratch: Path, kernel: Path, checkout: Path, command: Sequence[str]) -> Path:
    root, archive = scratch / "root", scratch / "initramfs"
    (root / "bin").mkdir(parents=True)
    shutil.copy("/bin/busybox", root / "bin")
    shutil.copy(_INIT, root / "init")
    shutil.copytree(kernel / "modules", root / "modules")
    (root / "checkout").write_text(str(checkout))
    settings = [f"{name}={value}" for name, value in os.environ.items() if name.startswith("GCPAUSESNOOP")]
    job = ["env", "-C", str(checkout), "PATH=/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/tmp", "LANG=C.UTF-8",
           "COLUMNS=110", *settings, *command]
    (root / "job").write_text(f"uname -sr\n{shlex.join(job)}\n")
    names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
    with archive.open("wb") as file:
        subprocess.run(["/bin/busybox", "cpio", "-o", "-H", "newc"], input=names.encode(), stdout=file,
                       cwd=root, check=True)
    return archive
