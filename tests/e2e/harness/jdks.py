"""The JDKs under test, and the collectors that each has."""
import os
import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from .process import run

_CONDA_DIRECTORY = Path(os.environ.get("GCPAUSESNOOP_JDKS", "/var/cache/gcpausesnoop/jdk"))


@dataclass(frozen=True)
class Collector:
    name: str  # As in the attach record.
    flags: tuple[str, ...]
    variant: str = ""

    def __str__(self) -> str:
        return self.name + self.variant


_EXPERIMENTAL = "-XX:+UnlockExperimentalVMOptions"
SERIAL = Collector("Serial", ("-XX:+UseSerialGC",))
PARALLEL = Collector("Parallel", ("-XX:+UseParallelGC",))
CMS = Collector("CMS", ("-XX:+UseConcMarkSweepGC",))
G1 = Collector("G1", ("-XX:+UseG1GC",))
SHENANDOAH = Collector("Shenandoah", ("-XX:+UseShenandoahGC",))
GENERATIONAL_SHENANDOAH = Collector(
    "Shenandoah", (*SHENANDOAH.flags, "-XX:ShenandoahGCMode=generational"), "-generational")
ZGC = Collector("ZGC", (_EXPERIMENTAL, "-XX:+UseZGC"))
GENERATIONAL_ZGC = Collector("ZGC", (*ZGC.flags, "-XX:+ZGenerational"), "-generational")
EPSILON = Collector("Epsilon", (_EXPERIMENTAL, "-XX:+UseEpsilonGC"))

_COLLECTORS = {
    8: (SERIAL, PARALLEL, CMS, G1),
    11: (SERIAL, PARALLEL, CMS, G1, ZGC, EPSILON),
    17: (SERIAL, PARALLEL, G1, SHENANDOAH, ZGC, EPSILON),
    21: (SERIAL, PARALLEL, G1, SHENANDOAH, ZGC, GENERATIONAL_ZGC, EPSILON),
    25: (SERIAL, PARALLEL, G1, SHENANDOAH, GENERATIONAL_SHENANDOAH, ZGC, EPSILON),
}


@dataclass(frozen=True)
class Jdk:
    vendor: str
    major: int
    home: Path

    def __str__(self) -> str:
        return f"{self.vendor}{self.major}"

    @property
    def java(self) -> Path:
        return self.home / "bin" / "java"

    @property
    def libjvm(self) -> Path:
        return self.home / ("jre/lib/amd64" if self.major == 8 else "lib") / "server" / "libjvm.so"

    @property
    def collectors(self) -> tuple[Collector, ...]:
        return _COLLECTORS[max(major for major in _COLLECTORS if major <= self.major)]

    @property
    def why_missing(self) -> str | None:
        if self.java.exists():
            return None
        needs = {"conda": ", where micromamba is on the PATH",
                 "unstable": ", where apt can reach Debian unstable"}.get(self.vendor, "")
        return f"{self.vendor} JDK {self.major} is not installed: tools/install-deps.sh adds it{needs}"

    def at(self, home: Path) -> "Jdk":
        """This JDK, as mounted or copied elsewhere."""
        return replace(self, home=home)

    def with_own_libjvm(self, home: Path) -> "Jdk":
        """A JDK made of links to this one, but with a libjvm that may be tampered with."""
        # Each of these finds the JDK from its own path.
        copied = [Path("bin/java"), Path("lib/libjli.so"), self.libjvm.relative_to(self.home)]
        for directory in sorted({parent for path in copied for parent in path.parents}):
            (home / directory).unlink(missing_ok=True)
            (home / directory).mkdir()
            for entry in (self.home / directory).iterdir():
                name = entry.relative_to(self.home)
                if name in copied:
                    shutil.copy(entry, home / name)
                else:
                    (home / name).symlink_to(entry)
        return self.at(home)

    def stripped(self, home: Path) -> "Jdk":
        """As with_own_libjvm, but that has no symbols and names no debug file, by link or by build id."""
        jdk = self.with_own_libjvm(home)
        run("objcopy", "--strip-all", "--remove-section=.gnu_debuglink",
            "--remove-section=.note.gnu.build-id", jdk.libjvm)
        return jdk


def _system_jdk() -> Jdk:
    """The distribution's 17, or its default JDK if it has dropped 17."""
    jvms = Path("/usr/lib/jvm")
    wanted = os.environ.get("GCPAUSESNOOP_SYSTEM_JDK", "17")
    for home in (*jvms.glob(f"java-{wanted}-openjdk-*"), jvms / "default-java"):
        if (home / "bin" / "javac").exists():
            version = re.search(r'JAVA_VERSION="(\d+)', (home / "release").read_text())
            assert version
            return Jdk("system", int(version[1]), home.resolve())
    return Jdk("system", 17, jvms / "java-17-openjdk")


def _conda_jdk(major: int) -> Jdk:
    prefix = _CONDA_DIRECTORY / str(major)
    return Jdk("conda", major, prefix if major == 8 else prefix / "lib" / "jvm")


SYSTEM = _system_jdk()
CONDA = {major: _conda_jdk(major) for major in _COLLECTORS}
NEXT = Jdk("unstable", 28, _CONDA_DIRECTORY / "unstable/usr/lib/jvm/java-28-openjdk-amd64")
ALL = (SYSTEM, *CONDA.values())
