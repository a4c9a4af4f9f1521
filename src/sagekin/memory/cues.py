"""The second stage of recall: what a note's thread, speaker and time add to its own match."""

import math
import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sagekin.memory.candidates import Pool, Query, Row
from sagekin.memory.words import content_terms, words


class Cues(NamedTuple):
    """Each is about 0 to 1. The neighbours' fields hold how well those turns match."""

    match: float
    passage: float
    """The share of the query's words found within two turns either way."""
    answers: float
    """The previous turn's match again, if that turn was a question."""
    previous: float
    next: float
    two_back: float
    thread: float
    opening: float
    """People bring their news in the first two turns."""
    other_speaker: float
    dated: float
    tells_when: float
    length: float
    asks: float


# Fitted on LoCoMo conversations 1-5 by benchmarks/fit_recall.py.
WEIGHTS = Cues(1.0, 0.87, 0.54, 0.16, 0.16, 0.28, 0.95, 0.27, -0.65, 1.18, 0.53, 0.18, -0.12)
# Set by hand, for what LoCoMo lacks: short notes, look-ups by exact words, and talk with the agent.
ALL_WORDS_BONUS = 0.8
LONE_NEIGHBOUR = 0.5
"""A note with no thread counts as if its neighbours matched this share as well as it does."""
ECHO_SHARE = 0.4
USUAL_LENGTH = 25

_ASKS_WHEN = re.compile(r"\b(?:when|how long|(?:what|which) (?:day|date|month|year))\b", re.I)


def cues(pool: Pool, query: Query) -> list[Cues]:
    """One for each of the pool's rows, in their order."""
    best_in: defaultdict[str | None, float] = defaultdict(float)
    for row in pool.rows.values():
        best_in[row.thread] = max(best_in[row.thread], pool.match[row.seq])
    speakers = {row.speaker for row in pool.rows.values() if row.speaker}
    named = {name for name in speakers if not query.terms.keys().isdisjoint(content_terms(name))}
    about_me = not {"i", "my", "me"}.isdisjoint(words(query.text))
    asks_when = bool(_ASKS_WHEN.search(query.text))

    def other_speaker(row: Row) -> float:
        if named:
            return bool(row.speaker) and row.speaker not in named
        return 0.5 * (about_me and row.origin == "peer")

    def of(row: Row) -> Cues:
        own = pool.match[row.seq]
        # Only in a dialogue does a turn lean on those around it, and a short one say little.
        dialogue = bool(row.thread and row.speaker)
        two_back, previous, following = (
            pool.match.get(seq or 0, 0.0) if dialogue else LONE_NEIGHBOUR * own
            for seq in (row.two_back, row.previous, row.next)
        )
        asked = pool.rows.get(row.previous or 0)
        return Cues(
            match=own,
            passage=pool.words.coverage(row.passage if dialogue else [row.seq]),
            answers=previous * bool(dialogue and asked and asked.asks),
            previous=previous,
            next=following,
            two_back=two_back,
            thread=best_in[row.thread] if dialogue else own,
            opening=dialogue and row.two_back is None,
            other_speaker=other_speaker(row),
            dated=pool.dated is not None and bool(pool.dated[row.seq]),
            tells_when=asks_when and row.about_first > 0,
            length=dialogue * max(-1.0, min(1.0, math.log((row.length + 1) / USUAL_LENGTH))),
            asks=dialogue and row.asks,
        )

    return [of(row) for row in pool.rows.values()]


def scores(pool: Pool, query: Query) -> NDArray[np.float64]:
    table = np.array(cues(pool, query), np.float64).reshape(-1, len(WEIGHTS))
    total = (table * WEIGHTS).sum(axis=1)
    total += ALL_WORDS_BONUS * np.array([pool.words.coverage([seq]) > 0.999 for seq in pool.rows])
    echoes = np.array([row.echo for row in pool.rows.values()], np.bool_)
    total[echoes & (total > 0)] *= ECHO_SHARE
    return np.asarray(total)
