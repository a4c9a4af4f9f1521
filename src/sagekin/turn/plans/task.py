"""A task: the model chooses each call, until it is done or cannot usefully go on."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from sagekin.actions.tools.protocol import ToolSpec
from sagekin.language import verbs
from sagekin.language.excerpts import excerpt
from sagekin.language.words import content_terms
from sagekin.models import prompt
from sagekin.models.carriers.protocol import (
    DEFAULT_CONTEXT,
    Carrier,
    Message,
    Offer,
    Request,
    ToolCall,
)
from sagekin.record.identity.profile import Profile
from sagekin.turn.claims import RETOLD_CLAIM
from sagekin.turn.messages import REPLY_TOKENS
from sagekin.turn.plans import repairs, task_prompt
from sagekin.turn.plans.everyday.grounding import grounded
from sagekin.turn.plans.file_guide import GUIDE
from sagekin.turn.plans.protocol import Choice, Plan, Script, Trace
from sagekin.turn.steps import Step

MAX_STEPS = 12
MAX_FAILURES = 3
CHOICE_TOKENS = 1024
"""Enough to write a page. A choice that is cut off is never acted on."""
GLANCE_TOKENS = 128
RESULT_CHARACTERS = 1600
"""Of one result, for each 4,096 tokens of context."""
TEMPLATE_TOKENS = 8
TOOL_TOKENS = 20
SEARCH = "search_result"
_NAMES_A_FILE = re.compile(r"\w\.[a-z]")


class _StopError(Exception):
    """The task cannot usefully go on, for the reason given."""


@dataclass(frozen=True)
class Opening:
    """The owner's message, with `notes` on what it refers to."""

    text: str
    orders: str
    """The part of it that the owner wrote."""
    workspace: Path
    notes: Sequence[str] = ()
    instructions: Sequence[str] = ()
    example: task_prompt.Example | None = None
    max_tokens: int = REPLY_TOKENS
    spoken: str = ""
    """The message together with the turn that it refers to, if it does."""
    is_unlikely: bool = False
    """It does not seem to need a tool, so the model is given little room to ask for one."""


