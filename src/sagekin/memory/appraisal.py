"""Scoring what the owner says, which decides what is consolidated and recalled first."""

from collections.abc import Sequence

from sagekin.language.urgency import urgency
from sagekin.memory import conflicts, salience
from sagekin.memory.notes import Said
from sagekin.memory.recall import Recall
from sagekin.memory.salience import Appraisal, Scores
from sagekin.record import Draft, Event, Record


def appraise(record: Record, index: Recall, message: Event, related: Sequence[int]) -> None:
    """Its novelty is measured against the `related` records. A bare question is not scored."""
    said = message.read(Said)
    text = said.text[: salience.READ_CHARACTERS]
    if said.asks or not (embedder := index.encoder()):
        return
    vector = embedder.embed([text])[0]
    nearest = index.nearest(vector, related)
    with record.reading() as db:
        conflict = conflicts.contradicts(db, text, record.clock().date(), by_owner=True)
    scores = Scores(
        novelty=salience.NOVELTY_SHARE * salience.novelty(nearest),
        arousal=urgency(vector, embedder.embed),
        conflict=float(conflict),
    )
    score = salience.combined(scores, salience.weights_after([]))
    appraisal = Appraisal.rounded("owner", scores, score, 0, 1, 0, wakes=True)
    record.add(Draft(appraisal, "agent", "agent", parents=(message.seq,)))
