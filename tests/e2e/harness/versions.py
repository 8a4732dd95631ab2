"""Spreads cases over the versions of a runtime, so that the usual run stays short."""
import pytest


def cases(runtimes, *rows):
    """For each row of (MAJORS, ...), a case of (runtime, ...) on each version. Those that are not in MAJORS
    run only with --all-pairs."""
    return [pytest.param(runtime, *rest, marks=() if major in usual else pytest.mark.extra)
            for usual, *rest in rows for major, runtime in runtimes.items()]
