"""Four healthy servers share a host for ten minutes, from start-up, and each has a turn at full load."""
import socket
import time

import pytest

from harness import jdks, scale, workloads
from harness.jvm import java_command

pytestmark = pytest.mark.skipif(scale.size(True, False), reason="too slow for `make test`: see `make stress`")

IDLE_S, LOAD_S = 120, 120


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def start_web_server(stage, host, collector, server):
    main = ["-cp", workloads.servers_class_path(), workloads.WEB_SERVER, server, stage.directory]
    jvm = stage.jvm(jdks.SYSTEM, collector, flags=["-Xmx512m"], main=main, inside=host)
    return ["wrk", "-c32", f"-d{LOAD_S}", f"http://127.0.0.1:{jvm.do('port')}/"]


def start_data_server(stage, host, collector, server):
    port, settings = free_port(), stage.new_path("zoo.cfg")
    settings.write_text(f"clientPortAddress=127.0.0.1\nclientPort={port}\ndataDir={stage.new_path('data')}\n"
                        "tickTime=2000\nadmin.enableServer=false\n")
    main = {"h2": ["org.h2.tools.Server", "-tcp", "-tcpPort", port, "-ifNotExists"],
            "zookeeper": ["org.apache.zookeeper.server.ZooKeeperServerMain", settings]}[server]
    class_path = ["-cp", workloads.clients_class_path()]
    flags = ["-Xmx512m", "-Dh2.bindAddress=127.0.0.1"]
    stage.process(java_command(collector=collector, flags=flags, main=class_path + main), inside=host)
    return java_command(main=[*class_path, workloads.CLIENTS, server, port, LOAD_S])


@pytest.mark.parametrize("collector", [jdks.G1, jdks.ZGC])
def test_healthy_servers_get_no_finding(stage, host, collector):
    tracer = stage.trace_all(host, "-q")
    loads = [*(start_web_server(stage, host, collector, server) for server in ("tomcat", "jetty")),
             *(start_data_server(stage, host, collector, server) for server in ("h2", "zookeeper"))]
    time.sleep(IDLE_S)
    for command in loads:
        load = stage.process(command)
        time.sleep(LOAD_S)
        load.finish()
        assert "Non-2xx" not in load.stdout.text and load.stdout.text != "0"
    tracer.interrupt()

    summaries = tracer.records("summary")
    assert len(summaries) == len(loads) and all(summary["pauses"] for summary in summaries)
    assert [(each["name"], finding["text"]) for each in summaries for finding in each["findings"]] == []
