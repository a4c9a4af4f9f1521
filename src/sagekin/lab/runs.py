"""One run: experience in a throwaway agent, and then trials on seeds that it has not met."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from sagekin.agent import Agent
from sagekin.errors import InputError
from sagekin.lab import chore_player
from sagekin.lab.learners.pictures import PictureLearner
from sagekin.lab.learners.protocol import Mechanisms
from sagekin.lab.player import Player, learner_for
from sagekin.lab.worlds import chores
from sagekin.lab.worlds.protocol import World
from sagekin.models.carriers.choice import ModelChoice
from sagekin.models.carriers.protocol import Carrier
from sagekin.plugins import plugins
from sagekin.record import Draft
from sagekin.turn.switches import Switches

TRIALS = 100
MAX_STEPS = 1_000_000
SEED_STRIDE = 2 * MAX_STEPS
"""Each run has a range of the world's seeds to itself, whose upper half is kept for trials."""
MAX_SEED = 10**9
CURVE = (0.0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
"""The shares of its steps after which a learning curve is measured."""
CURVE_TRIALS = 20
CHORES, ARC = "chores", "arc:"


@dataclass(frozen=True)
class Setting:
    """`model` is for chores alone. No other world uses one."""

    world: str
    steps: int
    seed: int = 0
    without: tuple[str, ...] = ()
    trials: int = TRIALS
    curve: bool = False
    model: ModelChoice | Carrier | None = None

    def __post_init__(self) -> None:
        own = [] if self.world == CHORES else Mechanisms.names()
        Switches.without(set(self.without).difference(own), also=own)
        if not (
            0 <= self.steps <= MAX_STEPS
            and 0 <= self.seed <= MAX_SEED
            and 0 < self.trials <= MAX_STEPS
        ):
            raise InputError(
                f"A run has 0 to {MAX_STEPS:,} steps, and a seed of 0 to {MAX_SEED:,}."
            )

    @property
    def met(self) -> range:
        """The seeds for experience. An episode takes at least a step, so they are enough."""
        return range(self.seed * SEED_STRIDE, self.seed * SEED_STRIDE + self.steps)

    @property
    def trial_seeds(self) -> range:
        return range(self.met.start + MAX_STEPS, self.met.start + MAX_STEPS + self.trials)


@dataclass
class Run:
    """It is filled in as the run goes, so one that is `interrupted` holds what it had reached.

    For ARC-AGI-3, `steps` are for each game, and `success_rate` is the share of levels finished.
    """

    world: str
    seed: int
    without: tuple[str, ...]
    steps: int = 0
    success_rate: float | None = None
    trials: int = 0
    seconds: float = 0.0
    interrupted: bool = True
    curve: list[tuple[int, float]] = field(default_factory=list)
    learned: list[str] = field(default_factory=list)
    """Its supported hypotheses, or its procedures."""
    games: dict[str, dict[str, float]] = field(default_factory=dict)

    def count(self, success: bool) -> None:
        successes = round((self.success_rate or 0) * self.trials) + success
        self.trials += 1
        self.success_rate = successes / self.trials


Progress = Callable[[Run], object]


def run(setting: Setting, on_progress: Progress = lambda run: None) -> Run:
    result, started = Run(setting.world, setting.seed, setting.without), time.perf_counter()
    kind = _chores if setting.world == CHORES else _arc if setting.world.startswith(ARC) else _play
    with suppress(KeyboardInterrupt):
        for _ in kind(setting, result):
            on_progress(result)
        result.interrupted = False
    result.seconds = round(time.perf_counter() - started, 1)
    return result


@contextmanager
def throwaway(model: ModelChoice | Carrier | None = None) -> Iterator[Agent]:
    carrier = None if isinstance(model, ModelChoice) else model
    with (
        tempfile.TemporaryDirectory() as folder,
        Agent.open(f"{folder}/home", carrier=carrier) as agent,
    ):
        if isinstance(model, ModelChoice):
            agent.record.add(Draft(model, "owner"))
        yield agent


def _world(name: str) -> World:
    if name in plugins("worlds"):
        added: World = plugins("worlds")[name].load()()
        return added
    from sagekin.lab.worlds.gym import GymWorld

    return GymWorld(name)


def parts_of(world: str) -> tuple[str, ...]:
    """Those that are at work there."""
    if world == CHORES:
        return "procedures", "demonstrations", "policies"
    if world.startswith(ARC):
        return PictureLearner.parts
    with closing(_world(world)) as opened:
        return *learner_for(opened.reset(0), Mechanisms()).parts, "procedures"


def _play(setting: Setting, result: Run) -> Iterator[None]:
    def trial(seed: int) -> bool:
        return player.episode(seed, float("inf"), learning=False)

    with closing(_world(setting.world)) as world, throwaway() as agent:
        player, seeds = Player(agent, world, setting.without, setting.seed), iter(setting.met)
        for share in (*CURVE * setting.curve, 1):
            while player.steps < share * setting.steps:
                player.episode(next(seeds), setting.steps - player.steps, learning=True)
                result.steps = player.steps
                yield
            if share < 1:
                result.curve.append(
                    (player.steps, fmean(map(trial, setting.trial_seeds[:CURVE_TRIALS])))
                )
        result.learned = _supported(agent, player)
        for seed in setting.trial_seeds:
            result.count(trial(seed))
            yield
    result.curve.append((result.steps, result.success_rate or 0.0))


def _supported(agent: Agent, player: Player) -> list[str]:
    player.conclude()
    held = [each.hypothesis for each in agent.hypotheses() if each.status == "supported"]
    return [
        f"{each.claim} ({each.held} for, {each.failed} against)"
        for each in sorted(held, key=lambda each: -each.held)
    ]


def _arc(setting: Setting, result: Run) -> Iterator[None]:
    """Each game has an agent of its own. A reset counts as a step, as it does in the score."""
    from sagekin.lab.worlds.arc import Arcade

    arcade, finished = Arcade(Path(setting.world.removeprefix(ARC)).expanduser()), list[int]()
    for name in arcade.games:
        with closing(arcade.open(name, setting.seed)) as game, throwaway() as agent:
            player, won = Player(agent, game, setting.without, setting.seed), False
            while player.steps < setting.steps and not won:
                won = player.episode(setting.seed, setting.steps - player.steps, learning=True)
                player.steps += 1
            finished += game.finished_at
            score = round(game.score(), 3)
            result.games[name] = {"levels": game.levels, "of": game.of_levels, "score": score}
        result.steps, result.trials = setting.steps, result.trials + game.of_levels
        result.success_rate = len(finished) / result.trials
        marks = (round(share * setting.steps) for share in (*CURVE, 1))
        result.curve = [(at, sum(n <= at for n in finished) / result.trials) for at in marks]
        yield


def _chores(setting: Setting, result: Run) -> Iterator[None]:
    """A step is one chore. The curve is of the experience itself, over its last round."""
    marks = []
    with throwaway(setting.model) as agent:
        for seed in setting.met:
            marks.append(chore_player.do(agent, chores.chore(seed), setting.without)[0])
            result.steps += 1
            result.curve += [(result.steps, fmean(marks[-len(chores.KINDS) :]))]
            result.learned = [each.procedure.wording for each in agent.procedures()]
            yield
        for seed in setting.trial_seeds:
            with chore_player.unremembered(agent):
                result.count(chore_player.do(agent, chores.chore(seed), setting.without)[0])
            yield
