"""The whole programs whose tracing is measured, each under a steady load."""
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Sequence

from figures import Unavailable
from harness import jdks, workloads
from harness.jvm import Jvm, java_command
from harness.process import Argument, Process, run
from harness.stage import Stage
from observers import HERE

H2 = Path("/usr/share/java/h2.jar")
WARM_UP_MS = 20_000


@dataclass(frozen=True)
class Program:
    stage: Stage
    jvm: Process  # that is watched
    run: Callable[[int], int]  # for so many milliseconds; gives the 99th percentile in nanoseconds, or 0
    rate: int  # of requests a second, or 0 for as many as it can


def _start_load(stage: Stage, collector: jdks.Collector, flags: Sequence[Argument], rate: int,
                url: Sequence[str] = ()) -> Jvm:
    classes = stage.new_path("classes")
    run(jdks.SYSTEM.home / "bin" / "javac", "-d", classes, HERE / "Load.java")
    return stage.jvm(collector=collector, log=None, flags=flags,
                     main=["-cp", f"{classes}:{H2}", "Load", rate, *url])


def allocator(stage: Stage, collector: jdks.Collector, flags: Sequence[str] = ()) -> Program:
    rate = 2000
    jvm = _start_load(stage, collector, ["-Xms1g", "-Xmx1g", "-XX:+AlwaysPreTouch", *flags], rate)
    return Program(stage, jvm, lambda ms: jvm.do(f"run {ms}"), rate)


def h2(stage: Stage) -> Program:
    if not H2.exists():
        raise Unavailable("H2 is not installed: tools/install-deps.sh adds libh2-java")
    server = stage.process(java_command(
        collector=jdks.G1,
        flags=["-Xms256m", "-Xmx256m", "-Xmn64m", "-XX:+AlwaysPreTouch", "-Dh2.bindAddress=127.0.0.1"],
        main=["-cp", H2, "org.h2.tools.Server", "-tcp", "-tcpPort", 0, "-ifNotExists"]))
    port = re.sub(r".*:(\d+) .*", r"\1", server.expect(lambda line: "running" in line, "port"))
    rate = 1000
    load = _start_load(stage, jdks.SERIAL, [], rate, [f"jdbc:h2:tcp://127.0.0.1:{port}/mem:shop"])
    return Program(stage, server, lambda ms: load.do(f"run {ms}"), rate)


def tomcat(stage: Stage) -> Program:
    main: list[Argument] = ["-cp", workloads.servers_class_path(), workloads.WEB_SERVER, "tomcat",
                            stage.directory]
    jvm = stage.jvm(collector=jdks.G1, log=None, flags=["-Xms256m", "-Xmx256m"], main=main)
    url = f"http://127.0.0.1:{jvm.do('port')}/"

    def load(ms: int) -> int:
        run("wrk", "-t1", "-c16", f"-d{ms // 1000}", url)
        return 0

    return Program(stage, jvm, load, 0)


ALL: dict[str, Callable[[Stage], Program]] = {
    "H2": h2,
    "G1": lambda stage: allocator(stage, jdks.G1),
    "ZGC": lambda stage: allocator(stage, jdks.ZGC),
    "Pool": lambda stage: allocator(stage, jdks.G1, ["-Dpool=true"]),
    "Tomcat": tomcat,
}
