"""Runs end-to-end tests on Debian's kernels. The lists of tests are the .txt files beside this."""
import argparse
import subprocess
import sys
from pathlib import Path

import guest
import kernels

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "e2e"))

import arm64  # noqa: E402
from harness import dotnets, jdks, paths, workloads  # noqa: E402

LIMIT_S = {"quick": 600, "core": 1500, "arm64": 1500}
PYTEST = ("PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", "PYTHONPATH=tests/e2e", sys.executable, "-m", "pytest",
          "--verbose", "--color=no", "--no-header", "--tb=short", "--durations=5")


def listed_tests(name: str, major: int = jdks.SYSTEM.major) -> list[str]:
    lines = (HERE / f"{name}.txt").read_text().splitlines()
    return [line.replace("SYSTEM", f"system{major}").replace("NUMBERED", f"conda{major}")
            for line in lines if line and not line.startswith("#")]


def prepare(pytest: list[str], everything: bool) -> None:
    """The guest cannot write to the checkout, and would be slow to compile, so that is done here."""
    workloads.jar()
    if everything:
        workloads.locks_class_path()
        workloads.pauses_jar()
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


def passes_on_arm64(series: str, only: str) -> bool:
    if series not in arm64.GUESTS:
        raise SystemExit(f"there is no arm64 guest with Linux {series}; try {' or '.join(arm64.GUESTS)}")
    chosen = arm64.GUESTS[series]
    workloads.jar()
    workloads.locks_class_path()
    workloads.pauses_jar()
    root, settings = arm64.prepare(chosen)
    pytest = [*settings, *PYTEST, "-k", only, *listed_tests("arm64", chosen.jdk_major)]
    kernel = kernels.fetch(series, paths.BUILD / "kernels", chosen.flavour)
    return guest.run(kernel, paths.ROOT, pytest, LIMIT_S["arm64"], arm_root=root)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only load the programs, and check one JVM")
    parser.add_argument("-k", dest="only", default="", help="only the listed tests that match, as for pytest")
    parser.add_argument("--guest", choices=["x86_64", "aarch64"], default="x86_64")
    parser.add_argument("series", nargs="+", help=f"any of {', '.join(kernels.SUITES)}")
    options = parser.parse_args()
    usual = "quick" if options.quick else "core"
    failed = [series for series in options.series
              if not (passes_on_arm64(series, options.only) if options.guest == "aarch64"
                      else passes_on(series, usual, options.only))]
    print("failed" if failed else "passed", "on Linux", ", ".join(failed or options.series))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
