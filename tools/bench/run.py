"""Runs the benchmarks, or those that are named. Each is a module in benchmarks/ with a measure()."""
import argparse
import importlib
import os
import pkgutil
import platform
import sys
from pathlib import Path

from figures import Unavailable

HERE = Path(__file__).resolve().parent
HARNESS_PARENT = HERE.parents[1] / "tests" / "e2e"
NAMES = [module.name for module in pkgutil.iter_modules([str(HERE / "benchmarks")])]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--rounds", type=int, default=9, help="samples of each figure (default: %(default)s)")
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(NAMES):
        parser.error(f"no benchmark is called {name}: choose from {', '.join(NAMES)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if os.geteuid() != 0:
        parser.error("the benchmarks load BPF programs: run them with sudo")
    return arguments


def describe_machine() -> str:
    models = [line.partition(":")[2].strip() for line in Path("/proc/cpuinfo").read_text().splitlines()
              if line.startswith("model name")]
    return (f"{os.cpu_count()} x {models[0] if models else platform.machine()}, "
            f"Linux {platform.release()}, load average {os.getloadavg()[0]:.2f}")


def main() -> None:
    arguments = parse_arguments()
    sys.path.append(str(HARNESS_PARENT))
    print(describe_machine())
    print(f"Each figure is the median of {arguments.rounds} interleaved rounds (lowest to highest).")
    for name in arguments.names or NAMES:
        benchmark = importlib.import_module(f"benchmarks.{name}")
        print(f"\n{name}: {benchmark.__doc__}", flush=True)
        try:
            for figure in benchmark.measure(arguments.rounds):
                print(figure, flush=True)
        except Unavailable as reason:
            print(f"  skipped: {reason}")


if __name__ == "__main__":
    main()
