"""Changed facts and past dates on the default model, with facts and without.

    python benchmarks/facts.py [changes|held-out-changes]

It prints each fact that `dream` kept beside its quote, for judging which are wrong.
Every question starts a new conversation, so no answer can lean on an earlier one.
"""

import sys
import tempfile
import time
from math import comb

from answers import DATA, is_right, rows

from sagekin import Agent

SET = sys.argv[1] if sys.argv[1:] else "changes"

with tempfile.TemporaryDirectory() as home, Agent.open(home) as agent:
    agent.import_paths(DATA / f"{SET}-notes.jsonl", wait=True)
    started = time.perf_counter()
    print(agent.dream(minutes=60), f"in {time.perf_counter() - started:.0f} s")
    for fact in agent.facts(history=True):
        print(f"{fact.subject} | {fact.relation} | {fact.value} | {fact.valid_to} <- {fact.quote}")
    for step in agent.log(100, kinds=["dreamt"]):
        if '"rejected":[]' not in step.body:
            print("rejected:", step.body.split('"rejected":')[1].split("]")[0])

    marks = []
    for case in rows(f"{SET}-questions.jsonl"):
        answers = [
            agent.ask(case["question"], without=without, new=True, max_tokens=64).answer
            for without in ([], ["facts"])
        ]
        marks.append([is_right(case, answer) for answer in answers])
        print(marks[-1], case["question"], answers)

gained, lost = marks.count([True, False]), marks.count([False, True])
chance = sum(comb(gained + lost, k) for k in range(lost + 1)) / 2 ** (gained + lost)
print(f"of {len(marks)}: {sum(a for a, _ in marks)} with facts, {sum(b for _, b in marks)} without")
print(f"{gained} gained, {lost} lost; one-sided sign test p = {chance:.3f}")
