"""Compares the cost of watching a JVM under a fixed load: timed directly, and derived from the events."""
import contextlib
import os
import random
import time
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Iterator, Sequence

import bpf_times
import rivals
from figures import Estimate, Figure, Line, differences, interleave
from harness import jdks
from harness.jvm import Jvm
from harness.process import Argument, Process, run
from harness.stage import Stage
from observers import HERE
from timed_pauses import traced_us, untraced_us

WARM_UP_MS = 20_000
SETTLE_MS = 2000  # for a tracer's first look at every thread
# JFR changes classes as it starts and as it stops, and they are compiled again.
JFR_SETTLE_MS = 9000
WINDOW_MS = 3000
ACCOUNTING_MS = 10_000
TARGET_PERCENT = 0.5
PROBES_PER_SAFEPOINT = 3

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


def time_window(program: Program, name: str) -> tuple[float, float]:
    """CPU microseconds a request, the watcher's own included, and the 99th percentile in microseconds."""
    is_jfr = name.startswith("JFR")
    with RIVALS.get(name, rivals.nobody)(program.stage, program.jvm) as watcher:
        program.load.do(f"run {JFR_SETTLE_MS if is_jfr else SETTLE_MS}")
        paying = [program.jvm, *filter(None, [watcher])]
        before_ns = sum(process.cpu_ns() for process in paying)
        p99_ns = program.load.do(f"run {WINDOW_MS}")
        cpu_ns = sum(process.cpu_ns() for process in paying) - before_ns
    if is_jfr:
        program.load.do(f"run {JFR_SETTLE_MS - SETTLE_MS}")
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


def empty_run_ns(program: Program) -> float:
    with bpf_times.timing(), bpf_times.empty_switch_program():
        program.load.do(f"run {WINDOW_MS}")
        runs = bpf_times.runs_of(os.getpid())
    return runs.ns / runs.switches


def cold_probe_ns(stage: Stage, rounds: int) -> float:
    """With the trap, which the kernel's timing of a program leaves out."""
    jvm = stage.jvm(log=None, wrapper=["taskset", "--cpu-list", max(os.sched_getaffinity(0))])
    jvm.do("time 20000 0")
    untraced, traced = interleave(rounds, lambda: untraced_us(jvm, 40, 20),
                                  lambda: traced_us(stage, jvm, 40, 20))
    jvm.finish()
    return Figure("", "us", differences(traced, untraced)).median * 1e3 / PROBES_PER_SAFEPOINT


def derived(program: Program, rounds: int) -> Iterator[Line]:
    probe_ns, empty_ns = cold_probe_ns(program.stage, rounds), empty_run_ns(program)
    rows = []
    with RIVALS["gcpausesnoop"](program.stage, program.jvm) as tracer, bpf_times.timing():
        def readings() -> Sequence[float]:
            assert tracer
            runs = astuple(bpf_times.runs_of(tracer.pid))
            return (program.jvm.cpu_ns(), tracer.cpu_ns(), time.monotonic_ns(), *runs)

        program.load.do(f"run {ACCOUNTING_MS}")
        for _ in range(max(rounds // 2, 2)):
            before = readings()
            program.load.do(f"run {ACCOUNTING_MS}")
            rows.append(differences(readings(), before))
    jvm_ns, tracer_ns, wall_ns, bpf_ns, hits, switches = zip(*rows)

    def per_cpu(values: Sequence[float], scale: float) -> list[float]:
        return [scale * value / cpu_ns for value, cpu_ns in zip(values, jvm_ns)]

    timing = per_cpu(switches, 100 * empty_ns)
    parts = {"BPF programs": differences(per_cpu(bpf_ns, 100), timing),
             "uprobe traps": per_cpu(hits, 100 * probe_ns), "the tracer": per_cpu(tracer_ns, 100)}
    yield Figure("the JVM's CPU, of one core", "%", [100 * a / b for a, b in zip(jvm_ns, wall_ns)])
    yield Figure("the host's switches per CPU-second", "", per_cpu(switches, 1e9))
    yield Figure("probe hits per CPU-second", "", per_cpu(hits, 1e9))
    yield Figure("a cold probe hit", "us", [probe_ns / 1e3])
    for name, shares in parts.items():
        yield Figure(f"derived, {name}", "%", shares)
    yield Figure("derived, in all", "%", [sum(row) for row in zip(*parts.values())], at_most=TARGET_PERCENT)
    yield Figure("left out: an empty program's time", "%", timing)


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
        program.load.do(f"run {WARM_UP_MS}")
        for _ in range(max(rounds // 2, 2)):
            before = readings()
            program.load.do(f"run {ACCOUNTING_MS}")
            all_ns, own_ns = differences(readings(), before)
            shares.append(100 * own_ns / all_ns)
    program.load.do(f"run {JFR_SETTLE_MS}")
    return Figure("JFR profile: its own threads alone", "%", shares)


def compare(program: Program, rounds: int) -> Iterator[Line]:
    program.load.do(f"run {WARM_UP_MS}")
    yield from derived(program, rounds)
    yield jfr_floor(program, rounds)  # This is its first start, which loads and compiles much of it.
    yield from timed(program, rounds)


def allocator(collector: jdks.Collector, rounds: int) -> Iterator[Line]:
    rate = 2000
    with Stage() as stage:
        jvm = start_load(stage, collector, ["-Xms1g", "-Xmx1g", "-XX:+AlwaysPreTouch"], rate)
        yield from compare(Program(stage, jvm, jvm, rate), rounds)
