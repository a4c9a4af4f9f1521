"""The budget that keeps a model from running a machine flat out: calls spend it, rest refills."""

from dataclasses import dataclass
from datetime import timedelta
from typing import ClassVar

from sagekin.models.carriers.protocol import Usage
from sagekin.record import Draft, Record

FULL = 100.0
SECONDS_A_POINT, TOKENS_A_POINT = 20, 1000
POINTS_AN_HOUR = 100
"""So a CPU, which reads about 1,000 tokens in 40 seconds, can work a third of the time."""


@dataclass(frozen=True)
class Spent:
    """One call of a model: its uncached and written tokens, its time, and the energy left."""

    KIND: ClassVar[str] = "spent"
    tokens: int
    seconds: float
    energy: float
    written: int = 0
    """Those of `tokens` that it wrote."""
    cached: int | None = None
    """The tokens that its cache spared it. None if an earlier release made the call."""


def energy(record: Record) -> float:
    for event in record.last(1, Spent.KIND):
        if event.body:
            # A clock that was set back must not stop the recovery, so it counts either way.
            hours = abs(record.clock() - event.when) / timedelta(hours=1)
            return round(min(FULL, event.read(Spent).energy + POINTS_AN_HOUR * hours), 2)
    return FULL


def charge(record: Record, usage: Usage, seconds: float) -> None:
    written, cached = usage.completion_tokens, usage.cached_tokens
    tokens = usage.prompt_tokens - cached + written
    with record.writing():
        left = max(0.0, energy(record) - seconds / SECONDS_A_POINT - tokens / TOKENS_A_POINT)
        spent = Spent(tokens, round(seconds, 2), round(left, 2), written, cached)
        record.add(Draft(spent, "agent", "agent"))
