"""Standing instructions: what the owner has told the agent to do in every reply."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from sagekin.errors import InputError
from sagekin.language import intent
from sagekin.language.words import sentences
from sagekin.record import Draft, Event, Record, queries
from sagekin.record.database import EACH, each

log = logging.getLogger(__name__)

MAX_TOTAL = 1500
"""Characters in all instructions together, since every prompt holds them."""
SURE = 0.7
MAX_SPOKEN = 600
"""A message longer than this is pasted text, whose commands are not the owner's."""


@dataclass(frozen=True)
class Instruction:
    KIND: ClassVar[str] = "instruction"
    text: str


def in_force(record: Record) -> dict[int, str]:
    with record.reading() as db:
        given = queries.find(db, Instruction.KIND)
        rows = db.execute(
            f"SELECT seq FROM retracted WHERE seq IN {EACH}", (each(e.seq for e in given),)
        )
        retracted = {seq for (seq,) in rows}
    return {e.seq: e.read(Instruction).text for e in given if e.seq not in retracted}


def add(record: Record, text: str, parents: tuple[int, ...] = ()) -> int:
    with record.writing():
        standing = in_force(record)
        if repeated := [seq for seq, known in standing.items() if known == text]:
            return repeated[0]
        if sum(map(len, [text, *standing.values()])) > MAX_TOTAL:
            raise InputError(
                f"Standing instructions are limited to {MAX_TOTAL:,} characters in all. "
                "See `sagekin instructions`, and retract one first."
            )
        return record.add(Draft(Instruction(text), "owner", parents=parents)).seq


def given_in(text: str) -> list[str]:
    """Its sentences that read as standing instructions. A guess must not pass as the owner's."""
    spoken = sentences(text) if len(text) <= MAX_SPOKEN else []
    return [each for each in spoken if intent.chance_of("instruction", each) >= SURE]


def adopt(record: Record, spoken: Event, given: Sequence[str]) -> None:
    """Only for words that the owner said directly, and never for imports."""
    for sentence in given:
        try:
            seq = add(record, sentence, (spoken.seq,))
            log.info("Standing instruction #%d. `sagekin retract %d` drops it.", seq, seq)
        except InputError as error:
            log.warning("That is kept, but not as a standing instruction. %s", error)
