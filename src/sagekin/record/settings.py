"""Settings that stand until they are withdrawn, such as schedules and watched folders."""

from dataclasses import dataclass
from typing import ClassVar

from sagekin.errors import InputError
from sagekin.record.events import B, Body, Draft, Origin
from sagekin.record.store import Record


@dataclass(frozen=True)
class Withdrawn:
    """Its parent no longer stands. That is read from the header, so no erasure revives it."""

    KIND: ClassVar[str] = "withdrawn"


def active(record: Record, kind: type[B]) -> dict[int, B]:
    with record.reading() as db:
        rows = db.execute(
            "SELECT seq FROM events WHERE kind = ? AND body NOT NULL AND seq NOT IN"
            " (SELECT json_extract(parents, '$[0]') FROM events WHERE kind = ?)",
            (kind.KIND, Withdrawn.KIND),
        )
        return {event.seq: event.read(kind) for event in record.get(seq for (seq,) in rows)}


def taken_back(record: Record) -> set[int]:
    """The messages and acts that gave rise to something which has been withdrawn."""
    with record.reading() as db:
        query = "SELECT json_extract(parents, '$[0]') FROM events WHERE kind = ?"
        gone = record.get(seq for (seq,) in db.execute(query, (Withdrawn.KIND,)).fetchall())
    return {seq for each in gone for seq in each.parents}


def enact(
    record: Record,
    body: Body,
    most: int,
    *,
    origin: Origin = "owner",
    actor: str = "owner",
    parents: tuple[int, ...] = (),
) -> int:
    """One that stands already is not added twice. Returns its seq."""
    with record.writing():
        others = active(record, type(body))
        if same := [seq for seq, other in others.items() if other == body]:
            return same[0]
        if len(others) >= most:
            raise InputError(f"{most:,} of those stand already, which is the limit. Remove one.")
        return record.add(Draft(body, origin, actor, parents=parents)).seq


def withdraw(record: Record, kind: type[Body], seq: int, listing: str) -> None:
    """`listing` is the command that shows them."""
    with record.writing():
        if seq not in active(record, kind):
            raise InputError(f"There is no {kind.KIND} #{seq}. `sagekin {listing}` shows them.")
        record.add(Draft(Withdrawn(), "owner", parents=(seq,)))
