"""The .NET runtimes under test, the modes of their collector, and the SDK that builds for them."""
import os
from dataclasses import dataclass
from pathlib import Path

_CONDA_DIRECTORY = Path(os.environ.get("GCPAUSESNOOP_DOTNETS", "/var/cache/gcpausesnoop/dotnet"))

FRAMEWORK = "Microsoft.NETCore.App"
WEB_FRAMEWORK = "Microsoft.AspNetCore.App"
PROPERTIES = {"System.Globalization.Invariant": True}  # Then ICU need not be installed.


@dataclass(frozen=True)
class Mode:
    collector: str  # As in the attach record.
    is_concurrent: bool = True

    def __str__(self) -> str:
        return self.collector + ("" if self.is_concurrent else "-nonconcurrent")

    @property
    def environment(self) -> dict[str, str]:
        # The budget of generation 0, which is in hexadecimal, would otherwise follow the machine's cache.
        return {"DOTNET_gcServer": str(int(self.collector == "Server")),
                "DOTNET_gcConcurrent": str(int(self.is_concurrent)), "DOTNET_GCgen0size": f"{16 << 20:x}"}


WORKSTATION = Mode("Workstation")
SERVER = Mode("Server")
NONCONCURRENT = Mode("Workstation", is_concurrent=False)


@dataclass(frozen=True)
class Runtime:
    major: int
    root: Path

    def __str__(self) -> str:
        return f"dotnet{self.major}"

    @property
    def dotnet(self) -> Path:
        return self.root / "dotnet"

    @property
    def framework(self) -> Path:
        """The directory of the runtime and its libraries, which is named for the full version."""
        return next((self.root / "shared" / FRAMEWORK).iterdir())

    @property
    def libcoreclr(self) -> Path:
        return self.framework / "libcoreclr.so"

    @property
    def why_missing(self) -> str | None:
        """The workload is built by the SDK against the oldest runtime, so each runtime needs those too."""
        needs = {"the .NET SDK": SDK.root / "sdk", f".NET {OLDEST.major}": OLDEST.dotnet,
                 f".NET {self.major}": self.dotnet}
        for name, path in needs.items():
            if not path.exists():
                return (f"{name} is not installed: "
                        "tools/install-deps.sh adds it, where micromamba is on the PATH")
        return None


def compiler() -> Path:
    return next(SDK.root.glob("sdk/*/Roslyn/bincore/csc.dll"))


CONDA = {major: Runtime(major, _CONDA_DIRECTORY / str(major) / "lib" / "dotnet") for major in (6, 8, 9, 10)}
WEB = {major: Runtime(major, _CONDA_DIRECTORY / f"web-{major}" / "lib" / "dotnet") for major in CONDA}
OLDEST, NEWEST = CONDA[min(CONDA)], CONDA[max(CONDA)]
SDK = Runtime(8, _CONDA_DIRECTORY / "sdk" / "lib" / "dotnet")
