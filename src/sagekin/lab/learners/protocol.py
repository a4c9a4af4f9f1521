"""What the lab's loop needs from a learner of effects."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Protocol

from sagekin.lab.worlds.protocol import Move, Sight

Aim = Literal["learn", "win"]
"""To `learn` is to prefer the experiment that would teach most, while there is one."""


@dataclass(frozen=True)
class Finding:
    """An effect that is held to be so, with the steps that bore it out and those that did not."""

    condition: str
    effect: str
    held: int
    failed: int


class Learner(Protocol):
    def begin(self, sight: Sight) -> None:
        """A new episode."""

    def plan(self, aim: Aim) -> list[Move]:
        """Empty if it knows of nothing worth doing."""

    def observe(self, move: Move, sight: Sight, *, learn: bool) -> bool:
        """Whether that came out as it had predicted."""

    def findings(self) -> Iterable[Finding]: ...
