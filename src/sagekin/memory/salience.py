"""The five dimensions of salience, how they combine, and the view of what scored how high."""

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from sagekin.record import Event
from sagekin.record.database import EACH, each


class Scores(NamedTuple):
    """Each is from 0 to 1, except `reward`, which is below 0 for what the owner did not want."""

    surprise: float = 0.0
    novelty: float = 0.0
    arousal: float = 0.0
    reward: float = 0.0
    conflict: float = 0.0


DIMENSIONS = Scores._fields
FIRST_WEIGHT, LEAST_WEIGHT, WEIGHT_STEP = 0.9, 0.3, 0.05
READ_CHARACTERS = 240
"""A text is scored by this much of its start."""
FAMILIAR, FOREIGN = 0.85, 0.35
"""Cosines, set on seeds 0 to 4 of benchmarks/week.py."""
NOVELTY_SHARE = 0.45
"""A text that is merely new is worth keeping, but not worth waking for."""


def novelty(nearest_cosine: float) -> float:
    return min(1.0, max(0.0, (FAMILIAR - nearest_cosine) / (FAMILIAR - FOREIGN)))


def weights_after(verdicts: Iterable[tuple[Scores, bool]], off: Collection[str] = ()) -> Scores:
    """Each verdict of the owner's moves a weight as far as its dimension led to the notice."""
    weights = [FIRST_WEIGHT] * len(DIMENSIONS)
    for scores, good in verdicts:
        step = WEIGHT_STEP if good else -WEIGHT_STEP
        moved = (weight + step * score for weight, score in zip(weights, scores, strict=True))
        weights = [min(1.0, max(LEAST_WEIGHT, weight)) for weight in moved]
    return Scores._make(weights)._replace(**{name: 0.0 for name in DIMENSIONS if name in off})


def combined(scores: Scores, weights: Scores) -> float:
    """Any one of four reasons is enough, where an average would bury it. Reward scales them."""
    dull = (
        (1 - weights.surprise * scores.surprise)
        * (1 - weights.novelty * scores.novelty)
        * (1 - weights.arousal * scores.arousal)
        * (1 - weights.conflict * scores.conflict)
    )
    return min(1.0, (1 - dull) * (1 + weights.reward * scores.reward))


@dataclass(frozen=True)
class Appraisal:
    """Why something was or was not attended. Its event's parents are the notes that it scores.

    `salience` is the combined scores, less the share lost to `habit`, times `credence`.
    """

    KIND: ClassVar[str] = "appraisal"
    source: str
    scores: dict[str, float]
    salience: float
    habit: float = 0.0
    credence: float = 1.0
    """Below 1 for a source that has lost trust."""
    threshold: float = 0.0
    wakes: bool = False

    @classmethod
    def rounded(
        cls, source: str, scores: Scores, *measures: float, wakes: bool = False
    ) -> "Appraisal":
        named = {name: round(score, 3) for name, score in zip(DIMENSIONS, scores, strict=True)}
        salience, habit, credence, threshold = (round(each, 3) for each in measures)
        return cls(source, named, salience, habit, credence, threshold, wakes)


class SalienceView:
    name = "salience"
    version = 1

    def reset(self, db: sqlite3.Connection) -> None:
        db.execute("DROP TABLE IF EXISTS salience")
        db.execute("CREATE TABLE salience (note INTEGER, appraisal INTEGER, score REAL)")
        db.execute("CREATE INDEX salience_by_note ON salience (note)")

    def apply(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        for event in events:
            if event.holds(Appraisal):
                score = event.read(Appraisal).salience
                rows = [(note, event.seq, score) for note in event.parents]
                db.executemany("INSERT INTO salience VALUES (?, ?, ?)", rows)

    def forget(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        db.execute(
            f"DELETE FROM salience WHERE appraisal IN {EACH}", (each(e.seq for e in events),)
        )


def of_notes(db: sqlite3.Connection, seqs: Iterable[int]) -> dict[int, float]:
    """A note that was never appraised, as an imported one is not, is left out."""
    return dict(db.execute(f"SELECT note, score FROM salience WHERE note IN {EACH}", (each(seqs),)))


def appraisal_of(db: sqlite3.Connection, note: int) -> int | None:
    row = db.execute("SELECT appraisal FROM salience WHERE note = ?", (note,)).fetchone()
    return row[0] if row else None
