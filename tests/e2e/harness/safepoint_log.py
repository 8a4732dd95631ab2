"""A JVM's own account of its safepoints: the flags that ask for it, and its three formats."""
import re
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path


@dataclass(frozen=True)
class Safepoint:
    op: str
    total_ns: int
    ttsp_ns: int


_STOPPED = r"Total time [^\n]* stopped: (?P<total>[\d.]+) seconds, [^\n]* took: (?P<ttsp>[\d.]+) seconds"
_JDK_8 = re.compile(r"^ *[\d.]+: (?P<op>\w[\w ]*?) +\[.*?" + _STOPPED, re.MULTILINE | re.DOTALL)
_JDK_11 = re.compile(r"Entering safepoint region: (?P<op>[^\n]+).*?" + _STOPPED, re.DOTALL)
_JDK_17 = re.compile(r'Safepoint "(?P<op>.+)".* Reaching safepoint: (?P<ttsp>\d+) ns.* Total: (?P<total>\d+)')


def flags(major: int, path: Path) -> list[str]:
    if major > 8:
        return [f"-Xlog:safepoint:file={path}:none:filecount=0"]
    # Only the statistics name the operation, and they go to the VM's output, not to the GC log.
    return ["-XX:+UnlockDiagnosticVMOptions", "-XX:+LogVMOutput", f"-XX:LogFile={path}",
            "-XX:-DisplayVMOutput", "-XX:+PrintGCApplicationStoppedTime",
            "-XX:+PrintSafepointStatistics", "-XX:PrintSafepointStatisticsCount=1"]


def is_exact(major: int) -> bool:
    """Whether the JVM hands the probes the very figures that it logs."""
    return major >= 17


def parse(major: int, text: str) -> list[Safepoint]:
    if is_exact(major):
        pattern, unit_ns = _JDK_17, 1
    else:
        pattern, unit_ns = _JDK_8 if major == 8 else _JDK_11, 10**9
    return [Safepoint(match["op"].replace("no vm operation", "Cleanup"),
                      int(Decimal(match["total"]) * unit_ns), int(Decimal(match["ttsp"]) * unit_ns))
            for match in pattern.finditer(text)]
