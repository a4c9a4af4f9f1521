"""The owner's verdict on a reply or an act, and what follows from it for trust and procedures."""

from collections.abc import Iterator

from sagekin.actions.acts import Intent
from sagekin.errors import InputError
from sagekin.language import intent
from sagekin.learning import feedback, pointers
from sagekin.learning.feedback import MAX_NOTE, Feedback
from sagekin.learning.pointers import Pointer
from sagekin.learning.procedures.repertoire import Repertoire
from sagekin.learning.trust import NOBODY, Mark, Trust
from sagekin.record import Draft, Event, Record
from sagekin.turn import misreadings
from sagekin.turn.messages import said_in
from sagekin.turn.replies import Reply
from sagekin.turn.switches import Switches


def give(record: Record, judged: Event, verdict: Feedback, inferred_from: int | None = None) -> int:
    """`inferred_from` is the message that implied it, if the owner did not give it outright."""
    if len(verdict.note) > MAX_NOTE:
        raise InputError(f"A note on feedback has at most {MAX_NOTE:,} characters.")
    parents = (judged.seq, inferred_from) if inferred_from else (judged.seq,)
    with record.writing():
        given = record.add(Draft(verdict, "owner", parents=parents))
        Trust(record).testify(_marks(record, judged, verdict.good), (given.seq,), judged.seq)
        praised = judged.read(Reply) if verdict.good and judged.holds(Reply) else None
        if praised and Switches.without(praised.without).procedures:
            Repertoire(record).learn_from(judged.parents[0])
        if praised:
            misreadings.after_praise(record, judged, given.seq)
            _keep_its_places(record, judged, given.seq)
    return given.seq


def _keep_its_places(record: Record, praised: Event, praise: int) -> None:
    reply, asked = praised.read(Reply), record.event(praised.parents[0])
    is_its_own = asked.origin == "owner" and not (reply.acts or reply.retried)
    is_its_own = is_its_own and intent.chance_of_correcting(said_in(asked).text) < intent.SURE
    if is_its_own and Switches.without(reply.without).pointers:
        pointer = Pointer(said_in(asked).text, pointers.sources_of(record, reply.cites), False)
        pointers.keep(record, pointer, (asked.seq, praise))


def _marks(record: Record, judged: Event, good: bool) -> Iterator[Mark]:
    if judged.kind == Intent.KIND:
        yield Mark(judged.read(Intent).tool, "tool", "valuation", good)
    elif judged.kind == Reply.KIND:
        reply = judged.read(Reply)
        if reply.carrier.model != NOBODY:
            yield Mark(reply.carrier.model, "carrier", "valuation", good)
        yield from feedback.of_sources(record.get(reply.cites), true=good)
        for done in reply.refinements:
            if done.doubts or not set(done.added).isdisjoint(reply.cites):
                yield Mark(done.specialist, "specialist", "valuation", good != bool(done.doubts))
