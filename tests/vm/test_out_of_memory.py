"""When the whole machine runs out of memory, the kernel kills something. Only a guest may risk that."""
from pathlib import Path

import pytest

from harness.stage import Stage


def test_killed_when_the_machine_has_no_memory():
    if "gcpausesnoop_guest" not in Path("/proc/cmdline").read_text():
        pytest.skip("it takes all of the machine's memory, so it runs only under make test-vm")
    with Stage() as stage:
        hoarder = stage.process(["choom", "-n", "1000", "--", "sh", "-c",
                                 "echo ready; read go; hoard=x; while :; do hoard=$hoard$hoard; done"])
        hoarder.expect(lambda line: line == "ready", "the hoarder")
        tracer = stage.trace(hoarder)
        hoarder.send("go")
        tracer.finish()
    assert tracer.only("detach")["oom_killed"] and tracer.only("finding", state="open")["finding"] == "killed"
