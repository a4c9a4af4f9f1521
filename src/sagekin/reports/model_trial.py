"""Replaying the agent's own checked cases on another model. Nothing is carried out."""

import json
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, zip_longest
from pathlib import Path, PurePath

from sagekin.actions.acts import Acts
from sagekin.actions.tools.protocol import ToolSpec
from sagekin.errors import InputError
from sagekin.language.refusals import declines
from sagekin.language.words import content_terms
from sagekin.learning import feedback
from sagekin.learning.feedback import Feedback
from sagekin.learning.skills import cases
from sagekin.learning.skills.cases import CASES, Case, Gain
from sagekin.learning.skills.shelf import Shelf
from sagekin.memory.notes import Said
from sagekin.memory.recall import Recall
from sagekin.models import prompt
from sagekin.models.carriers.choice import ModelChoice
from sagekin.models.carriers.protocol import Carrier, ContextOverflowError, Request, ToolCall
from sagekin.models.meter import Metered
from sagekin.models.pool import ModelPool
from sagekin.record import Event, Record
from sagekin.record.home import Home
from sagekin.turn.messages import said_in
from sagekin.turn.plans.protocol import Trace
from sagekin.turn.plans.task import Opening, TaskPlan
from sagekin.turn.replies import Prefix, Reply
from sagekin.turn.steps import Step

REPLIES_READ = 2000
ANSWER_TOKENS = 256


@dataclass(frozen=True)
class _Case:
    kind: str
    question: str
    run: Callable[[Carrier], str]
    passes: Callable[[str], bool]
    given: tuple[str, str] | None = None
    """The model that answered it at the time, and its answer."""


@dataclass(frozen=True)
class Compared:
    kind: str
    question: str
    current: str
    candidate: str
    current_passes: bool
    candidate_passes: bool


@dataclass(frozen=True)
class ModelTrial:
    """`seconds` is the candidate's time for a case, on average. With no cases, `gain` is None."""

    current: str
    candidate: str
    cases: list[Compared]
    gain: Gain | None
    seconds: float


@dataclass(frozen=True)
class Examiner:
    home: Home
    index: Recall
    models: ModelPool
    specs: Callable[[], Sequence[ToolSpec]]

    def examine(
        self, candidate: ModelChoice | Carrier, most: int, on_case: Callable[[], object]
    ) -> ModelTrial:
        """The newest answers, tasks and skill cases take turns, up to `most` in all."""
        if not isinstance(candidate, ModelChoice):
            return self._compare(candidate, _cases(self, most), on_case)
        choice = candidate.checked()
        if not _cases(self, 1):
            return ModelTrial(self.models.chosen().spec, choice.spec, [], None, 0.0)
        with (
            tempfile.TemporaryDirectory() as scratch,
            closing(choice.open(Path(scratch), self.home)) as given,
        ):
            return self._compare(given, _cases(self, most), on_case)

    def _compare(
        self, candidate: Carrier, chosen: Sequence[_Case], on_case: Callable[[], object]
    ) -> ModelTrial:
        name, started, theirs = candidate.describe().model, time.perf_counter(), []
        for case in chosen:
            theirs.append(_answer(case, Metered(candidate, self.home.record)))
            on_case()
        seconds = round((time.perf_counter() - started) / max(1, len(chosen)), 2)
        current, compared = self.models.carrier().describe().model, []
        for case, answer in zip(chosen, theirs, strict=True):
            model, ours = case.given or ("", "")
            ours = ours if model == current else _answer(case, self.models.metered())
            marks = case.passes(ours), case.passes(answer)
            compared.append(Compared(case.kind, case.question, ours, answer, *marks))
        before, after = [c.current_passes for c in compared], [c.candidate_passes for c in compared]
        gain = Gain.between(before, after) if compared else None
        return ModelTrial(current, name, compared, gain, seconds)


def _answer(case: _Case, carrier: Carrier) -> str:
    try:
        return case.run(carrier)
    except ContextOverflowError:
        return ""


