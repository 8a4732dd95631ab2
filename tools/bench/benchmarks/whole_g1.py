"""a program on G1 that allocates about 600 MB a second, in 2,000 requests from 8 threads"""
from typing import Iterator

from figures import Line
from whole_programs import compare


def measure(rounds: int) -> Iterator[Line]:
    return compare("G1", rounds)
