"""For pictures: a map of the scenes reached, and beliefs on which kinds of move change one."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sagekin.lab.learners.protocol import Aim, Finding
from sagekin.lab.learners.things import Gait, Gauges, Picture, Thing, gap, things_in
from sagekin.lab.worlds.protocol import Move, Sight

# Tuned on the first 12 public games of ARC-AGI-3. None of them matters much.
SCENES_WEIGHED = 400
DISTANCE = 0.2
"""What each step towards an experiment takes from its worth."""
STALE = 0.2
"""The worth of a scene that shows no thing in a new place."""
REVISIT, PULL, WINNING = 0.2, 8.0, 3.0
"""Factors for a step to where the body has been, one to a rare thing, and a kind that has won."""
RARE = 4
UNLIKELY = 0.3
"""The first guess for a click on a speck or on an expanse."""
CARRIED = 3
"""A belief enters the next level as this many tries. What did nothing may do something there."""
CLICK, STEP, ACTION = "a click on colour", "a step onto colours", "action"


class _Kind(NamedTuple):
    how: str
    colours: tuple[int, ...]
    size: tuple[int, ...] = ()


class _Option(NamedTuple):
    move: Move
    kind: _Kind
    place: Thing | None = None
    """Where it would take the body."""


@dataclass(eq=False)
class _Scene:
    picture: Picture
    sight: Sight
    things: list[Thing]
    fresh: bool
    tried: dict[Move, "_Scene | None"] = field(default_factory=dict)
    """None is a loss."""
    options: list[_Option] | None = None


@dataclass
class _Belief:
    tries: float = 0
    changes: float = 0
    news: float = 0
    wins: int = 0


class _Level:
    """The scenes of one level, drawn from the steps taken in it. An empty move is a restart."""

    def __init__(self, steps: list[tuple[Move, Sight]], gauges: Gauges, gait: Gait) -> None:
        self.steps: list[tuple[Move, Sight]] = []
        self.scenes: dict[bytes, _Scene] = {}
        self.visited: set[tuple[int, int]] = set()
        self.touched: set[Thing] = set()
        self._placed: set[Thing] = set()
        self._gauges, self._gait = gauges, gait
        self.now = self._scene(steps[0][1])
        for move, sight in steps:
            self.go(move, sight)

    def go(self, move: Move, sight: Sight) -> None:
        before, self.now = self.now, self._scene(sight)
        self.steps.append((move, sight))
        if move:
            before.tried[move] = self.now
        if body := self._gait.body_in(self.now.things):
            self.visited.add((body.top, body.left))
            self.touched.update(each for each in self.now.things if not gap(body, each))

    def _scene(self, sight: Sight) -> _Scene:
        picture = np.where(self._gauges.mask, -1, np.asarray(sight.view)).astype(np.int8)
        if (key := picture.tobytes()) not in self.scenes:
            things = things_in(picture)
            self.scenes[key] = _Scene(picture, sight, things, not self._placed.issuperset(things))
            self._placed.update(things)
        return self.scenes[key]


class PictureLearner:
    def __init__(self, first: Sight) -> None:
        self._gauges, self._gait = Gauges(np.asarray(first.view).shape), Gait()
        self._beliefs = defaultdict[_Kind, _Belief](_Belief)
        self._level = _Level([((), first)], self._gauges, self._gait)
        self._idle = Counter[_Option]()
        """How often the very same move did nothing, in other scenes of this level."""
        self._excused: set[tuple[_Scene, Move]] = set()
        self._age = self._oldest = 0

    def begin(self, sight: Sight) -> None:
        self._age = 0
        self._level.go((), sight)

    def plan(self, aim: Aim) -> list[Move]:
        """No goal is known before it is reached, so every plan is an experiment."""
        queue, seen = deque([(self._level.now, list[Move]())]), {self._level.now}
        best, worth, weighed, lures = list[Move](), 0.0, 0, self._lures()
        values: dict[_Option, float] = {}
        while queue and weighed < SCENES_WEIGHED and aim == "learn":
            scene, path = queue.popleft()
            options = [each for each in self._options(scene) if each.move not in scene.tried]
            weighed += bool(options)
            share = (1 if scene.fresh else STALE) / (1 + DISTANCE * len(path))
            for option in options:
                if option not in values:
                    values[option] = self._value(option, lures)
                if share * values[option] > worth:
                    best, worth = [*path, option.move], share * values[option]
            for move, after in scene.tried.items():
                if after and after not in seen:
                    seen.add(after)
                    queue.append((after, [*path, move]))
        return best

    def observe(self, move: Move, sight: Sight, *, learn: bool) -> bool:
        level, before, self._age = self._level, self._level.now, self._age + 1
        option = next((each for each in self._options(before) if each.move == move), None)
        kinds = {option.kind, option.kind._replace(size=())} if option else set()
        beliefs = [self._beliefs[kind] for kind in kinds]
        if sight.reward > 0:
            self._won(beliefs, sight)
        elif sight.ended:
            self._lost(move)
        elif self._gauges.learn(np.asarray(level.steps[-1][1].view), np.asarray(sight.view)):
            self._level = _Level([*level.steps, (move, sight)], self._gauges, self._gait)
        else:
            known, expected = len(level.scenes), before.tried.get(move)
            level.go(move, sight)
            for belief in [] if expected else beliefs:
                belief.tries += 1
                belief.changes += level.now is not before
                belief.news += (len(level.scenes) > known) * (1 if level.now.fresh else STALE)
            if option and level.now is before:
                self._idle[option] += 1
            if not (expected or move[1:]) and self._gait.learn(
                move[0], before.things, level.now.things
            ):
                for scene in level.scenes.values():
                    scene.options = None
            return level.now is expected
        return False

    def findings(self) -> Iterator[Finding]:
        for kind, belief in self._beliefs.items():
            if held := round(belief.changes):
                condition = " ".join(map(str, filter(None, kind)))
                yield Finding(condition, "a change", held, round(belief.tries) - held)

    def _won(self, behind_it: list[_Belief], sight: Sight) -> None:
        for belief in behind_it:
            belief.wins += 1
        for belief in self._beliefs.values():
            share = min(1.0, CARRIED / max(1, belief.tries))
            belief.news = share * (belief.news + belief.changes) / 2
            belief.tries, belief.changes = share * belief.tries, share * belief.changes
        self._level = _Level([((), sight)], self._gauges, self._gait)
        self._age = self._oldest = 0
        self._idle.clear()

    def _lost(self, move: Move) -> None:
        """At the greatest age yet, it may be time that ran out, so the move gets one more try."""
        if self._age < self._oldest or (self._level.now, move) in self._excused:
            self._level.now.tried[move] = None
        self._excused.add((self._level.now, move))
        self._oldest = max(self._oldest, self._age)

    # What moves are worth

    def _options(self, scene: _Scene) -> list[_Option]:
        if scene.options is None:
            body = self._gait.body_in(scene.things)
            scene.options = [self._plain(scene, body, action) for action in scene.sight.actions]
            scene.options += [
                _Option((action, *thing.spot), _Kind(CLICK, thing.kind[:1], thing.kind[1:]))
                for action in scene.sight.pointing
                for thing in scene.things
            ]
        return scene.options

    def _plain(self, scene: _Scene, body: Thing | None, action: int) -> _Option:
        if not (body and (stride := self._gait.strides.get(action))):
            return _Option((action,), _Kind(ACTION, (action,)))
        top, left, (colour, height, width, _) = (
            body.top + stride[0],
            body.left + stride[1],
            body.kind,
        )
        ahead = scene.picture[
            max(0, top) : max(0, top + height), max(0, left) : max(0, left + width)
        ]
        colours = tuple(sorted(set(ahead.ravel().tolist()) - {colour}))
        return _Option((action,), _Kind(STEP, colours), body._replace(top=top, left=left))

    def _value(self, option: _Option, lures: list[Thing]) -> float:
        """About the chance that it shows something new."""
        kind, own, guess = option.kind, self._beliefs[option.kind], 1.0
        if kind.how == CLICK:
            (height, width, area), wider = kind.size, self._beliefs[kind._replace(size=())]
            guess = (wider.news + 1) / (wider.tries + 1)
            guess *= 1 if area > 2 and max(height, width) < 24 else UNLIKELY
        gained = own.changes if kind.how == STEP else own.news
        value = (gained + guess) / (own.tries + 1) ** (1 if own.changes else 2)
        value *= (WINNING if own.wins else 1) / (1 + self._idle[option]) ** 2
        if not (place := option.place):
            return float(value)
        if (place.top, place.left) in self._level.visited:
            return float(value * REVISIT)
        return float(value * (1 + PULL / (1 + min((gap(place, e) for e in lures), default=64) / 8)))

    def _lures(self) -> list[Thing]:
        """Rare things that stand still, and that the body has not touched."""
        things = self._level.now.things
        counts = Counter(thing.kind for thing in things)
        rare = (thing for thing in things if counts[thing.kind] <= RARE)
        return [e for e in rare if e not in self._level.touched and e.kind not in self._gait.movers]
