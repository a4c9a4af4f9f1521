"""The agent's notebook: named pages that it writes, and opens again when a request needs one."""

from dataclasses import dataclass
from typing import ClassVar

from sagekin.errors import InputError
from sagekin.memory.words import content_terms, fold
from sagekin.record import Draft, Event, Origin, Record

MAX_NAME, MAX_TEXT = 80, 100_000
MENTIONED = 3


@dataclass(frozen=True)
class Page:
    """The newest of a name is the page. An empty one tears it out."""

    KIND: ClassVar[str] = "page"
    name: str
    text: str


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
    """Each page's name and seq, with none of their text read into memory."""
    with record.reading() as db:
        rows = db.execute(
            "SELECT json_extract(body, '$.name'), seq, json_extract(body, '$.text') != ''"
            " FROM events WHERE kind = ? AND body NOT NULL ORDER BY seq",
            (Page.KIND,),
        )
        latest = {fold(row[0]): row for row in rows}
    return {name: seq for name, seq, has_text in latest.values() if has_text}


def bearing_on(record: Record, text: str) -> dict[str, int]:
    """Pages with most of their name in the text, the best first."""
    said, pages = set(content_terms(_spaced(text[:2000]))), index(record)
    terms = {name: set(content_terms(_spaced(name))) for name in pages}
    shares = {name: len(said & each) / max(1, len(each)) for name, each in terms.items()}
    best = sorted((name for name in pages if shares[name] > 0.5), key=lambda name: -shares[name])
    return {name: pages[name] for name in best[:MENTIONED]}


def find(record: Record, name: str) -> Event:
    pages = index(record)
    exact = [seq for each, seq in pages.items() if fold(each) == fold(" ".join(name.split()))]
    if not (seqs := exact or list(bearing_on(record, name).values())):
        names = ", ".join(list(pages)[-20:]) or "none"
        raise InputError(f"There is no page {name[:MAX_NAME]!r}. There are: {names}.")
    return record.event(seqs[0])


def _spaced(text: str) -> str:
    return text.replace("_", " ").replace("-", " ")
