"""The notebook: named pages, which recall finds like any other note."""

import sqlite3
from collections.abc import Sequence

from sagekin.actions.tools.protocol import Args, Place, Result
from sagekin.errors import InputError
from sagekin.language.words import content_terms, fold
from sagekin.memory.notes import Page
from sagekin.record import Draft, Event, Origin, Record
from sagekin.record.database import EACH, each
from sagekin.record.events import origin_after

MAX_NAME, MAX_TEXT = 80, 100_000


class PagesView:
    """The name of each version of each page, so that listing them reads none of their text."""

    name = "pages"
    version = 1

    def reset(self, db: sqlite3.Connection) -> None:
        db.execute("DROP TABLE IF EXISTS pages")
        db.execute(
            "CREATE TABLE pages (seq INTEGER PRIMARY KEY, folded TEXT, name TEXT, has_text INTEGER)"
        )

    def apply(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        for event in events:
            if event.holds(Page):
                page = event.read(Page)
                row = (event.seq, fold(page.name), page.name, bool(page.text))
                db.execute("INSERT INTO pages VALUES (?, ?, ?, ?)", row)

    def forget(self, db: sqlite3.Connection, events: Sequence[Event]) -> None:
        db.execute(f"DELETE FROM pages WHERE seq IN {EACH}", (each(e.seq for e in events),))


def write(
    record: Record, name: str, text: str, origin: Origin, parents: tuple[int, ...] = ()
) -> int:
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME or len(text) > MAX_TEXT:
        raise InputError(
            f"A page has a name of 1 to {MAX_NAME} characters, and at most {MAX_TEXT:,}."
        )
    actor = "owner" if origin == "owner" else "agent"
    return record.add(Draft(Page(name, text), origin, actor, parents=parents)).seq


def index(record: Record) -> dict[str, int]:
    """Each page's name and seq, the one written last coming last."""
    with record.reading() as db:
        query = "SELECT name, max(seq), has_text FROM pages GROUP BY folded ORDER BY 2"
        return {name: seq for name, seq, has_text in db.execute(query) if has_text}


def _named_in(record: Record, text: str) -> list[int]:
    """Pages with most of their name in the text, the best first."""
    said, pages = set(content_terms(_spaced(text[:2000]))), index(record)
    terms = {name: set(content_terms(_spaced(name))) for name in pages}
    shares = {name: len(said & own) / max(1, len(own)) for name, own in terms.items()}
    best = sorted((name for name in pages if shares[name] > 0.5), key=lambda name: -shares[name])
    return [pages[name] for name in best]


def find(record: Record, name: str) -> Event:
    pages = index(record)
    exact = [seq for known, seq in pages.items() if fold(known) == fold(" ".join(name.split()))]
    if not (seqs := exact or _named_in(record, name)):
        names = ", ".join(list(pages)[-20:]) or "none"
        raise InputError(f"There is no page {name[:MAX_NAME]!r}. There are: {names}.")
    return record.event(seqs[0])


def _spaced(text: str) -> str:
    return text.replace("_", " ").replace("-", " ")


def write_page(record: Record, args: Args, place: Place) -> Result:
    """What the tool `notebook_write` does."""
    write(record, args["name"], args["text"], place.origin, (place.act,))
    return Result(f"Wrote the page {args['name']}.", "agent")


def read_page(record: Record, args: Args, place: Place) -> Result:
    """What the tool `notebook_read` does."""
    event = find(record, args["name"])
    return Result(event.read(Page).text, origin_after([event.origin]), quotes=(event.seq,))
