"""Having the model choose each act of a task, and knowing when to stop."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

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
from sagekin.tasks.course import Course
from sagekin.turn.plans import repairs, task_prompt

MAX_STEPS = 12
MAX_FAILURES = 3
CHOICE_TOKENS = 1024
"""Enough to write a page. A choice that is cut off is never acted on."""
RESULT_CHARACTERS = 1600
"""Of one result, for each 4,096 tokens of context."""
TEMPLATE_TOKENS = 8
SEARCH = "search_result"
_NAMES_A_FILE = re.compile(r"\w\.[a-z]")


class _StopError(Exception):
    """The task cannot usefully go on, for the reason given."""


@dataclass(frozen=True)
class Opening:
    """The owner's message, with `notes` on what it refers to."""

    text: str
    workspace: Path
    notes: Sequence[str] = ()
    instructions: Sequence[str] = ()
    example: task_prompt.Example | None = None


class Task(Course):
    def __init__(
        self, carrier: Carrier, profile: Profile, specs: Sequence[ToolSpec], opening: Opening
    ) -> None:
        """`specs` are the tools on offer. `search_result` among them waits until it is of use."""
        info = carrier.describe()
        super().__init__(info.model)
        self._carrier = carrier
        self._native = info.native_tools
        self._context = info.context
        self._offers = {s.name: Offer(s.name, s.description, s.parameters) for s in specs}
        self._wanted = content_terms(opening.text[:2000])
        if self._native:
            rules = task_prompt.NATIVE_RULES.format(name=profile.name, persona=profile.persona)
            self._prefix, others = prompt.demonstrated(rules, []), []
        else:
            known = task_prompt.DESCRIBED | {SEARCH}
            self._prefix = task_prompt.PREFIX
            others = [offer for name, offer in self._offers.items() if name not in known]
        asked = [] if self._native or others else verbs.changes_asked(opening.text)
        self._likely = [name for name in asked if name in self._offers]
        text = "\n".join([opening.text, *opening.notes])
        self._opening = task_prompt.opening(text, self._likely, others, opening.instructions)
        example = opening.example if info.context >= DEFAULT_CONTEXT else None
        likely = verbs.changes_asked(example.request) if example and self._likely else []
        self._example = example.messages(likely, native=self._native) if example else []
        self._given = opening
        self._may_retry = not self._native
        self._cut: set[int] = set()

    def choose(self) -> ToolCall | None:
        if self.steps and self.steps[-1].status not in {"done", "failed"}:
            return None
        try:
            return self._choose()
        except _StopError as why:
            self.stopped = str(why)
            return None

    def _choose(self) -> ToolCall | None:
        if sum(step.status == "failed" for step in self.steps) >= MAX_FAILURES:
            raise _StopError(f"{MAX_FAILURES} steps failed")
        call = self._ask_model()
        if not call and self._may_retry and self._has_only_looked():
            self._may_retry = False
            call = self._ask_model(without=task_prompt.DONE)
        if call and self._repeats(call) and self._may_retry:
            # Greedy decoding would repeat itself for ever, so the grammar rules that tool out.
            self._may_retry = False
            call = self._ask_model(without=call.name) if not self.steps[-1].changed else None
        if call and self._repeats(call):
            raise _StopError(f"it was repeating {call.name}, with nothing changed")
        if call and len(self.steps) >= MAX_STEPS:
            raise _StopError(f"it took {MAX_STEPS} steps")
        return call

    def upcoming(self) -> Request | None:
        limit = min(CHOICE_TOKENS, self._context // 4)
        messages = self._messages(limit)
        return Request(self._prefix, messages, limit) if messages else None

    def _ask_model(self, without: str = "") -> ToolCall | None:
        if not (request := self.upcoming()):
            raise _StopError("it does not fit the model's context")
        withheld = {without, "" if self._cut else SEARCH}
        offers = tuple(offer for name, offer in self._offers.items() if name not in withheld)
        if self._native:
            self.request = replace(request, tools=offers)
        else:
            grammar = task_prompt.grammar(offers, may_finish=without != task_prompt.DONE)
            self.request = replace(request, schema=grammar)
        reply, ending = prompt.deliver(self._carrier, self.request)
        self.endings.append(ending)
        if ending.finish != "stop":
            raise _StopError("the model's choice was cut off")
        given = self._given
        if self._native:
            self.said = "" if ending.call else reply.strip()
            return ending.call and repairs.with_files(ending.call, given.workspace)
        if not (call := task_prompt.chosen(reply)):
            return None
        call = repairs.requoted(repairs.with_files(call, given.workspace), self.steps)
        can_recall = "recall" in self._offers
        return repairs.look_first(
            call, given.text, self.steps, given.workspace, can_recall=can_recall
        )

    def _has_only_looked(self) -> bool:
        """As when it has sorted a file's lines, and not written them back."""
        looked = all(step.status == "done" and not step.is_deed for step in self.steps)
        return (
            bool(self._likely and self.steps)
            and looked
            and bool(_NAMES_A_FILE.search(self._given.text))
        )

    def _repeats(self, call: ToolCall) -> bool:
        for step in reversed(self.steps):
            if (step.call.name, step.call.args) == (call.name, call.args):
                return True
            if step.changed:
                break
        return False

    def objection(self, call: ToolCall) -> str:
        if call.name not in self._offers:
            return f"{call.name[:64]} is not on offer. Use one of: {', '.join(self._offers)}."
        partly_read = (self.steps[at].call for at in self._cut)
        if (
            call.name == "write_file"
            and ToolCall("read_file", {"path": call.args.get("path")}) in partly_read
        ):
            return "You saw only part of that file, so the rest would be lost. Use edit_file."
        return ""

    def closing(self, max_tokens: int) -> Request | None:
        last = self.steps[-1]
        if self._native or last.status != "done" or last.is_deed:
            return None
        max_tokens = min(max_tokens, self._context // 4)
        messages = self._messages(max_tokens)
        return (
            Request(self._prefix, messages + task_prompt.closing(), max_tokens)
            if messages
            else None
        )

    def _messages(self, reserved: int) -> tuple[Message, ...]:
        """The task so far, with results cut shorter until it fits. Empty if it cannot."""
        size = RESULT_CHARACTERS * max(self._context, 4096) // 4096
        tools = repr(self._offers) if self._native else ""
        while size >= 100 and len(self._opening.content) < 20 * self._context:
            messages = [*self._example, self._opening]
            for at, step in enumerate(self.steps):
                call = ToolCall(step.call.name, step.call.args, f"call{at:05}")
                messages += task_prompt.step(call, self._shown(at, size), native=self._native)
            whole = [*self._prefix, *messages]
            words = "\n".join(each.content or repr(each.call) for each in whole)
            cost = self._carrier.count(words + tools) + TEMPLATE_TOKENS * (len(whole) + 4)
            if cost + reserved <= self._context:
                return tuple(messages)
            size //= 2
        return ()

    def _shown(self, at: int, size: int) -> str:
        step = self.steps[at]
        text = step.text.strip("\n") if step.act and step.act.result else "(empty)"
        text = step.text if step.status != "done" else text
        if len(text) > size:
            self._cut.add(at)
            whole = f"(Part of {len(text):,} characters. {SEARCH} {{query}} finds more.)"
            text = f"{excerpt(text, self._wanted, size)}\n{whole}"
        return f"Failed: {text}" if step.status == "failed" else text
