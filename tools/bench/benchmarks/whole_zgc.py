"""a program on ZGC that allocates about 600 MB a second, in 2,000 requests from 8 threads"""
from typing import Iterator

from figures import Line
from harness import jdks
from whole_programs import allocator


def measure(rounds: int) -> Iterator[Line]:
    return allocator(jdks.ZGC, rounds)
