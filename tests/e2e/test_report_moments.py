"""`report --at`, and times as people type them."""
import pytest

from harness import made_up
from harness.made_up import MS, ORIGIN, attach, lock, pause, record

RECORDS = [record("start", pid=None, name=None, schema=1), attach(), pause(5120, 900 * MS, kind="full"),
           lock(4000 * MS, at_ms=200_000, span_ns=2000 * MS, waits=400, max_ns=20 * MS),
           record("detach", 600_000, reason="tracing ended")]


@pytest.fixture(autouse=True)
def in_berlin(monkeypatch):
    monkeypatch.setenv("TZ", "CET-1")


def at(time):
    return made_up.report("text", RECORDS, "--at", time)


@pytest.mark.parametrize("time", ["15:03:05.120", "2026-01-31 15:03:05", "2026-01-31t15:03", "14:03:05.9Z",
                                  f"@{ORIGIN.timestamp() + 5:.0f}"])
def test_moment_has_its_finding_and_its_pause(time):
    heading, finding, *rest = at(time).splitlines()
    assert heading.endswith("1 finding in 1 process.") and "LONG PAUSE in Orders" in finding
    assert any(line.startswith("15:03:05.120") and "900ms" in line for line in rest)


def test_moment_has_the_locks_that_were_waited_for():
    assert "an average of 2 threads waited for Cache" in " ".join(at("15:06:21").split())


def test_date_alone_is_the_whole_day():
    assert at("2026-01-31").startswith("At 2026-01-31 00:00:00.000, for a day: 2 findings")


def test_quiet_moment_is_told_from_one_that_was_not_traced():
    assert at("15:10:00") == "At 2026-01-31 15:10:00.000, for a second: nothing was going on in 1 process.\n"
    assert "no process was being traced" in at("16:00") and "from 2026-01-31 15:03:00" in at("16:00")


def test_window_takes_local_times():
    assert "900ms" in made_up.report("text", RECORDS, "--since", "15:03", "--until", "2026-01-31 15:04")
    assert "900ms" not in made_up.report("text", RECORDS, "--since", "15:08")
