"""Runs the tracer as the files in tools/deploy say, with no systemd and no cluster to do it."""
import dataclasses
import functools
import json
import re
import shlex
import shutil
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any, Iterable, Sequence

import yaml

from . import paths
from .namespace import Namespace
from .process import Argument, run
from .stage import Stage
from .tracer import Tracer

DIRECTORY = paths.ROOT / "tools" / "deploy"
UNIT, SYS_ADMIN_DROP_IN = DIRECTORY / "gcpausesnoop.service", DIRECTORY / "sys-admin.conf"
CONTAINERFILE = DIRECTORY / "Containerfile"
DYNAMIC_UID = 61184  # The first that systemd hands out.
LOGS = Path("/var/log/gcpausesnoop")


def _hide(*places: str) -> str:
    return (f"for p in {' '.join(places)}; do if [ -d $p ]; then mount -t tmpfs -o ro,mode=0 none $p; "
            "elif [ -e $p ]; then mount --bind /dev/null $p; fi; done")


def _read_only(*places: str) -> str:
    return (f"for p in {' '.join(places)}; do "
            "if [ -e $p ]; then mount --rbind $p $p; mount -o remount,bind,ro $p; fi; done")


# What systemd.exec(5) says that each does to the file system, in an order that works.
_UNIT_MOUNTS = {
    "ProtectSystem=strict": "mount -o remount,bind,ro /",
    "LogsDirectory=gcpausesnoop": f"mount -t tmpfs none /var/log; install -d -o {DYNAMIC_UID} {LOGS}",
    "ProtectKernelTunables=yes": _read_only("/proc/sys", "/sys") + "\n" + _hide("/proc/kallsyms"),
    "ProtectKernelModules=yes": _hide("/usr/lib/modules"),
    "ProtectKernelLogs=yes": _hide("/proc/kmsg"),
    "ProtectControlGroups=yes": _read_only("/sys/fs/cgroup"),
    "ProtectHome=yes": _hide("/home", "/root", "/run/user"),
    "PrivateTmp=yes": "mount -t tmpfs none /tmp; mount -t tmpfs none /var/tmp",
    "PrivateDevices=yes": "mount -t tmpfs none /dev; mknod -m 666 /dev/null c 1 3",
}
_UNIT_NAMESPACES = {"PrivateMounts=yes": "--mount", "PrivateIPC=yes": "--ipc", "ProtectHostname=yes": "--uts"}
_UNIT_KEYS_READ = {
    "Environment", "ExecStart", "DynamicUser", "CapabilityBoundingSet", "AmbientCapabilities",
    "NoNewPrivileges", "RestrictAddressFamilies", "MemoryDenyWriteExecute", "SystemCallFilter"}
_UNIT_KEYS_NOT_EMULATED = {
    "Type", "EnvironmentFile", "ExecReload", "Restart", "RestartSec", "RestartPreventExitStatus",
    "LogsDirectoryMode", "UMask", "ProtectClock", "RestrictNamespaces", "RestrictRealtime",
    "RestrictSUIDSGID", "LockPersonality", "SystemCallArchitectures", "SystemCallErrorNumber",
    "LimitMEMLOCK"}


@dataclasses.dataclass
class Limits:
    """The argument of confine.py."""
    uid: int
    capabilities: int
    bounding_set: int
    no_new_privileges: bool
    root: str = "/"
    address_families: Sequence[str] = ()
    no_writable_code: bool = False
    system_calls: Sequence[str] = ()


class Unit:
    """The [Service] section of the unit and its drop-ins."""

    def __init__(self, *drop_ins: Path) -> None:
        self.settings: dict[str, list[str]] = defaultdict(list)
        for file in (UNIT, *drop_ins):
            section = file.read_text().split("[Service]\n")[1].split("\n[")[0]
            for key, value in re.findall(r"^(\w+)=(.*)", section, re.MULTILINE):
                self.settings[key].append(value)
        self._lines = {f"{key}={values[-1]}" for key, values in self.settings.items()}
        unknown = {line for line in self._lines - _UNIT_MOUNTS.keys() - _UNIT_NAMESPACES.keys()
                   if line.split("=")[0] not in _UNIT_KEYS_READ | _UNIT_KEYS_NOT_EMULATED}
        assert not unknown, f"nothing here emulates {unknown}"

    def words(self, key: str) -> list[str]:
        return [word for value in self.settings[key] for word in shlex.split(value)]

    def command(self) -> list[str]:
        variables = dict(word.split("=", 1) for word in self.words("Environment"))
        return [part for word in self.words("ExecStart")
                for part in (variables[word[1:]].split() if word.startswith("$") else [word])]

    def start(self, stage: Stage, host: Namespace, *arguments: Argument, without: str = "",
              **options: Any) -> Tracer:
        """`arguments` follow the unit's own. `without` is a capability to withhold."""
        limits = Limits(
            uid=DYNAMIC_UID if "DynamicUser=yes" in self._lines else 0,
            capabilities=capability_mask(set(self.words("AmbientCapabilities")) - {without}),
            bounding_set=capability_mask(set(self.words("CapabilityBoundingSet")) - {without}),
            no_new_privileges="NoNewPrivileges=yes" in self._lines,
            address_families=self.words("RestrictAddressFamilies"),
            no_writable_code="MemoryDenyWriteExecute=yes" in self._lines, system_calls=self._system_calls())
        mounts = [self.installation(stage),
                  *(script for line, script in _UNIT_MOUNTS.items() if line in self._lines)]
        # The network is not the unit's doing: it keeps the unit's fixed port off the real machine.
        namespaces = ["--net", *(flag for line, flag in _UNIT_NAMESPACES.items() if line in self._lines)]
        return _start(stage, host, namespaces, mounts, limits, [*self.command(), *arguments], **options)

    def installation(self, stage: Stage) -> str:
        """A command that makes the tracer appear where the unit expects it. Give it a mount namespace."""
        program, layer = Path(self.command()[0]), stage.new_path("bin")
        layer.mkdir(mode=0o755)
        shutil.copy(paths.TRACER, layer / program.name)
        return f"mount -t overlay -o lowerdir={layer}:{program.parent} overlay {program.parent}"

    def _system_calls(self) -> list[str]:
        allowed: set[str] = set()
        for line in self.settings["SystemCallFilter"]:
            named = _expand_calls(line.removeprefix("~").split())
            allowed = allowed - named if line.startswith("~") else allowed | named
        return sorted(allowed)


