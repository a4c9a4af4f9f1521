"""What the lab's loop needs from a learner of effects."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields
from typing import Literal, Protocol, Self

from sagekin.lab.worlds.protocol import Move, Sight

Aim = Literal["learn", "win"]
"""To `learn` is to prefer the experiment that would teach most, while there is one."""


@dataclass(frozen=True)
class Mechanisms:
    """Each is true while it is on. Switching one off leaves the rest of the learner at work."""

    hypotheses: bool = True
    """Carrying what a move did in one situation over to others."""
    policies: bool = True
    """Choosing experiments by what they promise."""
    procedures: bool = True
    """Replaying the moves of a win."""
    planning: bool = True
    """Looking more than one move ahead."""
    movers: bool = True
    """Telling what moves by itself from what a move did."""
    gauges: bool = True
    body: bool = True
    goals: bool = True
    foresight: bool = True

    @classmethod
    def names(cls) -> list[str]:
        return [each.name for each in fields(cls)]

    @classmethod
    def without(cls, names: Collection[str]) -> Self:
        return cls(**{name: name not in names for name in cls.names()})


@dataclass(frozen=True)
class Finding:
    """An effect that is held to be so, with the steps that bore it out and those that did not."""

    condition: str
    effect: str
    held: int
    failed: int


class Learner(Protocol):
    @property
    def parts(self) -> tuple[str, ...]:
        """The mechanisms that it has."""

    def begin(self, sight: Sight) -> None:
        """A new episode."""

    def plan(self, aim: Aim) -> list[Move]:
        """Empty if it knows of nothing worth doing."""

    def observe(self, move: Move, sight: Sight, *, learn: bool) -> bool:
        """Whether that came out as it had predicted."""

    def findings(self) -> Iterable[Finding]: ...
