"""What the agent has learned lately, in plain words, and taking any of it back."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import PurePath

from sagekin.errors import InputError
from sagekin.learning import glossary, phrasings, pointers
from sagekin.learning.glossary import Gloss
from sagekin.learning.phrasings import Phrasing
from sagekin.learning.pointers import Pointer
from sagekin.learning.procedures.procedure import Procedure
from sagekin.learning.procedures.repertoire import Repertoire
from sagekin.record import Record
from sagekin.record.settings import active, withdraw

MOST_DAYS = 36_500
_TAUGHT: dict[str, type[Gloss | Phrasing | Pointer]] = {
    Gloss.KIND: Gloss,
    Phrasing.KIND: Phrasing,
    Pointer.KIND: Pointer,
}
_KINDS = {
    "reminder": "a request for a reminder",
    "list": "something to add to a list",
    "files": "a chore on your files",
    "memory": "a question about your notes",
    "remark": "only a remark",
}


@dataclass(frozen=True)
class Lesson:
    """`kind` is `gloss`, `phrasing`, `pointer` or `procedure`."""

    seq: int
    time: str
    kind: str
    text: str


def since(record: Record, days: float) -> list[Lesson]:
    """Those that are still in force, the newest first."""
    if not 0 < days <= MOST_DAYS:
        raise InputError(f"Give a number of days above 0, and up to {MOST_DAYS:,}.")
    told, start = dict(_in_words(record)), record.clock() - timedelta(days)
    events = (event for event in reversed(record.get(told)) if event.when >= start)
    return [Lesson(event.seq, event.time, event.kind, told[event.seq]) for event in events]


def remove(record: Record, seq: int) -> None:
    """With any older one on the same subject, which would otherwise take its place."""
    kind = record.event(seq).kind
    if kind == Procedure.KIND:
        return Repertoire(record).remove(seq)
    if not (body := _TAUGHT.get(kind)):
        raise InputError(
            f"#{seq} is nothing that was learned. `sagekin learned list` shows what is."
        )
    with record.writing():
        every = active(record, body)
        alike = [
            s for s, each in every.items() if seq in every and each.subject == every[seq].subject
        ]
        for each in alike or [seq]:
            withdraw(record, body, each, "learned list")
    return None


def _in_words(record: Record) -> Iterator[tuple[int, str]]:
    for seq, gloss in glossary.standing(record).items():
        yield seq, str(gloss)
    for seq, phrasing in phrasings.standing(record).items():
        kind = _KINDS.get(phrasing.kind, f"a request of the kind “{phrasing.kind}”")
        yield seq, f"A message like “{phrasing.text}” is {'not ' * (not phrasing.is_right)}{kind}."
    for seq, pointer in pointers.standing(record).items():
        places = " and ".join(PurePath(place).name for place in pointer.places)
        yield seq, f"For a question like “{pointer.question}”, the place to look is {places}."
    for known in Repertoire(record).all():
        if not known.retired:
            yield known.seq, f"It knows by heart how to do “{known.procedure.wording}”."
