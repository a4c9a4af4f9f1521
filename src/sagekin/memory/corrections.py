"""The owner's last word on a fact or a standing instruction."""

from dataclasses import replace
from datetime import date

from sagekin.errors import InputError
from sagekin.memory import facts, instructions
from sagekin.memory.facts import OWNER, Claim, Fact, Reinstatement, Retraction
from sagekin.memory.notes import Note
from sagekin.record import Draft, Record


def _fact(record: Record, seq: int) -> Fact:
    with record.reading() as db:
        known = [fact for timeline in facts.timelines(db).values() for fact in timeline]
    for fact in known:
        if seq in fact.claims:
            return fact
    raise InputError(f"#{seq} is not a fact. `sagekin facts --history` gives their numbers.")


def retract(record: Record, seq: int) -> None:
    """It was never so. The words that it came from stay on record, but are no longer evidence."""
    with record.writing():
        seqs = (seq,) if seq in instructions.in_force(record) else _fact(record, seq).claims
        record.add(Draft(Retraction(seqs), "owner"))


def reinstate(record: Record, seq: int) -> None:
    """With the other claims that were retracted with it."""
    with record.writing() as db:
        if not facts.is_retracted(db, seq):
            raise InputError(f"#{seq} is not a fact or an instruction that is retracted.")
        made = (e.read(Retraction).seqs for page in record.pages(Retraction.KIND) for e in page)
        record.add(Draft(Reinstatement([seqs for seqs in made if seq in seqs][-1]), "owner"))


def correct(record: Record, seq: int, value: str, since: date | None) -> int:
    """Put the right value in a fact's place. The correction is a note, and the new evidence."""
    with record.writing():
        wrong = _fact(record, seq)
        old = record.event(wrong.seq).read(Claim)
        subject = "me" if wrong.subject == OWNER else wrong.subject
        text = f"{subject}, {wrong.relation}: {value}"
        record.add(Draft(Retraction(wrong.claims), "owner"))
        note = record.add(Draft(Note(text=text, speaker=OWNER, source=facts.CORRECTED), "owner"))
        claim = replace(old, value=value, quote=text, since=since or wrong.valid_from)
        return record.add(Draft(claim, "owner", parents=(note.seq,))).seq
