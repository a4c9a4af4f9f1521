"""Writing a finished turn into the record."""

import hashlib
import time
from dataclasses import replace

from sagekin.actions.acts import Acts, Outcome
from sagekin.background import inbox
from sagekin.background.errands import Errand
from sagekin.language.refusals import declines
from sagekin.learning.trust import NOBODY
from sagekin.memory import citations
from sagekin.memory.recall import Recall
from sagekin.models.carriers.protocol import CarrierInfo, Ending, Message, Request
from sagekin.record import Draft, Record
from sagekin.record.events import origin_after
from sagekin.turn.replies import CHAT, WAITING, Action, Answer, Prefix, Recalled, Reply, Turn, Usage

NO_MODEL = CarrierInfo("none", NOBODY, "this process", 0, None)


def witness(record: Record, index: Recall, turn: Turn, report: str, carrier: CarrierInfo) -> Answer:
    """The reply takes its origin from all that the model read, so that taint follows the text."""
    task, said = turn.task, turn.text.strip()
    acts, choices = (task.acts, task.endings) if task else ([], [])
    cites = [] if declines(said) else citations.cited(said, turn.said.text, turn.shown)
    cites = list(dict.fromkeys([*cites, *turn.borne_out]))
    request = turn.request or (task and task.request) or Request((), (), turn.max_tokens)
    ending = turn.endings[-1] if turn.endings else Ending("stop")
    if acts and acts[-1].status == "pending":
        ending = replace(ending, finish=WAITING)
    history = tuple(exchange.seq for exchange in turn.history)
    about = turn.about.seq if task and turn.about else None
    # A task reads no history, and its reply hands that on without depending on it.
    read = {*([] if acts else history), *turn.given, *turn.instructions, *turn.borne_out}
    read.update(seq for item in turn.shown for seq in (item.seq, *item.derived_from))
    lent = 0 if acts else 2 * len(turn.lent)
    with record.writing():
        read.update(Acts(record).seq_of(act.seq, Outcome) or act.seq for act in acts)
        reply = Reply(
            text="\n\n".join(filter(None, [said, report])),
            speaker="agent",
            thread=turn.said.thread,
            source=CHAT if isinstance(turn.said, Errand) else turn.said.source,
            cites=tuple(cites),
            recalled=tuple(
                Recalled(item.seq, item.how, item.score, item.judgement, item in turn.shown)
                for item in turn.recalled
            ),
            history=history,
            without=tuple(sorted(turn.without)),
            prefix=_stored(record, request.prefix),
            messages=request.messages[lent:] if turn.request else request.messages,
            lent=lent,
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
            mode=turn.mode,
            energy=turn.energy,
            refinements=tuple(turn.refinements),
            route=turn.route,
            options=tuple(turn.options),
            learned=tuple(turn.learned),
            swayed=tuple(turn.swayed),
        )
        origin = origin_after(event.origin for event in record.get([turn.heard.seq, *read]))
        origin = "peer" if lent else origin
        event = record.add(Draft(reply, origin, "agent", parents=(turn.heard.seq, *sorted(read))))
        if isinstance(turn.said, Errand) and not turn.is_lesson:
            inbox.post(record, turn.said.title or "", reply.text, (turn.heard.seq, event.seq))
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
