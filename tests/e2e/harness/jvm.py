"""A JVM that runs the puppet workload, and pauses when told to."""
from pathlib import Path
from typing import Sequence

from . import jdks, safepoint_log, workloads
from .process import Argument, Place
from .puppet import Puppet

# Then the JVM pauses only when it is told to.
NO_PERIODIC_SAFEPOINTS = ["-XX:+UnlockDiagnosticVMOptions", "-XX:GuaranteedSafepointInterval=0"]


def java_command(jdk: jdks.Jdk = jdks.SYSTEM, collector: jdks.Collector = jdks.SERIAL, *,
                 log: Path | None = None, flags: Sequence[Argument] = (),
                 main: Sequence[Argument] = ()) -> list[Argument]:
    """`main` is how the launcher finds the program: by default, a class path and the puppet's class."""
    # Without hsperfdata, JVMs that have the same pid in different namespaces do not fight over a file.
    return [jdk.java, "-Xms96m", "-Xmx96m", "-XX:+PerfDisableSharedMem", *collector.flags,
            *(safepoint_log.flags(jdk.major, log) if log else ()), *flags,
            *(main or ("-cp", workloads.jar(), workloads.PUPPET))]


class Jvm(Puppet):
    def __init__(self, jdk: jdks.Jdk = jdks.SYSTEM, collector: jdks.Collector = jdks.SERIAL, *,
                 log: Path | None = None, flags: Sequence[Argument] = (), main: Sequence[Argument] = (),
                 wrapper: Sequence[Argument] = (), inside: Place | None = None) -> None:
        """`wrapper` is a command that ends by executing its arguments, such as taskset."""
        super().__init__([*wrapper, *java_command(jdk, collector, log=log, flags=flags, main=main)],
                         inside=inside)
        self.jdk = jdk
        self.log = log

    def logged_safepoints(self) -> list[safepoint_log.Safepoint]:
        assert self.log
        return safepoint_log.parse(self.jdk.major, self.log.read_text())
