"""Compares the cost of watching a JVM under a fixed load: timed directly, and derived from the events."""
import contextlib
import ctypes
import os
import platform
import random
import re
import struct
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Sequence

import rivals
from figures import Estimate, Figure, Line, differences, interleave
from harness import jdks
from harness.jvm import Jvm
from harness.process import Argument, Process, run
from harness.stage import Stage
from observers import HERE
from timed_pauses import traced_us, untraced_us

WARM_UP_MS = 20_000
# For JFR's changes to classes to be compiled, and for a tracer's first look at every thread.
SETTLE_MS = 2000
WINDOW_MS = 3000
ACCOUNTING_MS = 10_000
TARGET_PERCENT = 0.5
PROBES_PER_SAFEPOINT = 3
_BPF_SYSCALL = {"x86_64": 321, "aarch64": 280}
_BPF_ENABLE_STATS = 32

RIVALS: dict[str, rivals.Rival] = {
    "gcpausesnoop": rivals.gcpausesnoop(),
    "--no-locks": rivals.gcpausesnoop("--no-locks"),
    "-Xlog": rivals.gc_log,
    "JFR default": rivals.jfr("default"),
    "JFR profile": rivals.jfr("profile"),
    "javagc": rivals.javagc,
    "bpftrace": rivals.bpftrace,
}


@dataclass(frozen=True)
class Program:
    stage: Stage
    jvm: Process  # that is watched
    load: Jvm  # which may be the same
    rate: int


def start_load(stage: Stage, collector: jdks.Collector, flags: Sequence[Argument], rate: int,
               class_path: str = "", url: Sequence[str] = ()) -> Jvm:
    classes = stage.new_path("classes")
    run(jdks.SYSTEM.home / "bin" / "javac", "-d", classes, HERE / "Load.java")
    return stage.jvm(collector=collector, log=None, flags=flags,
                     main=["-cp", f"{classes}:{class_path}", "Load", rate, *url])


def time_window(program: Program, rival: rivals.Rival) -> tuple[float, float]:
    """CPU microseconds a request, the watcher's own included, and the 99th percentile in microseconds."""
    with rival(program.stage, program.jvm) as watcher:
        program.load.do(f"run {SETTLE_MS}")
        paying = [program.jvm, *filter(None, [watcher])]
        before_ns = sum(process.cpu_ns() for process in paying)
        p99_ns = program.load.do(f"run {WINDOW_MS}")
        cpu_ns = sum(process.cpu_ns() for process in paying) - before_ns
    return cpu_ns / (program.rate * WINDOW_MS), p99_ns / 1e3


def timed(program: Program, rounds: int) -> Iterator[Line]:
    cases: dict[str, rivals.Rival] = {"untraced": rivals.nobody, **RIVALS}
    samples: dict[str, list[tuple[float, float]]] = {name: [] for name in cases}
    dice = random.Random(1)
    for _ in range(rounds):
        for name in dice.sample(list(cases), len(cases)):
            samples[name].append(time_window(program, cases[name]))
    base_cpu, base_p99 = zip(*samples["untraced"])
    yield Estimate("untraced: CPU a request", "us", base_cpu)
    yield Estimate("untraced: p99", "us", base_p99)
    for name in RIVALS:
        cpu, p99 = zip(*samples[name])
        yield Estimate(f"timed, {name}: CPU added", "%", [100 * (a / b - 1) for a, b in zip(cpu, base_cpu)])
        yield Estimate(f"timed, {name}: p99 added", "us", differences(p99, base_p99))


@contextlib.contextmanager
def kernel_timing_programs() -> Iterator[None]:
    descriptor = ctypes.CDLL(None).syscall(_BPF_SYSCALL[platform.machine()], _BPF_ENABLE_STATS,
                                           struct.pack("I", 0), 4)
    with os.fdopen(descriptor, "rb"):
        yield


def program_runs(tracer: Process) -> tuple[int, int, int]:
    """Nanoseconds in all of its BPF programs, runs of the uprobe program, and runs of the others."""
    total_ns, runs = 0, {True: 0, False: 0}
    for path in Path(f"/proc/{tracer.pid}/fdinfo").iterdir():
        with contextlib.suppress(OSError):
            facts = dict(re.findall(r"^(\w+):\s*(\d+)$", path.read_text(), re.MULTILINE))
            total_ns += int(facts.get("run_time_ns", 0))
            runs[facts.get("prog_type") == "2"] += int(facts.get("run_cnt", 0))
    return total_ns, runs[True], runs[False]


def cold_probe_ns(stage: Stage, rounds: int) -> float:
    """With the trap, which the kernel's timing of a program leaves out."""
    jvm = stage.jvm(log=None, wrapper=["taskset", "--cpu-list", max(os.sched_getaffinity(0))])
    jvm.do("time 20000 0")
    untraced, traced = interleave(rounds, lambda: untraced_us(jvm, 40, 20),
                                  lambda: traced_us(stage, jvm, 40, 20))
    jvm.finish()
    return Figure("", "us", differences(traced, untraced)).median * 1e3 / PROBES_PER_SAFEPOINT


def derived(program: Program, rounds: int) -> Iterator[Line]:
    probe_ns = cold_probe_ns(program.stage, rounds)
    rows = []
    with RIVALS["gcpausesnoop"](program.stage, program.jvm) as tracer, kernel_timing_programs():
        assert tracer
        program.load.do(f"run {ACCOUNTING_MS}")
        for _ in range(max(rounds // 3, 2)):
            before = (program.jvm.cpu_ns(), tracer.cpu_ns(), time.monotonic_ns(), *program_runs(tracer))
            program.load.do(f"run {ACCOUNTING_MS}")
            after = (program.jvm.cpu_ns(), tracer.cpu_ns(), time.monotonic_ns(), *program_runs(tracer))
            rows.append(differences(after, before))
    jvm_ns, tracer_ns, wall_ns, bpf_ns, hits, switches = zip(*rows)

    def per_cpu(values: Sequence[float], scale: float) -> list[float]:
        return [scale * value / cpu_ns for value, cpu_ns in zip(values, jvm_ns)]

    parts = {"BPF programs": per_cpu(bpf_ns, 100), "uprobe traps": per_cpu(hits, 100 * probe_ns),
             "the tracer": per_cpu(tracer_ns, 100)}
    yield Figure("the JVM's CPU, of one core", "%", [100 * a / b for a, b in zip(jvm_ns, wall_ns)])
    yield Figure("the host's switches per CPU-second", "", per_cpu(switches, 1e9))
    yield Figure("probe hits per CPU-second", "", per_cpu(hits, 1e9))
    yield Figure("a cold probe hit", "us", [probe_ns / 1e3])
    for name, shares in parts.items():
        yield Figure(f"derived, {name}", "%", shares)
    yield Figure("derived, in all", "%", [sum(row) for row in zip(*parts.values())], at_most=TARGET_PERCENT)


def compare(program: Program, rounds: int) -> Iterator[Line]:
    program.load.do(f"run {WARM_UP_MS}")
    yield from derived(program, rounds)
    if not os.environ.get("BENCH_DERIVED_ONLY"):
        time_window(program, RIVALS["JFR profile"])  # Its first start loads and compiles much of it.
        yield from timed(program, rounds)


def allocator(collector: jdks.Collector, rounds: int) -> Iterator[Line]:
    rate = 2000
    with Stage() as stage:
        jvm = start_load(stage, collector, ["-Xms1g", "-Xmx1g", "-XX:+AlwaysPreTouch"], rate)
        yield from compare(Program(stage, jvm, jvm, rate), rounds)
