"""time added to a wait for a ReentrantLock (10th percentiles)"""
from functools import partial
from statistics import median
from typing import Iterator

import observers
from figures import Figure, differences, interleave
from handoffs import COLD, WARM, warmed_up_jvm
from harness.stage import Stage

OBSERVERS: dict[str, observers.Observer] = {
    "gcpausesnoop": observers.gcpausesnoop("sched"),
    "--lock-probe futex": observers.gcpausesnoop("futex"),
    "bpftrace": observers.bpftrace,
    "JFR, thresholds at 0": observers.jfr,
}


def measure(rounds: int) -> Iterator[Figure]:
    with Stage() as stage:
        jvm = warmed_up_jvm(stage)
        WARM.observed_ns(observers.jfr, jvm)  # Its first start loads classes and discards compiled code.
        for case, target_ns in ((WARM, 700), (COLD, None)):
            alone, *observed = interleave(rounds, *(partial(case.observed_ns, observer, jvm)
                                                    for observer in (observers.nobody, *OBSERVERS.values())))
            yield Figure(f"wait, {case.label}", "ns", alone)
            for name, samples in zip(OBSERVERS, observed):
                yield Figure(f"  added by {name}", "ns", differences(samples, alone),
                             at_most=target_ns if name == "gcpausesnoop" else None)
            if case is WARM:
                added = dict(zip(OBSERVERS, (median(differences(samples, alone)) for samples in observed)))
                yield Figure("  gcpausesnoop over bpftrace", "", [added["gcpausesnoop"] / added["bpftrace"]],
                             at_most=0.1)
