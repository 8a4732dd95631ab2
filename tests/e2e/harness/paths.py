"""Where the project's files are."""
import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / "build"
WORKLOADS = ROOT / "tests" / "workloads"
FIXTURES = ROOT / "tests" / "fixtures"

TRACER = Path(os.environ.get("GCPAUSESNOOP", BUILD / "gcpausesnoop")).resolve()
STATIC_TRACER = BUILD / "gcpausesnoop-static"
