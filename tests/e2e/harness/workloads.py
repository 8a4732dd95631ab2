"""Builds the programs in tests/workloads."""
import functools
import tempfile
from pathlib import Path

from . import jdks
from .paths import BUILD, WORKLOADS
from .process import run

PUPPET = "workloads.Puppet"


@functools.cache
def jar() -> Path:
    """Every Java workload, compiled for JDK 8 and later. Its main class is the puppet."""
    target = BUILD / "workloads" / "workloads.jar"
    sources = sorted((WORKLOADS / "jvm").glob("*.java"))
    if target.exists() and all(source.stat().st_mtime < target.stat().st_mtime for source in sources):
        return target

    tools = jdks.SYSTEM.home / "bin"
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as classes:
        run(tools / "javac", "--release", 8, "-d", classes, *sources)
        run(tools / "jar", "--create", "--file", target, "--main-class", PUPPET, "-C", classes, ".")
    return target
