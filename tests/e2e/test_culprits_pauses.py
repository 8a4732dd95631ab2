"""Who caused a pause, and on which line."""
import re

import pytest

from harness import jdks, workloads

CULPRITS = "workloads.pauses.Culprits"
EVERY_JDK = [*jdks.CONDA.values(), jdks.NEXT]


def start(stage, jdk=jdks.SYSTEM, collector=jdks.G1, *flags, **options):
    return stage.jvm(jdk, collector, log=None, flags=flags, main=["-jar", workloads.pauses_jar()], **options)


@pytest.mark.parametrize("jdk", EVERY_JDK)
@pytest.mark.parametrize("mode", ["-Xint", "-Xbatch"])
def test_lines_are_those_of_the_jvms_own_trace(stage, jdk, mode):
    jvm = start(stage, jdk, jdks.SERIAL, mode)
    tracer = stage.trace(jvm, "--stall", "100ms")
    jvm.do("queue")
    waiter = tracer.wait_for("stall", what="lock")["waiter"]

    def shown(frames):
        """The JVM leaves these out of its traces."""
        return [frame for frame in frames if not re.search(r"\$\$Lambda|Thread.runWith", frame[0])]

    traced = [line.split()[1:] for line in jvm.stdout.lines if line.startswith("at ")]
    assert shown(zip(waiter["stack"], waiter["lines"], strict=True)) == shown(
        (name, int(line) if int(line) > 0 else None) for name, line in traced)
