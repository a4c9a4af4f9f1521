"""Foreseeing where a move would lead, so that none is spent on a scene which has been seen."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping

from sagekin.lab.learners.goals import WIDEST, Kind, Step
from sagekin.lab.learners.things import Thing
from sagekin.lab.worlds.protocol import Move

Layout = frozenset[tuple[Kind, int, int]]
"""Where a scene's small things are. The ground around them changes shape with every step."""
REMEMBERED = 6


def layout_of(things: Iterable[Thing]) -> Layout:
    return frozenset(each[:3] for each in things if max(each.kind[1:3]) <= WIDEST)


class Foresight:
    """A move is expected to make a change that it has made before, or to shift what it shifted."""

    def __init__(self) -> None:
        self._seen: set[Layout] = set()
        self._changes = defaultdict[Move, deque[tuple[Layout, Layout]]](
            lambda: deque(maxlen=REMEMBERED)
        )
        self._shifts: dict[Move, dict[Kind, Step]] = {}

    def learn(self, move: Move, before: Layout, after: Layout, steps: Mapping[Thing, Step]) -> None:
        self._seen |= {before, after}
        if gone := before - after:
            self._changes[move].appendleft((gone, after - before))
        shifts = {thing.kind: step for thing, step in steps.items()}
        if gone and _shifted(before, shifts) == after:
            self._shifts[move] = shifts

    def leads_back(self, move: Move, layout: Layout) -> bool:
        for gone, come in self._changes.get(move, ()):
            if gone <= layout:
                return (layout - gone) | come in self._seen
        after = _shifted(layout, self._shifts[move]) if move in self._shifts else layout
        return after != layout and after in self._seen


def _shifted(layout: Layout, shifts: Mapping[Kind, Step]) -> Layout:
    steps = ((thing, shifts.get(thing[0], (0, 0))) for thing in layout)
    return frozenset(
        (kind, top + down, left + across) for (kind, top, left), (down, across) in steps
    )
