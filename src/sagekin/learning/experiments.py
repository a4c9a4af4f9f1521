"""Choosing the experiment that promises most, by what its kind has come to before.

Each kind stands for a hypothesis: that doing such a thing changes the outcome. The lab tries clicks
and steps in a picture by this, and an inquiry tries repairs of a failing command.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

Kind = TypeVar("Kind", bound=Hashable)
Trial = TypeVar("Trial")


@dataclass
class Belief:
    tries: float = 0
    changes: float = 0
    gains: float = 0
    """What those changes were worth, each from 0 to 1."""


class Beliefs(Generic[Kind]):
    def __init__(self) -> None:
        self._beliefs = defaultdict[Kind, Belief](Belief)

    def __getitem__(self, kind: Kind) -> Belief:
        return self._beliefs[kind]

    def note(self, kind: Kind, *, changed: bool, gain: float) -> None:
        belief = self._beliefs[kind]
        belief.tries += 1
        belief.changes += changed
        belief.gains += gain

    def promise(self, kind: Kind, guess: float) -> float:
        """The gain to expect. `guess` counts as one try, and what never works is soon given up."""
        belief = self._beliefs[kind]
        return float((belief.gains + guess) / (belief.tries + 1) ** (1 if belief.changes else 2))

    def fade(self, tries: float) -> None:
        """Each then counts as at most so many tries, for a world that may have changed."""
        for belief in self._beliefs.values():
            share = min(1.0, tries / max(1, belief.tries))
            belief.gains = share * (belief.gains + belief.changes) / 2
            belief.tries, belief.changes = share * belief.tries, share * belief.changes

    def borne_out(self) -> Iterator[tuple[Kind, int, int]]:
        """Each kind that has changed something, with its counts for and against."""
        for kind, belief in self._beliefs.items():
            if held := round(belief.changes):
                yield kind, held, round(belief.tries) - held


def most_promising(trials: Iterable[tuple[Trial, float]]) -> Trial | None:
    """The first of equals. None if none promises anything."""
    best, worth = max(trials, key=lambda each: each[1], default=(None, 0.0))
    return best if worth > 0 else None
