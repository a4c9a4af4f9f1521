"""Leafing through what was imported: a source's files, and the records around one of them."""

from dataclasses import dataclass
from pathlib import PurePath

from sagekin.errors import InputError
from sagekin.memory import documents
from sagekin.memory.ledger import UNDER
from sagekin.memory.notes import note_in
from sagekin.record import Event, Record

AROUND = 150
"""Records on either side of the one that is opened."""


@dataclass(frozen=True)
class File:
    """`seq` is that of its first record."""

    source: str
    seq: int
    records: int


@dataclass(frozen=True)
class Opened:
    """A document, or a thread of mail or chat. `earlier` and `later` lead to the rest, if any."""

    title: str
    source: str | None
    events: list[Event]
    earlier: int | None
    later: int | None
    is_superseded: bool
    """The record that was asked for has left its file since, and so stands alone."""


def files(record: Record, root: str, containing: str, after: str, count: int) -> list[File]:
    """In order of their paths, from the one that follows `after`."""
    with record.reading() as db:
        rows = db.execute(
            "SELECT source, min(seq), count(*) FROM notes INDEXED BY notes_by_source"
            f" WHERE source >= max(?1, ?3 || char(1)) AND source < ?1 || '0' AND {UNDER}"
            " AND instr(lower(source), lower(?2)) GROUP BY source ORDER BY source LIMIT ?4",
            (root.rstrip("/"), containing, after, count),
        )
        return [File(*row) for row in rows]


def opened(record: Record, seq: int) -> Opened:
    with record.reading() as db:
        if not (note := note_in(record.event(seq))):
            raise InputError(f"#{seq} is forgotten, or is not a text.")
        title = note.title or PurePath(note.source or "A note").stem
        if (id_ := documents.holding(db, seq)) is not None:
            document = documents.document(db, id_)
            title, seqs = document.title, list(document.passages)
        else:
            query = "SELECT seq FROM notes WHERE thread = ? ORDER BY time, seq"
            seqs = [each for (each,) in db.execute(query, (note.thread,))]
        is_gone = not db.execute("SELECT 1 FROM notes WHERE seq = ?", (seq,)).fetchone()
        seqs = seqs if seq in seqs else [seq]
        start = max(0, seqs.index(seq) - AROUND)
        shown, rest = seqs[start : start + 2 * AROUND + 1], seqs[start + 2 * AROUND + 1 :]
        events = {event.seq: event for event in record.get(shown)}
    earlier, later = seqs[start - 1] if start else None, next(iter(rest), None)
    return Opened(title, note.source, [events[s] for s in shown], earlier, later, is_gone)
