"""What a request about reminders or lists may build on, beside its own words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sagekin.actions.acts import Acts
from sagekin.language import references
from sagekin.memory.notes import Said
from sagekin.record import Record
from sagekin.record.events import is_foreign
from sagekin.turn.plans.statement import Pending
from sagekin.turn.reading import Reading

SHOWN_CHARACTERS = 300


@dataclass(frozen=True)
class Surroundings:
    last_tool: str = ""
    """That of the turn before."""
    earlier: tuple[int, str] | None = None
    """The request before, with its event. One often builds on it in ways that no wording shows."""
    reminder: tuple[int, str] | None = None
    """The one that is already set, and that the message seems to speak of."""
    warning: str = ""
    """What went wrong with a like request. Past calls are not shown: the model would copy them."""
    list_meant: Callable[[str, str], str] = lambda name, request: name
    """The list that a request names, if there is none of the model's name."""


def surroundings(record: Record, reading: Reading, pending: Sequence[Pending]) -> Surroundings:
    """Nothing that holds foreign words is shown, since that would taint the request.

    So the reply before is left out, unless the message plainly refers to it.
    """
    own = [job for job in pending if not is_foreign(record.event(job.seq).origin)]
    at = references.mentioned(reading.heard.owners_words, [job.text for job in own])
    reminder = None if at is None else (own[at].seq, own[at].text[:SHOWN_CHARACTERS])
    last = reading.about or next(reversed(reading.history), None)
    if not (last and "agenda" in last.offered):
        return Surroundings(reminder=reminder)
    asked = record.event(record.event(last.seq).parents[0])
    tool = last.asking or "".join(act.tool for act in Acts(record).of_task(asked.seq)[-1:])
    if reading.about or not (asked.holds(Said) and asked.origin == "owner"):
        return Surroundings(tool, reminder=reminder)
    return Surroundings(tool, (asked.seq, asked.read(Said).text[:SHOWN_CHARACTERS]), reminder)
