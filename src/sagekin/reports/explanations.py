"""Reading back from the record why something was said, done or noticed."""

from dataclasses import dataclass, field

import msgspec

from sagekin.actions import guests
from sagekin.actions.acts import Act, Acts, Intent
from sagekin.actions.guests import GuestAct, GuestOutcome
from sagekin.background.inbox import Notification
from sagekin.background.modes import Shift
from sagekin.errors import InputError
from sagekin.memory import salience
from sagekin.memory.notes import Note, Said
from sagekin.memory.recall import Hit, Recall
from sagekin.memory.salience import Appraisal
from sagekin.models.carriers.protocol import Message
from sagekin.record import Event, Record
from sagekin.turn.conversation import reply_to
from sagekin.turn.messages import Errand, said_in
from sagekin.turn.replies import Prefix, Reply

RECENT_REPLIES = 64


@dataclass(frozen=True)
class Cause:
    seq: int
    kind: str
    text: str


@dataclass(frozen=True)
class Account:
    """Why something happened with no reply from the model. `causes` go back from the nearest."""

    seq: int
    causes: list[Cause]
    appraisal: Appraisal | None
    mode: Shift | None
    acts: list[Act]
    guest: GuestAct | None = field(default=None, kw_only=True)
    guest_outcome: GuestOutcome | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Explanation(Account):
    """Why a reply came out as it did. `sent` is the whole prompt."""

    question: str
    reply: Reply
    records: list[Hit]
    sent: tuple[Message, ...]


def explain(record: Record, index: Recall, seq: int | None) -> Explanation | Account:
    with record.reading():
        event = _last_reply(record) if seq is None else record.event(seq)
        chain = _chain(record, event)
        if chain[-1].holds(GuestAct):
            ended = guests.outcome_of(record, chain[-1].seq)
            guest, outcome = chain[-1].read(GuestAct), ended.read(GuestOutcome) if ended else None
            return Account(event.seq, [], None, None, [], guest=guest, guest_outcome=outcome)
        asked = next((each for each in chain if each.kind in {Said.KIND, Errand.KIND}), None)
        replied = event if event.kind == Reply.KIND else asked and reply_to(record, asked.seq)
        appraisal, causes = _appraisal(record, chain), _causes(chain)
        if not (replied and asked):
            acts = [Acts(record).get(event.read(Intent).number)] if event.holds(Intent) else []
            if not (appraisal or acts or event.kind in {Notification.KIND, Errand.KIND}):
                raise InputError(
                    f"#{event.seq} is a {event.kind} with no reply to explain. "
                    f"`sagekin show {event.seq}` prints it."
                )
            shifts = [each for each in record.last(1, Shift.KIND, before=event.seq) if each.body]
            mode = shifts[0].read(Shift) if shifts and not acts else None
            return Account(event.seq, causes, appraisal, mode, acts)
        reply = replied.read(Reply)
        prefix = record.event(reply.prefix)
        fixed = prefix.read(Prefix).messages if prefix.body else ()
        return Explanation(
            seq=replied.seq,
            causes=[each for each in causes if each.seq < asked.seq],
            appraisal=appraisal,
            mode=None,
            acts=[act for act in Acts(record).of_task(asked.seq) if act.seq in reply.acts],
            question=said_in(asked).text,
            reply=reply,
            records=index.hits({each.seq: each.score or 0.0 for each in reply.recalled}),
            sent=fixed + reply.messages,
        )


def decision_behind(record: Record, event: Event) -> Event:
    """What feedback on this event judges: a sensor's notice for its salience, else the reply."""
    if event.body is None:
        raise InputError(f"#{event.seq} was forgotten.")
    cause = event
    if cause.kind == Notification.KIND and cause.parents:
        cause = record.event(cause.parents[0])
    if cause.kind == Errand.KIND and cause.actor == "sensor":
        cause = record.event(cause.parents[0])
    if cause.kind == Note.KIND:
        with record.reading() as db:
            cause = record.event(salience.appraisal_of(db, cause.seq) or cause.seq)
    if cause.kind in {Said.KIND, Errand.KIND}:
        cause = reply_to(record, cause.seq) or cause
    if cause.kind not in {Reply.KIND, Intent.KIND, Appraisal.KIND}:
        raise InputError(
            f"#{event.seq} ({event.kind}) is no decision of the agent's. Give the number of a "
            "reply, an act, or a notification of something that it noticed or did."
        )
    return cause


def _last_reply(record: Record) -> Event:
    """The last to the owner, if there is one, since errands go on behind a chat."""
    if not (last := record.last(RECENT_REPLIES, Reply.KIND)):
        raise InputError("Nothing has been answered yet. Try `sagekin ask`.")
    own = (each for each in reversed(last) if record.event(each.parents[0]).kind == Said.KIND)
    return next(own, last[-1])


def _chain(record: Record, event: Event) -> list[Event]:
    """It and its first parents. An errand has the order behind it, and what set that off."""
    chain = [event]
    while chain[-1].parents and chain[-1].kind not in {Errand.KIND, Notification.KIND}:
        chain.append(record.event(chain[-1].parents[0]))
    if chain[-1].kind == Notification.KIND and chain[-1].parents:
        first, *others = map(record.event, chain[-1].parents)
        return chain + _chain(record, first) + [each for each in others if each.kind == Note.KIND]
    return chain + record.get(chain[-1].parents)


def _causes(chain: list[Event]) -> list[Cause]:
    return [
        Cause(each.seq, each.kind, str(body.get("text") or body.get("reason")))
        for each in chain
        if each.body and {"text", "reason"} & (body := msgspec.json.decode(each.body)).keys()
    ]


def _appraisal(record: Record, chain: list[Event]) -> Appraisal | None:
    with record.reading() as db:
        seqs = filter(None, (salience.appraisal_of(db, each.seq) for each in chain))
        return next((record.event(seq).read(Appraisal) for seq in seqs), None)
