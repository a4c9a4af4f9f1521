"""An inquiry into why a command fails: the model proposes causes, and experiments decide."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import msgspec

from sagekin.actions.acts import Act, Acts, Outcome
from sagekin.language import failures
from sagekin.language.excerpts import excerpt
from sagekin.learning import hypotheses
from sagekin.learning.hypotheses import Hypothesis, Weighed
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier, Message, Request, ToolCall
from sagekin.record import Origin, Record
from sagekin.record.events import origin_after
from sagekin.turn.plans.protocol import Choice, Plan, Script, Trace
from sagekin.turn.reading import FailingCommand
from sagekin.turn.steps import Step, acts_in

EXPERIMENTS, PROPOSALS = 3, 5
PROPOSAL_TOKENS, OUTPUT_CHARACTERS = 160, 500
WritePage = Callable[[str, str, Origin, tuple[int, ...]], object]
"""Takes the name, the text, the origin and the parents of a page of the notebook."""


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


class InquiryPlan(Plan):
    """Its first step runs the command, and each later one is an experiment."""

    def __init__(
        self,
        record: Record,
        carrier: Carrier,
        failing: FailingCommand,
        message: int,
        write_page: WritePage,
    ) -> None:
        model = carrier.describe().model
        self._trace = Trace("inquiry", ("run",), chooser=model, drawn_on=failing.source)
        self._record = record
        self._carrier = carrier
        self._command = failing.command
        self._source = failing.source
        self._question = f"Why does `{failing.command}` fail?"
        self._message = message
        self._write_page = write_page
        self._testing: int | None = None
        self._conclusion = ""

    @property
    def trace(self) -> Trace:
        return self._trace

    def next_call(self, steps: Sequence[Step]) -> Choice | None:
        if self._testing and (act := steps[-1].act):
            hypotheses.tested(self._record, self._testing, act)
        started = time.perf_counter()
        try:
            call = self._next(steps)
        finally:
            self._trace = self._trace.timed(started)
        return Choice(call, self._trace) if call else None

    def reply(self, steps: Sequence[Step]) -> Script:
        return Script(self._trace, self._conclusion)

    def _next(self, steps: Sequence[Step]) -> ToolCall | None:
        if not steps:
            return ToolCall("run", {"command": self._command})
        if steps[-1].status not in {"done", "failed"} or not (run := steps[0].act):
            return None
        every = hypotheses.weighed(self._record)
        known = [each for each in every if each.hypothesis.question == self._question]
        drawn_on = (*self._source, *(each.seq for each in known))
        self._trace = replace(self._trace, drawn_on=drawn_on)
        tests = {act.seq for act in acts_in(steps)}
        here = [each for each in known if tests.intersection(each.bearing_out + each.against)]
        found = any(tests.intersection(each.bearing_out) for each in here)
        if run.status == "done":
            self._conclusion = f"`{self._command}` does not fail now."
        elif found or len(steps) > EXPERIMENTS or not (idea := self._idea(run, known, here)):
            self._conclusion = self._conclude(known, here)
        else:
            self._testing, hypothesis = idea
            self._trace = replace(self._trace, drawn_on=(*drawn_on, self._testing))
            return ToolCall(hypothesis.tool, hypothesis.args)
        return None

    def _idea(
        self, run: Act, known: list[Weighed], here: list[Weighed]
    ) -> tuple[int, Hypothesis] | None:
        """An old one that has not been refuted is tested before the model is asked for a new."""
        for each in reversed(known):
            if each.status != "refuted" and each not in here:
                return each.seq, each.hypothesis
        output = excerpt(run.result or run.reason, (), OUTPUT_CHARACTERS)
        lines = [f"Command: {self._command}", f"Output: {output}"]
        lines += [f"Refuted: {each.hypothesis.claim}" for each in known[-8:]]
        while len(self._trace.choices) < PROPOSALS and (new := self._proposed(lines)):
            if new.can_fail and not any(new.repeats(each.hypothesis) for each in known):
                outcome = Acts(self._record).seq_of(run.seq, Outcome) or self._message
                return hypotheses.add(self._record, new, (self._message, outcome)), new
            lines.append("That was tried or tests nothing. Give a different cause and check.")
        return None

    def _proposed(self, lines: list[str]) -> Hypothesis | None:
        asked = Message("user", prompt.plain("\n".join(lines)))
        request = Request(_PREFIX, (asked,), PROPOSAL_TOKENS, _SCHEMA)
        self._trace = replace(self._trace, request=request)
        reply, ending = prompt.deliver(self._carrier, request)
        self._trace = replace(self._trace, choices=(*self._trace.choices, ending))
        try:
            idea = msgspec.json.decode(reply, type=_Proposal)
        except msgspec.DecodeError:
            return None
        check = facing(idea.cause, idea.check)
        return Hypothesis(self._question, idea.cause, "run", {"command": check}, idea.prints)

    def _conclude(self, known: list[Weighed], here: list[Weighed]) -> str:
        """From the record alone. The table of all that was tried goes into the notebook."""
        if known:
            rows = [
                f"| {e.status} | {e.hypothesis.claim} | {e.hypothesis.args['command']} |"
                for e in known
            ]
            table = "\n".join(["| Status | Cause | Check |", "|---|---|---|", *rows])
            sources = self._trace.drawn_on
            origin = origin_after(event.origin for event in self._record.get(sources))
            self._write_page(f"why {self._command[:60]} fails", table, origin, sources)
        lines = [f"{e.status.capitalize()}: {e.hypothesis.claim} [#{e.seq}]" for e in here]
        if not any(each.status == "supported" for each in here):
            lines.append("No cause that I thought of held up.")
        return "\n".join(lines)
