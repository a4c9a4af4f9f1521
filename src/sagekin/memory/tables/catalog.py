"""The few tables that a question may be about, each with its columns, for a model to choose from.

Words alone cannot tell that "how far did I walk" is about the `steps` of the daily notes.
"""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from sagekin.memory import labels
from sagekin.memory.documents import TABLE
from sagekin.memory.labels import GROUPS, Group
from sagekin.memory.tables.finding import table_of
from sagekin.memory.tables.table import NAME

MOST_TABLES, MOST_COLUMNS, SAMPLED = 10, 32, 60
SAME_SHARE = 0.8
"""A group of which another holds this share adds nothing to it."""


@dataclass(frozen=True)
class Entry:
    group: Group
    columns: tuple[str, ...]
    seqs: frozenset[int]
    """The passages that lent it a word."""


@dataclass(frozen=True)
class Catalog:
    entries: tuple[Entry, ...]
    guess: Group | None
    """The one that fits the question's words best, if any does."""


def catalog_for(db: sqlite3.Connection, question: str) -> Catalog:
    """A folder, a tag or a table that the question names in full has no rivals."""
    guess = labels.group_for(db, question)
    if guess and guess.is_named:
        return Catalog((_entry(db, guess, question),), guess)
    entries: list[Entry] = []
    for group in _distinct(db, guess):
        if (entry := _entry(db, group, question)).columns or group is guess:
            entries.append(entry)
        if len(entries) == MOST_TABLES:
            break
    return Catalog(tuple(entries), guess)


def _distinct(db: sqlite3.Connection, guess: Group | None) -> Iterator[Group]:
    """Those that hold the guess come first. A guess that none holds is a table of its own."""
    largest = labels.collections(db, 3 * MOST_TABLES)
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


def _entry(db: sqlite3.Connection, group: Group, question: str) -> Entry:
    members = sorted(group.documents)
    table = table_of(db, group.of(members[:: len(members) // SAMPLED + 1]), question)
    columns = [name for name, _ in table.columns.most_common(MOST_COLUMNS + 1) if name != NAME]
    lenders = (next(row for row in table.rows if name in row.cells) for name in columns)
    seqs = frozenset(seq for row in lenders for seq in row.seqs)
    return Entry(group, tuple(map(table.spelled, columns)), seqs)