class DaemonSet:
    def __init__(self) -> None:
        manifest, = [document for document in yaml.safe_load_all((DIRECTORY / "daemonset.yaml").read_text())
                     if document["kind"] == "DaemonSet"]
        self.pod: dict[str, Any] = manifest["spec"]["template"]["spec"]
        self.container: dict[str, Any] = self.pod["containers"][0]
        self._context = self.container["securityContext"]
        self.capabilities = [f"CAP_{name}" for name in self._context["capabilities"]["add"]]

    def port(self, name: str) -> int:
        port: int = next(port["containerPort"] for port in self.container["ports"] if port["name"] == name)
        return port

    def start(self, stage: Stage, node: Namespace, *arguments: Argument, **options: Any) -> Tracer:
        """Its root has what the Containerfile's last stage has, and the kernel's file systems."""
        context = self._context
        assert self.pod["hostPID"] and not self.pod.keys() & {"hostNetwork", "hostIPC", "volumes"}
        assert context["capabilities"]["drop"] == ["ALL"] and not context.get("privileged")
        assert context["seccompProfile"]["type"] == "Unconfined"

        root = stage.new_path("image")
        for directory in ("proc", "sys"):
            (root / directory).mkdir(parents=True)
        files, entry_point = image_contents()
        for target, source in files.items():
            shutil.copy(source, root / target)

        mounts = [f"mount -t proc proc {root}/proc", f"mount -t sysfs -o ro sysfs {root}/sys",
                  _read_only(f"{root}/proc/sys", *([str(root)] * context["readOnlyRootFilesystem"])),
                  _hide(f"{root}/sys/firmware", f"{root}/proc/kcore", f"{root}/proc/keys")]
        mask = capability_mask(self.capabilities)
        limits = Limits(context["runAsUser"], mask, mask, not context["allowPrivilegeEscalation"], str(root))
        return _start(stage, node, ["--net", "--ipc", "--uts", "--cgroup"], mounts, limits,
                      [*entry_point, *self.container["args"], *arguments], **options)


def image_contents() -> tuple[dict[str, Path], list[str]]:
    """The files of the Containerfile's last stage, each with where make builds it, and its entry point."""
    image = CONTAINERFILE.read_text().split("FROM scratch\n")[1]
    copies = re.findall(r"^COPY --from=build /src/build/(\S+) /(\S+)", image, re.MULTILINE)
    files = {target: paths.BUILD / built for built, target in copies}
    return files, json.loads(image.split("ENTRYPOINT ")[1])


def capability_mask(names: Iterable[str]) -> int:
    header = Path("/usr/include/linux/capability.h").read_text()
    numbers = dict(re.findall(r"#define (CAP_\w+)\s+(\d+)", header))
    return sum(1 << int(numbers[name]) for name in set(names))


@functools.cache
def kernel_needs_sys_admin() -> bool:
    """Whether this is one of the kernels that sys-admin.conf is for."""
    with Stage() as stage:
        tracer = stage.trace(stage.process(["cat"]), "-v")
        tracer.interrupt()
    return ("one uprobe_multi link" not in tracer.stderr.text
            or int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2)


def _start(stage: Stage, host: Namespace, namespaces: Sequence[str], mounts: Sequence[str], limits: Limits,
           command: Sequence[Argument], wrapper: Sequence[Argument] = (), **options: Any) -> Tracer:
    # LeakSanitizer needs ptrace, which is denied here.
    script = "\n".join(["ip link set lo up", *mounts, "export LSAN_OPTIONS=detect_leaks=0", 'exec "$@"'])
    # Given as text, because the mounts may hide the checkout.
    confine = Path(__file__).with_name("confine.py").read_text()
    return stage.tracer(*command[1:], binary=Path(str(command[0])), inside=host, **options, wrapper=[
        *wrapper, "unshare", "--mount", *namespaces, "sh", "-ec", script, "sh",
        sys.executable, "-I", "-c", confine, json.dumps(dataclasses.asdict(limits))])


@functools.cache
def _call_groups() -> dict[str, list[str]]:
    listing = re.sub(r"#.*", "", run("systemd-analyze", "syscall-filter"))
    return {group: members.split() for group, members in re.findall(r"^(@\S+)\n((?: .*\n)*)", listing, re.M)}


def _expand_calls(names: Iterable[str]) -> set[str]:
    return {call for name in names
            for call in (_expand_calls(_call_groups()[name]) if name.startswith("@") else [name])}
