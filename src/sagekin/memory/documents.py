"""The view that knows imported files as documents: their passages in order, and their labels.

A *label* is anything by which the owner may call a document or a group of them: its name, a
heading, a folder, a tag, a property, a property's value, or a link.
"""

import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath

import msgspec

from sagekin.language import markup
from sagekin.language.markup import Task
from sagekin.language.times.periods import Period
from sagekin.language.words import name_terms
from sagekin.memory.ledger import FileRead
from sagekin.memory.notes import Note, Passage, Placed, Superseded, note_in
from sagekin.record import Event
from sagekin.record.database import EACH, each

NAME, HEADING, FOLDER, TAG, TABLE = "name", "heading", "folder", "tag", "table"
PROPERTY, VALUE, LINK = "property", "value", "link"
LABEL_CHARACTERS, SHORT_PERIOD_DAYS = 80, 14
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
NAMING = ("title", "aliases", "alias", "name")
"""The properties that hold another name for their note."""
Place = tuple[int | None, bool]


class Details(msgspec.Struct, array_like=True, gc=False):
    """What one passage holds besides its words."""

    fields: list[tuple[str, str]]
    tasks: list[Task]
    tags: list[str]
    links: list[str]


read_details = msgspec.json.Decoder(Details).decode


@dataclass(frozen=True)
class Document:
    """An imported file, as it stood when it was last read."""

    source: str
    title: str
    passages: tuple[int, ...]
    """Their seqs, in the file's order."""
    properties: tuple[tuple[str, str], ...]
    tasks: tuple[Task, ...]
    tags: tuple[str, ...]
    links: tuple[str, ...]


