"""All that a learner is told of a world."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Move = tuple[int, ...]
"""An action's number, followed by x and y if it points at a place."""
Grid = NDArray[np.int64]


@dataclass(frozen=True)
class Sight:
    """`view` is a plain state, a grid of cells with channels, or a picture with none."""

    view: Hashable | Grid
    actions: tuple[int, ...]
    pointing: tuple[int, ...] = ()
    """Actions that take a place in the picture."""
    reward: float = 0.0
    won: bool = False
    ended: bool = False
    """By what was done, for better or worse."""
    cut: bool = False
    """By a time limit, which says nothing of the last move."""

    @property
    def key(self) -> Hashable:
        return self.view.tobytes() if isinstance(self.view, np.ndarray) else self.view


class World(Protocol):
    def reset(self, seed: int) -> Sight: ...

    def step(self, move: Move) -> Sight: ...

    def close(self) -> None: ...
