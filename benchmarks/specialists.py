"""What each specialist is worth, on the default model.

    python benchmarks/specialists.py

`coverage`: the questions of answers.py are joined in twos and in threes, and every part must be
right. The model is asked, with specialists and without, only where they change the records that it
is shown, since the other replies are the same.

`checking`: how many right and wrong replies it flags, of those above and of a far smaller
model's replies to the single questions.
"""

import re
import tempfile
from collections import Counter
from random import Random

from answers import DATA, is_right, rows
from scipy.stats import binomtest

from sagekin import Agent

EACH_SIZE = 20
OFF = ["specialists"]


def joined(cases):
    first, *rest = (case["question"][:-1] for case in cases)
    return ", and ".join([first, *(each[0].lower() + each[1:] for each in rest)]) + "?"


def ask(agent, cases, without, flags):
    answer = agent.ask(joined(cases), new=True, without=without, max_tokens=96).answer
    is_flagged = any(each.doubts for each in agent.why().reply.refinements)
    right = all(is_right(case, re.sub(r"\(I have no record of.*", "", answer)) for case in cases)
    flags["right" if right else "wrong", "flagged" if is_flagged else "passed"] += not without
    print("ok   " if right else "WRONG", without, joined(cases), "->", answer, flush=True)
    return right


def main():
    outcomes, flags, small_flags, random = Counter(), Counter(), Counter(), Random(0)
    for name in ("tuning", "held-out"):
        cases = rows(f"{name}-questions.jsonl")
        single = [case for case in cases if case["kind"] in {"plain", "changed"}]
        with tempfile.TemporaryDirectory() as home, Agent.open(home) as agent:
            agent.import_paths(DATA / f"{name}-notes.jsonl", wait=True)
            for parts in (random.sample(single, size) for size in (2, 3) * EACH_SIZE):
                on, off = (
                    agent.preview(joined(parts), new=True, without=without).evidence
                    for without in ([], OFF)
                )
                if set(on[: 2 * len(parts)]) == set(off[: 2 * len(parts)]):
                    outcomes["same"] += 1
                else:
                    outcomes[ask(agent, parts, [], flags), ask(agent, parts, OFF, flags)] += 1
            agent.stop_engines()
            agent.use_model("smollm2-360m")
            for case in cases:
                if case["kind"] in {"plain", "changed", "unanswerable"}:
                    ask(agent, [case], [], small_flags)
            agent.stop_engines()
    gained, lost = outcomes[True, False], outcomes[False, True]
    print(f"coverage (right with, right without): {dict(outcomes)}")
    print(f"p = {binomtest(gained, max(1, gained + lost), alternative='greater').pvalue:.3f}")
    print(f"checking: {dict(flags)}, and with the small model {dict(small_flags)}")


if __name__ == "__main__":
    main()