def _cases(examiner: Examiner, most: int) -> list[_Case]:
    record = examiner.home.record
    judged = {e.seq: given.read(Feedback) for e, given in feedback.verdicts(record, Reply.KIND)}
    replies = [
        (event, judged.get(event.seq))
        for event in reversed(record.last(REPLIES_READ, Reply.KIND))
        if event.body and record.event(event.parents[0]).kind == Said.KIND
    ]
    answers = filter(None, (_answered(examiner, *each) for each in replies))
    tasks = filter(None, (_done(examiner, *each) for each in replies))
    in_turn = chain.from_iterable(zip_longest(answers, tasks, _of_skills(examiner.home.record)))
    return list(islice(_distinct(filter(None, in_turn)), most))


def _distinct(found: Iterator[_Case]) -> Iterator[_Case]:
    seen = set()
    for case in found:
        if case.question not in seen:
            seen.add(case.question)
            yield case


def _reply_to(request: Request, carrier: Carrier) -> str:
    return prompt.deliver(carrier, request)[0].strip()


def _answered(examiner: Examiner, event: Event, verdict: Feedback | None) -> _Case | None:
    """It is sent the same prompt, so the two models are given the same evidence."""
    record, reply = examiner.home.record, event.read(Reply)
    prefix, question = record.event(reply.prefix), said_in(record.event(event.parents[0])).text
    if reply.acts or not (reply.messages and prefix.body) or reply.ending.finish != "stop":
        return None
    cited = [hit.text for hit in examiner.index.hits(dict.fromkeys(reply.cites, 0.0))]
    if not (passes := _check(question, reply, cited, verdict)):
        return None
    request = Request(prefix.read(Prefix).messages, reply.messages, ANSWER_TOKENS)
    given = (reply.carrier.model, reply.text)
    return _Case("answer", question, partial(_reply_to, request), passes, given)


def _check(
    question: str, reply: Reply, cited: Sequence[str], verdict: Feedback | None
) -> Callable[[str], bool] | None:
    """By the words quoted in the owner's feedback, or else those that the citations bear out."""
    with suppress(InputError):
        return Case.observed(question, verdict.note if verdict else "", (), ()).passes
    if (verdict and not verdict.good) or any(each.doubts for each in reply.refinements):
        return None
    if declines(reply.text):
        return (lambda answer: declines(answer)) if verdict else None
    supported = set(content_terms(reply.text)) & set(content_terms(" ".join(cited)))
    if not (wanted := supported - set(content_terms(question))):
        return None
    return lambda answer: 2 * len(wanted.intersection(content_terms(answer))) > len(wanted)


def _done(examiner: Examiner, event: Event, verdict: Feedback | None) -> _Case | None:
    """The last change of a task that the owner approved or praised, given the steps before it."""
    reply, asked = event.read(Reply), examiner.home.record.event(event.parents[0])
    steps = (
        [Step.of(act) for act in Acts(examiner.home.record).of_task(asked.seq)]
        if reply.acts
        else []
    )
    approved = any(step.act and step.act.approval for step in steps)
    if not (steps and (verdict.good if verdict else approved)) or reply.about or reply.skill:
        return None
    if steps[-1].status != "done" or not steps[-1].changed:
        return None
    question, last = said_in(asked).text, _spelled(steps[-1].call)
    specs = [spec for spec in examiner.specs() if spec.name in reply.offered]

    def run(carrier: Carrier) -> str:
        # An empty workspace, since the files are no longer as they were.
        with tempfile.TemporaryDirectory() as empty:
            opening = Opening(question, question, Path(empty))
            task = TaskPlan(Trace("task"), carrier, examiner.home.profile(), specs, opening)
            return _spelled(choice.call) if (choice := task.next_call(steps[:-1])) else "(no act)"

    return _Case("task", question, run, last.__eq__, (reply.carrier.model, last))


def _spelled(call: ToolCall) -> str:
    """Alike for two calls that differ only in the spelling of a path, or in outer white space."""
    args = {
        name: str(PurePath(value)) if name in {"path", "source", "target"} else value.strip()
        for name, value in call.args.items()
        if isinstance(value, str)
    }
    return f"{call.name} {json.dumps(call.args | args, ensure_ascii=False, sort_keys=True)}"


def _of_skills(record: Record) -> Iterator[_Case]:
    for skill in Shelf(record).readable().values():
        for case in cases.read(skill.folder / CASES):
            request = Request((), cases.messages(skill.body, case.question), ANSWER_TOKENS)
            run = partial(_reply_to, request)
            yield _Case(f"skill {skill.name}", case.question, run, case.passes)
