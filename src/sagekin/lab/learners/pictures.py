"""For pictures: a map of the scenes reached, and beliefs on which kinds of move change one."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

import numpy as np

from sagekin.lab.learners.protocol import Aim, Finding
from sagekin.lab.learners.things import Gauges, Thing, shifted, things_in
from sagekin.lab.worlds.protocol import Grid, Move, Sight

Kind = tuple[Hashable, ...]
"""What a move is taken for: a click on such a thing, a step onto such colours, or an action."""
# Tuned on the first 12 public games of ARC-AGI-3.
SCENES_WEIGHED = 400
STALE = 0.3
"""What a scene is worth that shows no thing in a new place."""
REVISIT = 0.1
PULL = 4.0
WINNING = 3.0
RARE = 4
DISTANCE = 0.5


@dataclass(eq=False)
class _Scene:
    picture: Grid
    sight: Sight
    things: list[Thing]
    fresh: bool
    tried: dict[Move, "_Scene | None"] = field(default_factory=dict)
    """None is a loss."""
    options: list[tuple[Move, Kind, Hashable]] | None = None
    """Each move with its kind, and where it would take the body."""


@dataclass
class _Belief:
    tries: int = 0
    changes: int = 0
    news: float = 0.0
    wins: int = 0


class PictureLearner:
    def __init__(self, first: Sight) -> None:
        self._gauges = Gauges(np.shape(first.view))
        self._beliefs: defaultdict[Kind, _Belief] = defaultdict(_Belief)
        self._movers: Counter[Hashable] = Counter()
        self._strides: defaultdict[int, Counter[tuple[int, int]]] = defaultdict(Counter)
        self._gait: Hashable = None
        self._new_level(first)

    def begin(self, sight: Sight) -> None:
        self._age = 0
        self._steps.append(((), sight))
        self._now = self._scene(sight)

    def plan(self, aim: Aim) -> list[Move]:
        """No goal is known before it is reached, so every plan is an experiment."""
        queue, seen = deque([(self._now, list[Move]())]), {self._now}
        best, worth, weighed, values = list[Move](), 0.0, 0, dict[Kind, float]()
        lures = self._lures()
        while queue and weighed < SCENES_WEIGHED:
            scene, path = queue.popleft()
            options = [each for each in self._options(scene) if each[0] not in scene.tried]
            weighed += bool(options)
            share = (1 if scene.fresh else STALE) / (1 + DISTANCE * len(path))
            for move, kind, place in options:
                value = values.get(kind) or values.setdefault(kind, self._value(kind))
                value *= share * self._appeal(place, lures)
                if value > worth:
                    best, worth = [*path, move], value
            for move, after in scene.tried.items():
                if after and after not in seen:
                    seen.add(after)
                    queue.append((after, [*path, move]))
        return best if aim == "learn" else []

    def observe(self, move: Move, sight: Sight, *, learn: bool) -> bool:
        before, last = self._now, self._steps[-1][1]
        kind = next((kind for each, kind, _ in self._options(before) if each == move), ())
        beliefs = [self._beliefs[kind], self._beliefs[kind[:2]]][: 1 + (len(kind) > 2)]
        self._age += 1
        if sight.reward > 0:
            for belief in beliefs:
                belief.wins += 1
            self._new_level(sight)
            return False
        if sight.ended:
            # At the greatest age yet, it may be time that ran out, so the move gets one more try.
            if self._age < self._oldest or (before, move) in self._excused:
                before.tried[move] = None
            self._excused.add((before, move))
            self._oldest = max(self._oldest, self._age)
            return False
        self._steps.append((move, sight))
        if self._gauges.learn(np.asarray(last.view), np.asarray(sight.view)):
            self._redraw()
            return False
        known, expected = len(self._scenes), before.tried.get(move)
        self._now = before.tried[move] = after = self._scene(sight)
        if not expected:
            for belief in beliefs:
                belief.tries += 1
                belief.changes += after is not before
                belief.news += (len(self._scenes) > known) * (1 if after.fresh else STALE)
            self._watch(move, before, after)
        return after is expected

    def findings(self) -> Iterator[Finding]:
        for kind, belief in self._beliefs.items():
            if kind and belief.changes:
                failed = belief.tries - belief.changes
                yield Finding(" ".join(map(str, kind)), "a change", belief.changes, failed)

    # The map of one level

    def _new_level(self, sight: Sight) -> None:
        self._steps: list[tuple[Move, Sight]] = [((), sight)]
        self._age = self._oldest = 0
        for belief in self._beliefs.values():  # What did nothing there may do something here.
            share = min(1.0, 3 / max(1, belief.tries))
            belief.news = (belief.news + belief.changes) / 2 * share
            belief.tries, belief.changes = (
                round(belief.tries * share),
                round(belief.changes * share),
            )
        self._redraw()

    def _redraw(self) -> None:
        """From the steps taken, since a new gauge changes which scenes are the same."""
        self._scenes: dict[bytes, _Scene] = {}
        self._placed: set[Thing] = set()
        self._visited: set[Hashable] = set()
        self._touched: set[Thing] = set()
        self._excused: set[tuple[_Scene, Move]] = set()
        for move, sight in self._steps:
            after = self._scene(sight)
            if move:
                self._now.tried[move] = after
            self._now: _Scene = after

    def _scene(self, sight: Sight) -> _Scene:
        picture = np.where(self._gauges.mask, -1, np.asarray(sight.view)).astype(np.int8)
        if (key := picture.tobytes()) not in self._scenes:
            things = things_in(picture)
            self._scenes[key] = _Scene(picture, sight, things, not self._placed.issuperset(things))
            self._placed.update(things)
        scene = self._scenes[key]
        if body := self._body_in(scene):
            self._visited.add((body.top, body.left))
            self._touched.update(each for each in scene.things if _gap(body, each) <= 0)
        return scene

    # What moves are worth

    def _watch(self, move: Move, before: _Scene, after: _Scene) -> None:
        """The body is the kind of thing that plain actions shift most often."""
        steps = shifted(before.things, after.things) if len(move) == 1 else {}
        self._movers.update({thing.kind: 1 + thing.kind[3] / 1e4 for thing in steps})
        if (body := self._body_in(before)) in steps:
            self._strides[move[0]][steps[body]] += 1
        strides = {action: each.most_common(1)[0][0] for action, each in self._strides.items()}
        if (gait := (body and body.kind, strides)) != self._gait and body:
            self._gait = gait
            for scene in self._scenes.values():
                scene.options = None

    def _body_in(self, scene: _Scene) -> Thing | None:
        for kind, _ in self._movers.most_common(4):
            if len(found := [each for each in scene.things if each.kind == kind]) == 1:
                return found[0]
        return None

    def _options(self, scene: _Scene) -> list[tuple[Move, Kind, Hashable]]:
        if scene.options is None:
            body = self._body_in(scene)
            scene.options = [self._step(scene, body, action) for action in scene.sight.actions]
            scene.options += [
                ((action, *thing.spot), ("click on", thing.kind[0], thing.kind[1:]), None)
                for action in scene.sight.pointing
                for thing in scene.things
            ]
        return scene.options

    def _step(self, scene: _Scene, body: Thing | None, action: int) -> tuple[Move, Kind, Hashable]:
        if not (body and self._strides.get(action)):
            return (action,), ("action", action), None
        down, across = self._strides[action].most_common(1)[0][0]
        top, left, (_, height, width, _) = body.top + down, body.left + across, body.kind
        ahead = scene.picture[
            max(0, top) : max(0, top + height), max(0, left) : max(0, left + width)
        ]
        colours = tuple(sorted(set(ahead.ravel().tolist()) - {body.kind[0]}))
        return (action,), ("step onto", colours), body._replace(top=top, left=left)

    def _value(self, kind: Kind) -> float:
        own, wider = self._beliefs[kind], self._beliefs[kind[:2]]
        prior = 1.0
        if kind[0] == "click on":
            _, _, (height, width, area) = kind
            prior = (
                (wider.news + 1)
                / (wider.tries + 1)
                * (1 if area > 2 and max(height, width) < 24 else 0.3)
            )
        gained = own.changes if kind[0] == "step onto" else own.news
        return (
            (gained + prior)
            / (own.tries + 1) ** (1 if own.changes else 2)
            * (WINNING if own.wins else 1)
        )

    def _lures(self) -> list[Thing]:
        """Rare things that the body has not touched."""
        counts = Counter(thing.kind for thing in self._now.things)
        return [
            thing
            for thing in self._now.things
            if counts[thing.kind] <= RARE
            and thing not in self._touched
            and thing.kind not in self._movers
        ]

    def _appeal(self, place: Thing | None, lures: list[Thing]) -> float:
        if not place:
            return 1.0
        if (place.top, place.left) in self._visited:
            return REVISIT
        nearest = min((_gap(place, each) for each in lures), default=64)
        return 1 + PULL / (1 + max(0, nearest) / 8)


def _gap(one: Thing, other: Thing) -> int:
    """Pixels between their boxes, and 0 or less if they touch."""
    down = max(one.top - other.top - other.kind[1], other.top - one.top - one.kind[1], 0)
    across = max(one.left - other.left - other.kind[2], other.left - one.left - one.kind[2], 0)
    return down + across
