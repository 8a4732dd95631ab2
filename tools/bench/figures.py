"""How samples are taken, and how they are shown beside their baseline and target."""
import random
import statistics
from dataclasses import dataclass
from typing import Callable, Sequence


class Unavailable(Exception):
    """This machine lacks something that a benchmark needs."""


@dataclass(frozen=True)
class Figure:
    label: str
    unit: str
    samples: Sequence[float]
    at_most: float | None = None
    at_least: float | None = None

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    def __str__(self) -> str:
        median = self.median
        spread = f"({_rounded(min(self.samples))} to {_rounded(max(self.samples))})"
        line = f"  {self.label:<40}{_rounded(median):>8} {self.unit:<5}{spread:<20}"
        if self.at_most is not None:
            line += f"target {self.at_most:g} {self.unit}: {'met' if median <= self.at_most else 'MISSED'}"
        if self.at_least is not None:
            line += f"target {self.at_least:g} {self.unit}: {'met' if median >= self.at_least else 'MISSED'}"
        return line.rstrip()


@dataclass(frozen=True)
class Estimate:
    """A mean, with its 95% confidence interval by resampling."""
    label: str
    unit: str
    samples: Sequence[float]

    def __str__(self) -> str:
        dice = random.Random(1)
        means = sorted(statistics.fmean(dice.choices(self.samples, k=len(self.samples))) for _ in range(2000))
        return (f"  {self.label:<40}{_rounded(statistics.fmean(self.samples)):>8} {self.unit:<5}"
                f"mean; 95% interval {_rounded(means[50])} to {_rounded(means[-51])}")


Line = Figure | Estimate


def interleave(rounds: int, *samplers: Callable[[], float]) -> list[list[float]]:
    """The samples of each sampler. They take turns, in alternating order, so drift hits all alike."""
    samples: list[list[float]] = [[] for _ in samplers]
    turns = list(zip(samplers, samples))
    for _ in range(rounds):
        for sampler, taken in turns:
            taken.append(sampler())
        turns.reverse()
    return samples


def differences(samples: Sequence[float], baseline: Sequence[float]) -> list[float]:
    return [sample - base for sample, base in zip(samples, baseline, strict=True)]


def _rounded(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
