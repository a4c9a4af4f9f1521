import json
import re

import gymnasium
import numpy as np
import pytest
from support import DONE, call

from sagekin import DeniedError, ScriptedCarrier
from sagekin.lab import ablation
from sagekin.lab.player import Player
from sagekin.lab.runs import Setting, run
from sagekin.lab.worlds import chores
from sagekin.lab.worlds.gym import GymWorld
from sagekin.lab.worlds.protocol import Sight


@pytest.mark.parametrize(
    ("world", "steps", "part"),
    [
        ("MiniGrid-Unlock-v0", 1000, "hypotheses"),
        ("MiniGrid-Dynamic-Obstacles-6x6-v0", 600, "movers"),
        ("CliffWalking-v1", 900, "planning"),
    ],
)
def test_experience_gives_a_gain_that_goes_with_one_mechanism(world, steps, part):
    assert run(Setting(world, steps, trials=10)).success_rate >= 0.9
    off = run(Setting(world, steps, without=(part, "procedures"), trials=5))
    assert off.success_rate <= 0.6


def test_trials_teach_nothing():
    assert run(Setting("MiniGrid-LavaGapS7-v0", 0, trials=40)).success_rate < 0.2


def test_a_procedure_repeats_a_win_with_no_search(agent, monkeypatch):
    player = Player(agent, GymWorld("FrozenLake-Still"), (), 0)
    assert any(player.episode(0, 100, learning=True) for _ in range(200))
    monkeypatch.setattr(player.learner, "plan", None)
    assert player.episode(0, 100, learning=False)


class Maze(gymnasium.Env):
    """A plain grid of numbers, with no turning: 7 walks to 3, and 5 is a pit."""

    action_space = gymnasium.spaces.Discrete(4, start=1)
    observation_space = gymnasium.spaces.Box(0, 9, (6, 6), int)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.grid = np.zeros((6, 6), int)
        self.grid.flat[self.np_random.choice(36, 4, replace=False)] = 7, 3, 5, 1
        return self.grid.copy(), {}

    def step(self, action):
        here = tuple(np.argwhere(self.grid == 7)[0])
        there = tuple(np.add(here, [(0, 1), (1, 0), (0, -1), (-1, 0)][action - 1]).clip(0, 5))
        met = self.grid[there]
        if met != 1:
            self.grid[here], self.grid[there] = 0, 7
        return self.grid.copy(), float(met == 3), met in {3, 5}, False, {}


gymnasium.register("Maze", Maze, max_episode_steps=30)
gymnasium.register(
    "FrozenLake-Still", "gymnasium.envs.toy_text:FrozenLakeEnv", kwargs={"is_slippery": False}
)


def test_a_world_of_another_make_is_learned_and_its_rules_can_be_read():
    result = run(Setting("Maze", 1500, trials=30))
    assert result.success_rate >= 0.9
    assert any(
        re.search(r"action 1 .*\(0, 1\)\[0\] is 3: .*reward", each) for each in result.learned
    )


class Buttons:
    """A picture with a clock on its rim. In each level, three clicks on one button win."""

    def __init__(self):
        self.level = self.presses = self.ticks = 0

    def reset(self, seed):
        self.presses = self.ticks = 0
        return self.sight()

    def step(self, move):
        self.ticks += 1
        self.presses += self.sight().view[move[2], move[1]] == 9
        if won := self.presses == 3:
            self.level, self.presses, self.ticks = self.level + 1, 0, 0
        return self.sight(int(won))

    def sight(self, reward=0):
        picture = np.zeros((64, 64), int)
        for nth in range(8):
            picture[20:23, 6 * nth + 4 : 6 * nth + 7] = 2 + (nth + self.level) % 8
        picture[40, 10 : 10 + self.presses] = picture[63, : self.ticks] = 1
        done = self.level == 5
        return Sight(picture, (), (6,), reward, done, done or self.ticks == 60)


def test_in_pictures_it_sees_past_a_clock_and_carries_a_lesson_to_the_next_level(agent):
    assert Player(agent, Buttons(), (), 0).episode(0, 60, learning=True)


class Parking:
    """A square walks in a field, and wins on the one thing there that has its own size."""

    def reset(self, seed):
        self.place = [4, 4]
        return self.sight()

    def step(self, move):
        step = [(0, 2), (2, 0), (0, -2), (-2, 0)][move[0]]
        self.place = np.add(self.place, step).clip(4, 54).tolist()
        return self.sight()

    def sight(self):
        picture, (top, left), won = np.zeros((64, 64), int), self.place, self.place == [50, 44]
        for nth in range(4):
            picture[10 + 8 * nth : 13 + 8 * nth + nth, 58:60] = 3 + nth
        picture[50:54, 44:48] = 2
        picture[top : top + 4, left : left + 4] = 1
        return Sight(picture, (0, 1, 2, 3), (), won, won, won)


@pytest.mark.parametrize("without", [(), ("goals",)])
def test_a_thing_that_moves_is_taken_to_the_one_that_it_resembles(agent, without):
    assert Player(agent, Parking(), without, 0).episode(0, 60, learning=True) == (not without)


def test_every_move_passes_the_gate(agent):
    player = Player(agent, GymWorld("Taxi-v4"), (), 0)
    player.episode(0, 50, learning=True)
    assert sum(int(act.result.split()[1]) for act in agent.acts(99)) == player.steps == 50
    agent.law.enact("forbid", "play")
    with pytest.raises(DeniedError):
        player.episode(1, 50, learning=True)
    assert player.steps == 50


def test_chores_are_learned_through_ask_and_feedback(monkeypatch):
    monkeypatch.setattr(chores, "KINDS", (chores.archive,))

    def heeds(request):
        said = " ".join(each.content for each in request.messages)
        if "Result" in request.messages[-1].content:
            return DONE
        source = re.findall(r"Request: .*?(\w+\.txt)", said)[-1]
        return call("move_file", source=source, target="attic/" if "attic" in said else "archive/")

    def after_three(*without):
        return run(Setting("chores", 3, without=without, trials=3, model=ScriptedCarrier(heeds)))

    on, off = after_three(), after_three("demonstrations", "procedures")
    assert (on.success_rate, len(on.learned), off.success_rate) == (1, 1, 0)


def test_an_interrupted_ablation_keeps_its_runs_and_goes_on(tmp_path, cli):
    def interrupt(result):
        if result.without == ("planning",):
            raise KeyboardInterrupt

    first = ablation.ablate(Setting("FrozenLake-v1", 30, trials=5), 2, tmp_path, interrupt)
    assert (first.interrupted, [row.variant for row in first.rows]) == (
        True,
        ["all on", "without policies"],
    )
    kept = json.loads((tmp_path / "runs.json").read_text())["runs"]
    words = ("lab", "ablate", "FrozenLake-v1", "--trials", 5, "--seeds", 2, "--out", tmp_path)
    assert [row["seeds"] for row in cli(*words, "--steps", 30, "--json").json["rows"]] == [2] * 5
    assert json.loads((tmp_path / "runs.json").read_text())["runs"][:2] == kept
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert "another --out" in cli(*words, "--steps", 301).err


@pytest.mark.parametrize(
    ("world", "why"),
    [
        ("CartPole-v1", "observations"),
        ("Pendulum-v1", "actions"),
        ("Nope-v0", "no world"),
        ("arc:gone", "no folder"),
    ],
)
def test_an_unsupported_world_is_refused_by_name(cli, home, world, why):
    ran = cli("lab", "run", world, "--steps", 10)
    assert (ran.code, why in ran.err, home.exists()) == (2, True, False)
