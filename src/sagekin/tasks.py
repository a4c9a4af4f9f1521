"""A request that takes tools: choosing each act, knowing when to stop, and saying what was done."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sagekin.governance.acts import Act
from sagekin.identity.profile import Profile
from sagekin.memory.excerpts import excerpt
from sagekin.memory.words import content_terms
from sagekin.reasoning import choosing, prompt
from sagekin.reasoning.carriers.protocol import Carrier, Ending, Message, Offer, Request, ToolCall
from sagekin.tools.protocol import ToolSpec

MAX_STEPS = 12
MAX_FAILURES = 3
CHOICE_TOKENS = 1024
"""Enough to write a page. A choice that is cut off is never acted on."""
RESULT_CHARACTERS = 1600
"""Of one result, for each 4,096 tokens of context."""
TEMPLATE_TOKENS = 8
SEARCH = "search_result"
_CLAIMS = re.compile(
    r"(?:^|[.!]\s+|\bI(?:'ve| have)? |\b(?:has|have) been |\b(?:is|are) now )(?:just |now |also )?"
    r"(?:saved|wr[oi]t\w+|created|deleted|removed|moved|renamed|copied|edited|updated|appended"
    r"|added|ran|sent)\b",
    re.I,
)


class _StopError(Exception):
    """The task cannot usefully go on, for the reason given."""


@dataclass(frozen=True)
class Step:
    """`act` is None for a call that never reached the gate, for the reason in `refusal`."""

    call: ToolCall
    act: Act | None = None
    refusal: str = ""

    @classmethod
    def of(cls, act: Act) -> "Step":
        return cls(ToolCall(act.tool, act.args), act)

    @property
    def status(self) -> str:
        return self.act.status if self.act else "failed"

    @property
    def text(self) -> str:
        return (self.act.result or self.act.reason) if self.act else self.refusal

    @property
    def effects(self) -> set[str]:
        decision = self.act.decision if self.act else None
        return {target.effect for target in decision.targets} if decision else set()

    @property
    def changed(self) -> bool:
        """Whether the world may be different after it."""
        if self.act and self.act.outcome and self.effects & {"write", "delete"}:
            return bool(self.act.outcome.changes)
        return self.status == "done" and bool(self.effects & {"command", "outward"})

    @property
    def is_deed(self) -> bool:
        """Its result says what was done, rather than bringing something to read."""
        return bool(self.effects & {"write", "delete"}) or self.call.name in {"remember", "remind"}


@dataclass(frozen=True)
class Opening:
    """The owner's message, with `notes` on what it refers to."""

    text: str
    notes: Sequence[str] = ()
    instructions: Sequence[str] = ()


