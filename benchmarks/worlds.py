"""The lab in Gymnasium's worlds, beside random play and tabular Q-learning on the same views.

    python benchmarks/worlds.py [--seeds N] [WORLD...]

Q-learning takes each whole view as a state, with a rate of 0.5, a discount of 0.99 and 10% random
moves. Both learners get 20,000 steps, and are then tried on 100 other seeds.
"""

import argparse
import random
from collections import defaultdict
from statistics import fmean

from sagekin.lab.runs import Setting, run
from sagekin.lab.worlds.gym import GymWorld

STEPS = 20_000
WORLDS = ("MiniGrid-DoorKey-8x8-v0", "MiniGrid-Unlock-v0", "MiniGrid-LavaGapS7-v0", "Taxi-v4")


def q_learning(setting: Setting) -> float:
    world, rng, steps = GymWorld(setting.world), random.Random(setting.seed), 0
    values = defaultdict(lambda: defaultdict(float))

    def episode(seed: int, learning: bool) -> bool:
        nonlocal steps
        sight = world.reset(seed)
        while not (sight.ended or sight.cut or (learning and steps == setting.steps)):
            here = values[sight.key]
            action = max(sight.actions, key=lambda each: (here[each], rng.random()))
            action = rng.choice(sight.actions) if learning and rng.random() < 0.1 else action
            sight = world.step((action,))
            if learning:
                later = 0 if sight.ended else max(values[sight.key][each] for each in sight.actions)
                here[action] += 0.5 * (sight.reward + 0.99 * later - here[action])
                steps += 1
        return sight.won

    for seed in setting.met:
        if steps < setting.steps:
            episode(seed, learning=True)
    return fmean(episode(seed, learning=False) for seed in setting.trial_seeds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=WORLDS)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    for world in options.worlds:
        settings = [Setting(world, STEPS, seed) for seed in range(1, options.seeds + 1)]
        runs = list(map(run, settings))
        print(
            f"{world}: {[each.success_rate for each in runs]},"
            f" at most {max(each.seconds for each in runs):.0f} s;"
            f" Q-learning {fmean(map(q_learning, settings)):.2f};"
            f" random {q_learning(Setting(world, 0)):.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
