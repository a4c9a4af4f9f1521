"""What enters the loop: a message that someone sends, or an errand that `serve` has queued."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from sagekin.memory.notes import Said
from sagekin.models.carriers.protocol import Message
from sagekin.record import Event

REPLY_TOKENS = 512
CHAT = "chat"
"""The owner's own way in. The thread of conversation 12 is `chat:12`."""
PAGE = "page"
"""A way in that always names its conversation, so that no other message falls into one."""
SENSOR, ORDER, TUTOR = "sensor", "order", "tutor"
"""Who can be behind an errand, beside a schedule."""


@dataclass(frozen=True, kw_only=True)
class Errand(Said):
    """Its event's first parent is its cause. It waits until a notification reports on it."""

    KIND: ClassVar[str] = "errand"
    asker: str
    orders: str = ""
    """The owner's own words in `text`. Tools and skills are chosen by these alone."""
    topic: str = ""
    """What to recall, if not the text."""
    salience: float = 0.5
    doubt: str = ""
    """Why its cause may be false."""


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
    piped: bool = False
    """The text came from another program, so several lines of it are taken as material."""
    incognito: bool = False
    """It is answered from memory, but nothing is done, and neither it nor the reply is kept."""


@dataclass(frozen=True)
class Incoming:
    """A message that is not in the record yet. With `new`, it starts a conversation."""

    text: str
    via: Channel = field(default_factory=Channel)
    new: bool = False
    max_tokens: int = REPLY_TOKENS
    attached: str = ""
    conversation: int | None = None
    """The one that it continues, if not the last."""
    id: str | None = None
    """One that comes again with the same id is kept once."""


def said_in(event: Event) -> Said:
    return event.read(Errand if event.kind == Errand.KIND else Said)
