"""What the owner may change about the agent while it stays the same agent."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar
from zoneinfo import ZoneInfo, available_timezones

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
    zone: str | None = None
    """The owner's time zone, if it is not the machine's."""

    def __post_init__(self) -> None:
        if not (self.name.strip() and self.name.isprintable() and len(self.name) <= MAX_NAME):
            raise InputError(f"A name is one line of 1 to {MAX_NAME} characters.")
        if len(self.persona) > MAX_PERSONA:
            raise InputError(
                f"The persona has {len(self.persona):,} characters; the limit is {MAX_PERSONA:,}, "
                "because every prompt holds it. Put the rest in a note."
            )

    def workspace_of(self, home: Path) -> Path:
        """Where acts happen. Until the owner chooses a folder, it is one beside the home."""
        return Path(self.workspace or f"{home.resolve()}-workspace")


def zone_named(name: str) -> ZoneInfo:
    """In any letter case, and by its city alone where that is clear."""
    sought = "/" + name.strip().replace(" ", "_").lower()
    found = [key for key in available_timezones() if f"/{key.lower()}".endswith(sought)]
    exact = [key for key in found if f"/{key.lower()}" == sought]
    if len(exact or found) != 1:
        raise InputError(f"{name[:80]!r} is not a time zone such as Europe/Berlin or UTC.")
    return ZoneInfo((exact or found)[0])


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
