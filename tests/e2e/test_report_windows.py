"""What `report` makes of a window of time, of hangs with no end, and of locks that are idle or brief."""
import json
from datetime import timedelta

import pytest

from harness.made_up import MS, ORIGIN, attach, lock, pause, record, report

S = 1000 * MS


def window(since_s, until_s):
    since, until = ((ORIGIN + timedelta(seconds=at)).isoformat() for at in (since_s, until_s))
    return "--since", since, "--until", until


def ending(at_s, **figures):
    return [record("summary", traced_ns=at_s * S, **{"pauses": 0, "total_ns": 0, **figures}),
            record("detach", at_s * 1000, reason="exited", traced_ns=at_s * S)]


def summary_of(records, *arguments):
    (summary,) = (each for each in map(json.loads, report("json", records, *arguments).splitlines())
                  if each["type"] == "summary")
    return summary


def convoy(at_s, length_s, **fields):
    """Four threads wait all the time, 10 ms at a go."""
    waits = 400 * length_s
    return lock(4 * length_s * S, at_ms=at_s * 1000, waits=waits, waiters=4, max_ns=10 * MS,
                histogram=[{"le_ns": 1 << 24, "count": waits}], **fields)


@pytest.mark.parametrize("has_spans", [True, False])
@pytest.mark.parametrize("since_s, until_s", [(3, 5), (9, 11), (21, 23), (0, 24)])
def test_window_in_a_convoy(has_spans, since_s, until_s):
    locks = [convoy(at_s, length_s, span_ns=length_s * S if has_spans else None)
             for at_s, length_s in ((0, 10), (10, 10), (20, 4))]
    records, arguments = [attach(), *locks, *ending(24)], window(since_s, until_s)
    summary, length_s = summary_of(records, *arguments), until_s - since_s

    (ranked,) = summary["locks"]
    assert (summary["lock_wait_ns"], ranked["waits"]) == (4 * length_s * S, 400 * length_s)
    assert sum(bucket["count"] for bucket in ranked["histogram"]) == ranked["waits"]
    is_part = length_s < 24
    assert summary.get("locks_are_estimated", False) == is_part
    assert ("estimates" in report("text", records, *arguments)) == is_part


@pytest.mark.parametrize("wait", [pytest.param({"at_ms": 10_000, "span_ns": 50 * S}, id="with-span"),
                                  pytest.param({"at_ms": 50_000}, id="dated-by-its-end")])
def test_window_in_one_long_wait(wait):
    records = [attach(), lock(50 * S, max_ns=50 * S, **wait), *ending(60)]
    (ranked,) = summary_of(records, *window(20, 22))["locks"]
    assert (ranked["waits"], ranked["total_ns"], ranked["max_ns"]) == (1, 2 * S, 2 * S)
    assert "lock_wait_ns" not in summary_of(records, *window(1, 9))


def test_part_of_a_pause_that_is_in_the_window():
    summary = summary_of([attach(), pause(10_000, 30 * S), *ending(60, pauses=1)], *window(35, 50))
    assert (summary["total_ns"], summary["in_window_ns"]) == (30 * S, 5 * S)


def stall(what, elapsed_s, **fields):
    return record("stall", 10_000, what=what, elapsed_ns=elapsed_s * S, **fields)


@pytest.mark.parametrize("arguments", [(), window(11, 12)])
def test_stalls_with_no_end(arguments):
    stalls = [stall(what, elapsed_s, waiter=waiter) for elapsed_s in (1, 2, 4)
              for what, waiter in (("pause", None), ("alloc_stall", {"tid": 8}), ("lock", {"tid": 9}))]
    summary = summary_of([attach(), *stalls], *arguments)
    assert (summary["pauses"], summary["unfinished_pauses"], summary["total_ns"]) == (1, 1, 4 * S)
    assert summary["alloc_stalls"]["total_ns"] == 4 * S
    assert summary["lock_wait_ns"] == (S if arguments else 4 * S)


def test_stalls_that_ended_are_not_counted_twice():
    summary = summary_of([attach(), stall("pause", 1), stall("lock", 1, lock="Cache"), pause(10_000, 2 * S),
                          lock(2 * S, at_ms=10_000)])
    assert (summary["pauses"], summary["lock_wait_ns"]) == (1, 2 * S)
    assert "unfinished_pauses" not in summary


def test_older_summary_that_left_a_hang_out():
    assert summary_of([attach(), stall("pause", 4), *ending(16)])["total_ns"] == 6 * S


def test_min_hides_lines_about_brief_waits_in_text_only():
    records = [attach(), lock(9 * S, lock="Brief", max_ns=199 * MS),
               lock(S, lock_id="2", lock="Long", max_ns=200 * MS)]
    lines = report("text", records, "--min", "200ms").split("Summary of")[0]
    assert "longest 200ms, for Long" in " ".join(lines.split()) and "for Brief" not in " ".join(lines.split())
    assert report("json", records, "--min", "200ms").count('"type":"lock"') == 2


@pytest.mark.parametrize("format", ["text", "html", "trace", "folded"])
def test_idle_lock_is_in_no_picture(format):
    output = report(format, [attach(), lock(9 * S, lock="SpareAcceptor", idle=True),
                             lock(S, lock_id="2", lock="BusyCache")])
    assert "BusyCache" in output and "SpareAcceptor" not in output
