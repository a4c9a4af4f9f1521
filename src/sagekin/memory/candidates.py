"""The first stage of recall: a few hundred notes worth ranking, out of any number."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sagekin.language.times.periods import Period
from sagekin.memory import keywords
from sagekin.memory.vectors import SHORTLIST, Seqs, Vectors
from sagekin.record import Origin, queries
from sagekin.record.database import EACH, each

POOL = 120
"""Notes taken on their own merit. Their neighbours in a thread join them."""
KEYWORD_SHARE = 0.6
UNRELATED_COSINE = 0.15
RELATED_COSINE = 0.5
DAYS_BEFORE, DAYS_AFTER = 1, 7
"""People mostly write of a day in the week after it."""


@dataclass(frozen=True)
class Filter:
    after: datetime | None = None
    before: datetime | None = None
    source: str | None = None
    origin: Origin | None = None
    speaker: str | None = None
    evidence_only: bool = False
    before_seq: int | None = None
    salient: bool = True
    """Whether salience may raise a note's rank."""


@dataclass(frozen=True)
class Query:
    text: str
    terms: Mapping[str, float]
    vector: NDArray[np.float32] | None
    periods: Sequence[Period]


class Row(NamedTuple):
    """A note's row in the view, and the seqs around it in its thread, or 0 where it ends."""

    seq: int
    origin: str
    speaker: str | None
    thread: str | None
    day: int
    about_first: int
    about_last: int
    length: int
    asks: bool
    echo: bool
    two_back: int
    previous: int
    next: int
    two_on: int


@dataclass(frozen=True)
class Pool:
    """`match` blends keywords and meaning, from 0 to 1, by seq. It covers the rows' passages."""

    rows: Mapping[int, Row]
    passages: Seqs
    """For each row: the seqs two back, one back, its own, one on and two on."""
    match: NDArray[np.float32]
    words: keywords.Matches
    dated: NDArray[np.bool_] | None
    nearest: Seqs
    """The closest in meaning, whether or not they are among the rows."""


def _neighbour(side: str, order: str, skip: int) -> str:
    return (
        f"ifnull((SELECT seq FROM notes WHERE thread = n.thread AND seq {side} n.seq "
        " AND kind IN ('note', 'message')"
        f" ORDER BY seq {order} LIMIT 1 OFFSET {skip}), 0)"
    )


_AROUND = [("<", "DESC", 1), ("<", "DESC", 0), (">", "ASC", 0), (">", "ASC", 1)]
_ROWS = (
    "SELECT seq, origin, speaker, thread, day, about_first, about_last, length, asks, echo,"
    f" {', '.join(_neighbour(*place) for place in _AROUND)} FROM notes n WHERE seq IN {EACH}"
)


def rows_of(db: sqlite3.Connection, seqs: Iterable[int]) -> dict[int, Row]:
    return {row[0]: Row(*row) for row in db.execute(_ROWS, (each(seqs),))}


