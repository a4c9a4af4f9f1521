"""The warden as a witness: it cosigns the agent's log only as that grows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from sagekin.errors import VerificationError
from sagekin.record import Draft, Record
from sagekin.record.checkpoint import Checkpoint
from sagekin.record.witness import cosigned


@dataclass(frozen=True)
class Cosigned:
    """A checkpoint of the agent's, with our C2SP cosignature as its last line."""

    KIND: ClassVar[str] = "cosigned"
    note: str


class Witness:
    def __init__(self, record: Record) -> None:
        self._record = record

    def last(self) -> str | None:
        newest = self._record.latest(Cosigned)
        return newest.note if newest else None

    def cosign(self, note: str, proof: Sequence[str]) -> str:
        """`proof` leads, in hex, from the last checkpoint that was cosigned to this one."""
        new = Checkpoint.parse(note)
        with self._record.writing():
            old = Checkpoint.parse(last) if (last := self.last()) else None
            if old and new.name != old.name:
                raise VerificationError("The warden serves another agent. Give each its own.")
            signed = cosigned(self._record, new, old, [bytes.fromhex(each) for each in proof])
            if last and old and new.size == old.size:
                return last
            self._record.add(Draft(Cosigned(signed), "agent", "warden"))
        return signed
