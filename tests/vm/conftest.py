"""The guest is gone after its tests, so a failure comes with the end of its journal."""
from pathlib import Path

import pytest

from harness.process import run


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.failed and Path("/run/gcpausesnoop-server").exists():
        report.sections.append(("journal", run("journalctl", "--lines=60", "--no-hostname")))
