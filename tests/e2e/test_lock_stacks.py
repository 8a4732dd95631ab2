"""Java stacks, read from outside, equal Thread.getStackTrace()."""
import re

import pytest

from harness import jdks, locks

MAX_FRAMES = 64
INLINED = "workloads.locks.Inlined"
# linger() stays a call, so that making it slow does not discard the code of its callers.
COMPILED = ["-Xbatch", "-XX:CompileCommand=quiet", f"-XX:CompileCommand=dontinline,{INLINED}::linger"]
MODES = {
    "interpreted": ["-Xint"],
    "c1": [*COMPILED, "-XX:TieredStopAtLevel=1"],
    "c2": [*COMPILED, "-XX:-TieredCompilation"],
}


def own_stack(jvm, top_method):
    jvm.do(f"stack {top_method}")
    return jvm.expect(lambda line: line.startswith(f"stack {top_method} "), "stack").split()[2:]


def contend(stage, jvm, depth):
    """A record whose holder is asleep in the lock, and the JVM's own stacks of a waiter and a holder."""
    tracer = locks.watch(stage, jvm)
    jvm.do(f"inline {depth}")
    lock = locks.wait_for_holder_in(tracer, f"{INLINED}.linger")
    assert lock["lock"] == f"{INLINED}$Gate"
    return lock, own_stack(jvm, "inner"), own_stack(jvm, "park")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("jdk", jdks.CONDA.values())
def test_stacks_equal_the_jvms_own(stage, jdk, mode):
    compiler_log = stage.new_path("compiler")
    jvm = stage.contender(jdk, flags=[
        *MODES[mode], "-XX:+UnlockDiagnosticVMOptions", "-XX:+PrintInlining", "-XX:-DisplayVMOutput",
        "-XX:+LogVMOutput", f"-XX:LogFile={compiler_log}"])
    lock, waiting, holding = contend(stage, jvm, depth=2)
    jvm.finish()

    assert (lock["waiter"]["stack"], lock["holder"]["stack"]) == (waiting, holding)
    assert not lock["waiter"].get("stack_truncated") and not lock["holder"].get("stack_truncated")
    # JDK 8's C1 gives a reason only when it does not inline.
    inlined = set(re.findall(r"Inlined::(middle|inner) \(\d+ bytes\) *(?:inline|\n)",
                             compiler_log.read_text()))
    assert inlined == (set() if mode == "interpreted" else {"middle", "inner"})


def test_deep_stack_is_cut_and_marked(stage):
    lock, waiting, holding = contend(stage, stage.contender(flags=MODES["c2"]), depth=100)
    assert (lock["waiter"]["stack"], lock["holder"]["stack"]) == (waiting[:MAX_FRAMES], holding[:MAX_FRAMES])
    assert lock["waiter"]["stack_truncated"] and lock["holder"]["stack_truncated"]
