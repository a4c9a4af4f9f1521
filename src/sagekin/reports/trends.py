"""How the agent has fared over the last days, as series to plot."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import accumulate, pairwise
from typing import Any

from sagekin.background.modes import Shift
from sagekin.learning.trust import Role, Trust
from sagekin.memory.salience import Appraisal
from sagekin.models.energy import FULL, POINTS_AN_HOUR, Spent, energy
from sagekin.record import Record, queries
from sagekin.turn.replies import Reply

MOST_EVENTS = 2000
"""Of each kind. A busier period shows its newest."""
MOST_ENTITIES = 6


@dataclass(frozen=True)
class Point:
    """Times here are in seconds since 1970."""

    time: float
    value: float


@dataclass(frozen=True)
class Began:
    time: float
    mode: str


@dataclass(frozen=True)
class Trends:
    """Tokens are running totals: those that the model read, and those that its cache spared it."""

    start: float
    end: float
    modes: list[Began]
    energy: list[Point]
    woke: list[Point]
    passed: list[Point]
    """The salience of what woke the agent, and of what did not."""
    trust: dict[str, list[Point]]
    tokens_read: list[Point]
    tokens_saved: list[Point]
    by_heart: int
    """Tasks that a procedure did with no model."""


def trends(record: Record, days: float) -> Trends:
    now = record.clock()
    start, end = (now - timedelta(days=days)).timestamp(), now.timestamp()
    with record.reading():
        shifts = _series(record, Shift.KIND, 0, "mode")
        modes = [(start, mode) for at, mode in shifts if at <= start][-1:]
        born = max(start, record.event(1).when.timestamp())
        modes = (modes or [(born, "wake")]) + [row for row in shifts if row[0] > start]
        scored = _series(record, Appraisal.KIND, start, "salience", "wakes")
        replies = _series(record, Reply.KIND, start, "ending", "choices", "route")
        spent = _series(record, Spent.KIND, start, "energy", "tokens", "written", "cached")
        levels = [Point(at, left) for at, left, *_ in spent]
        read, saved = _tokens(spent, replies)
        return Trends(
            start=start,
            end=end,
            modes=[Began(at, mode) for at, mode in modes],
            energy=_with_recovery([*levels, Point(end, energy(record))]),
            woke=[Point(at, score) for at, score, woke in scored if woke],
            passed=[Point(at, score) for at, score, woke in scored if not woke],
            trust=_trust_since(record, start),
            tokens_read=read,
            tokens_saved=saved,
            by_heart=sum(route == "procedure" for *_, route in replies),
        )


def _series(record: Record, kind: str, start: float, *fields: str) -> list[Any]:
    """Rows of a time and these fields of the body, oldest first."""
    since = datetime.fromtimestamp(start, UTC)
    with record.reading() as db:
        rows = queries.fields(db, kind, fields, since=since, among=MOST_EVENTS)
    return [(written.timestamp(), *values) for _, written, *values in reversed(rows)]


def _trust_since(record: Record, start: float) -> dict[str, list[Point]]:
    """The confidence that decisions go by, in the entities with the most outcomes."""
    marks: dict[tuple[str, Role], list[tuple[int, float]]] = {}
    trust, series = Trust(record), dict[str, list[Point]]()
    for entity, role, seq, at in trust.newest_marks(MOST_EVENTS):
        if at >= start:
            marks.setdefault((entity, role), []).append((seq, at))
    for entity, role in sorted(marks, key=lambda key: -len(marks[key]))[:MOST_ENTITIES]:
        series[f"{entity} ({role})" if entity in series else entity] = [
            Point(at, round(trust.tally_at(entity, role, seq, at).confidence, 3))
            for seq, at in marks[entity, role]
        ]
    return series


def _with_recovery(levels: list[Point]) -> list[Point]:
    """Energy is written down only when it is spent. Add the moments when it was full again."""
    points = levels[:1]
    for level, following in pairwise(levels):
        full_at = level.time + 3600 * (FULL - level.value) / POINTS_AN_HOUR
        if full_at < following.time:
            points += [Point(full_at, FULL), Point(following.time, FULL)]
        points.append(following)
    return points


def _tokens(spent: list[Any], replies: list[Any]) -> tuple[list[Point], list[Point]]:
    """Of every call. An earlier release noted the cached ones only in its replies."""
    read = [(at, tokens - (written or 0)) for at, _, tokens, written, _ in spent]
    saved = [(at, cached) for at, *_, cached in spent if cached is not None]
    earlier = [
        (at, sum(call.get("cached_tokens") or 0 for call in [ending, *(choices or [])]))
        for at, ending, choices, _ in replies
        if not saved or at < saved[0][0]
    ]
    return _running(read), _running(earlier + saved)


def _running(counts: list[tuple[float, int]]) -> list[Point]:
    totals = accumulate(count for _, count in counts)
    return [Point(at, total) for (at, _), total in zip(counts, totals, strict=True)]
