"""For pictures: a map of the scenes reached, and beliefs on which kinds of move change one."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from sagekin.lab.learners.foresight import Foresight, Layout, layout_of
from sagekin.lab.learners.goals import Goal, Goals, Kind
from sagekin.lab.learners.protocol import Aim, Finding, Mechanisms
from sagekin.lab.learners.things import Gait, Gauges, Picture, Thing, gap, shifted, things_in
from sagekin.lab.worlds.protocol import Move, Sight
from sagekin.learning.experiments import Beliefs, most_promising

# Tuned on the first 12 public games of ARC-AGI-3.
SCENES_WEIGHED = 400
DISTANCE = 0.5
"""What each step towards an experiment takes from its worth."""
STALE = 0.2
"""The worth of a scene that shows no thing in a new place."""
REVISIT, PULL, WINNING = 0.2, 8.0, 3.0
"""Factors for a step to where the body has been, one to a rare thing, and a kind that has won."""
GOAL, NEAR = 30.0, 4.0
"""The factor for a move that keeps a goal as near as it has been, and the pixels that halve it."""
KNOWN = 0.05
"""The factor for a move that is foreseen to show nothing new."""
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
    """Those that have not been tried."""

    known: set[Move] = field(default_factory=set)
    """The moves that are foreseen to lead back to a scene which has been seen."""

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self.things)

    @cached_property
    def kinds(self) -> dict[Kind, list[Thing]]:
        return {kind: list(things) for kind, things in groupby(self.things, attrgetter("kind"))}


Value = Callable[[_Option], float]


def _worth(scene: _Scene, value: Value, option: _Option) -> float:
    return value(option) * (KNOWN if option.move in scene.known else 1)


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
    parts = ("hypotheses", "policies", "planning", "gauges", "body", "goals", "foresight")

    def __init__(self, first: Sight, on: Mechanisms) -> None:
        self._on = on
        self._gauges, self._gait, self._goals = (
            Gauges(np.asarray(first.view).shape),
            Gait(),
            Goals(),
        )
        self._beliefs = Beliefs[_Kind]()
        self._winning: set[_Kind] = set()
        self._excused: set[tuple[_Scene, Move]] = set()
        self._enter(first)

    def _enter(self, sight: Sight) -> None:
        self._level = _Level([((), sight)], self._gauges, self._gait)
        self._goals.begin(self._level.now.things)
        self._foresight = Foresight()
        self._idle = Counter[_Option]()
        """How often the very same move did nothing, in other scenes of this level."""
        self._age = self._oldest = 0

    def begin(self, sight: Sight) -> None:
        self._age = 0
        self._level.go((), sight)

    def plan(self, aim: Aim) -> list[Move]:
        """No goal is known before it is reached, so every plan is an experiment."""
        return most_promising(self._experiments()) or []

    def _experiments(self) -> Iterator[tuple[list[Move], float]]:
        """The best of each scene within reach, with the way there."""
        queue, seen = deque([(self._level.now, list[Move]())]), {self._level.now}
        goal, weighed = self._goals.pursued, 0
        value = cache(partial(self._value, lures=None if goal else self._lures()))
        while queue and weighed < SCENES_WEIGHED:
            scene, path = queue.popleft()
            if options := self._options(scene):
                weighed += 1
                best = self._best(scene, options, value)
                worths = {best: _worth(scene, value, best)}
                if goal:
                    moving = (
                        e for e in options if self._goals.step_of(e.move, goal.mover) != (0, 0)
                    )
                    worths = {
                        e: _worth(scene, value, e) * self._pull(goal, scene, e)
                        for e in [best, *moving]
                    }
                share = (1 if scene.fresh else STALE) / (1 + DISTANCE * len(path))
                yield from (([*path, each.move], share * worth) for each, worth in worths.items())
            for move, after in scene.tried.items() if self._on.planning else ():
                if after and after not in seen:
                    seen.add(after)
                    queue.append((after, [*path, move]))

    def _best(self, scene: _Scene, options: list[_Option], value: Value) -> _Option:
        while True:
            best = max(options, key=partial(_worth, scene, value))
            if best.move in scene.known or not self._foresight.leads_back(best.move, scene.layout):
                return best
            scene.known.add(best.move)

    def observe(self, move: Move, sight: Sight, *, learn: bool) -> bool:
        level, before, self._age = self._level, self._level.now, self._age + 1
        option = next((each for each in self._options(before) if each.move == move), None)
        is_telling = option and self._on.hypotheses
        kinds = {option.kind, option.kind._replace(size=())} if option and is_telling else set()
        last, before.options = (
            np.asarray(level.steps[-1][1].view),
            None if option else before.options,
        )
        if sight.reward > 0:
            self._winning |= kinds
            self._beliefs.fade(CARRIED)
            self._goals.won(move, before.kinds)
            self._enter(sight)
        elif sight.ended:
            self._lost(move)
        elif self._on.gauges and self._gauges.learn(last, np.asarray(sight.view)):
            self._level = _Level([*level.steps, (move, sight)], self._gauges, self._gait)
        else:
            known, expected = len(level.scenes), before.tried.get(move)
            level.go(move, sight)
            if not expected:
                gain = (len(level.scenes) > known) * (1 if level.now.fresh else STALE)
                self._learn(move, before, kinds, gain)
            if option and level.now is before and is_telling:
                self._idle[option] += 1
            return level.now is expected
        return False

    def _learn(self, move: Move, before: _Scene, kinds: set[_Kind], gain: float) -> None:
        now = self._level.now
        for kind in kinds:
            has_changed = now is not before
            self._beliefs.note(
                kind, changed=has_changed, gain=has_changed if kind.how == STEP else gain
            )
        steps = shifted(before.things, now.things)
        if self._on.foresight:
            self._foresight.learn(move, before.layout, now.layout, steps)
        if self._on.goals:
            now.kinds.update(self._goals.hidden(move, before.kinds, now.kinds))
            self._goals.learn(move, steps, now.kinds)
        if self._on.body and not move[1:] and self._gait.learn(move[0], before.things, steps):
            for scene in self._level.scenes.values():
                scene.options = None

    def findings(self) -> Iterator[Finding]:
        for kind, held, failed in self._beliefs.borne_out():
            yield Finding(" ".join(map(str, filter(None, kind))), "a change", held, failed)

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
            scene.options = [each for each in scene.options if each.move not in scene.tried]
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

    def _value(self, option: _Option, lures: list[Thing] | None) -> float:
        """About the chance that it shows something new. While a goal is pursued, nothing lures."""
        if not self._on.policies:
            return 1
        kind, guess = option.kind, 1.0
        if kind.how == CLICK:
            (height, width, area), wider = kind.size, self._beliefs[kind._replace(size=())]
            guess = (wider.gains + 1) / (wider.tries + 1)
            guess *= 1 if area > 2 and max(height, width) < 24 else UNLIKELY
        value = self._beliefs.promise(kind, guess)
        value *= (WINNING if kind in self._winning else 1) / (1 + self._idle[option]) ** 2
        if lures is None or not (place := option.place):
            return float(value)
        if (place.top, place.left) in self._level.visited:
            return float(value * REVISIT)
        return float(value * (1 + PULL / (1 + min((gap(place, e) for e in lures), default=64) / 8)))

    def _pull(self, goal: Goal, scene: _Scene, option: _Option) -> float:
        step = self._goals.step_of(option.move, goal.mover)
        far = goal.distance(scene.kinds.get(goal.mover, ()), step)
        return 1 if far is None else 1 + GOAL * 2 ** min(4, (goal.nearest - far) / NEAR)

    def _lures(self) -> list[Thing]:
        """Rare things that stand still, and that the body has not touched."""
        things = self._level.now.things
        counts = Counter(thing.kind for thing in things)
        rare = (thing for thing in things if counts[thing.kind] <= RARE)
        return [e for e in rare if e not in self._level.touched and e.kind not in self._gait.movers]
