"""Guesses at what a picture is for: that a thing which moves belongs at one that it resembles."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sagekin.lab.learners.things import Thing
from sagekin.lab.worlds.protocol import Move

Kind = tuple[int, int, int, int]
Step = tuple[int, int]
TWIN, SHAPE, FRAME, COLOUR = "its twin", "its shape", "a frame", "its colour"
GUESSES = {SHAPE: 1.0, FRAME: 0.8, TWIN: 0.6, COLOUR: 0.4}
MOST_ALIKE, SMALLEST, WIDEST, FRAME_MARGIN = 4, 4, 24, 6
PATIENCE = 25
"""The moves that a goal is given to come nearer."""
WON = 4
"""A factor on both, for a goal like one that has won a level."""


@dataclass(eq=False)
class Goal:
    mover: Kind
    likeness: str
    targets: tuple[Thing, ...]
    """As the level began, since they may be covered later. Empty for twins, which both move."""
    guess: float
    nearest: float = float("inf")
    idle: int = 0

    @property
    def gist(self) -> tuple[int, str, int]:
        """What it has in common with its like in another level."""
        return self.mover[0], self.likeness, self.targets[0].kind[0] if self.targets else -1

    def distance(self, movers: Sequence[Thing], step: Step = (0, 0)) -> float | None:
        """In pixels between middles, if the movers took that step. None if they are not seen."""
        if self.targets:
            return min((_apart(a, b, step) for a in movers for b in self.targets), default=None)
        return _apart(movers[0], movers[1], (0, 0)) if len(movers) == 2 else None


class Goals:
    """One is pursued at a time, until it is reached or stops coming nearer."""

    def __init__(self) -> None:
        self._winning: set[tuple[int, str, int]] = set()
        self.begin([])

    def begin(self, things: Sequence[Thing]) -> None:
        """A new level."""
        self._first, self._counts = things, Counter(each.kind for each in things)
        self._goals: dict[Kind, list[Goal]] = {}
        self._steps = defaultdict[tuple[Move, Kind], Counter[Step]](Counter)
        self.pursued: Goal | None = None

    def step_of(self, move: Move, kind: Kind) -> Step:
        seen = self._steps.get((move, kind))
        return seen.most_common(1)[0][0] if seen else (0, 0)

    def hidden(
        self,
        move: Move,
        before: Mapping[Kind, Sequence[Thing]],
        now: Mapping[Kind, Sequence[Thing]],
    ) -> dict[Kind, list[Thing]]:
        """Where the pursued mover must be, if it lies so on its target that it looks otherwise."""
        kind = self.pursued.mover if self.pursued else None
        if not kind or kind in now:
            return {}
        down, across = self.step_of(move, kind)
        things = before.get(kind, ())
        return {kind: [e._replace(top=e.top + down, left=e.left + across) for e in things]}

    def learn(
        self, move: Move, steps: Mapping[Thing, Step], now: Mapping[Kind, Sequence[Thing]]
    ) -> None:
        for thing, step in steps.items():
            self._steps[move, thing.kind][step] += 1
            if thing.kind not in self._goals:
                self._goals[thing.kind] = self._supposed(thing.kind)
        if self.pursued:
            self.pursued.idle += 1
        every = [goal for goals in self._goals.values() for goal in goals]
        for goal in every:
            if (far := goal.distance(now.get(goal.mover, ()))) is not None and far < goal.nearest:
                goal.nearest, goal.idle = far, 0
        open_ = (e for e in every if e.nearest > 1 and e.idle < PATIENCE * self._favour(e))
        self.pursued = max(open_, key=lambda each: each.guess * self._favour(each), default=None)

    def won(self, move: Move, before: Mapping[Kind, Sequence[Thing]]) -> None:
        """The next level hides the winning step, so it is imagined."""
        for kind, goals in self._goals.items():
            for goal in goals:
                far = goal.distance(before.get(kind, ()), self.step_of(move, kind))
                if far is not None and far <= (1 if goal.targets else 2 * max(kind[1:3])):
                    self._winning.add(goal.gist)

    def _favour(self, goal: Goal) -> float:
        return WON if goal.gist in self._winning else 1

    def _supposed(self, mover: Kind) -> list[Goal]:
        if not 0 < self._counts[mover] <= MOST_ALIKE or mover[3] < SMALLEST:
            return []
        goals = [Goal(mover, TWIN, (), GUESSES[TWIN])] * (self._counts[mover] == 2)
        for thing in self._first:
            count = self._counts[thing.kind]
            if count <= MOST_ALIKE and (likeness := _likeness(mover, thing.kind)):
                goals.append(Goal(mover, likeness, (thing,), GUESSES[likeness] / count))
        return goals


def _likeness(mover: Kind, other: Kind) -> str:
    (colour, height, width, _), (its_colour, its_height, its_width, its_area) = mover, other
    if mover == other or its_area < SMALLEST or max(*mover[1:3], *other[1:3]) > WIDEST:
        return ""
    if mover[1:] == other[1:]:
        return SHAPE
    margin = its_height - height
    if (
        0 < margin == its_width - width <= FRAME_MARGIN
        and its_area <= its_height * its_width - mover[3]
    ):
        return FRAME
    return COLOUR if colour == its_colour else ""


def _apart(one: Thing, other: Thing, step: Step) -> float:
    down = one.top + step[0] - other.top + (one.kind[1] - other.kind[1]) / 2
    across = one.left + step[1] - other.left + (one.kind[2] - other.kind[2]) / 2
    return abs(down) + abs(across)
