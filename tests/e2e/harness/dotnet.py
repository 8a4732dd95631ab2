"""A .NET process that runs the puppet workload, and collects when told to."""
import time
from typing import Sequence

from . import dotnet_events, dotnets, workloads
from .process import PATIENCE_S, Argument, Place
from .puppet import Puppet


class Dotnet(Puppet):
    def __init__(self, runtime: dotnets.Runtime, mode: dotnets.Mode, *, main: Sequence[Argument] = (),
                 wrapper: Sequence[Argument] = (), inside: Place | None = None) -> None:
        """`main` starts the program: by default, the runtime's launcher and the puppet's assembly."""
        # Without diagnostics there is no socket that a tracer could lean on, or that a kill leaves behind.
        super().__init__([*wrapper, *(main or (runtime.dotnet, workloads.assembly()))], inside=inside,
                         env={**mode.environment, "DOTNET_EnableDiagnostics": "0"})

    def begin_background_gc(self) -> None:
        """The runtime may answer a request with a blocking GC, so this asks until it does not."""
        deadline = time.monotonic() + PATIENCE_S
        while not self.do("background"):
            assert time.monotonic() < deadline, "every GC that was asked for ran blocking"

    def account(self, first_index: int) -> dotnet_events.Account:
        """What the runtime has reported, from the GC with this index to one that this causes."""
        last_index = self.do("events")
        return dotnet_events.parse(self.stdout.lines).between(first_index, last_index)
