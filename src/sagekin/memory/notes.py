"""Words kept verbatim, and the view that lists them by thread, speaker and time."""

import glob
import sqlite3
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from fnmatch import fnmatchcase
from functools import cache
from pathlib import PurePath
from typing import ClassVar

import msgspec
import numpy as np

from sagekin.errors import InputError
from sagekin.language.questions import is_question
from sagekin.language.times.periods import periods
from sagekin.language.words import fold, query_terms, sentences, terms
from sagekin.memory import keywords
from sagekin.record import Event, Record, queries
from sagekin.record.database import EACH, each

MAX_TEXT = 8_000_000
"""Characters in one record. Files are split long before this."""
CONVERSATION_GAP = timedelta(minutes=30)
"""After this long with no message, a conversation has ended."""
SEARCHED_AT_ONCE = 2000
DATED_WITHIN = 2000
"""Only this many characters of a record are searched for the day that it speaks of."""


@dataclass(frozen=True, kw_only=True)
class Note:
    KIND: ClassVar[str] = "note"
    text: str
    speaker: str | None = None
    title: str | None = None
    thread: str | None = None
    source: str | None = None
    ref: str | None = None
    key: str | None = None
    """Set on import, to recognise the same entry next time."""

    @property
    def searchable(self) -> str:
        label = self.speaker or self.title
        return f"{label}: {self.text}" if label else self.text


@dataclass(frozen=True, kw_only=True)
class Passage(Note):
    """A note from a file, with its place there. A note that lacks these reads as one too."""

    line: int | None = None
    dated: bool | None = None
    """Whether its time is one that the text states, and not just its file's. None if unknown."""
    fields: tuple[tuple[str, str], ...] = ()
    is_row: bool = False


@dataclass(frozen=True)
class Placed:
    """Where passages now stand, after their file was read again: each seq, `line` and `dated`."""

    KIND: ClassVar[str] = "placed"
    places: tuple[tuple[int, int | None, bool], ...]


@dataclass(frozen=True, kw_only=True)
class Said(Note):
    """What the owner said to the agent."""

    KIND: ClassVar[str] = "message"
    asks: bool | None = None
    """Whether it was read as nothing but questions. None if it was not read."""
    own: str | None = None
    """The owner's own words in it, if the rest was pasted, piped or attached."""
    sent_as: str | None = None
    """Its sender's id for it, by which it is known if it is sent again."""


@dataclass(frozen=True)
class Superseded:
    """These notes left their file when it was edited. They stay in the log, but not in recall."""

    KIND: ClassVar[str] = "superseded"
    seqs: tuple[int, ...]


@dataclass(frozen=True)
class Page:
    """Of the notebook. The newest of a name is the page, and an empty one tears it out."""

    KIND: ClassVar[str] = "page"
    name: str
    text: str


# But for a page, each of these bodies has at least the fields of a Note.
TEXT_KINDS = frozenset({Note.KIND, Said.KIND, "reply", "digest", Page.KIND})
_decode = msgspec.json.Decoder(Passage).decode


def note_in(event: Event) -> Passage | None:
    if event.holds(Page):
        page = event.read(Page)
        return Passage(text=page.text, title=page.name) if page.text else None
    return _decode(event.body) if event.kind in TEXT_KINDS and event.body else None


def checked_text(text: str) -> str:
    if not text.strip():
        raise InputError("The text is empty.")
    if len(text) > MAX_TEXT:
        raise InputError(
            f"The text has {len(text):,} characters, and one record holds {MAX_TEXT:,}. "
            "Save it to a file and `sagekin import` that."
        )
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"Character {error.start} is not valid text. Use UTF-8.") from None
    return text


def peer_named(name: str) -> str:
    """The speaker of a peer's words. No name that it gives itself can pass for the owner."""
    return f"peer {' '.join(name.split())[:40]}"


