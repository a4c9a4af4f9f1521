"""What `serve` needs from any sensor, and the owner's choice of sensors."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Protocol

from sagekin.background.attention.observations import Observation

Emit = Callable[[Observation], object]
FOLDER, MAILBOX, CALENDAR = "folder", "mailbox", "calendar"
MAX_SENSORS = 200


class Sensor(Protocol):
    def run(self, emit: Emit, stop: threading.Event) -> None:
        """Report until `stop` is set, on a thread of its own. If it raises, it is run again."""


@dataclass(frozen=True)
class Sense:
    """A watched folder, a mailbox, a calendar, or a plugin's sensor and what it is made from."""

    KIND: ClassVar[str] = "sensor"
    kind: str
    target: str = ""
    order: int | None = None
    """The order that a folder is watched for, and ends with."""

    def __str__(self) -> str:
        return f"{self.kind}:{self.target}".removesuffix(":")


@dataclass(frozen=True)
class Comparison:
    """These sources measure the same thing, so each is a check on the others."""

    KIND: ClassVar[str] = "comparison"
    sources: tuple[str, ...]
