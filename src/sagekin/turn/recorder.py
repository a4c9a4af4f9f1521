"""The step `store`: a finished turn goes into the record, with all that led to it."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from sagekin.actions.acts import Act, Acts
from sagekin.language.refusals import declines
from sagekin.learning.trust import NOBODY
from sagekin.memory import citations
from sagekin.memory.recall import Recall
from sagekin.models.carriers.protocol import CarrierInfo, Ending, Message, Request, Usage
from sagekin.record import Draft, Record
from sagekin.record.events import origin_after
from sagekin.turn.messages import CHAT
from sagekin.turn.plans.protocol import Carriers, Script
from sagekin.turn.reading import Reading
from sagekin.turn.replies import WAITING, Action, Answer, Prefix, Recalled, Reply
from sagekin.turn.speech import Speech
from sagekin.turn.steps import Step, acts_in

NO_MODEL = CarrierInfo("none", NOBODY, "this process", 0, None)
Notify = Callable[[str, str, tuple[int, ...]], object]
"""Puts a title and a text in the owner's inbox, as derived from these events."""


@dataclass(frozen=True)
class Turn:
    """What each step of the loop gave, for one message."""

    reading: Reading
    steps: tuple[Step, ...]
    script: Script
    speech: Speech

    @property
    def acts(self) -> list[Act]:
        return acts_in(self.steps)

    @property
    def history(self) -> tuple[int, ...]:
        """The replies that the next turn will see before this one."""
        kept = self.reading.history if self.script.history is None else self.script.history
        return tuple(exchange.seq for exchange in kept)


@dataclass(frozen=True)
class Recorder:
    record: Record
    index: Recall
    carriers: Carriers
    notify: Notify
    without: tuple[str, ...]

    def store(self, turn: Turn) -> Answer:
        """The reply takes its origin from all that the model read, so taint follows the text."""
        record, heard, trace = self.record, turn.reading.heard, turn.script.trace
        carrier = self.carriers(trace.route).describe() if trace.needs_model else NO_MODEL
        with record.writing():
            reply, parents = self._reply(turn, carrier), (heard.event.seq, *self._read(turn))
            origin = origin_after(event.origin for event in record.get(parents))
            # A question that never reached the gate may quote the files that it is about.
            origin = "document" if any(step.is_question for step in turn.steps) else origin
            event = record.add(
                Draft(reply, "peer" if reply.lent else origin, "agent", None, parents)
            )
            if heard.errand and not heard.is_lesson:
                self.notify(heard.errand.title or "", reply.text, (heard.event.seq, event.seq))
        return replace(self.unkept(turn), seq=event.seq)

    def unkept(self, turn: Turn) -> Answer:
        """What the caller gets, with a `seq` of 0."""
        speech, cites = turn.speech, _cites(turn)
        choices = turn.reading.heard.spent + turn.script.trace.choices
        return Answer(
            seq=0,
            answer=speech.text,
            cites=list(cites),
            actions=[Action(act.seq, act.tool, act.args, act.status) for act in turn.acts],
            usage=Usage.of(choices + speech.endings + speech.translations),
            asks=any(step.asks for step in turn.steps),
            finish=_ending(turn).finish,
            sources=self.index.hits(dict.fromkeys(cites, 0.0)),
        )

    def _read(self, turn: Turn) -> list[int]:
        """Every event that a prompt held. A task hands the history on without reading it."""
        reading, script = turn.reading, turn.script
        read = {*script.trace.sources(reading), *reading.instructions, *turn.speech.review.cites}
        read.update([*script.trace.quoted, *reading.heard.builds_on])
        read.update(map(Acts(self.record).last_event, turn.acts))
        read.update(exchange.seq for exchange in script.history or ())
        read.update(seq for item in script.shown for seq in (item.seq, *item.derived_from))
        return sorted(read)

    def _reply(self, turn: Turn, carrier: CarrierInfo) -> Reply:
        reading, script, speech, acts = turn.reading, turn.script, turn.speech, turn.acts
        heard, trace, findings = reading.heard, script.trace, script.findings
        request = script.request or trace.request or Request((), (), heard.max_tokens)
        model_seconds = trace.model_seconds + speech.model_seconds
        skill, new_acts = reading.skill and reading.skill.skill, acts[len(heard.steps) :]
        return Reply(
            text=speech.text,
            speaker="agent",
            thread=heard.said.thread,
            source=CHAT if heard.errand else heard.said.source,
            cites=_cites(turn),
            recalled=tuple(
                Recalled(item.seq, item.how, item.score, item.judgement, item in script.shown)
                for item in findings.evidence
            ),
            history=turn.history,
            without=self.without,
            prefix=self._prefix(request.prefix),
            messages=request.messages[script.lent :],
            lent=script.lent,
            max_tokens=heard.max_tokens if acts else request.max_tokens,
            system_sha256=_sha256(request.prefix),
            carrier=carrier,
            ending=_ending(turn),
            model_seconds=round(model_seconds, 3),
            own_seconds=round(time.perf_counter() - heard.started - model_seconds, 3),
            offered=trace.offered,
            acts=tuple(act.seq for act in acts),
            skill=f"{skill.name} {skill.sha256}" if skill else None,
            about=reading.about.seq if trace.offered and reading.about else None,
            choices=heard.spent + trace.choices,
            mode=new_acts[-1].intent.mode if new_acts else reading.mode,
            energy=reading.energy,
            refinements=findings.refinements + speech.review.refinements,
            route=trace.route.name,
            options=trace.route.options,
            learned=(*reading.learned, *findings.pointers, *trace.learned),
            retried=heard.retried,
            read_as=heard.text if heard.is_reworded else "",
            rest=script.rest,
            glossed_by=heard.glossed_by,
            news=reading.news,
            meaning=reading.meaning,
            asking=next((step.call.name for step in turn.steps if step.asks), ""),
            withheld=speech.withheld,
            written=0 if script.text else len(speech.said),
            swayed=(*reading.offered.distrusted.values(), *findings.discounted),
        )

    def _prefix(self, messages: tuple[Message, ...]) -> int:
        """The event that holds it, which is written only if no recent one does."""
        for event in reversed(self.record.last(12, Prefix.KIND)):
            if event.body and event.read(Prefix).messages == messages:
                return event.seq
        return self.record.add(Draft(Prefix(messages), "agent", "agent")).seq


def _cites(turn: Turn) -> tuple[int, ...]:
    said, asked = turn.speech.said, turn.reading.heard.text
    cited = [] if declines(said) else citations.cited(said, asked, turn.script.shown)
    return tuple(dict.fromkeys([*cited, *turn.script.cites, *turn.speech.review.cites]))


def _ending(turn: Turn) -> Ending:
    ending = turn.speech.endings[-1] if turn.speech.endings else Ending("stop")
    is_waiting = turn.acts and turn.acts[-1].status == "pending"
    return replace(ending, finish=WAITING) if is_waiting else ending


def _sha256(prefix: tuple[Message, ...]) -> str:
    return hashlib.sha256(prefix[0].content.encode() if prefix else b"").hexdigest()
