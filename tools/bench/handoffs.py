"""Times a workload's hand-offs and system calls, with and without an observer."""
from dataclasses import dataclass

from harness.puppet import Puppet
from harness.stage import Stage
from observers import ON_ONE_CPU, Observer


@dataclass(frozen=True)
class Case:
    """Medians swing by more than a probe costs, so a sample is the 10th percentile of its batches."""
    label: str
    operation: str
    size: int  # Operations in a batch.
    gap_ms: int = 0
    batches: int = 45

    @property
    def waits_per_batch(self) -> int:
        return 2 * self.size if self.operation == "handoff" else 0

    def time_ns(self, workload: Puppet) -> float:
        """For each wait, or for each operation if those do not sleep."""
        batch_ns = workload.do(f"{self.operation} {self.batches} {self.size} {self.gap_ms}")
        return batch_ns / (self.waits_per_batch or self.size)

    def observed_ns(self, observer: Observer, workload: Puppet, watched: Puppet | None = None) -> float:
        """The observer watches the workload itself, unless it is given another process."""
        waits = 0 if watched else self.batches * self.waits_per_batch
        with Stage() as stage, observer(stage, watched or workload, waits):
            return self.time_ns(workload)


WARM = Case("warm", "handoff", 1000)
COLD = Case("cold, 20 ms apart", "handoff", 1, gap_ms=20)


def warmed_up_jvm(stage: Stage) -> Puppet:
    jvm = stage.contender(wrapper=ON_ONE_CPU)
    WARM.time_ns(jvm)
    return jvm
