"""A turn of conversation: what the record keeps of it, and what a caller gets back."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar

from sagekin.background.errands import TUTOR, Errand
from sagekin.errors import InputError, ModelError
from sagekin.language import verbs
from sagekin.language.excerpts import excerpt
from sagekin.learning.policies import Estimate
from sagekin.learning.skills.skill import Skill
from sagekin.memory.evidence import Evidence
from sagekin.memory.notes import Note, Said
from sagekin.memory.recall import Hit
from sagekin.memory.specialists.orchestrator import Refinement
from sagekin.models import prompt
from sagekin.models.carriers.protocol import CarrierInfo, Ending, Message, Request
from sagekin.record import Event
from sagekin.tasks.course import Course
from sagekin.turn.steps import Step

PARTS = (
    *("memory", "facts", "skills", "salience", "trust", "specialists", "metabolism"),
    *("procedures", "demonstrations", "policies", "hypotheses", "notebook"),
)
REPLY_TOKENS = 512
NOTE_CHARACTERS = 800
WAITING, CHAT = "waiting", "chat"


@dataclass(frozen=True)
class Prefix:
    """The fixed start of a prompt, stored when it changes, for the replies that follow."""

    KIND: ClassVar[str] = "prefix"
    messages: tuple[Message, ...]


@dataclass(frozen=True)
class Recalled:
    seq: int
    how: str
    score: float | None
    judgement: float | None
    sent: bool


@dataclass(frozen=True, kw_only=True)
class Reply(Note):
    """Its event's parents are the message that it answers, then all else that the model saw."""

    KIND: ClassVar[str] = "reply"
    cites: tuple[int, ...]
    recalled: tuple[Recalled, ...]
    history: tuple[int, ...]
    without: tuple[str, ...]
    prefix: int
    messages: tuple[Message, ...]
    max_tokens: int
    system_sha256: str
    carrier: CarrierInfo
    ending: Ending
    model_seconds: float
    own_seconds: float
    offered: tuple[str, ...] = ()
    acts: tuple[int, ...] = ()
    skill: str | None = None
    """The name and sha256 of the skill that was loaded."""
    about: int | None = None
    """The earlier reply that a task's request refers to."""
    choices: tuple[Ending, ...] = ()
    """How each call that chose an act ended."""
    mode: str = "wake"
    energy: float | None = None
    refinements: tuple[Refinement, ...] = ()
    swayed: tuple[str, ...] = ()
    """What trust changed in this turn."""
    route: str = ""
    options: tuple[Estimate, ...] = ()
    learned: tuple[str, ...] = ()
    """The procedure or the precedents that it went by."""
    lent: int = 0
    """Messages from a client that were sent too, and are not kept."""


@dataclass(frozen=True)
class Usage:
    """The engine's counts. Cached tokens are part of the prompt's. One not given counts as 0."""

    model_calls: int
    prompt_tokens: int
    cached_tokens: int
    completion_tokens: int

    @classmethod
    def of(cls, endings: Sequence[Ending]) -> "Usage":
        return cls(
            len(endings),
            sum(ending.prompt_tokens or 0 for ending in endings),
            sum(ending.cached_tokens or 0 for ending in endings),
            sum(ending.completion_tokens or 0 for ending in endings),
        )


@dataclass(frozen=True)
class Action:
    seq: int
    tool: str
    args: dict[str, Any]
    status: str


@dataclass(frozen=True)
class Answer:
    """`sources` are the records that `cites` numbers.

    `finish` is `stop` for a whole reply, and `waiting` if its last act needs the owner.
    """

    seq: int
    answer: str
    cites: list[int]
    actions: list[Action]
    usage: Usage
    finish: str
    sources: list[Hit]


@dataclass(frozen=True)
class Exchange:
    """An earlier turn, short enough for a prompt. `seq` is the reply's."""

    seq: int
    asked: str
    answered: str
    cited: str
    """The text of the first record that it cited."""
    offered: tuple[str, ...]
    """The tools that it was offered, if it used any."""

    @property
    def note(self) -> str:
        asked, answered = (
            excerpt(text, (), NOTE_CHARACTERS) for text in (self.asked, self.answered)
        )
        return f"(Just before, I said: {asked}\nYou replied: {answered})"

    @property
    def messages(self) -> tuple[Message, Message]:
        return Message("user", prompt.plain(self.asked)), Message(
            "assistant", prompt.plain(self.answered)
        )


