"""Starts runtimes, tracers and their surroundings, and takes everything down again in reverse order."""
import contextlib
import itertools
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any, Sequence

from . import cgroup, dotnets, jdks, workloads
from .blocked_log import BlockedLog
from .dotnet import Dotnet
from .jvm import Jvm
from .namespace import Namespace
from .paths import TRACER, WORKLOADS
from .process import Argument, Place, Process, SomeProcess
from .puppet import Puppet
from .tracer import Tracer

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


class Stage:
    """Keyword arguments go to the class being started."""

    def __init__(self) -> None:
        self._cleanup = contextlib.ExitStack()
        self._numbers = itertools.count()
        self.directory = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="e2e-")))
        self.directory.chmod(0o755)  # Some processes run without root.

    def __enter__(self) -> "Stage":
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def new_path(self, stem: str) -> Path:
        return self.directory / f"{stem}-{next(self._numbers)}"

    def jar(self, name: str) -> Path:
        """The workloads under another file name, which tells one JVM from another."""
        return Path(shutil.copy(workloads.jar(), self.directory / name))

    def process(self, command: Sequence[Argument], **options: Any) -> Process:
        return self._cleanup.enter_context(Process(command, **options))

    def adopt(self, process: SomeProcess) -> SomeProcess:
        self._cleanup.enter_context(process)
        return process

    def starting_jvm(self, jdk: jdks.Jdk = jdks.SYSTEM, collector: jdks.Collector = jdks.SERIAL,
                     **options: Any) -> Jvm:
        """It logs its safepoints, unless given log=None."""
        options.setdefault("log", self.new_path("safepoints"))
        return self._cleanup.enter_context(Jvm(jdk, collector, **options))

    def jvm(self, jdk: jdks.Jdk = jdks.SYSTEM, collector: jdks.Collector = jdks.SERIAL,
            **options: Any) -> Jvm:
        """As starting_jvm, once it is ready for commands."""
        jvm = self.starting_jvm(jdk, collector, **options)
        jvm.wait_ready()
        return jvm

    def contender(self, jdk: jdks.Jdk = jdks.SYSTEM, collector: jdks.Collector = jdks.SERIAL,
                  **options: Any) -> Jvm:
        """A JVM that is ready for the commands in Contention.java."""
        main = ["-cp", workloads.locks_class_path(), workloads.CONTENTION]
        return self.jvm(jdk, collector, log=None, main=main, **options)

    def dotnet(self, runtime: dotnets.Runtime, mode: dotnets.Mode = dotnets.WORKSTATION,
               **options: Any) -> Dotnet:
        """A .NET process that is ready for the commands in Puppet.cs."""
        program = self._cleanup.enter_context(Dotnet(runtime, mode, **options))
        program.wait_ready()
        return program

    def mapper(self, library: Path, wrapper: Sequence[Argument] = (), **options: Any) -> Process:
        """A process that maps a file as a loader maps code, and then waits."""
        script = (WORKLOADS / "map_file.py").read_text()  # Another user may be unable to read the checkout.
        process = self.process([*wrapper, sys.executable, "-c", script, library], **options)
        process.expect(lambda line: line == "ready", "mapping")
        return process

    def native(self, name: str, wrapper: Sequence[Argument] = (), **options: Any) -> Puppet:
        """One of the C workloads, once it is ready for commands."""
        program = self._cleanup.enter_context(Puppet([*wrapper, workloads.native(name)], **options))
        program.wait_ready()
        return program

    def tracer(self, *arguments: Argument, **options: Any) -> Tracer:
        return self._cleanup.enter_context(Tracer(*arguments, **options))

    def trace(self, process: Process, *arguments: Argument, **options: Any) -> Tracer:
        """A JSON tracer of one process, once its probes are live."""
        tracer = self.tracer("--json", "-p", process.pid, *arguments, **options)
        tracer.wait_for("attach", pid=process.pid)
        return tracer

    def trace_all(self, inside: Place, *arguments: Argument, **options: Any) -> Tracer:
        """A host-wide JSON tracer, whose host is a namespace so that it leaves other processes alone."""
        tracer = self.tracer("--json", *arguments, inside=inside, **options)
        tracer.wait_for("start")
        return tracer

    def as_nobody(self) -> dict[str, Any]:
        """Options that run a tracer without root, from a copy because the checkout may be private."""
        return {"binary": Path(shutil.copy(TRACER, self.directory)), "wrapper": AS_NOBODY}

    def namespace(self, parent: Namespace | None = None) -> Namespace:
        return self._cleanup.enter_context(Namespace(parent))

    def container(self, host: Namespace, image: jdks.Jdk) -> tuple[Namespace, jdks.Jdk]:
        """A nested namespace and its JDK: an overlay, at the same path in every container."""
        container = self.namespace(host)
        home = self.directory / "container-jdk"
        container.mount_overlay(image.home, home, self.new_path("overlay"))
        return container, image.at(home)

    def cgroup(self, controller: str | None = None) -> cgroup.Cgroup:
        root = cgroup.root(controller)
        assert root, cgroup.why_unavailable(controller)
        name = f"gcpausesnoop-test-{os.getpid()}-{next(self._numbers)}"
        return self._cleanup.enter_context(cgroup.Cgroup(root / name, controller))

    def blocked_log(self) -> BlockedLog:
        return self._cleanup.enter_context(BlockedLog(self.new_path("fifo")))
