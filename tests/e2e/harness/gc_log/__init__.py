"""A JVM's own account of its collections: the flags that ask for it, and one model for both formats."""
from pathlib import Path

from .. import jdks
from . import jdk8, unified
from .model import GcLog


def flags(jdk: jdks.Jdk, collector: jdks.Collector, path: Path) -> list[str]:
    """Safepoints go to the same file, which shows the collections that shared one."""
    if jdk.major == 8:
        return [f"-Xloggc:{path}", "-XX:+PrintGCDetails", "-XX:+PrintGCID", "-XX:-PrintGCTimeStamps",
                "-XX:+PrintGCApplicationStoppedTime"]
    # CMS names a concurrent mode failure only at this level.
    more = ",gc=debug" if collector is jdks.CMS else ""
    return [f"-Xlog:gc*,gc+phases=debug{more},safepoint:file={path}:tags:filecount=0"]


def read(jdk: jdks.Jdk, collector: jdks.Collector, path: Path) -> GcLog:
    """The JVM may still be writing."""
    text = path.read_text().rpartition("\n")[0]
    return jdk8.parse(text) if jdk.major == 8 else unified.parse(text, collector.name)