class Task:
    def __init__(
        self, carrier: Carrier, profile: Profile, specs: Sequence[ToolSpec], opening: Opening
    ) -> None:
        """`specs` are the tools on offer. `search_result` among them waits until it is of use."""
        info = carrier.describe()
        self._carrier = carrier
        self._native = info.native_tools
        self._context = info.context
        self._offers = {s.name: Offer(s.name, s.description, s.parameters) for s in specs}
        self._wanted = content_terms(opening.text[:2000])
        if self._native:
            rules = choosing.NATIVE_RULES.format(name=profile.name, persona=profile.persona)
            self._prefix, others = prompt.demonstrated(rules, []), []
        else:
            known = choosing.DESCRIBED | {SEARCH}
            self._prefix = choosing.PREFIX
            others = [offer for name, offer in self._offers.items() if name not in known]
        text = "\n".join([opening.text, *opening.notes])
        self._opening = choosing.opening(text, others, opening.instructions)
        self._cut: set[int] = set()
        self.steps: list[Step] = []
        self.endings: list[Ending] = []
        self.request: Request | None = None
        self.said = ""
        """The words of a model that ends a task with its answer."""
        self.stopped = ""

    @property
    def acts(self) -> list[Act]:
        return [step.act for step in self.steps if step.act]

    def choose(self) -> ToolCall | None:
        """The next call, or None when the task is finished, paused or stopped."""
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
        if not (messages := self._messages(min(CHOICE_TOKENS, self._context // 4))):
            raise _StopError("it does not fit the model's context")
        offers = [each for name, each in self._offers.items() if name != SEARCH or self._cut]
        self.request = Request(
            self._prefix,
            messages,
            min(CHOICE_TOKENS, self._context // 4),
            None if self._native else choosing.grammar(offers),
            tuple(offers) if self._native else (),
        )
        pieces: list[str] = []
        self.endings.append(ending := self._carrier.generate(self.request, pieces.append))
        if ending.finish != "stop":
            raise _StopError("the model's choice was cut off")
        if not self._native:
            return self._checked(choosing.chosen("".join(pieces)))
        self.said = "" if ending.call else prompt.restored("".join(pieces)).strip()
        return self._checked(ending.call)

    def _checked(self, call: ToolCall | None) -> ToolCall | None:
        if call is None:
            return None
        if len(self.steps) >= MAX_STEPS:
            raise _StopError(f"it took {MAX_STEPS} steps")
        for at, step in reversed(list(enumerate(self.steps))):
            if (step.call.name, step.call.args) == (call.name, call.args):
                if not any(later.changed for later in self.steps[at + 1 :]):
                    raise _StopError(f"it was repeating {call.name}, with nothing changed")
                break
        return call

    def objection(self, call: ToolCall) -> str:
        """Why the call is not worth putting to the gate, if so."""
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
        """A request for the answer in words, unless the report says all that there is to say."""
        last = self.steps[-1]
        if self._native or last.status != "done" or last.is_deed:
            return None
        max_tokens = min(max_tokens, self._context // 4)
        messages = self._messages(max_tokens)
        return (
            Request(self._prefix, messages + choosing.closing(), max_tokens) if messages else None
        )

    def _messages(self, reserved: int) -> tuple[Message, ...]:
        """The task so far, with results cut shorter until it fits. Empty if it cannot."""
        size = RESULT_CHARACTERS * max(self._context, 4096) // 4096
        tools = repr(self._offers) if self._native else ""
        while size >= 100 and len(self._opening.content) < 20 * self._context:
            messages = [self._opening]
            for at, step in enumerate(self.steps):
                call = ToolCall(step.call.name, step.call.args, f"call{at:05}")
                messages += choosing.step(call, self._shown(at, size), native=self._native)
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


def report(steps: Sequence[Step], stopped: str, said: str, *, about_acts: bool) -> str:
    """What was done, from witnessed outcomes alone. `said` is only checked against them."""
    lines = [_line(step) for at, step in enumerate(steps) if _is_news(step, steps[at + 1 :])]
    if stopped:
        lines.append(f"Stopped, because {stopped}.")
    did = any(step.changed or (step.is_deed and step.status == "done") for step in steps)
    waiting = any(step.status == "pending" for step in steps)
    if not (did or waiting) and (lines or (about_acts and _CLAIMS.search(said))):
        lines.append("Nothing was written or changed.")
    return "\n".join(lines)


def _is_news(step: Step, later: Sequence[Step]) -> bool:
    """A read is not, and nor is a failure that another try of the same tool made good."""
    if step.status == "failed" and not step.changed:
        return not any(each.call.name == step.call.name and each.status == "done" for each in later)
    return step.is_deed or step.changed or step.status != "done"


def _line(step: Step) -> str:
    text = " ".join(step.text[:600].split())
    values = (" ".join(str(value)[:100].split()) for value in list(step.call.args.values())[:1])
    what = " ".join([step.call.name[:64], *values])
    if step.act and step.status == "done":
        return f"{text} [#{step.act.seq}]" if step.is_deed else f"Did {what} [#{step.act.seq}]"
    if not step.act or step.status == "failed":
        return f"Failed: {what}. {text[-200:]}"
    label = {"pending": "Waiting for you"}.get(step.status, step.status.capitalize())
    return f"{label}: {what}. {step.act.reason} {step.act.advice}".strip()
