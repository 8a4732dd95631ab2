"""Debian's H2 server on G1, answering 1,000 requests a second from 8 connections on loopback"""
import re
from pathlib import Path
from typing import Iterator

from figures import Line, Unavailable
from harness import jdks
from harness.jvm import java_command
from harness.stage import Stage
from whole_programs import Program, compare, start_load

H2 = Path("/usr/share/java/h2.jar")
RATE = 1000


def measure(rounds: int) -> Iterator[Line]:
    if not H2.exists():
        raise Unavailable("H2 is not installed: tools/install-deps.sh adds libh2-java")
    with Stage() as stage:
        server = stage.process(java_command(
            collector=jdks.G1,
            flags=["-Xms256m", "-Xmx256m", "-Xmn64m", "-XX:+AlwaysPreTouch", "-Dh2.bindAddress=127.0.0.1"],
            main=["-cp", H2, "org.h2.tools.Server", "-tcp", "-tcpPort", 0, "-ifNotExists"]))
        port = re.sub(r".*:(\d+) .*", r"\1", server.expect(lambda line: "running" in line, "port"))
        load = start_load(stage, jdks.SERIAL, [], RATE, str(H2), [f"jdbc:h2:tcp://127.0.0.1:{port}/mem:shop"])
        yield from compare(Program(stage, server, load, RATE), rounds)
