"""Whether an agent belongs to a society. Finding that out needs no fleet library."""

from dataclasses import dataclass
from typing import ClassVar

from sagekin.record import Record


@dataclass(frozen=True)
class Membership:
    """The newest is in force, and an empty one ends it. `broker` is its URL, sealed."""

    KIND: ClassVar[str] = "membership"
    society: str = ""
    founder: str = ""
    broker: bytes = b""


def of(record: Record) -> Membership | None:
    found = record.latest(Membership)
    return found if found and found.society else None
