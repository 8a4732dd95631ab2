"""Compares the ways of watching a JVM under a fixed load, by timing it."""
import contextlib
import random
from pathlib import Path
from typing import Iterator, Sequence

import programs
import rivals
from figures import Estimate, Figure, Line, differences
from harness.stage import Stage
from programs import WARM_UP_MS, Program

SETTLE_MS = 2000  # for a tracer's first look at every thread
# JFR changes classes as it starts and as it stops, and they are compiled again.
JFR_SETTLE_MS = 9000
WINDOW_MS = 3000
ACCOUNTING_MS = 10_000

RIVALS: dict[str, rivals.Rival] = {
    "gcpausesnoop": rivals.gcpausesnoop(),
    "--light": rivals.gcpausesnoop("--light"),
    "-Xlog": rivals.gc_log,
    "JFR default": rivals.jfr("default"),
    "JFR profile": rivals.jfr("profile"),
    "javagc": rivals.javagc,
    "bpftrace": rivals.bpftrace,
}


def time_window(program: Program, name: str) -> tuple[float, float]:
    """CPU microseconds a request, the watcher's own included, and the 99th percentile in microseconds."""
    is_jfr = name.startswith("JFR")
    with RIVALS.get(name, rivals.nobody)(program.stage, program.jvm) as watcher:
        program.run(JFR_SETTLE_MS if is_jfr else SETTLE_MS)
        paying = [program.jvm, *filter(None, [watcher])]
        before_ns = sum(process.cpu_ns() for process in paying)
        p99_ns = program.run(WINDOW_MS)
        cpu_ns = sum(process.cpu_ns() for process in paying) - before_ns
    if is_jfr:
        program.run(JFR_SETTLE_MS - SETTLE_MS)
    return cpu_ns / (program.rate * WINDOW_MS), p99_ns / 1e3


def timed(program: Program, rounds: int) -> Iterator[Line]:
    samples: dict[str, list[tuple[float, float]]] = {name: [] for name in ("untraced", *RIVALS)}
    dice = random.Random(1)
    for _ in range(rounds):
        for name in dice.sample(list(samples), len(samples)):
            samples[name].append(time_window(program, name))
    base_cpu, base_p99 = zip(*samples["untraced"])
    yield Estimate("untraced: CPU a request", "us", base_cpu)
    yield Estimate("untraced: p99", "us", base_p99)
    for name in RIVALS:
        cpu, p99 = zip(*samples[name])
        yield Estimate(f"timed, {name}: CPU added", "%", [100 * (a / b - 1) for a, b in zip(cpu, base_cpu)])
        yield Estimate(f"timed, {name}: p99 added", "us", differences(p99, base_p99))


def cpu_of_threads(pid: int) -> dict[str, int]:
    """By tid. The compilers' threads, which come and go, are left out."""
    cpu_ns = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(OSError):
            if "Compiler" not in (task / "comm").read_text():
                cpu_ns[task.name] = int((task / "schedstat").read_text().split()[0])
    return cpu_ns


def jfr_floor(program: Program, rounds: int) -> Figure:
    """The CPU of the threads that JFR starts. What it costs the other threads is not counted."""
    earlier, shares = cpu_of_threads(program.jvm.pid), []

    def readings() -> Sequence[float]:
        threads = cpu_of_threads(program.jvm.pid)
        return program.jvm.cpu_ns(), sum(threads[tid] for tid in threads.keys() - earlier.keys())

    with RIVALS["JFR profile"](program.stage, program.jvm):
        program.run(WARM_UP_MS)
        for _ in range(max(rounds // 2, 2)):
            before = readings()
            program.run(ACCOUNTING_MS)
            all_ns, own_ns = differences(readings(), before)
            shares.append(100 * own_ns / all_ns)
    program.run(JFR_SETTLE_MS)
    return Figure("JFR profile: its own threads alone", "%", shares)


def compare(name: str, rounds: int) -> Iterator[Line]:
    with Stage() as stage:
        program = programs.ALL[name](stage)
        program.run(WARM_UP_MS)
        yield jfr_floor(program, rounds)  # This is its first start, which loads and compiles much of it.
        yield from timed(program, rounds)
