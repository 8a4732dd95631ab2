"""Debian's own build of a Go program. An emulated one is too slow to be judged healthy."""
from harness import go_server
from harness.stage import Stage


def test_prometheus_matches_its_gctrace():
    with Stage() as stage:
        go_server.trace_and_compare(stage, load_s=8)
