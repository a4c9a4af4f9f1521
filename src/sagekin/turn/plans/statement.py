"""A reply that code writes: what the record shows was done, or that there is no tool for a job."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple, Protocol

from sagekin.actions.acts import Acts
from sagekin.language import intent, marks
from sagekin.language.times.periods import spell
from sagekin.language.words import content_terms
from sagekin.record import Record
from sagekin.turn.plans.order import Orders
from sagekin.turn.plans.protocol import Plan, Script, Trace
from sagekin.turn.reading import Reading
from sagekin.turn.report import line_of
from sagekin.turn.steps import Step

ACTS_READ, MOST_TOLD = 200, 3
UNABLE = (
    "I cannot do that, as I have no tool for it, and I have done nothing.\n"
    "I could if you added a tool for it with `sagekin tools add`."
)


class Pending(Protocol):
    """A reminder or a job that is still to come."""

    @property
    def seq(self) -> int: ...

    @property
    def text(self) -> str: ...

    @property
    def next(self) -> datetime: ...


class Statement(NamedTuple):
    text: str
    seqs: tuple[int, ...]
    """The events that it quotes."""


@dataclass(frozen=True)
class BriefingPlan(Plan):
    brief: Callable[[], Statement]

    @property
    def trace(self) -> Trace:
        return Trace("briefing", needs_model=False)

    def reply(self, steps: Sequence[Step]) -> Script:
        text, seqs = self.brief()
        return Script(replace(self.trace, quoted=seqs), statement=text, cites=seqs)


@dataclass(frozen=True)
class StatementPlan(Plan):
    stated: Trace
    statement: str

    @property
    def trace(self) -> Trace:
        return self.stated

    def reply(self, steps: Sequence[Step]) -> Script:
        return Script(self.stated, statement=self.statement)


def unable(reading: Reading) -> Plan:
    return StatementPlan(Trace("refusal", needs_model=bool(reading.language)), UNABLE)


def recap(record: Record, reading: Reading, pending: Sequence[Pending], orders: Orders) -> Plan:
    """It never says yes. It shows what fits the question best, for the owner to judge."""
    acts, question = Acts(record), reading.heard.text
    done = {
        acts.last_event(act): step
        for act in acts.last(ACTS_READ)
        if not (step := Step.of(act)).asks
        and (step.is_change or step.changed or act.status != "done")
    }
    # A reminder may have been set by a command, and so by no act.
    set_ = {
        job.seq: f"Set for {job.next:%A} {spell(job.next)} at {job.next:%H:%M}: {job.text}"
        for job in pending
    }
    standing = {seq: f"Standing order #{seq}: {each.text}" for seq, each in orders.all().items()}
    words = {job.seq: f"reminder {job.text}" for job in pending} | standing
    words |= {seq: _words_of(step) for seq, step in done.items()}
    lines = set_ | standing | {seq: line_of(step) for seq, step in done.items()}
    best = _best_fits(question, words)
    told = (best or list(done) or sorted(words))[-MOST_TOLD:]
    if not told:
        opening = "No. The record shows nothing like that, and no other act of mine."
    elif best:
        opening = "This is what the record shows:"
    else:
        opening = "These are the last things that I did:"
        opening = opening if reading.about else f"I find no act by those words. {opening}"
    trace = Trace("recap", needs_model=bool(reading.language), quoted=tuple(told))
    return StatementPlan(trace, "\n".join([opening, *(lines[seq] for seq in told)]))


def _best_fits(question: str, words: Mapping[int, str]) -> list[int]:
    """An act on another file or subject is no answer, however many of its words it shares."""
    asked, files = set(content_terms(question)), marks.file_names(question)
    subject = set(intent.unusual_terms(question, "recap", folder=intent.REQUESTS))
    shared = {
        seq: len(asked.intersection(content_terms(text)))
        for seq, text in words.items()
        if {name.lower() for name in files} <= {name.lower() for name in marks.file_names(text)}
        if files or not subject or subject.intersection(content_terms(text))
    }
    return [seq for seq, count in shared.items() if count == max(shared.values()) > 0]


def _words_of(step: Step) -> str:
    return " ".join(map(str, [step.text[:1000], *step.call.args.values()]))[:2000]
