"""The table that a question is most likely about, by the names of the tables and their columns.

Words alone cannot tell that "how far did I walk" is about the `steps` of the daily notes, so they
are compared in meaning. A small model that is shown the same names chooses worse.
"""

import sqlite3
from collections.abc import Iterator
from itertools import chain, islice
from math import log10

from sagekin.language import intent
from sagekin.language.words import name_terms, spaced, words
from sagekin.memory import labels
from sagekin.memory.documents import TABLE
from sagekin.memory.labels import Group
from sagekin.memory.tables.finding import table_of
from sagekin.memory.tables.table import NAME

CONSIDERED, COMPARED_COLUMNS, SAMPLED, FEW_ROWS = 16, 40, 60, 10
SAME_SHARE = 0.8
"""A group of which another holds this share adds nothing to it."""
SPARSE = 0.15
"""What a column loses in cosine if only one row has it. With a few rows, it loses nothing."""


def named_by(db: sqlite3.Connection, question: str) -> Group | None:
    """The group that fits the question's words best, if any does.

    In "the chapters of Part 2", the word "part" is spent on naming one note.
    """
    guess, notes = labels.group_for(db, question), labels.named(db, question)
    if not (guess and notes and notes[0].is_whole):
        return guess
    spent = set(name_terms(notes[0].label))
    if spent >= guess.words or guess.documents == {notes[0].document}:
        rest = " ".join(word for word in words(question) if spent.isdisjoint(name_terms(word)))
        return labels.named_group(db, rest) or guess
    return guess


def nearest(db: sqlite3.Connection, question: str, guess: Group | None) -> Group | None:
    """A folder, a tag or a table that the question names in full has no rivals."""
    if guess and guess.is_named:
        return guess
    groups = islice(_distinct(db, guess), CONSIDERED)
    scores = {g: score for g in groups if (score := _nearness(db, g, question)) is not None}
    return max(scores, key=scores.__getitem__, default=guess)


def _distinct(db: sqlite3.Connection, guess: Group | None) -> Iterator[Group]:
    """The largest that holds the guess comes first. A guess that none holds is a table itself."""
    largest = labels.collections(db, 4 * CONSIDERED)
    holders = [each for each in largest if guess and _holds(each, guess)]
    taken: list[Group] = []
    for group in chain(holders[:1], largest[: CONSIDERED - 1], [guess] if guess else [], largest):
        if not any(_holds(each, group) or each.label == group.label for each in taken):
            taken.append(group)
            yield group


def _holds(group: Group, other: Group) -> bool:
    is_alike = (group.kind == TABLE) == (other.kind == TABLE)
    return is_alike and len(group.documents & other.documents) >= SAME_SHARE * len(other.documents)


def _nearness(db: sqlite3.Connection, group: Group, question: str) -> float | None:
    """Of its name and its two nearest columns, if it has any."""
    members = sorted(group.documents)
    table = table_of(db, group.of(members[:: len(members) // SAMPLED + 1]), question)
    columns = [pair for pair in table.columns.most_common(COMPARED_COLUMNS) if pair[0] != NAME]
    if not columns:
        return None
    names = [spaced(group.label), *(spaced(table.spelled(name)) for name, _ in columns)]
    own, *cosines = intent.likeness(names, [question])[:, 0].tolist()
    rarity = (log10(min(count / FEW_ROWS, 1)) for _, count in columns)
    near = sorted((c + SPARSE * r for c, r in zip(cosines, rarity, strict=True)), reverse=True)
    return float(max(own, near[0]) + (own + sum(near[:2])) / 4)
