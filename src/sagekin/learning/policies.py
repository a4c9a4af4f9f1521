"""Predicting how each way of going about a request will turn out, and choosing among them.

The state is a count of outcomes for each route in each context, so it can be read. A narrow context
starts from its prior, moved as far as the wider one has beaten its own, and leaves that as its own
outcomes come in.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import msgspec

from sagekin.learning.episodes import LATEST
from sagekin.record import Record

PROCEDURE, MODEL, STRONGER, OWNER = "procedure", "model", "stronger", "owner"
RECALL = "recall"
CLEAR, UNCLEAR, FILES, WEAK = "clear", "unclear", "files", "weak match"
# Each route's chance before any outcome, and its cost in the same unit. The usual route is left
# after two or three failures, and never after one.
PRIORS = {PROCEDURE: 0.9, MODEL: 0.88, STRONGER: 0.9, RECALL: 0.85}
COSTS = {PROCEDURE: 0.0, MODEL: 0.3, STRONGER: 0.6, RECALL: 0.0}
ASKING = 0.2
"""The worth of asking the owner."""
HARDER = {UNCLEAR: 0.22, FILES: 0.36, WEAK: 0.35}
"""What it takes from a chance if the request's kind is unsure, it is a chore, or no record fits."""
PRIOR_WEIGHT = 4
OUTCOMES = 2000
BINS = 5


@dataclass(frozen=True)
class Estimate:
    route: str
    chance: float
    value: float
    tries: int
    """In the narrowest context."""


@dataclass(frozen=True)
class Count:
    route: str
    context: str
    successes: int
    tries: int
    chance: float
    seconds: float


@dataclass(frozen=True)
class Band:
    predicted: float
    observed: float
    count: int


@dataclass(frozen=True)
class Calibration:
    """Brier scores, lower being better: the policy's, and that of always saying the base rate."""

    count: int
    brier: float | None
    base_brier: float | None
    bands: list[Band]


class _Outcome(NamedTuple):
    good: bool
    surprise: float
    """By how much it beat its prior."""
    seconds: float


def _prior(route: str, context: Sequence[str]) -> float:
    harder = HARDER.keys() & set(context) if route == MODEL else set()
    if route == RECALL:
        harder = {UNCLEAR, WEAK}.intersection(context)
    return PRIORS[route] - sum(HARDER[each] for each in harder)


class Policies:
    def __init__(self, record: Record) -> None:
        with record.reading() as db:
            rows = db.execute(
                f"SELECT route, context, coalesce(v.good, ok), chance, seconds FROM {LATEST}"
                f" ORDER BY e.seq DESC LIMIT {OUTCOMES}"
            ).fetchall()
        self._rows = [row for row in rows if row[0] in PRIORS]  # Older logs have other routes too.
        self._outcomes: defaultdict[tuple[str, ...], list[_Outcome]] = defaultdict(list)
        for route, listed, good, _, seconds in self._rows:
            context = msgspec.json.decode(listed)
            outcome = _Outcome(good, good - _prior(route, context), seconds)
            for depth in range(1, len(context) + 1):
                self._outcomes[route, *context[:depth]].append(outcome)

    def estimate(self, route: str, context: Sequence[str]) -> Estimate:
        """`context` goes from wide to narrow. Each outcome counts once, at its narrowest."""
        if route == OWNER:
            return Estimate(route, 1.0, ASKING, 0)
        levels = [self._outcomes.get((route, *context[: n + 1]), []) for n in range(len(context))]
        counts, shift = [(sum(each.surprise for each in it), len(it)) for it in levels], 0.0
        for (total, tries), (inner_total, inner) in zip(counts, [*counts[1:], (0, 0)], strict=True):
            shift = (total - inner_total + PRIOR_WEIGHT * shift) / (tries - inner + PRIOR_WEIGHT)
        chance = min(0.99, max(0.01, _prior(route, context) + shift))
        return Estimate(route, round(chance, 3), round(chance - COSTS[route], 3), counts[-1][1])

    def failures(self, route: str, context: Sequence[str]) -> int:
        """In that very context, with none borrowed from a wider one."""
        return sum(not each.good for each in self._outcomes.get((route, *context), []))

    def routes_taken(self, context: Sequence[str]) -> list[str]:
        """The newest comes first."""
        return [row[0] for row in self._rows if msgspec.json.decode(row[1]) == list(context)]

    def counts(self) -> list[Count]:
        return [
            Count(
                route=route,
                context=" / ".join(context),
                successes=sum(each.good for each in seen),
                tries=len(seen),
                chance=self.estimate(route, context).chance,
                seconds=round(fmean(each.seconds for each in seen), 2),
            )
            for (route, *context), seen in sorted(self._outcomes.items())
        ]

    def calibration(self) -> Calibration:
        """Of each prediction as it was made, against what came of it."""
        pairs = [(chance, good) for _, _, good, chance, _ in self._rows]
        if not pairs:
            return Calibration(0, None, None, [])
        bins = defaultdict(list)
        for pair in pairs:
            bins[min(BINS - 1, int(pair[0] * BINS))].append(pair)
        bands = [
            Band(
                round(fmean(p for p, _ in held), 2), round(fmean(g for _, g in held), 2), len(held)
            )
            for _, held in sorted(bins.items())
        ]
        rate, brier = fmean(good for _, good in pairs), fmean((p - g) ** 2 for p, g in pairs)
        return Calibration(len(pairs), round(brier, 3), round(rate * (1 - rate), 3), bands)
