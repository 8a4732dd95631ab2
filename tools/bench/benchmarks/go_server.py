"""what tracing costs as a share of a loaded Go server's CPU, by the kernel's timing of each part"""
import contextlib
import time
from typing import Iterator, Sequence

import bpf_times
from benchmarks.share import MODES
from figures import Figure, Unavailable, differences, interleave
from harness import go, go_server
from harness.stage import Stage

TARGET_PERCENT = 0.5
WINDOW_S = 4
STOPS = 5000
PROBES_PER_STOP = 2


def added_to_a_stop_ns(rounds: int) -> list[float]:
    """With one processor no thread has to be stopped or woken, so little but the probes is left."""
    with Stage() as stage:
        puppet = go.start(stage, go.puppet(go.NEWEST), env={"GOMAXPROCS": "1"})

        def stop_ns() -> float:
            before = puppet.cpu_ns()
            puppet.do(f"stats {STOPS}")
            return (puppet.cpu_ns() - before) / STOPS

        def traced_stop_ns() -> float:
            tracer = stage.trace(puppet, "-q")
            ns = stop_ns()
            tracer.interrupt()
            return ns

        untraced, traced = interleave(rounds, stop_ns, traced_stop_ns)
    return differences(traced, untraced)


def windows(stage: Stage, server: go_server.GoServer, options: Sequence[str],
            rounds: int) -> Iterator[dict[str, float]]:
    with contextlib.ExitStack() as stack:
        tracer = stage.trace(server.process, *options)
        stack.callback(tracer.interrupt)
        empty = stack.enter_context(bpf_times.empty_switch_program())
        stack.enter_context(bpf_times.timing())

        def read() -> dict[str, float]:
            probes, others = bpf_times.runs_in(tracer.pid)
            return {"wall": time.monotonic_ns(), "server": server.process.cpu_ns(), "tracer": tracer.cpu_ns(),
                    "probes": probes.ns, "hits": probes.count, "others": others.ns, "runs": others.count,
                    "empty": empty().ns, "switches": empty().count}

        server.load(2)
        for _ in range(max(rounds // 2, 2)):
            before = read()
            server.load(WINDOW_S)
            yield {key: value - before[key] for key, value in read().items()}


def shares(name: str, rows: Sequence[dict[str, float]], hit_ns: float) -> Iterator[Figure]:
    def percent(ns: Sequence[float]) -> list[float]:
        return [100 * each / row["server"] for each, row in zip(ns, rows)]

    parts = {
        "switches": percent([row["others"] - row["runs"] * row["empty"] / row["switches"] for row in rows]),
        "probes": percent([row["probes"] + row["hits"] * hit_ns for row in rows]),
        "the tracer": percent([row["tracer"] for row in rows])}
    yield Figure(f"{name}, of a core", "%", [100 * row["server"] / row["wall"] for row in rows])
    yield Figure("  probe hits per CPU-second", "", [1e9 * row["hits"] / row["server"] for row in rows])
    for part, values in parts.items():
        yield Figure(f"  {part}", "%", values)
    yield Figure("  in all", "%", [sum(row) for row in zip(*parts.values())], at_most=TARGET_PERCENT)


def measure(rounds: int) -> Iterator[Figure]:
    if reason := go.NEWEST.why_missing or go_server.why_unavailable():
        raise Unavailable(reason)
    stop = Figure("added to a stop of the world", "us", [ns / 1e3 for ns in added_to_a_stop_ns(rounds)])
    yield stop
    with Stage() as stage:
        server = go_server.GoServer(stage)
        for mode, (options, _) in MODES.items():
            yield from shares(f"Prometheus{mode}", list(windows(stage, server, options, rounds)),
                              stop.median * 1e3 / PROBES_PER_STOP)
