"""The steps of an inquiry: run the command, read what it names, and try repairs on a copy."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice, takewhile
from pathlib import Path
from shlex import quote

from sagekin.actions.acts import Acts
from sagekin.actions.tools import sandbox
from sagekin.actions.tools.command import ON_A_COPY
from sagekin.actions.tools.files import paths
from sagekin.learning import hypotheses
from sagekin.learning.experiments import most_promising
from sagekin.learning.hypotheses import Hypothesis, Weighed
from sagekin.models.carriers.protocol import Carrier, ToolCall
from sagekin.record import Record
from sagekin.turn.plans.inquiry import proposals
from sagekin.turn.plans.inquiry.proposals import PROPOSED
from sagekin.turn.plans.inquiry.suspects import Suspect, files_named, suspects, words_in
from sagekin.turn.plans.protocol import Choice, Plan, Script, Trace
from sagekin.turn.reading import FailingCommand
from sagekin.turn.steps import Step, acts_in

FILES_READ, BY_CODE, BY_THE_MODEL = 4, 2, 2
COPY_BYTES, COPY_FILES = 100 << 20, 5000
WORKS = "it works now"
"""All other output is thrown away, so that none can pass for this."""


class InquiryPlan(Plan):
    """It may pause at any step for the owner, so all its state is in the steps and the record."""

    def __init__(
        self,
        record: Record,
        carrier: Carrier,
        failing: FailingCommand,
        message: int,
        workspace: Path,
    ) -> None:
        model, tools = carrier.describe().model, ("run", "read_file")
        self._trace = Trace("inquiry", tools, chooser=model, drawn_on=failing.source)
        self._record = record
        self._carrier = carrier
        self._command = failing.command
        self._source = failing.source
        self._question = f"Why does `{failing.command}` fail?"
        self._message = message
        self._workspace = workspace
        self._testing: int | None = None
        self._conclusion = ""

    @property
    def trace(self) -> Trace:
        return self._trace

    def next_call(self, steps: Sequence[Step]) -> Choice | None:
        if self._testing and (act := steps[-1].act):
            hypotheses.tested(self._record, self._testing, act)
        call = self._next(steps)
        return Choice(call, self._trace) if call else None

    def reply(self, steps: Sequence[Step]) -> Script:
        ran = takewhile(lambda step: step.act and step.status in {"done", "failed"}, steps)
        return Script(
            self._trace, self._conclusion, told=len(list(ran)) * (steps[0].status != "done")
        )

    def _next(self, steps: Sequence[Step]) -> ToolCall | None:
        if not steps:
            return ToolCall("run", {"command": self._command})
        run, last = steps[0], steps[-1]
        if last.call.name == "run" and not (last.act and last.status in {"done", "failed"}):
            return None
        if run.status == "done":
            self._conclusion = f"`{self._command}` does not fail now."
            return None
        if last.status == "pending":
            return None
        reads = [step for step in steps if step.call.name == "read_file"]
        read = {step.call.args["path"]: step.text for step in reads if step.status == "done"}
        named = files_named("\n".join([self._command, run.text, *read.values()]), self._workspace)
        unread = [name for name in named if all(name != s.call.args["path"] for s in reads)]
        if unread and len(reads) < FILES_READ:
            return ToolCall("read_file", {"path": unread[0]})
        return self._experiment(steps, read)

    def _experiment(self, steps: Sequence[Step], read: Mapping[str, str]) -> ToolCall | None:
        every, acts = hypotheses.weighed(self._record), {act.seq for act in acts_in(steps)}
        tried = [each for each in every if acts.intersection(each.bearing_out + each.against)]
        self._trace = replace(self._trace, drawn_on=(*self._source, *(e.seq for e in tried)))
        if held := next((each for each in tried if acts.intersection(each.bearing_out)), None):
            self._conclusion = _confirmed(held)
            return None
        seen = suspects(self._command, steps[0].text, read, self._workspace)
        copied = self._to_copy("\n".join([self._command, *read.values()]))
        suspect = self._by_code(seen, tried, every) if copied else None
        suspect = suspect or self._by_the_model(steps[0].text, read, seen, tried)
        if not (suspect and suspect.repair and copied):
            self._conclusion = _unconfirmed(tried, suspect, can_try=bool(copied))
            return None
        args = {"command": _trial(copied, suspect.repair, self._command)}
        idea = Hypothesis(
            self._question,
            suspect.cause,
            "run",
            args,
            WORKS,
            kind=suspect.kind,
            repair=suspect.repair,
        )
        self._conclusion = "\n".join(
            [*_refuted(tried), f"My next guess, to test: {suspect.cause}."]
        )
        sources = map(Acts(self._record).last_event, acts_in(steps))
        self._testing = hypotheses.add(self._record, idea, (self._message, *sources))
        self._trace = replace(self._trace, drawn_on=(*self._trace.drawn_on, self._testing))
        return ToolCall("run", args)

    def _by_code(
        self, seen: Sequence[Suspect], tried: Sequence[Weighed], every: Sequence[Weighed]
    ) -> Suspect | None:
        beliefs, done = hypotheses.beliefs(every), {each.hypothesis.claim for each in tried}
        open_ = [each for each in seen if each.repair and each.cause not in done]
        if len(tried) >= BY_CODE or _of_the_model(tried):
            return None
        return most_promising((each, beliefs.promise(each.kind, each.guess)) for each in open_)

    def _by_the_model(
        self,
        output: str,
        read: Mapping[str, str],
        seen: Sequence[Suspect],
        tried: Sequence[Weighed],
    ) -> Suspect | None:
        if len(_of_the_model(tried)) >= BY_THE_MODEL:
            return None
        failed = [each.hypothesis.repair for each in tried]
        notes = [f"Note: {each.cause}" for each in seen if not each.repair]
        notes += [f"This did not help: {each}" for each in failed]
        started, asked = time.perf_counter(), proposals.asking(self._command, output, read, notes)
        found, ending = proposals.proposed(self._carrier, asked)
        self._trace = replace(self._trace, choices=(*self._trace.choices, ending)).timed(started)
        return replace(found, repair="") if found and found.repair in failed else found

    def _to_copy(self, text: str) -> str:
        """The whole workspace or, if that is too large, what the command names in it.

        Nothing without a sandbox, since a mended command would then do its work in earnest.
        """
        tops = dict.fromkeys(word.partition("/")[0] for word in words_in(text))
        named = [each for each in tops if os.path.lexists(self._workspace / each)]
        for names in (["."], named) if sandbox.is_available() else ():
            files = (file for name in names for file in paths.files_under(self._workspace / name))
            sizes = [paths.size_of(file) for file in islice(files, COPY_FILES + 1)]
            if len(sizes) <= COPY_FILES and sum(sizes) <= COPY_BYTES:
                return " ".join(quote(f"{sandbox.ORIGINAL}/{name}") for name in names)
        return ""


def _of_the_model(tried: Sequence[Weighed]) -> list[Weighed]:
    return [each for each in tried if each.hypothesis.kind == PROPOSED]


def _trial(copied: str, repair: str, command: str) -> str:
    """The command must still fail on the copy before the repair, or that would prove nothing."""
    return (
        f"{ON_A_COPY}here=$PWD; cp -a {copied} .\n"
        f'it() {{ ( cd "$here"; {command}\n) > /dev/null 2>&1; }}\n'
        f"! it && {{ {repair}\ntrue; }} > /dev/null 2>&1 && it && echo {WORKS}"
    )


def _refuted(tried: Sequence[Weighed]) -> list[str]:
    return [
        f"On a copy, `{each.hypothesis.repair}` made no difference. [#{each.seq}]" for each in tried
    ]


def _confirmed(held: Weighed) -> str:
    repair = held.hypothesis.repair
    return (
        f"{held.hypothesis.claim}. [#{held.seq}]\n"
        f"On a copy of your files, it works after `{repair}`. Your own are not mended."
    )


def _unconfirmed(tried: Sequence[Weighed], last: Suspect | None, *, can_try: bool) -> str:
    """A repair can fail although its cause is right, so the model's first reading stands."""
    causes = [each.hypothesis.claim for each in _of_the_model(tried)] + [last.cause if last else ""]
    lines = [f"My best guess, not confirmed: {causes[0]}." if causes[0] else "I found no cause."]
    lines += _refuted(tried)
    if not can_try:
        lines.append("To try a repair needs the sandbox, and files that are small enough to copy.")
    return "\n".join(lines)
