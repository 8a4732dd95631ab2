"""On a real server under load, each faulty path is named in the first lines that it causes."""
import re

import pytest

from harness import disturb, jdks, scale, workloads

FINDING = re.compile(r"^\S+ .*?  ([A-Z][A-Z ]+):")
TITLES_AND_CULPRITS = {
    "leak": ("HEAP FULL", "leak"),
    "huge": ("LARGE ALLOCATIONS", "Faults.bufferExport"),
    "gc": ("EXPLICIT GC", "Faults.tidyUp"),
    "sync": ("LOCK CONTENTION", "Faults.loadPrice"),
    "pool": ("POOL EXHAUSTED", "Faults.query"),
    "transfer": ("DEADLOCK", "Faults.transfer"),
    "out": ("LOGGING CONTENTION", "Faults.printAudit"),
}


@pytest.mark.parametrize("server, path", [("tomcat", path) for path in TITLES_AND_CULPRITS] + [
    ("jetty", path) for path in scale.size(["pool"], TITLES_AND_CULPRITS)])
def test_faulty_path(stage, server, path):
    audit = stage.blocked_log()
    main = ["-cp", workloads.servers_class_path(), workloads.WEB_SERVER, server, stage.directory]
    jvm = stage.jvm(jdks.SYSTEM, jdks.G1, log=None, flags=[f"-Daudit={audit.path}"], main=main,
                    wrapper=disturb.FAVOURED)
    port = jvm.do("port")
    audit.block()
    tracer = stage.tracer("-p", jvm.pid, "-q")
    tracer.expect(lambda line: "attached" in line, "the attach")
    stage.process(["wrk", "-c16", "-d60", f"http://127.0.0.1:{port}/{path}"])

    first = tracer.expect(FINDING.match, "a finding")
    tracer.interrupt()
    start = tracer.stdout.lines.index(first)
    title, culprit = TITLES_AND_CULPRITS[path]
    assert FINDING.match(first)[1] == title and culprit in "\n".join(tracer.stdout.lines[start:start + 3])
