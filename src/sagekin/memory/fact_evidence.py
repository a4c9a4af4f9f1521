"""Putting facts among a question's evidence: which value held at the time asked about."""

import sqlite3
from collections.abc import Sequence
from datetime import date

from sagekin.language import pronouns, questions
from sagekin.language.times.periods import periods, spell
from sagekin.language.words import content_terms
from sagekin.memory import facts
from sagekin.memory.evidence import Evidence
from sagekin.memory.facts import OWNER, Fact, Topic
from sagekin.record.database import EACH, each

MAX_TOPICS = 2
RIVALS = 3
"""How many of the best records may cast doubt on a fact by being newer than it."""


def with_facts(
    db: sqlite3.Connection, text: str, context: str, evidence: list[Evidence], today: date
) -> list[Evidence]:
    """Adds the values that held, and drops the records of the others."""
    named = periods(text, today)
    is_dated = named and not questions.has_a_bound(text)
    first, last = (named[0].first, named[0].last) if is_dated else (today, today)
    seen = {item.seq for item in evidence}
    lines, stale, valid = [], set[int](), set[int]()
    for topic, timeline in facts.timelines(db, _topics(db, f"{context} {text}", evidence)).items():
        if not is_dated and questions.asks_about_the_past(text):
            shown = timeline if len(timeline) > 1 else []
            lines += [_stated(fact, _span(fact)) for fact in shown]
        else:
            shown = [fact for fact in timeline if fact.holds_during(first, last)]
            has_changed = any(fact.valid_to and fact.valid_to <= today for fact in timeline)
            rivals = _rivals(db, topic, evidence)
            for fact in shown:
                if any(fact.valid_from < day <= last for day in rivals):
                    # The model may have missed a change, so the fact claims only its own day.
                    lines.append(_stated(fact, spell(fact.valid_from), "dated fact"))
                elif is_dated or has_changed or seen.isdisjoint(fact.evidence):
                    lines.append(_stated(fact, f"During {named[0]}" if is_dated else "Now"))
        if shown:
            valid.update(seq for fact in shown for seq in fact.evidence)
            stale.update(seq for fact in timeline for seq in fact.evidence)
    return lines + [item for item in evidence if item.seq not in stale - valid]


def _topics(db: sqlite3.Connection, question: str, evidence: Sequence[Evidence]) -> list[Topic]:
    """Those that the question names, or failing that, those of the best record."""
    asked, owner = set(content_terms(question)), facts.key_of(OWNER)
    subjects = [owner, *sorted(asked)[:50]]
    starts = " OR ".join(["subject BETWEEN ? AND ? || ' ~'"] * len(subjects))
    rows = db.execute(
        f"SELECT DISTINCT subject, relation FROM claims WHERE {starts}",
        [term for term in subjects for _ in range(2)],
    ).fetchall()
    about = [topic for topic in rows if asked.issuperset(topic[0].split())]
    if pronouns.asks_of_the_owner(question, names_another=bool(about)):
        about += [topic for topic in rows if topic[0] == owner]
    named = [topic for topic in about if asked.issuperset(topic[1].split())]
    supported = db.execute(
        f"SELECT DISTINCT subject, relation FROM claims WHERE evidence IN {EACH}",
        (each(item.seq for item in evidence[:1]),),
    )
    return (named or [topic for topic in supported if topic in about])[:MAX_TOPICS]


def _rivals(db: sqlite3.Connection, topic: Topic, evidence: Sequence[Evidence]) -> list[date]:
    """The days of good records that neither belong to this topic nor speak of someone else."""
    rows = db.execute(
        f"SELECT evidence FROM claims WHERE evidence IN {EACH} AND (subject != ? OR relation = ?)",
        (each(item.seq for item in evidence[:RIVALS]), *topic),
    )
    explained = {seq for (seq,) in rows}
    rivals = (item for item in evidence[:RIVALS] if item.seq not in explained)
    return [date.fromisoformat(item.time[:10]) for item in rivals]


def _span(fact: Fact) -> str:
    return f"From {spell(fact.valid_from)} until {spell(fact.valid_to) if fact.valid_to else 'now'}"


def _stated(fact: Fact, label: str, how: str = "fact") -> Evidence:
    subject = "user" if fact.subject == OWNER else fact.subject
    line = f"[{label}] {subject}, {fact.relation}: {fact.value}"
    basis = fact.claims + fact.evidence
    return Evidence(fact.evidence[0], line, fact.valid_from.isoformat(), how, derived_from=basis)
