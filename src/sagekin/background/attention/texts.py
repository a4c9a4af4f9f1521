"""Scoring a text by its meaning: how new it is, how urgent, and how its like was received."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sagekin.background.attention.observations import shape
from sagekin.language.urgency import Embed, Vector, urgency
from sagekin.memory.salience import NOVELTY_SHARE, READ_CHARACTERS, Scores, novelty

KINDS_KEPT = 1000
SIMILAR = 0.7
"""A cosine, set on seeds 0 to 4 of benchmarks/week.py."""
FEWEST_TEXTS = 8
REPEAT_HALF_LIFE = 24 * 3600


@dataclass
class _Kind:
    row: int
    urgency: float
    repeats: float = 0.0
    last: float = 0.0


class Texts:
    """It keeps a vector for each kind of message seen lately, so a repeat costs no embedding."""

    def __init__(self, embed: Embed) -> None:
        self._embed = embed
        self._kinds: dict[str, _Kind] = {}
        self._vectors: Vector = np.zeros((0, 0), np.float32)
        self._seen: Counter[str] = Counter()
        self._usual_novelty: dict[str, float] = {}
        self._judged: list[tuple[Vector, bool]] = []

    def score(self, source: str, text: str, now: float) -> tuple[Scores, float]:
        """The scores, and the share of them that repetition has worn away."""
        key, distance = shape(text[:READ_CHARACTERS]), 0.0
        if not (kind := self._kinds.pop(key, None)):
            vector = self._embed([key])[0]
            distance = novelty(float((self._vectors @ vector).max()) if self._kinds else 0.0)
            kind = _Kind(self._keep(vector), urgency(vector, self._embed), last=now)
        self._kinds[key] = kind  # The newest goes last, so the first is the one to drop.
        repeats = kind.repeats * 0.5 ** (max(0.0, now - kind.last) / REPEAT_HALF_LIFE)
        kind.repeats, kind.last = repeats + 1, now

        self._seen[source] += 1
        seen, usual = self._seen[source], self._usual_novelty.get(source, 0.0)
        self._usual_novelty[source] = usual + (distance - usual) / min(seen, 50)
        scores = Scores(
            surprise=distance * max(0.0, 1 - 4 * usual) if seen > FEWEST_TEXTS else 0.0,
            novelty=NOVELTY_SHARE * distance,
            arousal=kind.urgency,
            reward=self.reward(self._vectors[kind.row]),
        )
        return scores, 1 - 1 / (1 + 3 * repeats)

    def teach(self, verdicts: Sequence[tuple[str, bool]]) -> None:
        self._judged = [
            (self._embed([shape(text[:READ_CHARACTERS])])[0], good) for text, good in verdicts
        ]

    def drop(self, source: str) -> None:
        self._seen.pop(source, None)
        self._usual_novelty.pop(source, None)

    def reward(self, vector: Vector) -> float:
        return mean_verdict([good for each, good in self._judged if each @ vector > SIMILAR])

    def _keep(self, vector: Vector) -> int:
        if not self._kinds:
            self._vectors = np.zeros((KINDS_KEPT, len(vector)), np.float32)
        full = len(self._kinds) == KINDS_KEPT
        row = self._kinds.pop(next(iter(self._kinds))).row if full else len(self._kinds)
        self._vectors[row] = vector
        return row


def mean_verdict(verdicts: Sequence[bool]) -> float:
    """From -1 to 1. One verdict goes only half way."""
    return (2 * sum(verdicts) - len(verdicts)) / (len(verdicts) + 1)
