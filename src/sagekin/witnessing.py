"""Writing a finished turn into the record, and reading back why it came out so."""

import hashlib
import time
from dataclasses import dataclass, replace

from sagekin.errors import InputError
from sagekin.governance.acts import Act, Acts, Outcome
from sagekin.memory import citations
from sagekin.memory.notes import Said
from sagekin.memory.recall import Hit, Recall
from sagekin.reasoning import prompt
from sagekin.reasoning.carriers.protocol import CarrierInfo, Ending, Message, Request
from sagekin.record import Draft, Event, Record
from sagekin.record.events import origin_after
from sagekin.turns import WAITING, Action, Answer, Prefix, Recalled, Reply, Turn, Usage


def witness(record: Record, index: Recall, turn: Turn, report: str, carrier: CarrierInfo) -> Answer:
    """The reply takes its origin from all that the model read, so that taint follows the text."""
    task, said = turn.task, turn.text.strip()
    acts, choices = (task.acts, task.endings) if task else ([], [])
    cites = (
        [] if prompt.DECLINED.search(said) else citations.cited(said, turn.said.text, turn.shown)
    )
    request = turn.request or (task and task.request) or Request((), (), turn.max_tokens)
    ending = turn.endings[-1] if turn.endings else Ending("stop")
    if acts and acts[-1].status == "pending":
        ending = replace(ending, finish=WAITING)
    history = tuple(exchange.seq for exchange in turn.history)
    about = turn.about.seq if task and turn.about else None
    # A task reads no history, and its reply hands that on without depending on it.
    read = {*([] if acts else history), *turn.given, *turn.instructions}
    read.update(seq for item in turn.shown for seq in (item.seq, *item.derived_from))
    with record.writing():
        read.update(Acts(record).seq_of(act.seq, Outcome) or act.seq for act in acts)
        reply = Reply(
            text="\n\n".join(filter(None, [said, report])),
            speaker="agent",
            thread=turn.said.thread,
            source="chat",
            cites=tuple(cites),
            recalled=tuple(
                Recalled(item.seq, item.how, item.score, item.judgement, item in turn.shown)
                for item in turn.recalled
            ),
            history=history,
            without=tuple(sorted(turn.without)),
            prefix=_stored(record, request.prefix),
            messages=request.messages,
            max_tokens=turn.max_tokens if acts else request.max_tokens,
            system_sha256=_sha256(request.prefix),
            carrier=carrier,
            ending=ending,
            model_seconds=round(turn.model_seconds, 3),
            own_seconds=round(time.perf_counter() - turn.started - turn.model_seconds, 3),
            offered=tuple(dict.fromkeys(turn.offered)),
            acts=tuple(act.seq for act in acts),
            skill=f"{turn.skill[1].name} {turn.skill[1].sha256}" if turn.skill else None,
            about=about,
            choices=tuple(choices),
        )
        origin = origin_after(event.origin for event in record.get(read))
        event = record.add(Draft(reply, origin, "agent", parents=(turn.heard.seq, *sorted(read))))
    actions = [Action(act.seq, act.tool, act.args, act.status) for act in acts]
    usage, sources = Usage.of(choices + turn.endings), index.hits(dict.fromkeys(cites, 0.0))
    return Answer(event.seq, reply.text, cites, actions, usage, ending.finish, sources)


def _stored(record: Record, messages: tuple[Message, ...]) -> int:
    for event in reversed(record.last(4, Prefix.KIND)):
        if event.body and event.read(Prefix).messages == messages:
            return event.seq
    return record.add(Draft(Prefix(messages), "agent", "agent")).seq


def _sha256(prefix: tuple[Message, ...]) -> str:
    return hashlib.sha256(prefix[0].content.encode() if prefix else b"").hexdigest()


@dataclass(frozen=True)
class Explanation:
    """Why a reply came out as it did. `sent` is the whole prompt."""

    seq: int
    question: str
    reply: Reply
    records: list[Hit]
    sent: tuple[Message, ...]
    acts: list[Act]


def explain(record: Record, index: Recall, seq: int | None) -> Explanation:
    with record.reading():
        event = _reply_for(record, seq)
        if event.kind != Reply.KIND:
            raise InputError(
                f"#{event.seq} is a {event.kind} with no reply to explain. "
                f"`sagekin show {event.seq}` prints it."
            )
        reply, prefix = event.read(Reply), record.event(event.read(Reply).prefix)
        question = record.event(event.parents[0]).read(Said).text
        records = index.hits({each.seq: each.score or 0.0 for each in reply.recalled})
        acts = [act for act in Acts(record).of_task(event.parents[0]) if act.seq in reply.acts]
    fixed = prefix.read(Prefix).messages if prefix.body else ()
    return Explanation(event.seq, question, reply, records, fixed + reply.messages, acts)


def _reply_for(record: Record, seq: int | None) -> Event:
    """The reply with this seq, or to the message with it. Without one, the last reply."""
    if seq is None:
        if not (last := record.last(1, Reply.KIND)):
            raise InputError("Nothing has been answered yet. Try `sagekin ask`.")
        return last[0]
    event = record.event(seq)
    if event.kind == Said.KIND:
        later = record.get(record.with_descendants([seq]))
        return next((each for each in later if each.kind == Reply.KIND), event)
    return event
