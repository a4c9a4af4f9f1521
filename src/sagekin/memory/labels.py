"""Which documents a question speaks of: one by its name, or a group by what they have in common."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import pairwise
from typing import NamedTuple, Self

from sagekin.language import intent
from sagekin.language.words import STOP_WORDS, forms, name_terms, spaced, words
from sagekin.memory.documents import FOLDER, HEADING, LINK, NAME, PROPERTY, TABLE, TAG, VALUE
from sagekin.record.database import EACH, each

GROUPS = (FOLDER, TAG, TABLE)
WEIGHTS = {**dict.fromkeys(GROUPS, 3.0), PROPERTY: 2.0, VALUE: 1.5}
NAMESAKES = 3
"""A name that more documents than this share, such as README, names none of them."""
MOST_WORDS, MOST_GROUPS = 40, 24
COMPARED_IN_MEANING = 150
RESPELLED_FROM, SLIP = 5, 0.88
"""A term of this many letters is taken for a label that shares this much of it."""
ALIKE = 0.55
"""The cosine from which a word is taken for a label, such as "films" for Movies."""


class Named(NamedTuple):
    document: int
    label: str
    kind: str
    is_whole: bool
    """Whether the question has every word of the label."""


@dataclass(frozen=True)
class Group:
    label: str
    kind: str
    documents: frozenset[int]
    words: frozenset[str]
    """The question's terms that it answers to."""
    strength: float

    @property
    def is_named(self) -> bool:
        """Whether it is a folder, a tag or a table, and the question has its whole name."""
        return self.kind in GROUPS and self.strength == 1

    def of(self, documents: Iterable[int]) -> Self:
        return replace(self, documents=frozenset(documents))


def named(db: sqlite3.Connection, question: str, *, headings: bool = False) -> list[Named]:
    """The best first. Half of a name will do, if no other document's fits as well."""
    asked = name_terms(question[: intent.READ_CHARACTERS])
    rows = db.execute(
        "SELECT document, label, kind, count(*) AS hit, size, group_concat(term, ' ') FROM labels"
        f" WHERE term IN {EACH} AND kind IN (?, ?) GROUP BY kind, label, document"
        " HAVING 2 * hit >= size ORDER BY hit DESC, size, kind DESC, document LIMIT 200",
        (each(asked), NAME, HEADING if headings else NAME),
    )
    by_terms: defaultdict[frozenset[str], list[Named]] = defaultdict(list)
    for document, label, kind, hit, size, terms in rows:
        if _is_a_name(terms.split(), size, asked):
            by_terms[frozenset(terms.split())].append(Named(document, label, kind, hit == size))
    found: dict[int, Named] = {}
    taken: list[frozenset[str]] = []
    for terms, fitting in by_terms.items():
        best = [each for each in fitting if each.is_whole and each.kind == NAME]
        best = best or [each for each in fitting if each.is_whole] or fitting
        count, most = len({each.document for each in best}), NAMESAKES if best[0].is_whole else 1
        if count <= most and not any(terms < other for other in taken):
            found |= {each.document: each for each in reversed(best) if each.document not in found}
        taken.append(terms)
    return sorted(found.values(), key=lambda each: not each.is_whole)


def _is_a_name(terms: Sequence[str], size: int, asked: Sequence[str]) -> bool:
    """A number belongs to the word beside it, so "the acts of part 2" does not name Act 2."""
    if all(map(str.isdigit, terms)):
        return len(terms) == size > 1
    together = {term for pair in pairwise(asked) if set(pair) <= set(terms) for term in pair}
    return together.issuperset(term for term in terms if term.isdigit())


def linked(db: sqlite3.Connection, names: Iterable[str], kind: str = NAME) -> set[int]:
    """The documents with these names or, for the kind `link`, those that link to them."""
    query = "SELECT document FROM labels WHERE term = ? AND kind = ? AND label = ? COLLATE NOCASE"
    return {
        document
        for name in names
        for term in name_terms(name)[-1:]
        for (document,) in db.execute(query, (term, kind, name))
    }


def linking_to(db: sqlite3.Connection, name: str) -> set[int]:
    return linked(db, [name], LINK)


def group_for(db: sqlite3.Connection, question: str, *, loosely: bool = True) -> Group | None:
    """The folder, tag, table, property or value that accounts for most of the question."""
    groups = _by_words(db, question)
    if "#" not in question:  # In "whose birthday is next", no note tagged #next has a birthday.
        named = [each for each in groups if each.kind == PROPERTY and each.strength == 1]
        groups = [each for each in groups if each.kind != TAG or not _is_beside(each, named)]
    if loosely and not any(each.is_named for each in groups):
        groups += _by_meaning(db, question, {word for each in groups for word in each.words})
    [total] = db.execute("SELECT count(*) FROM documents").fetchone()
    # The folder that holds everything is somewhat like every word.
    groups = [each for each in groups if each.strength == 1 or len(each.documents) < total]
    groups.sort(key=lambda each: -each.strength * WEIGHTS[each.kind])
    several = [each for each in groups if len(each.documents) > 1 or each.kind in {TABLE, PROPERTY}]
    return max(
        several[:MOST_GROUPS],
        key=lambda each: _fit(each, groups[: 4 * MOST_GROUPS], total),
        default=None,
    )