class TaskPlan(Plan):
    def __init__(
        self,
        trace: Trace,
        carrier: Carrier,
        profile: Profile,
        specs: Sequence[ToolSpec],
        opening: Opening,
    ) -> None:
        """`specs` are the tools on offer. `search_result` among them waits until it is of use."""
        info = carrier.describe()
        self._trace = replace(trace, chooser=info.model)
        self._carrier = carrier
        self._native = info.native_tools
        self._context = info.context
        self._offers = {s.name: Offer(s.name, s.description, s.parameters) for s in specs}
        self._wanted = content_terms(opening.text[:2000])
        if self._native:
            rules = task_prompt.NATIVE_RULES.format(name=profile.name, persona=profile.persona)
            self._prefix, others = prompt.demonstrated(rules, []), []
        else:
            self._prefix = GUIDE.prefix
            known = {*GUIDE.arguments, SEARCH}
            others = [offer for name, offer in self._offers.items() if name not in known]
            self._offers = {name: GUIDE.narrowed(each) for name, each in self._offers.items()}
        asked = [] if self._native or others else verbs.changes_asked(opening.orders)
        self._likely = [name for name in asked if name in self._offers]
        text = "\n".join([opening.text, *opening.notes])
        self._opening = task_prompt.opening(text, self._likely, others, opening.instructions)
        example = opening.example if info.context >= DEFAULT_CONTEXT else None
        likely = verbs.changes_asked(example.request) if example and self._likely else []
        self._example = example.messages(likely, native=self._native) if example else []
        self._given = opening
        self._may_retry = not self._native
        self._said = ""
        self._cut: set[int] = set()
        self._queued: list[ToolCall] = []
        """The calls that the model made beside the last one."""

    @property
    def trace(self) -> Trace:
        return self._trace

    def next_call(self, steps: Sequence[Step]) -> Choice | None:
        if steps and steps[-1].status not in {"done", "failed"}:
            return None
        if steps and steps[-1].asks:
            return None
        started, call = time.perf_counter(), None
        try:
            call = self._choose(steps)
        except _StopError as why:
            self._trace = replace(self._trace, stopped=str(why))
        finally:
            self._trace = self._trace.timed(started)
        if not call:
            return None
        trace, spoken = (
            self._trace,
            " ".join([self._given.spoken, *self._given.notes, *self._given.instructions]),
        )
        if not self._native and repairs.is_unmentioned(call, spoken, steps):
            trace = replace(
                trace, route=replace(trace.route, doubt="You did not mention that file.")
            )
        return Choice(call, trace, self._objection(call, steps))

    def reply(self, steps: Sequence[Step]) -> Script:
        """The model is asked for words only if the report does not say all that there is to say."""
        if self._native or steps[-1].status != "done" or steps[-1].speaks:
            return Script(self._trace, model_text=self._said)
        max_tokens = min(self._given.max_tokens, self._context // 4)
        if not (messages := self._messages(steps, max_tokens)):
            return Script(self._trace)
        request = Request(self._prefix, messages + task_prompt.closing(), max_tokens)
        # What it tells is from the results, which often speak of things done.
        return Script(self._trace, request=request, claim_limit=RETOLD_CLAIM)

    def first_prompt(self) -> Request | None:
        return self._next_prompt(())

    def _choose(self, steps: Sequence[Step]) -> ToolCall | None:
        if sum(step.status == "failed" for step in steps) >= MAX_FAILURES:
            raise _StopError(f"{MAX_FAILURES} steps failed")
        if self._queued and steps[-1].status == "done" and len(steps) < MAX_STEPS:
            return self._queued.pop(0)
        call = self._ask_model(steps)
        if not call and self._may_retry and self._has_only_looked(steps):
            self._may_retry = False
            call = self._ask_model(steps, without=task_prompt.DONE)
        if call and _repeats(call, steps) and self._may_retry:
            # Greedy decoding would repeat itself for ever, so the grammar rules that tool out.
            self._may_retry = False
            call = self._ask_model(steps, without=call.name) if not steps[-1].changed else None
        if call and _repeats(call, steps):
            raise _StopError(f"it was repeating {call.name}, with nothing changed")
        if call and len(steps) >= MAX_STEPS:
            raise _StopError(f"it took {MAX_STEPS} steps")
        return call

    def _next_prompt(self, steps: Sequence[Step]) -> Request | None:
        is_glance = self._given.is_unlikely and not steps
        limit = GLANCE_TOKENS if is_glance else min(CHOICE_TOKENS, self._context // 4)
        messages = self._messages(steps, limit)
        return Request(self._prefix, messages, limit) if messages else None

    def _ask_model(self, steps: Sequence[Step], without: str = "") -> ToolCall | None:
        if not (request := self._next_prompt(steps)):
            raise _StopError("it does not fit the model's context")
        withheld = {without, "" if self._cut else SEARCH}
        offers = tuple(offer for name, offer in self._offers.items() if name not in withheld)
        if self._native:
            request = replace(request, tools=offers)
        else:
            grammar = task_prompt.grammar(offers, may_finish=without != task_prompt.DONE)
            request = replace(request, schema=grammar)
        self._trace = replace(self._trace, request=request)
        reply, ending = prompt.deliver(self._carrier, request)
        self._trace = replace(self._trace, choices=(*self._trace.choices, ending))
        if ending.finish != "stop":
            if self._given.is_unlikely and not steps:
                return None
            raise _StopError("the model's choice was cut off")
        given = self._given
        if self._native:
            self._said = "" if ending.call else reply.strip()
            self._queued = [repairs.with_files(each, given.workspace) for each in ending.calls]
            return self._queued.pop(0) if self._queued else None
        if not (call := task_prompt.chosen(reply)):
            return None
        call = repairs.requoted(repairs.with_files(call, given.workspace), steps)
        if not any(step.status == "done" and not step.is_change for step in steps):
            call = grounded(call, given.spoken)
        call = repairs.sparing(
            repairs.located(call, given.orders, given.workspace), given.orders, steps
        )
        call = repairs.as_items(call, given.workspace)
        can_recall = "recall" in self._offers
        return repairs.look_first(call, given.orders, steps, given.workspace, can_recall=can_recall)

    def _has_only_looked(self, steps: Sequence[Step]) -> bool:
        """As when it has sorted a file's lines, and not written them back."""
        looked = all(step.status == "done" and not step.is_change for step in steps)
        return (
            bool(self._likely and steps)
            and looked
            and bool(_NAMES_A_FILE.search(self._given.orders))
        )

    def _objection(self, call: ToolCall, steps: Sequence[Step]) -> str:
        """Why the call is not worth putting to the gate, if so."""
        if call.name not in self._offers:
            return f"{call.name[:64]} is not on offer. Use one of: {', '.join(self._offers)}."
        partly_read = (steps[at].call for at in self._cut)
        if (
            call.name == "write_file"
            and ToolCall("read_file", {"path": call.args.get("path")}) in partly_read
        ):
            return "You saw only part of that file, so the rest would be lost. Use edit_file."
        return ""

    def _messages(self, steps: Sequence[Step], reserved: int) -> tuple[Message, ...]:
        """The task so far, with results cut shorter until it fits. Empty if it cannot."""
        size = RESULT_CHARACTERS * max(self._context, 4096) // 4096
        tools = sum(tokens_for(each) for each in self._offers.values() if self._native)
        while size >= 100 and len(self._opening.content) < 20 * self._context:
            messages = [*self._example, self._opening]
            for at, step in enumerate(steps):
                call = ToolCall(step.call.name, step.call.args, f"call{at:05}")
                messages += task_prompt.step(call, self._shown(step, at, size), native=self._native)
            whole = [*self._prefix, *messages]
            words = "\n".join(each.content or repr(each.call) for each in whole)
            cost = self._carrier.count(words) + tools + TEMPLATE_TOKENS * (len(whole) + 4)
            if cost + reserved <= self._context:
                return tuple(messages)
            size //= 2
        return ()

    def _shown(self, step: Step, at: int, size: int) -> str:
        text = step.text.strip("\n") if step.act and step.act.result else "(empty)"
        text = step.text if step.status != "done" else text
        if len(text) > size:
            self._cut.add(at)
            whole = f"(Part of {len(text):,} characters. {SEARCH} {{query}} finds more.)"
            text = f"{excerpt(text, self._wanted, size)}\n{whole}"
        return f"Failed: {text}" if step.status == "failed" else text


def tokens_for(tool: Offer | ToolSpec) -> int:
    """About what it takes to describe it to a model with native tool calls."""
    return (
        len(msgspec.json.encode([tool.name, tool.description, tool.parameters])) // 4 + TOOL_TOKENS
    )


def _repeats(call: ToolCall, steps: Sequence[Step]) -> bool:
    for step in reversed(steps):
        if (step.call.name, step.call.args) == (call.name, call.args):
            return True
        if step.changed:
            break
    return False
