"""what tracing costs as a share of a JVM's CPU, run as a service, by the kernel's timing of each part"""
import contextlib
import os
import time
from typing import Iterator, Sequence

import bpf_times
import programs
import rivals
from figures import Figure, Line, differences, interleave
from harness.stage import Stage
from programs import Program
from timed_pauses import traced_us, untraced_us

SERVICE = ["--listen", "0", "--min", "200ms"]
# The light tracer is not to leave its mode for a pause that the benchmark's own noise has made slow.
MODES = {"": (SERVICE, 0.5), " --light": ([*SERVICE, "--light", "--slow", "10s"], 0.1)}
SETTLE_MS = 15_000  # by when locks are sampled at their slowest rate
WINDOW_MS = 4000
PROBES_PER_SAFEPOINT = 3


def probe_hit_ns(rounds: int) -> float:
    """A cold one, with its trap, which the kernel's timing of a program leaves out."""
    with Stage() as stage:
        jvm = stage.jvm(log=None, wrapper=["taskset", "--cpu-list", max(os.sched_getaffinity(0))])
        jvm.do("time 20000 0")
        untraced, traced = interleave(rounds, lambda: untraced_us(jvm, 40, 20),
                                      lambda: traced_us(stage, jvm, 40, 20))
    return Figure("", "us", differences(traced, untraced)).median * 1e3 / PROBES_PER_SAFEPOINT


def windows(program: Program, options: Sequence[str], rounds: int) -> Iterator[dict[str, float]]:
    """An empty program runs before the tracer's on each switch, and another after it."""
    with contextlib.ExitStack() as stack:
        first = stack.enter_context(bpf_times.empty_switch_program())
        tracer = stack.enter_context(rivals.gcpausesnoop(*options)(program.stage, program.jvm))
        last = stack.enter_context(bpf_times.empty_switch_program())
        stack.enter_context(bpf_times.timing())

        def read() -> dict[str, float]:
            assert tracer
            probes, others = bpf_times.runs_in(tracer.pid)
            return {"wall": time.monotonic_ns(), "jvm": program.jvm.cpu_ns(), "tracer": tracer.cpu_ns(),
                    "probes": probes.ns, "hits": probes.count, "others": others.ns, "runs": others.count,
                    "first": first().ns, "last": last().ns, "switches": last().count}

        program.run(WINDOW_MS if "--light" in options else SETTLE_MS)
        for _ in range(max(rounds // 2, 2)):
            before = read()
            program.run(WINDOW_MS)
            yield {key: value - before[key] for key, value in read().items()}


def shares(name: str, rows: Sequence[dict[str, float]], hit_ns: float, target: float) -> Iterator[Line]:
    def percent(ns: Sequence[float]) -> list[float]:
        return [100 * each / row["jvm"] for each, row in zip(ns, rows)]

    parts = {
        "switches": percent([row["others"] - row["runs"] * row["last"] / row["switches"] for row in rows]),
        "probes": percent([row["probes"] + row["hits"] * hit_ns for row in rows]),
        "the tracer": percent([row["tracer"] for row in rows])}
    yield Figure(f"{name}: the process, of a core", "%", [100 * row["jvm"] / row["wall"] for row in rows])
    yield Figure("  switches per CPU-second", "", [1e9 * row["switches"] / row["jvm"] for row in rows])
    for part, values in parts.items():
        yield Figure(f"  {part}", "%", values)
    yield Figure("  in all", "%", [sum(row) for row in zip(*parts.values())], at_most=target)
    yield Figure("  left out: calling the program", "%",
                 percent([row["first"] * min(row["runs"] / row["switches"], 1) for row in rows]))


def measure(rounds: int) -> Iterator[Line]:
    hit_ns = probe_hit_ns(rounds)
    yield Figure("a cold probe hit", "us", [hit_ns / 1e3])
    for name, start in programs.ALL.items():
        with Stage() as stage:
            program = start(stage)
            program.run(programs.WARM_UP_MS)
            for mode, (options, target) in MODES.items():
                yield from shares(name + mode, list(windows(program, options, rounds)), hit_ns, target)