def _is_beside(tag: Group, properties: Sequence[Group]) -> bool:
    others = [each for each in properties if each.words != tag.words and len(each.documents) > 1]
    return bool(others) and all(each.documents.isdisjoint(tag.documents) for each in others)


def named_group(db: sqlite3.Connection, question: str) -> Group | None:
    """The largest folder, tag or table whose whole name the question has."""
    groups = (each for each in _by_words(db, question) if each.is_named)
    return max(groups, key=lambda each: len(each.documents), default=None)


def named_folder(db: sqlite3.Connection, text: str) -> str:
    """The narrowest whose whole name the text has, since "my notes" may name the widest."""
    folders = (each for each in _by_words(db, text) if each.is_named and each.kind == FOLDER)
    narrowest = min(folders, key=lambda each: len(each.documents), default=None)
    return narrowest.label if narrowest else ""


def property_called(db: sqlite3.Connection, term: str) -> Group | None:
    groups = (each for each in _by_words(db, term) if each.kind == PROPERTY and each.strength == 1)
    return max(groups, key=lambda each: len(each.documents), default=None)


def collections(db: sqlite3.Connection, most: int) -> list[Group]:
    """The largest folders, tags and tables. Of a folder, only the notes that lie right in it."""
    members: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
    for document, source in db.execute("SELECT id, source FROM documents"):
        if len(parts := source.rsplit("/", 2)) > 1:
            members[FOLDER, parts[-2]].add(document)
    query = "SELECT kind, label, document FROM labels WHERE kind IN (?, ?)"
    for kind, label, document in db.execute(query, (TAG, TABLE)):
        members[kind, label].add(document)
    ranked = sorted(members.items(), key=lambda pair: (-len(pair[1]), GROUPS.index(pair[0][0])))
    return [
        Group(label, kind, frozenset(documents), frozenset(), 0.0)
        for (kind, label), documents in ranked
        if len(documents) > 1 or kind == TABLE
    ][:most]


def _fit(group: Group, groups: Sequence[Group], total: int) -> float:
    """Each word counts once, for the label that it has most to do with in this group."""
    members, best = group.documents, defaultdict[str, float](float)
    for other in groups:
        shared = len(members & other.documents)
        if other.kind in GROUPS:
            # A folder that holds everything, such as Notes, says little.
            share = shared / len(members | other.documents) * (1 - len(other.documents) / total / 2)
        elif other.kind == PROPERTY:
            share = (shared / len(members)) ** 0.5
        else:
            share = shared / len(other.documents)
        for word in other.words:
            best[word] = max(best[word], share * other.strength * WEIGHTS[other.kind])
    return sum(best.values())


def _by_words(db: sqlite3.Connection, question: str) -> list[Group]:
    asked = [term for term in name_terms(question[: intent.READ_CHARACTERS]) if not term.isdigit()]
    said = {form: term for term in asked[:MOST_WORDS] for form in forms(term)}
    said |= _respelled(db, [term for term in asked[:MOST_WORDS] if len(term) >= RESPELLED_FROM])
    rows = db.execute(
        "SELECT kind, label, term, size, group_concat(document) FROM labels"
        f" WHERE term IN {EACH} AND kind IN {EACH} GROUP BY term, kind, label",
        (each(said), each(WEIGHTS)),
    )
    found: dict[tuple[str, str], tuple[str, int, set[str], set[int]]] = {}
    for kind, label, term, size, listed in rows:
        entry = found.setdefault((kind, label.lower()), (label, size, set(), set()))
        entry[2].add(said[term])
        entry[3].update(map(int, listed.split(",")))
    return [
        Group(label, kind, frozenset(documents), frozenset(terms), (len(terms) / size) ** power)
        for (kind, _), (label, size, terms, documents) in found.items()
        if 2 * len(terms) >= size and (power := 1 if kind == PROPERTY else 2)
    ]


def _respelled(db: sqlite3.Connection, terms: Sequence[str]) -> dict[str, str]:
    """The names of folders and tags that these terms are a slip for."""
    query = "SELECT DISTINCT term FROM labels WHERE term > ? AND term < ? AND kind IN (?, ?)"
    found: dict[str, str] = {}
    for term in terms:
        near = [it for (it,) in db.execute(query, (term[:2], f"{term[:2]}~", FOLDER, TAG))]
        found |= dict.fromkeys(get_close_matches(term, near, 1, SLIP), term)
    return found


def _by_meaning(db: sqlite3.Connection, question: str, matched: set[str]) -> list[Group]:
    said = [word for word in words(question) if word not in STOP_WORDS and word.isalpha()]
    said = [word for word in said[:MOST_WORDS] if len(word) > 2 and name_terms(word)]
    labels = db.execute(
        "SELECT kind, label, group_concat(DISTINCT document) FROM labels"
        f" WHERE kind IN {EACH} GROUP BY kind, label"
        " ORDER BY kind = ? DESC, count(DISTINCT document) DESC LIMIT ?",
        (each([*GROUPS, PROPERTY]), FOLDER, COMPARED_IN_MEANING),
    ).fetchall()
    alike = intent.likeness([spaced(label) for _, label, _ in labels], said)
    return [
        Group(label, kind, frozenset(map(int, listed.split(","))), terms, float(row.max()) ** 2)
        for (kind, label, listed), row in zip(labels, alike, strict=True)
        if said and row.max() >= ALIKE
        if (terms := frozenset(name_terms(said[row.argmax()])))
        and (kind in GROUPS or not terms <= matched)
    ]
