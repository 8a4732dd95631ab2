"""Deploys the package and the image. Each suite has a fresh guest, whose first process is systemd."""
import argparse
import sys

import guest
import kernels
import layer
from run import HERE, PYTEST, paths, prepare

PACKAGES = ("containerd", "containernetworking-plugins", "docker.io", "logrotate", "podman", "runc",
            "tomcat10-common")
SUITES = {
    "systemd": ["test_systemd.py"],
    "kubelet": ["test_kubelet.py", "-k", "systemd"],
    "kubelet-cgroupfs": ["test_kubelet.py", "-k", "cgroupfs"],
    "containers": ["test_containers.py"],
}
LIMIT_S = 1500


def passes(suite: str) -> bool:
    file, *options = SUITES[suite]
    pytest = ["GCPAUSESNOOP_PATIENCE_S=300", *PYTEST, str(HERE / file), *options]
    prepare(pytest, everything=False)
    return guest.run(kernels.fetch("6.1", paths.BUILD / "kernels"), paths.ROOT, pytest, LIMIT_S,
                     layer.fetch(PACKAGES, paths.BUILD / "deploy" / "layer"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; by default, all")
    suites = parser.parse_args().suites or list(SUITES)
    if unknown := set(suites) - SUITES.keys():
        parser.error(f"no suite is called {unknown.pop()}; choose from {', '.join(SUITES)}")
    failed = [suite for suite in suites if not passes(suite)]
    print("failed:" if failed else "passed:", ", ".join(failed or suites))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
