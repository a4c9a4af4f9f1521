"""For grids: local rules of what each action does, tested by experiment and used to plan."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from functools import partial
from itertools import islice, pairwise

import numpy as np

from sagekin.lab.learners import scene
from sagekin.lab.learners.protocol import Aim, Finding, Mechanisms
from sagekin.lab.learners.rules import Condition, Rote, Rule
from sagekin.lab.learners.scene import AROUND, Body, Cell, Context, Effect, Scene
from sagekin.lab.learners.table import Table
from sagekin.lab.worlds.protocol import Grid, Move, Sight

FIRST_LOOK, LAST_LOOK = 100, 600
"""Steps of random play in which a body is looked for. Without one, the grid is a plain state."""
MAX_STATES = 20_000
NEW_CELL, NEW_PAIR = 3, 1
"""What an experiment is worth: on a cell not yet tried, or on a known one with something held."""


class GridLearner:
    parts = ("hypotheses", "policies", "planning", "movers")

    def __init__(self, actions: tuple[int, ...], on: Mechanisms) -> None:
        self._actions = actions
        self._on = on
        self._table = Table(actions, on)
        self._movers = frozenset[Cell]()
        self._early: list[tuple[Move, Sight]] = []
        """With an empty move at the start of each episode."""
        self._body: Body | None = None
        self._scene: Scene | None = None
        self._rules = defaultdict[tuple[Cell, int], Rule[Context, Effect]](
            Rule if on.hypotheses else Rote
        )
        self._faced: defaultdict[Cell, set[int]] = defaultdict(set)
        """For each pose, the neighbours that it has been seen to enter or change."""
        self._tried: set[Hashable] = set()
        self._rewarded = False

    def begin(self, sight: Sight) -> None:
        if self._body:
            self._scene = Scene(self._body, _grid(sight), self._movers)
        else:
            self._table.begin(sight)
            self._early += [((), sight)] * (len(self._early) < LAST_LOOK)

    def plan(self, aim: Aim) -> list[Move]:
        if self._scene:
            # With no reward yet seen, a search for one would go through every state in vain.
            moves = self._search(self._scene, aim) if aim == "learn" or self._rewarded else []
            # Where things move, a plan holds for one step, and a blocked way soon opens.
            if self._movers:
                return moves[:1] or (self._waiting(self._scene) if self._rewarded else [])
            return moves
        return self._table.plan(aim) if len(self._early) >= LAST_LOOK else []

    def observe(self, move: Move, sight: Sight, *, learn: bool) -> bool:
        if not self._scene:
            if learn and len(self._early) < LAST_LOOK:
                self._early.append((move, sight))
                self._look_for_a_body()
            return self._table.observe(move, sight, learn=learn)
        was = self._scene.state
        pose, context = was.pose, self._scene.context(was)
        fate = "reward" if sight.won or sight.reward > 0 else "harm" * sight.ended
        effect, rule = self._scene.update(_grid(sight), fate), self._rules[pose, move[0]]
        predicted = rule.predict(context) == effect
        if not fate and self._scene.arrivals(was, context) & self._faced[pose]:
            return True  # A mover got in the way, which says nothing of the rule.
        if learn:
            self._rewarded |= fate == "reward"
            self._faced[pose].update(at for at, _ in effect.changes)
            self._faced[pose].update(at for at, step in enumerate(AROUND) if step == effect.step)
            for at, cell in enumerate(context.around):
                self._tried |= {(pose, *move, at, cell), (pose, *move, at, cell, context.held)}
            rule.learn(context, effect, partial(self._tiers, pose))
        return predicted

    def findings(self) -> Iterator[Finding]:
        if not self._body:
            yield from self._table.findings()
        for (pose, action), rule in self._rules.items():
            for path, effect, held, failed in rule.leaves():
                if said := scene.spelled(effect, pose):
                    condition = " and ".join([f"action {action} as {pose}", *path])
                    yield Finding(condition, said, held, failed)

    def _look_for_a_body(self) -> None:
        early = self._early
        if len(early) % FIRST_LOOK in {0, 1} and len(early) > 1:
            steps = [(_grid(a), _grid(b)) for (_, a), (move, b) in pairwise(early) if move]
            self._body = Body.among(steps)
            if self._body and self._on.movers:
                self._movers = self._body.movers_in(steps)
        for move, sight in early if self._body else ():
            if move:
                self.observe(move, sight, learn=True)
            else:
                self.begin(sight)

    def _tiers(self, pose: Cell) -> list[list[Condition[Context]]]:
        faced = sorted(self._faced[pose])
        near, rest = (
            [each for at in places for each in scene.conditions(at, len(pose))]
            for places in (faced, [at for at in range(len(AROUND)) if at not in faced])
        )
        return [[scene.HOLDING, *near], [scene.HELD, *rest]]

    def _search(self, world: Scene, aim: Aim) -> list[Move]:
        """Breadth first through what the rules predict, for the best experiment or a reward."""
        queue = deque([(world.state, list[Move]())])
        seen = {world.gist(world.state)}
        winning, experiment, worth = list[Move](), list[Move](), 0.0
        while queue and len(seen) < MAX_STATES:
            state, path = queue.popleft()
            if worth >= NEW_CELL / (len(path) + 2) and aim == "learn":
                break
            context = world.context(state)
            for action in self._actions:
                effect = self._rules[state.pose, action].predict(context)
                lesson = self._lesson(state.pose, action, context, effect) if aim == "learn" else 0
                if lesson / (len(path) + 2) > worth:
                    experiment, worth = [*path, (action,)], lesson / (len(path) + 2)
                if effect and effect.fate == "reward":
                    winning = winning or [*path, (action,)]
                    if aim == "win":
                        return winning
                elif effect and not effect.fate:
                    after = world.imagine(state, context, effect)
                    is_open = self._on.planning and after.place in world.cells
                    if is_open and (gist := world.gist(after)) not in seen:
                        seen.add(gist)
                        queue.append((after, [*path, (action,)]))
        return experiment or winning

    def _waiting(self, world: Scene) -> list[Move]:
        """A move that is predicted to leave it unharmed, where it is."""
        pose, context = world.state.pose, world.context(world.state)
        effects = {action: self._rules[pose, action].predict(context) for action in self._actions}
        safe = (a for a, e in effects.items() if e and not e.fate and e.step == (0, 0))
        return [(action,) for action in islice(safe, 1)]

    def _lesson(self, pose: Cell, action: int, context: Context, effect: Effect | None) -> int:
        worth = NEW_CELL * (effect is None)
        for at in self._faced[pose] or range(4):
            case = (pose, action, at, context.around[at])
            if case not in self._tried:
                return NEW_CELL
            worth = max(worth, NEW_PAIR * ((*case, context.held) not in self._tried))
        return worth


def _grid(sight: Sight) -> Grid:
    return np.asarray(sight.view)
