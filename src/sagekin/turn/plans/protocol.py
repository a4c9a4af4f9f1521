"""What the loop needs from any plan, and the values that a plan hands back."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, Self

from sagekin.errors import ModelError
from sagekin.language import verbs
from sagekin.learning.routes import Route
from sagekin.memory.evidence import Evidence
from sagekin.models.carriers.protocol import Carrier, Ending, Request, ToolCall
from sagekin.turn.context import Findings, Review
from sagekin.turn.conversation import Exchange
from sagekin.turn.reading import Reading
from sagekin.turn.steps import Step

Carriers = Callable[[Route], Carrier]
"""Gives the language model that a route calls for."""


@dataclass(frozen=True)
class Trace:
    """How a plan has gone about a message so far. It is kept with the reply, for `why`."""

    plan: str
    offered: tuple[str, ...] = ()
    route: Route = field(default_factory=Route)
    needs_model: bool = True
    """False for a plan that must work with no language model loaded."""
    chooser: str = ""
    """The name of the model that chooses its acts, if one does."""
    procedure: int | None = None
    drawn_on: tuple[int, ...] = ()
    """The events that its choices come from, beside the message and the results."""
    quoted: tuple[int, ...] = ()
    """The events that its reply quotes, if code writes that."""
    learned: tuple[str, ...] = ()
    """The procedure or the precedents that it went by, in words."""
    request: Request | None = None
    """The prompt of the model's last choice."""
    choices: tuple[Ending, ...] = ()
    model_seconds: float = 0.0
    stopped: str = ""
    """Why it stopped before it was finished, if it did."""
    gave_way: str = ""
    """Why another plan should take over from here, if so."""

    def timed(self, started: float) -> Self:
        """With the time since `started` counted as the model's."""
        return replace(self, model_seconds=self.model_seconds + time.perf_counter() - started)

    def is_task(self, reading: Reading, steps: Sequence[Step]) -> bool:
        """Not if tools were offered for a message that turned out to want only an answer."""
        return bool(self.offered and (steps or verbs.changes_asked(reading.heard.owners_words)))

    def sources(self, reading: Reading) -> list[int]:
        """The events whose words stand beside the message in a prompt."""
        about = [reading.about.seq] if reading.about else []
        for_tools = [*about, *reading.heard.builds_on, *self.drawn_on]
        return (for_tools if self.offered else []) + ([reading.skill.seq] if reading.skill else [])


@dataclass(frozen=True)
class Choice:
    """A call that a plan wants made. With an `objection`, it fails without reaching the gate."""

    call: ToolCall
    trace: Trace
    objection: str = ""
    unused: tuple[int, ...] = ()
    """Events that the model was shown, and that lent the call no words."""
    saw_results: bool = True
    """False if it was chosen before the steps ahead of it ran, so that they cannot taint it."""
    is_a_question: bool = False
    """Whether the objection is one, for the owner."""


@dataclass(frozen=True)
class Script:
    """What is to be said: fixed `text`, or the model's reply to a `request`."""

    trace: Trace
    text: str = ""
    request: Request | None = None
    further: tuple[Request, ...] = ()
    """For the later parts of a text that is too long for one request."""
    cites: tuple[int, ...] = ()
    """The records that a `statement` lists."""
    model_text: str = ""
    """What the model has written already. It is checked for claims, as a reply is."""
    statement: str = ""
    """Words of the agent's own, which are put into the owner's language."""
    not_done: tuple[str, ...] = ()
    """The parts of the request that it did not carry out."""
    rest: tuple[ToolCall, ...] = ()
    """The calls that are to follow the one that waits for the owner."""
    told: int = 0
    """Its `text` tells of so many of the first steps, which the report then leaves out."""
    is_writing: bool = False
    """The reply is a piece of writing, whose "I" need not be the agent."""
    claim_limit: float = 0.5
    example_names: frozenset[str] = frozenset()
    """The names in the prompt's examples. A sentence with one is not about the owner."""
    findings: Findings = field(default_factory=Findings)
    shown: tuple[Evidence, ...] = ()
    """The evidence that fitted into the request."""
    history: tuple[Exchange, ...] | None = None
    """The earlier turns that fitted. None if the request is not part of the conversation."""
    lent: int = 0
    """How many of the request's first messages are a client's own."""
    review: Callable[[str], Review] = lambda answer: Review()
    halted_by: KeyboardInterrupt | ModelError | None = None


class Plan(Protocol):
    """One way to handle a message. The loop asks it for calls until it has none, then for a reply.

    Making one records nothing and generates no text, so that a preview can make one too. Once it is
    asked for calls, it may keep state, and may record what needs no gate, such as a hypothesis.
    """

    @property
    def trace(self) -> Trace: ...

    def next_call(self, steps: Sequence[Step]) -> Choice | None:
        """None when it is finished, stopped, or waiting for the owner."""
        return None

    def reply(self, steps: Sequence[Step]) -> Script: ...

    def first_prompt(self) -> Request | None:
        """What it would send the model first, for reading ahead."""
        return None
