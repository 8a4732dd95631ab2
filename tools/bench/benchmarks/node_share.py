"""what tracing costs as a share of the CPU of a Node.js HTTP server under wrk, as in `share`"""
import contextlib
import shutil
from functools import partial
from typing import Iterator, Sequence

import bpf_times
from benchmarks.share import MODES
from figures import Figure, Unavailable, differences, interleave
from harness import nodes
from harness.process import run
from harness.stage import Stage
from timed_pauses import traced_us, untraced_us

WINDOW = "4s"
SCAVENGES = 400  # so many that most are past the allowance for the stacks of callers of gc()


def added_to_pause_us(stage: Stage, node: nodes.Node, rounds: int) -> list[float]:
    """With the traps, which the kernel's timing of a program leaves out."""
    node.do("time 200 0")
    untraced, traced = interleave(rounds, partial(untraced_us, node, SCAVENGES, 1),
                                  partial(traced_us, stage, node, SCAVENGES, 1))
    return differences(traced, untraced)


def windows(stage: Stage, node: nodes.Node, options: Sequence[str],
            rounds: int) -> Iterator[dict[str, float]]:
    load = partial(run, "wrk", "-t1", "-c16", "-d", WINDOW, f"http://127.0.0.1:{node.do('serve')}/")
    with contextlib.ExitStack() as stack:
        tracer = stage.trace(node, *options)
        empty = stack.enter_context(bpf_times.empty_switch_program())
        stack.enter_context(bpf_times.timing())

        def read() -> dict[str, float]:
            probes, others = bpf_times.runs_in(tracer.pid)
            return {"node": node.cpu_ns(), "tracer": tracer.cpu_ns(),
                    "probes": probes.ns, "pauses": probes.count / 2,
                    "others": others.ns, "runs": others.count, "empty": empty().ns, "switches": empty().count}

        load()
        for _ in range(max(rounds // 2, 2)):
            before = read()
            load()
            yield {key: value - before[key] for key, value in read().items()}
    tracer.interrupt()


def shares(name: str, rows: Sequence[dict[str, float]], added_us: float, target: float) -> Iterator[Figure]:
    parts = {"switches": [row["others"] - row["runs"] * row["empty"] / row["switches"] for row in rows],
             "probes": [max(row["pauses"] * added_us * 1e3, row["probes"]) for row in rows],
             "the tracer": [row["tracer"] for row in rows]}
    percents = {part: [100 * ns / row["node"] for ns, row in zip(each, rows)] for part, each in parts.items()}
    yield Figure(f"{name}: pauses per CPU-second", "", [1e9 * row["pauses"] / row["node"] for row in rows])
    yield Figure("  switches per CPU-second", "", [1e9 * row["switches"] / row["node"] for row in rows])
    for part, values in percents.items():
        yield Figure(f"  {part}", "%", values)
    yield Figure("  in all", "%", [sum(row) for row in zip(*percents.values())], at_most=target)


def measure_build(build: nodes.Build, rounds: int) -> Iterator[Figure]:
    if build.why_missing or not shutil.which("wrk"):
        raise Unavailable(build.why_missing or "wrk is not installed")
    with Stage() as stage, nodes.Node(build, stage.new_path("release")) as node:
        node.wait_ready()
        added = Figure(f"{build}: added to a pause", "us", added_to_pause_us(stage, node, rounds))
        yield added
        for mode, (options, target) in MODES.items():
            yield from shares(f"{build}{mode}", list(windows(stage, node, options, rounds)), added.median,
                              target)


def measure(rounds: int) -> Iterator[Figure]:
    for build in (nodes.OLDEST, nodes.NEWEST):
        yield from measure_build(build, rounds)
