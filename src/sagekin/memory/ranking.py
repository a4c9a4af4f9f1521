"""The second stage of recall: what a note's thread, speaker and time add to its own match."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sagekin.language import pronouns
from sagekin.language.questions import asks_when
from sagekin.language.words import content_terms
from sagekin.memory.candidates import Pool, Query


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


def cues(pool: Pool, query: Query) -> NDArray[np.float64]:
    """A line for each of the pool's rows, in their order, with a column for each of `Cues`."""
    rows = pool.rows.values()
    two_back, previous, own, following, _ = pool.match[pool.passages].T
    best_in: dict[str | None, float] = {}
    for row, match in zip(rows, own.tolist(), strict=True):
        best_in[row.thread] = max(best_in.get(row.thread, 0.0), match)
    speakers = {row.speaker for row in rows if row.speaker}
    named = {name for name in speakers if not query.terms.keys().isdisjoint(content_terms(name))}
    about_me = pronouns.has_first_person(query.text)
    questions = {row.seq for row in rows if row.asks}
    # Only in a dialogue does a turn lean on those around it, and a short one say little.
    dialogue = np.array([bool(row.thread and row.speaker) for row in rows], np.bool_)
    lone, seqs = LONE_NEIGHBOUR * own, pool.passages[:, 2]
    lengths = np.array([row.length + 1 for row in rows]) / USUAL_LENGTH
    columns: dict[str, ArrayLike] = {
        "match": own,
        "passage": pool.words.coverage(np.where(dialogue[:, None], pool.passages, seqs[:, None])),
        "answers": previous * dialogue * [row.previous in questions for row in rows],
        "previous": np.where(dialogue, previous, lone),
        "next": np.where(dialogue, following, lone),
        "two_back": np.where(dialogue, two_back, lone),
        "thread": np.where(dialogue, [best_in[row.thread] for row in rows], own),
        "opening": dialogue & (pool.passages[:, 0] == 0),
        "other_speaker": [bool(row.speaker) and row.speaker not in named for row in rows]
        if named
        else [0.5 * (about_me and row.origin == "peer") for row in rows],
        "dated": np.zeros(len(rows)) if pool.dated is None else pool.dated[seqs],
        "tells_when": np.array([row.about_first > 0 for row in rows]) * asks_when(query.text),
        "length": dialogue * np.log(lengths).clip(-1, 1),
        "asks": dialogue * [row.asks for row in rows],
    }
    return np.array([columns[name] for name in Cues._fields], np.float64).T


def scores(pool: Pool, query: Query) -> NDArray[np.float64]:
    total = (cues(pool, query) * WEIGHTS).sum(axis=1)
    total += ALL_WORDS_BONUS * (pool.words.coverage(pool.passages[:, 2:3]) > 0.999)
    echoes = np.array([row.echo for row in pool.rows.values()], np.bool_)
    total[echoes & (total > 0)] *= ECHO_SHARE
    return np.asarray(total)
