"""The lab's chores on the default model: after experience, with learning on and with parts off.

    python benchmarks/learning.py SCRATCH_HOME [--seed S] [--rounds N] [--trials N] [VARIANT...]

One agent does four rounds of the twelve kinds, with feedback. It is closed, opened and rebuilt.
Every variant then starts each trial chore from that same state. The trials reuse the practice
sentences with new nouns. Seed 0 was used for tuning.
"""

import argparse
import statistics
import time
from collections import Counter

from sagekin import Agent
from sagekin.lab import chore_player
from sagekin.lab.runs import Setting
from sagekin.lab.worlds.chores import KINDS, chore

LEARNING = ("procedures", "demonstrations", "policies")
VARIANTS = {
    "on": (),
    "off": LEARNING,
    "no-procedures": LEARNING[:1],
    "no-demonstrations": LEARNING[1:2],
}


def attempt(agent: Agent, seed: int, without: tuple[str, ...]) -> tuple[bool, float, int]:
    started, task = time.perf_counter(), chore(seed)
    done, answers = chore_player.do(agent, task, without)
    seconds, calls = time.perf_counter() - started, sum(each.usage.model_calls for each in answers)
    print(
        f"  {'ok   ' if done else 'WRONG'} {seconds:5.2f} s {calls} calls  {task.request}",
        flush=True,
    )
    for action in [] if done else answers[-1].actions:
        print("         ", action.tool, action.args, action.status)
    return done, seconds, calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home")
    parser.add_argument("variants", nargs="*", default=[*VARIANTS, "smaller-on", "smaller-off"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--trials", type=int, default=36)
    options = parser.parse_intermixed_args()
    setting = Setting("chores", options.rounds * len(KINDS), options.seed, trials=options.trials)
    with Agent.open(options.home) as agent:
        if not agent.acts():
            marks = [attempt(agent, seed, ())[0] for seed in setting.met]
            print(
                "experience, by round:",
                [sum(marks[at : at + 12]) for at in range(0, len(marks), 12)],
            )
        print("procedures:", [each.procedure.wording for each in agent.procedures()])
        print(agent.policies().calibration())
    results = {}
    for variant in options.variants:
        with Agent.open(options.home) as agent:
            agent.rebuild()
            agent.use_model("smollm2-360m" if variant.startswith("smaller") else "smollm3")
            results[variant] = tried = {}
            for seed in setting.trial_seeds:
                with chore_player.unremembered(agent):
                    tried[seed] = attempt(agent, seed, VARIANTS[variant.removeprefix("smaller-")])
        failed = Counter(KINDS[s % len(KINDS)].__name__ for s, each in tried.items() if not each[0])
        mean = statistics.fmean(each[1] for each in tried.values())
        print(
            f"{variant}: {failed.total()} of {len(tried)} failed, {mean:.1f} s each. {dict(failed)}"
        )
    if {"on", "off"} <= results.keys():
        by_heart = [seed for seed, each in results["on"].items() if not each[2]]
        on, off = (statistics.median(results[v][s][1] for s in by_heart) for v in ("on", "off"))
        print(
            f"{len(by_heart)} with no model call: {on:.3f} s, against {off:.1f} s ({off / on:.0f}x)"
        )


if __name__ == "__main__":
    main()
