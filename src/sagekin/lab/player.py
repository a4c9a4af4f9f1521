"""A throwaway agent at play: observe, recall a procedure, plan, put it to the gate, and learn."""

import random
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sagekin.actions.tools.protocol import Args, Effect, Place, Result
from sagekin.agent import Agent
from sagekin.errors import DeniedError, SagekinError
from sagekin.lab.learners.grid import GridLearner
from sagekin.lab.learners.pictures import PictureLearner
from sagekin.lab.learners.protocol import Aim, Learner, Mechanisms
from sagekin.lab.learners.table import Table
from sagekin.lab.worlds.protocol import Move, Sight, World
from sagekin.learning import hypotheses

GUESSES = 4
"""Random moves in a row, when it has no plan."""
Trail = list[tuple[Move, Hashable]]
"""Moves, each with the view that followed it."""


def learner_for(sight: Sight, on: Mechanisms) -> Learner:
    match np.ndim(sight.view) if isinstance(sight.view, np.ndarray) else 0:
        case 3:
            return GridLearner(sight.actions, on)
        case 2:
            return PictureLearner(sight, on)
    return Table(sight.actions, on)


@dataclass
class _Episode:
    sight: Sight
    steps_left: float
    learning: bool
    trail: Trail = field(default_factory=list)
    procedure: Trail = field(default_factory=list)
    """The one being replayed, until the world departs from it."""
    guessing: bool = False
    misled: bool = False

    @property
    def is_over(self) -> bool:
        return self.sight.ended or self.sight.cut or self.steps_left <= 0


class Player:
    """It is also the tool that makes the moves. An act is one plan, checked step by step."""

    name = "play"
    description = "Make moves in the world, until one comes out otherwise than predicted."
    parameters: dict[str, Any] = {"type": "object", "required": ["moves"]}  # noqa: RUF012
    effect: Effect = "compute"

    def __init__(self, agent: Agent, world: World, without: Collection[str], seed: int) -> None:
        self.steps = 0
        self.learner: Learner | None = None
        self._agent = agent
        self._world = world
        self._on = Mechanisms.without(without)
        self._random = random.Random(seed)
        self._procedures: dict[Hashable, Trail] = {}
        agent.tools.lend(self)

    def episode(self, seed: int, most_steps: float, *, learning: bool) -> bool:
        """Whether it won. Without `learning`, nothing of it is kept but its acts."""
        first = self._world.reset(seed)
        self._now = now = _Episode(first, most_steps, learning)
        self.learner = self.learner or learner_for(first, self._on)
        self.learner.begin(first)
        if self._on.procedures and not learning:
            now.procedure = self._procedures.get(first.key, [])
        with self._agent.record.writing():
            while not now.is_over:
                act = self._agent.act(self.name, {"moves": list(map(list, self._decide(now)))})
                if act.status != "done":
                    raise (DeniedError if act.status == "denied" else SagekinError)(
                        act.result or act.reason
                    )
        known = self._procedures.get(first.key)
        if learning and now.sight.won and (not known or len(now.trail) < len(known)):
            self._procedures[first.key] = now.trail
        return now.sight.won

    def conclude(self) -> None:
        """Write what it holds of the world into its record."""
        with self._agent.record.writing():
            for found in self.learner.findings() if self.learner else ():
                hypotheses.mined(self._agent.record, *vars(found).values())

    def _decide(self, now: _Episode) -> list[Move]:
        aim: Aim = "learn" if now.learning and self._on.policies else "win"
        moves = [move for move, _ in now.procedure[len(now.trail) :]]
        # A model that cannot learn would make the same wrong plan again.
        if not moves and self.learner and not (now.misled and not now.learning):
            moves = self.learner.plan(aim)
        now.guessing, now.misled = not moves, False
        return moves or [self._guess(now.sight) for _ in range(GUESSES)]

    def _guess(self, sight: Sight) -> Move:
        action = self._random.choice(sight.actions + sight.pointing)
        sizes = np.asarray(sight.view).shape[::-1] if action in sight.pointing else ()
        return (action, *map(self._random.randrange, sizes))

    def run(self, args: Args, place: Place) -> Result:
        now, made = self._now, 0
        for move in map(tuple, args["moves"]):
            now.sight = sight = self._world.step(move)
            now.trail.append((move, sight.key))
            now.steps_left, made, self.steps = (
                now.steps_left - 1,
                made + 1,
                self.steps + now.learning,
            )
            foreseen = self.learner and self.learner.observe(move, sight, learn=now.learning)
            if now.procedure:
                foreseen = now.procedure[len(now.trail) - 1] == now.trail[-1]
                now.procedure = now.procedure if foreseen else []
            now.misled = not (foreseen or now.guessing)
            if now.misled or now.is_over:
                break
        ending = "It won." if sight.won else "It was not as predicted." * now.misled
        return Result(f"Made {made} of {len(args['moves'])} moves. {ending}".strip())
