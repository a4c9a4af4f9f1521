"""The few tables that a question may be about, each with its columns, for a model to choose from.

Words alone cannot tell that "how far did I walk" is about the `steps` of the daily notes.
"""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

from sagekin.language import intent
from sagekin.language.words import name_terms, spaced, words
from sagekin.memory import labels
from sagekin.memory.documents import TABLE
from sagekin.memory.labels import GROUPS, Group
from sagekin.memory.tables.finding import table_of
from sagekin.memory.tables.table import NAME

CONSIDERED, MOST_TABLES = 16, 4
COMPARED_COLUMNS, MOST_COLUMNS, SAMPLED = 40, 7, 60
SAME_SHARE = 0.8
"""A group of which another holds this share adds nothing to it."""


@dataclass(frozen=True)
class Entry:
    group: Group
    columns: tuple[str, ...]
    seqs: frozenset[int]
    """The passages that lent it a word."""
    width: int
    """How many columns it has in all."""


@dataclass(frozen=True)
class Catalog:
    entries: tuple[Entry, ...]
    guess: Group | None
    """The one that fits the question's words best, if any does."""


def catalog_for(db: sqlite3.Connection, question: str) -> Catalog:
    """A folder, a tag or a table that the question names in full has no rivals."""
    guess = _guess(db, question)
    if guess and guess.is_named:
        return Catalog((_entry(db, guess, question)[1],), guess)
    groups = list(islice(_distinct(db, guess), CONSIDERED))
    scored = [_entry(db, group, question) for group in groups]
    scored.sort(key=lambda pair: -pair[0])
    entries = [entry for _, entry in scored if entry.columns or entry.group is guess]
    return Catalog(tuple(entries[:MOST_TABLES]), guess)


def _guess(db: sqlite3.Connection, question: str) -> Group | None:
    """In "the chapters of Part 2", the word "part" is spent on naming one note."""
    guess, notes = labels.group_for(db, question), labels.named(db, question)
    if not (guess and notes and notes[0].is_whole):
        return guess
    spent = set(name_terms(notes[0].label))
    if spent >= guess.words or guess.documents == {notes[0].document}:
        rest = " ".join(word for word in words(question) if spent.isdisjoint(name_terms(word)))
        return labels.named_group(db, rest) or guess
    return guess


def _distinct(db: sqlite3.Connection, guess: Group | None) -> Iterator[Group]:
    """Those that hold the guess come first. A guess that none holds is a table of its own."""
    largest = labels.collections(db, 4 * CONSIDERED)
    holders = [each for each in largest if guess and _holds(each, guess)]
    first = holders[:1] if guess and guess.kind not in GROUPS else []
    taken: list[Group] = []
    for group in chain(first, [guess] if guess else [], largest):
        if not any(_holds(each, group) or each.label == group.label for each in taken):
            taken.append(group)
            yield group


def _holds(group: Group, other: Group) -> bool:
    is_alike = (group.kind == TABLE) == (other.kind == TABLE)
    return is_alike and len(group.documents & other.documents) >= SAME_SHARE * len(other.documents)


def _entry(db: sqlite3.Connection, group: Group, question: str) -> tuple[float, Entry]:
    """With only the columns nearest in meaning, and with how near the table is."""
    members = sorted(group.documents)
    table = table_of(db, group.of(members[:: len(members) // SAMPLED + 1]), question)
    columns = [name for name, _ in table.columns.most_common(COMPARED_COLUMNS) if name != NAME]
    names = [spaced(name) for name in (group.label, *map(table.spelled, columns))]
    own, *nearness = intent.likeness(names, [question])[:, 0].tolist()
    best = sorted(zip(nearness, columns, strict=True), reverse=True)[:MOST_COLUMNS]
    lenders = (next(row for row in table.rows if name in row.cells) for _, name in best)
    seqs = frozenset(seq for row in lenders for seq in row.seqs)
    entry = Entry(group, tuple(table.spelled(name) for _, name in best), seqs, len(columns))
    return max(own, *nearness, 0) + (own + sum(near for near, _ in best[:2])) / 4, entry
