"""Debian's H2 server on G1, answering 1,000 requests a second from 8 connections on loopback"""
from typing import Iterator

from figures import Line
from whole_programs import compare


def measure(rounds: int) -> Iterator[Line]:
    return compare("H2", rounds)
