"""time added to a C program's system calls and semaphore waits (10th percentiles)"""
from functools import partial
from typing import Iterator

import observers
from figures import Figure, differences, interleave
from handoffs import COLD, WARM, Case
from harness.stage import Stage

OBSERVERS = {"gcpausesnoop": observers.gcpausesnoop("sched"),
             "--lock-probe futex": observers.gcpausesnoop("futex"),
             "bpftrace": observers.bpftrace}
GETPPID = Case("getppid", "getppid", 5000)
WAKE = Case("FUTEX_WAKE", "wake", 5000)
# The aim is that nothing is added. This much allows for the noise between rounds.
NOISE_NS = 15
# Case, whether its process is the traced one, and the default source's target in ns.
ROWS = [(GETPPID, True, NOISE_NS), (GETPPID, False, NOISE_NS),
        (WAKE, True, NOISE_NS), (WAKE, False, NOISE_NS),
        (WARM, True, 700), (COLD, True, None), (WARM, False, 200)]


def measure(rounds: int) -> Iterator[Figure]:
    with Stage() as stage:
        program, other = stage.native("handoff", wrapper=observers.ON_ONE_CPU), stage.native("handoff")
        for case, is_traced, target_ns in ROWS:
            alone, *observed = interleave(rounds, *(
                partial(case.observed_ns, observer, program, None if is_traced else other)
                for observer in (observers.nobody, *OBSERVERS.values())))
            what = f"wait, {case.label}" if case.waits_per_batch else case.label
            yield Figure(f"{what}, {'traced' if is_traced else 'other process'}", "ns", alone)
            for name, samples in zip(OBSERVERS, observed):
                yield Figure(f"  added by {name}", "ns", differences(samples, alone),
                             at_most=target_ns if name == "gcpausesnoop" else None)