@dataclass(frozen=True)
class Channel:
    """The way that a message came in. The default is the owner's own chat."""

    name: str = CHAT
    peer: str | None = None
    """Another agent that speaks. Its words are never orders."""
    thread: str | None = None
    """The peer's name for the conversation."""
    history: Sequence[Message] | None = None
    """The conversation so far, from a client that keeps its own. None of it is stored."""
    cancelled: Callable[[], bool] = lambda: False
    """Once this holds, the reply ends as it does on Ctrl-C."""


@dataclass
class Turn:
    """What the steps of the loop hand to one another."""

    heard: Event
    said: Said
    without: frozenset[str]
    max_tokens: int
    must_yield: Callable[[], bool] | None = None
    """Set for background work, which gives the model up when this says so."""
    via: Channel = field(default_factory=Channel)
    follows: Event | None = None
    """Our reply with which a client's history ends."""
    lent: list[tuple[Message, Message]] = field(default_factory=list)
    """What the client's history has that we lack."""
    mode: str = "wake"
    energy: float | None = None
    order: int | None = None
    """The standing order that the message gave."""
    swayed: list[str] = field(default_factory=list)
    passed_over: set[str] = field(default_factory=set)
    refinements: list[Refinement] = field(default_factory=list)
    borne_out: tuple[int, ...] = ()
    """Records that a specialist found for the answer, after it was written."""
    warning: str = ""
    started: float = field(default_factory=time.perf_counter)
    history: list[Exchange] = field(default_factory=list)
    instructions: dict[int, str] = field(default_factory=dict)
    about: Exchange | None = None
    skill: tuple[int, Skill] | None = None
    """With the seq of the event that added it."""
    offered: list[str] = field(default_factory=list)
    pages: dict[str, int] = field(default_factory=dict)
    task: Course | None = None
    route: str = ""
    context: tuple[str, ...] = ()
    options: list[Estimate] = field(default_factory=list)
    procedure: int | None = None
    doubt: str = ""
    learned: list[str] = field(default_factory=list)
    recalled: list[Evidence] = field(default_factory=list)
    shown: list[Evidence] = field(default_factory=list)
    request: Request | None = None
    text: str = ""
    endings: list[Ending] = field(default_factory=list)
    model_seconds: float = 0.0
    failure: ModelError | None = None

    @property
    def steps(self) -> list[Step]:
        return self.task.steps if self.task else []

    @property
    def has_acted(self) -> bool:
        return bool(self.task and self.task.acts)

    @property
    def is_the_owners(self) -> bool:
        """Whether the owner is speaking, now and in person."""
        return (self.heard.kind, self.heard.origin) == (Said.KIND, "owner")

    @property
    def orders(self) -> str:
        """The owner's own words in it."""
        if isinstance(self.said, Errand):
            return self.said.orders
        return self.said.text * self.is_the_owners

    @property
    def is_all_orders(self) -> bool:
        return self.orders == self.said.text

    @property
    def stands_alone(self) -> bool:
        """Whether its words alone say what was wanted, so that it can serve as a precedent."""
        return self.is_all_orders and not (self.about or self.skill)

    @property
    def is_task(self) -> bool:
        """Not if tools were offered for a message that turned out to want only an answer."""
        return bool(self.task and (self.steps or verbs.changes_asked(self.said.text)))

    @property
    def is_lesson(self) -> bool:
        return self.heard.actor == TUTOR

    @property
    def given(self) -> list[int]:
        """The events whose words stand beside the message in the prompt."""
        seqs = [self.about.seq] if self.about and self.task else []
        seqs += [*self.task.drawn_on, *self.pages.values()] if self.task else []
        return seqs + ([self.skill[0]] if self.skill else [])

    @contextmanager
    def timing(self) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.model_seconds += time.perf_counter() - started


def checked_parts(without: Collection[str]) -> frozenset[str]:
    parts = frozenset([without] if isinstance(without, str) else without)
    if unknown := sorted(parts - set(PARTS)):
        raise InputError(f"There is no part {unknown[0]!r}. The parts are {', '.join(PARTS)}.")
    return parts


def said_in(event: Event) -> Said:
    return event.read(Errand if event.kind == Errand.KIND else Said)
