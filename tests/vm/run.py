"""Runs end-to-end tests on Debian's kernels. The lists of tests are the .txt files beside this."""
import argparse
import subprocess
import sys
from pathlib import Path

import guest
import kernels

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "e2e"))

from harness import dotnets, jdks, paths, workloads  # noqa: E402

TOO_OLD = ("5.10",)
LIMIT_S = {"too_old": 600, "quick": 600, "core": 1500}
PYTEST = ("PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", "PYTHONPATH=tests/e2e", sys.executable, "-m", "pytest",
          "--verbose", "--color=no", "--no-header", "--tb=short", "--durations=5")


def listed_tests(name: str) -> list[str]:
    lines = (HERE / f"{name}.txt").read_text().splitlines()
    return [line.replace("SYSTEM", str(jdks.SYSTEM)) for line in lines if line and not line.startswith("#")]


def prepare(pytest: list[str], everything: bool) -> None:
    """The guest cannot write to the checkout, and would be slow to compile, so that is done here."""
    workloads.jar()
    if everything:
        workloads.locks_class_path()
        workloads.native("contention")
        workloads.native("spawner")
        if not (dotnets.NEWEST.why_missing or dotnets.SDK.why_missing):
            workloads.assembly()
    collected = subprocess.run(["env", "-u", "PYTHONDONTWRITEBYTECODE", *pytest, "--collect-only"],
                               cwd=paths.ROOT, capture_output=True, text=True)
    if collected.returncode != 0:
        raise SystemExit(collected.stdout + collected.stderr)


def passes_on(series: str, list_name: str, only: str) -> bool:
    pytest = [*PYTEST, "-k", only, *listed_tests(list_name)]
    prepare(pytest, everything=list_name == "core")
    return guest.run(kernels.fetch(series, paths.BUILD / "kernels"), paths.ROOT, pytest, LIMIT_S[list_name])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only load the programs, and check one JVM")
    parser.add_argument("-k", dest="only", default="", help="only the listed tests that match, as for pytest")
    parser.add_argument("series", nargs="+", help=f"any of {', '.join(kernels.SUITES)}")
    options = parser.parse_args()
    usual = "quick" if options.quick else "core"
    failed = [series for series in options.series
              if not passes_on(series, "too_old" if series in TOO_OLD else usual, options.only)]
    print("failed" if failed else "passed", "on Linux", ", ".join(failed or options.series))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
