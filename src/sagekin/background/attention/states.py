"""Scoring a one-word state, such as a door's, by how often and at what hours it has been seen."""

from collections import Counter, deque

from sagekin.background.attention.observations import shape
from sagekin.background.attention.readings import FEWEST_READINGS, HOURS_KEPT
from sagekin.memory.salience import Scores

MOST_STATES = 16
"""In an hour. A source with more sends ids, not states."""
NEAR_HOURS = 2
RARE = 0.4
"""A state seen near this hour at this share of its average rate scores 0.5."""
FEWEST_HOURS = 12
"""A state must have been seen in this many hours before any hour is odd for it."""


class States:
    def __init__(self) -> None:
        self.open: Counter[str] = Counter()
        self._past: deque[tuple[int, dict[str, int]]] = deque(maxlen=HOURS_KEPT)
        self._counts: Counter[str] = Counter()
        self._hours: dict[str, list[int]] = {}

    def score(self, value: str, hour: int) -> Scores:
        state, counts, scores = shape(value), self._counts, Scores()
        if state not in counts and counts.total() >= FEWEST_READINGS:
            # Good and Turing: a new state is as likely as the share of states seen only once.
            expected = (sum(count == 1 for count in counts.values()) + 1) / counts.total()
            if len(counts) < MOST_STATES:
                scores = Scores(surprise=max(0.0, 1 - 2 * expected))
        elif sum(hours := self._hours.get(state, [])) >= FEWEST_HOURS:
            near = sum(hours[(hour + step) % 24] for step in range(-NEAR_HOURS, NEAR_HOURS + 1))
            even = sum(hours) * (2 * NEAR_HOURS + 1) / 24
            scores = Scores(novelty=max(0.0, 1 - (near / even / RARE) ** 2 / 2))
        if state in self.open or len(self.open) < MOST_STATES:
            self.open[state] += 1
            counts[state] += 1
        return scores

    def absorb(self, counts: dict[str, int], hour: int) -> None:
        self._past.append((hour, counts))
        self.open, self._counts, self._hours = Counter(), Counter(), {}
        for past_hour, past in self._past:
            self._counts.update(past)
            for state in past:
                self._hours.setdefault(state, [0] * 24)[past_hour] += 1
