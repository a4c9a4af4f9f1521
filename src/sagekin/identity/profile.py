"""What the owner may change about the agent while it stays the same agent."""

from dataclasses import dataclass
from typing import ClassVar

from sagekin.errors import InputError

MAX_NAME = 64
MAX_PERSONA = 2000


@dataclass(frozen=True)
class Profile:
    """The newest one in the record is in force."""

    KIND: ClassVar[str] = "profile"
    name: str = "Sagekin"
    persona: str = "You are warm, plain-spoken and brief."
    workspace: str | None = None

    def __post_init__(self) -> None:
        if not (self.name.strip() and self.name.isprintable() and len(self.name) <= MAX_NAME):
            raise InputError(f"A name is one line of 1 to {MAX_NAME} characters.")
        if len(self.persona) > MAX_PERSONA:
            raise InputError(
                f"The persona has {len(self.persona):,} characters; the limit is {MAX_PERSONA:,}, "
                "because every prompt holds it. Put the rest in a note."
            )


@dataclass(frozen=True)
class Identity:
    id: str
    name: str
    public_key: str
    born: str
    persona: str
    workspace: str
    lineage: tuple[str, ...]
    """The ids that it had before its key was rotated, oldest first."""
