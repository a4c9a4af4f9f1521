"""Finding out why a command fails: the model proposes causes, and experiments decide."""

import re
from dataclasses import dataclass

import msgspec

from sagekin.actions.acts import Acts, Intent, Outcome
from sagekin.language import failures
from sagekin.language.excerpts import excerpt
from sagekin.learning import hypotheses, notebook
from sagekin.learning.hypotheses import Hypothesis, Weighed
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier, Message, Request, ToolCall
from sagekin.record import Event, Record
from sagekin.record.events import origin_after
from sagekin.tasks.course import Course
from sagekin.turn.conversation import CONVERSATION_GAP
from sagekin.turn.replies import Turn
from sagekin.turn.steps import Step

EXPERIMENTS, PROPOSALS = 3, 5
PROPOSAL_TOKENS, OUTPUT_CHARACTERS = 160, 500


@dataclass(frozen=True)
class Subject:
    command: str
    source: tuple[int, ...] = ()
    """The act whose command it is, if the message did not give it."""


@dataclass(frozen=True)
class _Proposal:
    cause: str
    check: str
    prints: str


_SCHEMA = {
    "type": "object",
    "properties": {name: {"type": "string"} for name in ("cause", "check", "prints")},
    "required": ["cause", "check", "prints"],
    "additionalProperties": False,
}
_PREFIX = prompt.demonstrated(
    "A shell command failed. As JSON, give one possible cause, a short read-only shell check of "
    "it, and the word that the check prints only if that is the cause. Never repeat a "
    "refuted cause.",
    [
        (asked, msgspec.json.encode(_Proposal(cause, check, prints)).decode())
        for asked, (cause, check, prints) in [
            (
                "Command: ./fire.sh\nOutput: cannot open kiln.cfg",
                ("kiln.cfg is missing", "test -e kiln.cfg || echo missing", "missing"),
            ),
            (
                "Command: ./fire.sh\nOutput: cannot open kiln.cfg\nRefuted: kiln.cfg is missing",
                ("kiln.cfg is a folder", "test -d kiln.cfg && echo folder", "folder"),
            ),
            (
                "Command: sh glaze.sh mix.txt\nOutput: no cone given",
                ("mix.txt has no cone line", "grep -q cone mix.txt || echo absent", "absent"),
            ),
        ]
    ],
)


def facing(cause: str, check: str) -> str:
    """A small model says that a file is missing, and then tests that it is there."""
    if not failures.says_absent(cause):
        return check
    return re.sub(r"^((?:test|\[) -[efd] [^&|]+)&&(?= echo [^&|]+$)", r"\1||", check)


def asked_about(record: Record, text: str, heard: Event) -> Subject | None:
    """The command that a question has as its subject: a quoted one, or one that has just failed."""
    if (command := failures.command_asked_about(text)) is None:
        return None
    if command:
        return Subject(command)
    acts = Acts(record)
    runs = [act for act in acts.last(10) if act.seq < heard.seq and act.tool == "run"]
    if not (runs and runs[-1].status == "failed" and (seq := acts.seq_of(runs[-1].seq, Outcome))):
        return None
    if heard.when - record.event(seq).when >= CONVERSATION_GAP:
        return None
    intent = acts.seq_of(runs[-1].seq, Intent) or seq
    return Subject(str(runs[-1].args["command"]), (intent,))


class Investigation(Course):
    """Its first step runs the command, and each later one is an experiment."""

    def __init__(self, record: Record, carrier: Carrier, subject: Subject, turn: Turn) -> None:
        super().__init__(carrier.describe().model)
        self._record = record
        self._carrier = carrier
        self._command = subject.command
        self._source = subject.source
        self._question = f"Why does `{subject.command}` fail?"
        self._heard = turn.heard.seq
        self._keeps_notes = "notebook" not in turn.without
        self.drawn_on = [*subject.source]
        self._testing: int | None = None

    def choose(self) -> ToolCall | None:
        if not self.steps:
            return ToolCall("run", {"command": self._command})
        if self.steps[-1].status not in {"done", "failed"} or not self.steps[0].act:
            return None
        every = hypotheses.weighed(self._record)
        known = [each for each in every if each.hypothesis.question == self._question]
        self.drawn_on = [*self._source, *(each.seq for each in known)]
        tests = {act.seq for act in self.acts}
        here = [each for each in known if tests.intersection(each.bearing_out + each.against)]
        found = any(tests.intersection(each.bearing_out) for each in here)
        if self.steps[0].status == "done":
            self.said = f"`{self._command}` does not fail now."
        elif found or len(self.steps) > EXPERIMENTS or not (idea := self._idea(known, here)):
            self.said = self._summary(known, here)
        else:
            self._testing, hypothesis = idea
            self.drawn_on.append(self._testing)
            return ToolCall(hypothesis.tool, hypothesis.args)
        return None

    def took(self, step: Step) -> None:
        super().took(step)
        if step.act and self._testing:
            hypotheses.tested(self._record, self._testing, step.act)

    def _idea(self, known: list[Weighed], here: list[Weighed]) -> tuple[int, Hypothesis] | None:
        """An old one that has not been refuted is tested before the model is asked for a new."""
        for each in reversed(known):
            if each.status != "refuted" and each not in here:
                return each.seq, each.hypothesis
        output = excerpt(self.steps[0].text, (), OUTPUT_CHARACTERS)
        lines = [f"Command: {self._command}", f"Output: {output}"]
        lines += [f"Refuted: {each.hypothesis.claim}" for each in known[-8:]]
        while len(self.endings) < PROPOSALS and (new := self._proposed(lines)):
            if new.can_fail and not any(new.repeats(each.hypothesis) for each in known):
                outcome = Acts(self._record).seq_of(self.acts[0].seq, Outcome) or self._heard
                return hypotheses.add(self._record, new, (self._heard, outcome)), new
            lines.append("That was tried or tests nothing. Give a different cause and check.")
        return None

    def _proposed(self, lines: list[str]) -> Hypothesis | None:
        asked = Message("user", prompt.plain("\n".join(lines)))
        self.request = Request(_PREFIX, (asked,), PROPOSAL_TOKENS, _SCHEMA)
        reply, ending = prompt.deliver(self._carrier, self.request)
        self.endings.append(ending)
        try:
            idea = msgspec.json.decode(reply, type=_Proposal)
        except msgspec.DecodeError:
            return None
        check = facing(idea.cause, idea.check)
        return Hypothesis(self._question, idea.cause, "run", {"command": check}, idea.prints)

    def _summary(self, known: list[Weighed], here: list[Weighed]) -> str:
        """From the record alone. The table of all that was tried goes into the notebook."""
        if known and self._keeps_notes:
            rows = [
                f"| {e.status} | {e.hypothesis.claim} | {e.hypothesis.args['command']} |"
                for e in known
            ]
            table = "\n".join(["| Status | Cause | Check |", "|---|---|---|", *rows])
            origin = origin_after(event.origin for event in self._record.get(self.drawn_on))
            name = f"why {self._command[:60]} fails"
            notebook.write(self._record, name, table, origin, tuple(self.drawn_on))
        lines = [f"{e.status.capitalize()}: {e.hypothesis.claim} [#{e.seq}]" for e in here]
        if not any(each.status == "supported" for each in here):
            lines.append("No cause that I thought of held up.")
        return "\n".join(lines)