class DocumentsView:
    name = "documents"
    version = 1

    def reset(self, db: sqlite3.Connection) -> None:
        for table in ("documents", "passages", "labels"):
            db.execute(f"DROP TABLE IF EXISTS {table}")
        # A document's id is the seq of its first passage. `read` is that of its last FileRead.
        db.execute(
            "CREATE TABLE documents"
            " (id INTEGER PRIMARY KEY, source TEXT UNIQUE, folders TEXT, read INTEGER)"
        )
        db.execute(
            """CREATE TABLE passages (
                seq INTEGER PRIMARY KEY, document INTEGER, line INTEGER, dated INTEGER, day INTEGER,
                title TEXT, is_row INTEGER, has_tasks INTEGER, details BLOB)"""
        )
        db.execute("CREATE INDEX passages_by_document ON passages (document, line)")
        db.execute(
            "CREATE TABLE labels (term TEXT, kind TEXT, label TEXT, document INTEGER, size INTEGER,"
            " PRIMARY KEY (term, kind, label, document)) WITHOUT ROWID"
        )
        db.execute("CREATE INDEX labels_by_document ON labels (document)")

    def apply(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        ids: dict[str, int] = {}
        labels: set[tuple[int, str, str]] = set()
        for event in events:
            if event.kind == Note.KIND and (note := note_in(event)) and _is_in_a_document(note):
                source = str(note.source)
                document = ids[source] = ids.get(source) or _opened(db, source, event.seq)
                labels.update((document, *label) for label in _add(db, event, note, document))
            elif event.holds(Placed):
                places = event.read(Placed).places
                db.executemany("UPDATE passages SET line = ?2, dated = ?3 WHERE seq = ?1", places)
            elif event.holds(Superseded):
                _label(db, labels)
                _remove(db, event.read(Superseded).seqs)
                ids, labels = {}, set()
            elif event.holds(FileRead) and (read := event.read(FileRead)).folders is not None:
                _filed(db, read.source, read.folders, event.seq)
        _label(db, labels)

    def forget(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        seqs = [event.seq for event in events]
        query = f"SELECT source FROM documents WHERE read IN {EACH}"
        for (source,) in db.execute(query, (each(seqs),)).fetchall():
            _filed(db, source, None, None)
        _remove(db, seqs)


def _is_in_a_document(note: Passage) -> bool:
    """A chat's dated turns are not. A paragraph has a thread, which ends where its id would be."""
    is_paragraph = note.thread == f"{note.source}#" and not note.speaker
    return bool(note.key and note.source and (is_paragraph or note.dated is not None))


def _opened(db: sqlite3.Connection, source: str, seq: int) -> int:
    if row := db.execute("SELECT id FROM documents WHERE source = ?", (source,)).fetchone():
        return int(row[0])
    db.execute("INSERT INTO documents VALUES (?, ?, NULL, NULL)", (seq, source))
    _label(db, ((seq, *label) for label in _of_path(source, None)))
    return seq


def _filed(
    db: sqlite3.Connection, source: str, folders: Sequence[str] | None, seq: int | None
) -> None:
    packed = None if folders is None else each(folders)
    query = "UPDATE documents SET folders = ?, read = ? WHERE source = ? RETURNING id"
    for (document,) in db.execute(query, (packed, seq, source)).fetchall():
        db.execute("DELETE FROM labels WHERE document = ? AND kind = ?", (document, FOLDER))
        names = PurePath(source).parts[-2:-1] if folders is None else folders
        _label(db, ((document, FOLDER, name) for name in names))


def _add(
    db: sqlite3.Connection, event: Event, note: Passage, document: int
) -> Iterator[tuple[str, str]]:
    details = _details(note)
    packed = msgspec.json.encode(details) if any(msgspec.structs.astuple(details)) else None
    when = event.when
    # An earlier release did not say. A date in a text is at midnight, and a file's seldom is.
    dated = not (when.hour or when.minute or when.second) if note.dated is None else note.dated
    row = (event.seq, document, note.line, dated, when.toordinal(), note.title, note.is_row)
    db.execute(
        "INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (*row, bool(details.tasks), packed),
    )
    return _of_passage(str(note.source), note.title, details, is_row=note.is_row)


def _details(note: Passage) -> Details:
    fields = [(name, value) for name, value in note.fields if value]
    if note.is_row or not note.thread:
        return Details([(name, markup.plain(value)) for name, value in fields], [], [], [])
    marks = markup.marks_in(note.text)
    fields += [(name, value) for name, value in marks.properties if value]
    listed = (value for name, value in fields if name.lower() in {"tags", "tag"})
    tags = [tag for value in listed for tag in value.replace(",", " ").replace("#", " ").split()]
    plain = [(name, markup.plain(value)) for name, value in fields]
    return Details(plain, marks.tasks, list(dict.fromkeys(tags + marks.tags)), marks.links)


def _of_path(source: str, folders: Sequence[str] | None) -> Iterator[tuple[str, str]]:
    path = PurePath(source)
    yield NAME, path.stem
    yield from ((FOLDER, name) for name in (path.parts[-2:-1] if folders is None else folders))


def _of_passage(
    source: str, title: str | None, details: Details, *, is_row: bool
) -> Iterator[tuple[str, str]]:
    names = (title or "").split(" / ")
    yield NAME, names[0]
    yield from ((HEADING, name) for name in names[1:])
    if is_row:
        yield from ((TABLE, name) for name in {PurePath(source).stem, *names})
    for name, value in details.fields:
        yield PROPERTY, name
        if not is_row and any(map(str.isalpha, value[:LABEL_CHARACTERS])):
            yield NAME if name.lower() in NAMING else VALUE, value
    yield from ((TAG, tag) for tag in details.tags)
    yield from ((LINK, link) for link in details.links)


def _label(db: sqlite3.Connection, labels: Iterable[tuple[int, str, str]]) -> None:
    rows = (
        (term, kind, label, document, len(name_terms(label)))
        for document, kind, label in labels
        if len(label) <= LABEL_CHARACTERS
        for term in name_terms(label)
    )
    db.executemany("INSERT OR IGNORE INTO labels VALUES (?, ?, ?, ?, ?)", rows)


def _remove(db: sqlite3.Connection, seqs: Sequence[int]) -> None:
    """Each document's labels are made again from the passages that it has left."""
    query = f"DELETE FROM passages WHERE seq IN {EACH} RETURNING document"
    for (document,) in set(db.execute(query, (each(seqs),))):
        db.execute("DELETE FROM labels WHERE document = ?", (document,))
        query = "SELECT source, folders FROM documents WHERE id = ?"
        source, folders = db.execute(query, (document,)).fetchone()
        query = "SELECT title, is_row, details FROM passages WHERE document = ?"
        labels: set[tuple[str, str]] = set()
        for title, is_row, packed in db.execute(query, (document,)):
            details = read_details(packed) if packed else Details([], [], [], [])
            labels.update(_of_passage(source, title, details, is_row=is_row))
        if labels:
            labels.update(_of_path(source, folders and msgspec.json.decode(folders)))
            _label(db, ((document, *label) for label in labels))
        else:
            db.execute("DELETE FROM documents WHERE id = ?", (document,))


def moved(
    db: sqlite3.Connection, source: str, places: Mapping[int, Place]
) -> tuple[tuple[int, int | None, bool], ...]:
    """Those of a file's passages that no longer stand where they did."""
    rows = db.execute(
        "SELECT seq, line, dated FROM passages JOIN documents ON id = document"
        f" WHERE source = ? AND seq IN {EACH}",
        (source, each(places)),
    )
    return tuple((seq, *places[seq]) for seq, *was in rows if tuple(was) != places[seq])


def retitled(db: sqlite3.Connection, source: str, titles: Mapping[int, str | None]) -> set[int]:
    """Those of a file's passages that now stand under another title or heading."""
    rows = db.execute(
        "SELECT seq, title FROM passages JOIN documents ON id = document"
        f" WHERE source = ? AND line NOT NULL AND seq IN {EACH}",
        (source, each(titles)),
    )
    return {seq for seq, title in rows if title != titles[seq]}


def folders_of(db: sqlite3.Connection, source: str) -> tuple[str, ...]:
    row = db.execute("SELECT folders FROM documents WHERE source = ?", (source,)).fetchone()
    return tuple(msgspec.json.decode(row[0])) if row and row[0] else ()


def places(db: sqlite3.Connection, seqs: Iterable[int]) -> dict[int, Place]:
    rows = db.execute(f"SELECT seq, line, dated FROM passages WHERE seq IN {EACH}", (each(seqs),))
    return {seq: (line, bool(dated)) for seq, line, dated in rows}


def holding(db: sqlite3.Connection, seq: int) -> int | None:
    """The id of the document that a passage is in."""
    row = db.execute("SELECT document FROM passages WHERE seq = ?", (seq,)).fetchone()
    return row[0] if row else None


def document(db: sqlite3.Connection, id_: int) -> Document:
    [source] = db.execute("SELECT source FROM documents WHERE id = ?", (id_,)).fetchone()
    query = "SELECT seq, is_row, details FROM passages WHERE document = ? ORDER BY line, seq"
    rows = db.execute(query, (id_,)).fetchall()
    held = [read_details(packed) for _, is_row, packed in rows if packed and not is_row]
    properties = tuple(field for details in held for field in details.fields)
    titles = (value for name, value in properties if name.lower() == NAMING[0])
    return Document(
        source,
        next(titles, PurePath(source).stem),
        tuple(seq for seq, *_ in rows),
        properties,
        tuple(task for details in held for task in details.tasks),
        tuple(dict.fromkeys(tag for details in held for tag in details.tags)),
        tuple(dict.fromkeys(link for details in held for link in details.links)),
    )


def sections(db: sqlite3.Connection, id_: int) -> dict[str, tuple[int, ...]]:
    """The passages under each of a document's headings, those of its subheadings included."""
    found: dict[str, list[int]] = {}
    query = "SELECT seq, title FROM passages WHERE document = ? ORDER BY line, seq"
    for seq, title in db.execute(query, (id_,)):
        for heading in (title or "").split(" / ")[1:]:
            found.setdefault(heading, []).append(seq)
    return {heading: tuple(seqs) for heading, seqs in found.items()}


def dated_days(db: sqlite3.Connection, period: Period) -> int:
    """How many of its days have a document."""
    query = (
        "SELECT count(DISTINCT n.day) FROM notes n JOIN passages p USING (seq)"
        " WHERE n.day BETWEEN ? AND ? AND dated"
    )
    return int(db.execute(query, (period.first.toordinal(), period.last.toordinal())).fetchone()[0])


def during(db: sqlite3.Connection, period: Period, before_seq: int) -> list[int]:
    """The records that were written in it or speak of days within it. A file's time is no date."""
    rows = db.execute(
        "SELECT seq FROM notes n LEFT JOIN passages p USING (seq)"
        " WHERE (n.day BETWEEN ?1 AND ?2 AND dated IS NOT 0"
        "  OR about_first > 0 AND about_first BETWEEN ?1 AND ?2 AND about_last <= ?2)"
        " AND seq < ?3 AND NOT echo AND kind != 'digest' ORDER BY n.day, seq",
        (period.first.toordinal(), period.last.toordinal(), before_seq),
    )
    return list(dict.fromkeys([*(seq for (seq,) in rows), *_with_a_day_in(db, period, before_seq)]))


def _with_a_day_in(db: sqlite3.Connection, period: Period, before_seq: int) -> Iterator[int]:
    """A record is indexed by the first day that it speaks of, but a passage may list several."""
    first, last = period.first.isoformat(), period.last.isoformat()
    if (period.last - period.first).days < SHORT_PERIOD_DAYS:
        query = (
            "SELECT seq, details FROM passages WHERE details NOT NULL AND seq < ?"
            " AND (instr(details, CAST(? AS BLOB)) OR instr(details, CAST(? AS BLOB)))"
        )
        for seq, packed in db.execute(query, (before_seq, first[:8], last[:8])):
            days = (day for _, value in read_details(packed).fields for day in _DAY.findall(value))
            if any(first <= day <= last for day in days):
                yield seq


def newest_in(db: sqlite3.Connection, place: str, most: int) -> list[int]:
    """Passages of the documents whose path holds `place`."""
    query = (
        "SELECT seq FROM passages JOIN documents d ON document = d.id WHERE instr(d.source, ?)"
        " ORDER BY day DESC, line LIMIT ?"
    )
    return [seq for (seq,) in db.execute(query, (place, most))]
