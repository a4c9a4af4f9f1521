"""The warden as a witness: it cosigns the agent's log only as that grows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from sagekin.errors import VerificationError
from sagekin.record import Draft, Record, merkle
from sagekin.record.checkpoint import Checkpoint, cosignature


@dataclass(frozen=True)
class Cosigned:
    """A checkpoint of the agent's, with our C2SP cosignature as its last line."""

    KIND: ClassVar[str] = "cosigned"
    note: str


class Witness:
    def __init__(self, record: Record) -> None:
        self._record = record

    def last(self) -> str | None:
        cosigned = self._record.latest(Cosigned)
        return cosigned.note if cosigned else None

    def cosign(self, note: str, proof: Sequence[str]) -> str:
        """`proof` leads, in hex, from the last checkpoint that was cosigned to this one."""
        new = Checkpoint.parse(note)
        with self._record.writing():
            if last := self.last():
                old = Checkpoint.parse(last)
                if new.name != old.name:
                    raise VerificationError("The warden serves another agent. Give each its own.")
                path = [bytes.fromhex(digest) for digest in proof]
                merkle.verify_consistency(old.size, old.root, new.size, new.root, path)
                if new.size == old.size:
                    return last
            line = cosignature(new, self._record.name, self._record.signer, self._record.clock())
            cosigned = f"{new}{line}\n"
            self._record.add(Draft(Cosigned(cosigned), "agent", "warden"))
        return cosigned
