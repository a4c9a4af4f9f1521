"""A reply: what the record keeps of it, and what a caller gets back."""

from dataclasses import dataclass
from typing import Any, ClassVar

from sagekin.language.intent import Meaning
from sagekin.learning.policies import Estimate
from sagekin.memory.notes import Note
from sagekin.memory.recall import Hit
from sagekin.memory.specialists.orchestrator import Refinement
from sagekin.models.carriers.protocol import CarrierInfo, Ending, Message, ToolCall, Usage

WAITING = "waiting"
"""How a reply finishes whose last act needs the owner."""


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
    """What trust changed in this turn, in words."""
    route: str = ""
    options: tuple[Estimate, ...] = ()
    learned: tuple[str, ...] = ()
    """The procedure or the precedents that it went by."""
    lent: int = 0
    """Messages from a client that were sent too, and are not kept."""
    meaning: Meaning | None = None
    """How the message was read, and how sure that was."""
    asking: str = ""
    """The tool that stopped the task to put a question to the owner, if one did."""
    withheld: tuple[str, ...] = ()
    """The model's sentences that claimed an act or retold an example, and were not shown."""
    written: int | None = None
    """How many characters at its start are the model's. Code wrote the rest. None if unknown."""
    retried: int | None = None
    """The earlier message that it answers afresh, since its own only put that one right."""
    read_as: str = ""
    """The message in plain words, if it was reworded."""
    rest: tuple[ToolCall, ...] = ()
    """The calls that are to follow the one that waits for the owner."""
    glossed_by: tuple[int, ...] = ()
    """The glosses, corrections, procedure or earlier reply that lent it those words."""
    news: str = ""
    """Its last lines, if they tell of a lesson. A model that saw them would say them again."""


@dataclass(frozen=True)
class Action:
    """The few fields of an `Act` that an answer lists."""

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
    asks: bool = False
    """Whether it ends in a question that the owner's next message should answer."""


@dataclass(frozen=True)
class Handed(Answer):
    """An answer that may call tools of the client's own, for the client to carry out."""

    calls: tuple[ToolCall, ...] = ()
