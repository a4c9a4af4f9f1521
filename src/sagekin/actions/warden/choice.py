"""Which warden an agent answers to."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class WardenChoice:
    """The newest one in the record is in force. With no socket, the agent has its own gate."""

    KIND: ClassVar[str] = "warden"
    socket: str | None = None
    public_key: str = ""
