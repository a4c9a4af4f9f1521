"""Predicting how each way of going about a request will turn out, and choosing among them.

The state is a count of outcomes for each route in each context, so it can be read. A narrow context
starts from the estimate of the wider one, and leaves it as its own outcomes come in.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import msgspec

from sagekin.learning.episodes import LATEST
from sagekin.record import Record

PROCEDURE, MODEL, STRONGER, OWNER = "procedure", "model", "stronger", "owner"
GLANCE, RECALL, CLOSER = "glance", "recall", "closer"
# Each route's chance before any outcome, and its cost in the same unit. They are set by judgement,
# so that the usual route is left after two or three failures, and never after one.
PRIORS = {PROCEDURE: 0.9, MODEL: 0.8, STRONGER: 0.9, RECALL: 0.8, CLOSER: 0.8}
COSTS = {PROCEDURE: 0.0, MODEL: 0.3, STRONGER: 0.6, RECALL: 0.0, CLOSER: 0.35}
FIXED = {OWNER: 0.2, GLANCE: 0.08}
"""The worth of asking the owner, and of the time saved by sending no records."""
CLEAR, UNCLEAR, DOUBT = "clear", "unclear", 0.15
"""How surely a request's kind was read, and what it costs in chance if that was unsure."""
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


class Policies:
    def __init__(self, record: Record) -> None:
        with record.reading() as db:
            self._rows = db.execute(
                f"SELECT route, context, coalesce(v.good, ok), chance, seconds FROM {LATEST}"
                f" ORDER BY e.seq DESC LIMIT {OUTCOMES}"
            ).fetchall()
        self._outcomes: defaultdict[tuple[str, ...], list[tuple[bool, float]]] = defaultdict(list)
        self._routes: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        for route, listed, good, _, seconds in self._rows:
            context = msgspec.json.decode(listed)
            self._routes[tuple(context)].append(route)
            for depth in range(1, len(context) + 1):
                self._outcomes[route, *context[:depth]].append((good, seconds))

    def estimate(self, route: str, context: Sequence[str]) -> Estimate:
        """`context` goes from wide to narrow. Each outcome counts once, at its narrowest."""
        if route in FIXED:
            return Estimate(route, 1.0, FIXED[route], 0)
        levels = [self._outcomes.get((route, *context[: n + 1]), []) for n in range(len(context))]
        counts = [(sum(good for good, _ in level), len(level)) for level in levels]
        chance = PRIORS[route] - DOUBT * (UNCLEAR in context and route != PROCEDURE)
        for (good, tries), (inner_good, inner) in zip(counts, [*counts[1:], (0, 0)], strict=True):
            chance = (good - inner_good + PRIOR_WEIGHT * chance) / (tries - inner + PRIOR_WEIGHT)
        return Estimate(route, round(chance, 3), round(chance - COSTS[route], 3), counts[-1][1])

    def failures(self, route: str, context: Sequence[str]) -> int:
        """In that very context, with none borrowed from a wider one."""
        return sum(not good for good, _ in self._outcomes.get((route, *context), []))

    def routes_taken(self, context: Sequence[str]) -> list[str]:
        """The newest comes first."""
        return self._routes.get(tuple(context), [])

    def counts(self) -> list[Count]:
        return [
            Count(
                route=route,
                context=" / ".join(context),
                successes=sum(good for good, _ in seen),
                tries=len(seen),
                chance=self.estimate(route, context).chance,
                seconds=round(fmean(seconds for _, seconds in seen), 2),
            )
            for (route, *context), seen in sorted(self._outcomes.items())
            if route not in FIXED
        ]

    def calibration(self) -> Calibration:
        """Of each prediction as it was made, against what came of it."""
        pairs = [(chance, good) for route, _, good, chance, _ in self._rows if route not in FIXED]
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
