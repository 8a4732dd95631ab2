"""A Kestrel server, and load on it."""
from typing import Sequence

from . import dotnets, workloads
from .dotnet import Dotnet
from .process import Argument, Process
from .stage import Stage


def start(stage: Stage, runtime: dotnets.Runtime, mode: dotnets.Mode = dotnets.SERVER,
          wrapper: Sequence[Argument] = ()) -> Dotnet:
    """It watches its working directory for changes, so that is an empty one."""
    directory = stage.new_path("content")
    directory.mkdir()
    return stage.dotnet(runtime, mode, main=[runtime.dotnet, workloads.web_assembly()],
                        wrapper=[*wrapper, "env", "--chdir", directory])


def load(stage: Stage, server: Dotnet, path: str, connections: int = 16, seconds: int = 3600) -> Process:
    return stage.process(["wrk", "--threads", 1, "--connections", connections, "--duration", seconds,
                          f"http://127.0.0.1:{server.do('port')}{path}"])