def _is_echo(event: Event, note: Note) -> bool:
    """The agent's replies, and bare questions put to it, show nothing about the world."""
    if event.kind == Said.KIND:
        asks = event.read(Said).asks
        return all(map(is_question, sentences(note.text))) if asks is None else asks
    return event.kind == "reply"


class NotesView:
    """The `notes` table and the keyword index, which always hold the same records."""

    name = "notes"
    version = 3

    def reset(self, db: sqlite3.Connection) -> None:
        db.execute("DROP TABLE IF EXISTS notes")
        db.execute(
            """CREATE TABLE notes (
                seq INTEGER PRIMARY KEY, kind TEXT, origin TEXT, speaker TEXT, thread TEXT,
                source TEXT, key TEXT, time INTEGER, day INTEGER, about_first INTEGER,
                about_last INTEGER, length INTEGER, asks INTEGER, echo INTEGER)"""
        )
        db.execute("CREATE INDEX notes_by_thread ON notes (thread) WHERE thread NOT NULL")
        db.execute("CREATE INDEX notes_by_source ON notes (source)")
        db.execute("CREATE INDEX notes_by_key ON notes (key) WHERE key NOT NULL")
        db.execute("CREATE INDEX notes_by_day ON notes (day)")
        db.execute("CREATE INDEX notes_by_subject_day ON notes (about_first) WHERE about_first > 0")
        db.execute("CREATE INDEX echoes ON notes (seq) WHERE echo")
        keywords.reset(db)

    def apply(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        self._add(db, events)
        for event in events:
            if event.holds(Superseded):
                self._remove(db, event.read(Superseded).seqs)
        if any(event.kind == Page.KIND for event in events):
            self._turn_pages(db, lambda seq: seq <= events[-1].seq)

    def forget(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        gone = {event.seq for event in events}
        self._remove(db, list(gone))
        if any(event.kind == Page.KIND for event in events):
            self._turn_pages(db, lambda seq: seq not in gone)

    def _turn_pages(self, db: sqlite3.Connection, counts: Callable[[int], bool]) -> None:
        """Recall holds only the newest version of each, of those that count."""
        every = queries.seqs_of(db, Page.KIND)
        pages = [e for e in queries.get(db, filter(counts, every)) if e.body]
        newest = {fold(e.read(Page).name): e for e in pages}.values()
        held = {
            seq
            for (seq,) in db.execute(
                f"SELECT seq FROM notes WHERE seq IN {EACH}", (each(e.seq for e in pages),)
            )
        }
        self._remove(db, list(held - {e.seq for e in newest}))
        self._add(db, [e for e in pages if e in newest and e.seq not in held])

    def _add(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        rows, documents = [], []
        for event in events:
            if note := note_in(event):
                found = terms(note.searchable)
                documents.append((event.seq, found))
                rows.append(_row(event, note, len(found)))
        db.executemany(f"INSERT INTO notes VALUES ({', '.join('?' * 14)})", rows)
        keywords.add(db, documents)

    def _remove(self, db: sqlite3.Connection, seqs: Sequence[int]) -> None:
        listed = db.execute(f"SELECT seq FROM notes WHERE seq IN {EACH}", (each(seqs),))
        notes = ((event.seq, note_in(event)) for event in queries.get(db, (s for (s,) in listed)))
        keywords.remove(db, [(seq, terms(note.searchable)) for seq, note in notes if note])
        db.execute(f"DELETE FROM notes WHERE seq IN {EACH}", (each(seqs),))


def _row(event: Event, note: Passage, length: int) -> tuple[object, ...]:
    when = event.when
    about = periods(note.text[:DATED_WITHIN], when.date())
    about = [period for period in about if note.dated is not False or not period.relative]
    return (
        *(event.seq, event.kind, event.origin, note.speaker, note.thread, note.source, note.key),
        *(int(when.timestamp()), when.toordinal()),
        *((about[0].first.toordinal(), about[0].last.toordinal()) if about else (0, 0)),
        *(length, "?" in note.text[-120:], _is_echo(event, note)),
    )


def count(record: Record) -> int:
    """How many records recall can find."""
    with record.reading() as db:
        return int(db.execute("SELECT documents FROM keyword_totals").fetchone()[0])


def first_from(record: Record, source: str) -> list[Event]:
    """The first record of a file, if it has any."""
    with record.reading() as db:
        rows = db.execute("SELECT seq FROM notes WHERE source = ? LIMIT 1", (source,))
        return record.get(seq for (seq,) in rows)


def in_thread(record: Record, thread: str, kind: str, most: int) -> list[int]:
    """The seqs of a conversation's newest records of one kind."""
    with record.reading() as db:
        query = "SELECT seq FROM notes WHERE thread = ? AND kind = ? ORDER BY seq DESC LIMIT ?"
        return [seq for (seq,) in db.execute(query, (thread, kind, most))]


def holding(
    record: Record, query: str, kinds: Collection[str], before: int, most: int
) -> list[int]:
    """The seqs of the newest records that have every word of the query: `most`, or a few more."""
    wanted = dict.fromkeys(query_terms(query)[: keywords.COVERED_TERMS], 1.0)
    found: list[int] = []
    with record.reading() as db:
        held = keywords.search(db, wanted, record.size).held[:before]
        seqs = np.flatnonzero(held == (1 << len(wanted)) - 1)[::-1].tolist() if wanted else []
        for start in range(0, len(seqs), SEARCHED_AT_ONCE):
            rows = db.execute(
                f"SELECT seq FROM notes WHERE seq IN {EACH} AND kind IN {EACH}",
                (each(seqs[start : start + SEARCHED_AT_ONCE]), each(kinds)),
            )
            if len(found := found + [seq for (seq,) in rows]) >= most:
                break
    return found


def imported_from(record: Record, path: PurePath) -> list[int]:
    """From the log, so that a note's earlier versions are among them."""
    pattern = glob.escape(str(path).casefold().rstrip("/")).replace("[*]", "*")
    is_there = cache(lambda source: fnmatchcase(f"{source.casefold()}/", f"{pattern}/*"))
    events = (event for page in record.pages(Note.KIND) for event in page)
    return [
        e.seq for e in events if (note := note_in(e)) and note.key and is_there(note.source or "")
    ]


def imported_under(record: Record, root: str) -> list[int]:
    """As `imported_from`, for one path or address exactly."""
    events = (event for page in record.pages(Note.KIND) for event in page)
    notes = ((event.seq, note) for event in events if (note := note_in(event)) and note.key)
    return [seq for seq, note in notes if f"{note.source}/".startswith(f"{root.rstrip('/')}/")]


def threads(record: Record, prefix: str) -> list[tuple[str, int, int, int]]:
    """Each conversation's thread, its first and last message, and their number, latest first."""
    with record.reading() as db:
        return db.execute(
            "SELECT thread, min(seq), max(seq), count(*) FROM notes INDEXED BY notes_by_thread"
            " WHERE thread > ?1 || ':' AND thread < ?1 || ';' AND kind = ?2"
            " GROUP BY thread ORDER BY 3 DESC",
            (prefix, Said.KIND),
        ).fetchall()


def threads_of(record: Record, seqs: Iterable[int]) -> set[str]:
    with record.reading() as db:
        rows = db.execute(f"SELECT DISTINCT thread FROM notes WHERE seq IN {EACH}", (each(seqs),))
        return {thread for (thread,) in rows}


def superseded(record: Record) -> list[int]:
    """The notes that have left their files, and so recall."""
    events = (event for page in record.pages(Superseded.KIND) for event in page)
    return [seq for event in events for seq in event.read(Superseded).seqs]


def is_recalled(record: Record, seq: int) -> bool:
    with record.reading() as db:
        return bool(db.execute("SELECT 1 FROM notes WHERE seq = ?", (seq,)).fetchone())