def gather(
    db: sqlite3.Connection, vectors: Vectors, query: Query, only: Filter, at_least: int
) -> Pool:
    size = queries.size(db) + 1
    allowed = _allowed(db, only, size)
    dated = _dated(db, query.periods, size)
    words = keywords.search(db, query.terms, size - 1)
    # Search a period apart, or a common word's matches in other years would crowd it out.
    scopes = [allowed] if dated is None else [allowed, allowed & dated]
    count = max(POOL, at_least)

    by_words = [_best(words.bm25, scope, count) for scope in scopes]
    by_meaning = [np.zeros(0, np.int64) for _ in scopes]
    if query.vector is not None:
        agreeing = vectors.agreement(db, query.vector)[:size]
        shortlists = (_best(agreeing, scope[: len(agreeing)], SHORTLIST) for scope in scopes)
        by_meaning = [vectors.narrowed(query.vector, seqs, 2 * count) for seqs in shortlists]
    cosine, measured = np.zeros(size, np.float32), np.zeros(size, np.bool_)

    def measure(seqs: Seqs) -> None:
        if query.vector is not None:
            found, cosines = vectors.cosines(db, query.vector, seqs[~measured[seqs]].tolist())
            cosine[found], measured[found] = cosines, True

    measure(first := np.concatenate(by_words + by_meaning))
    top_words = words.bm25[by_words[0]].max() if len(by_words[0]) else 1.0
    top_cosine = cosine[first].max(initial=RELATED_COSINE)
    match = np.zeros(size, np.float32)

    def blend(seqs: Seqs) -> None:
        keyword = np.minimum(1, words.bm25[seqs] / top_words)
        meaning = np.maximum(0, cosine[seqs] - UNRELATED_COSINE) / (top_cosine - UNRELATED_COSINE)
        both = KEYWORD_SHARE * keyword + (1 - KEYWORD_SHARE) * meaning
        # Not being embedded yet should not count against a note.
        match[seqs] = np.where(measured[seqs], both, keyword)

    seeds: set[int] = set()
    for worded, meant in zip(by_words, by_meaning, strict=True):
        near = _highest(cosine, meant, count)
        blend(found := np.array(sorted({*worded.tolist(), *near.tolist()}), np.int64))
        seeds.update(_highest(match, found[match[found] > 0], count).tolist())
    if dated is not None:
        seeds.update(np.flatnonzero(scopes[1])[-count // 2 :].tolist())
    rows = rows_of(db, seeds)
    beside = {seq for row in rows.values() for seq in (row.previous, row.next) if seq}
    rows |= rows_of(db, (seq for seq in beside - seeds if allowed[seq]))
    listed = [(r.two_back, r.previous, r.seq, r.next, r.two_on) for r in rows.values()]
    passages = np.array(listed, np.int64).reshape(-1, 5)
    measure(everything := passages.ravel())
    blend(everything)
    return Pool(rows, passages, match, words, dated, by_meaning[-1])


def _best(scores: NDArray[Any], scope: NDArray[np.bool_], count: int) -> Seqs:
    """The seqs of the highest positive scores in scope."""
    # Every 16th score gives a floor for the best, which spares sorting the million below it.
    sample = scores[::16] * scope[::16]
    floor = np.partition(sample, -count)[-count] if len(sample) > count else 0
    seqs = np.flatnonzero(scores >= floor if floor > 0 else scores > 0)
    return _highest(scores, seqs[scope[seqs]], count)


def _highest(scores: NDArray[Any], seqs: Seqs, count: int) -> Seqs:
    """Among equals, the later in `seqs`."""
    return seqs[np.argsort(scores[seqs], kind="stable")[-count:]]


def _mask(db: sqlite3.Connection, size: int, where: str, *values: object) -> NDArray[np.bool_]:
    [listed] = db.execute(f"SELECT group_concat(seq) FROM notes WHERE {where}", values).fetchone()
    mask = np.zeros(size, np.bool_)
    if listed:
        mask[np.fromstring(listed, np.int64, sep=",")] = True
    return mask


def _allowed(db: sqlite3.Connection, only: Filter, size: int) -> NDArray[np.bool_]:
    tests: dict[str, object] = {}
    # The tests on `day`, which is indexed, are loose by the widest gap between time zones.
    if only.after:
        tests |= {"time >= ?": only.after.timestamp(), "day >= ?": only.after.toordinal() - 2}
    if only.before:
        tests |= {"time < ?": only.before.timestamp(), "day <= ?": only.before.toordinal() + 2}
    if only.source:
        tests["instr(lower(source), lower(?))"] = only.source
    if only.origin:
        tests["origin = ?"] = only.origin
    if only.speaker:
        tests["speaker = ? COLLATE NOCASE"] = only.speaker
    where = " AND ".join(tests)
    allowed = _mask(db, size, where, *tests.values()) if tests else np.ones(size, np.bool_)
    allowed[only.before_seq or size :] = False
    return allowed & ~_mask(db, size, "echo") if only.evidence_only else allowed


def _dated(
    db: sqlite3.Connection, periods: Sequence[Period], size: int
) -> NDArray[np.bool_] | None:
    """Notes written in or just after the periods, or that speak of a day within them."""
    masks = [
        _mask(
            db,
            size,
            "day BETWEEN ?1 - ?3 AND ?2 + ?4"
            " OR (about_first > 0 AND about_first BETWEEN ?1 AND ?2)",
            *(period.first.toordinal(), period.last.toordinal(), DAYS_BEFORE, DAYS_AFTER),
        )
        for period in periods
    ]
    return np.logical_or.reduce(masks) if masks else None
