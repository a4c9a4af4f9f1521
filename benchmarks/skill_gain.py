"""A skill that starts deficient, improved through the loop by the default model.

    python benchmarks/skill_gain.py NEW_FOLDER/ticket-triage

The script plays the owner: it asks five questions, observes each, and approves what is offered.
Ten held-out cases gate the edits. The gain is measured on twenty others, which nothing else sees.
The cases and the observations are model-written.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from answers import DATA

from sagekin import Agent
from sagekin.learning.skills import cases

folder = Path(sys.argv[1])
folder.mkdir(parents=True)
shutil.copy(DATA / "triage-start.md", folder / "SKILL.md")
with tempfile.TemporaryDirectory() as home, Agent.open(home) as agent:
    skills, started = agent.skills, time.perf_counter()
    name = skills.add(folder).name
    for case in cases.read(DATA / "triage-gate.jsonl"):
        skills.add_case(name, case)
    for case in cases.read(DATA / "triage-lessons.jsonl"):
        delivery = skills.ask(name, case.question)
        if delivery.ending.finish != "stop":  # It stays in the record, refused.
            delivery = skills.ask(name, case.question)
        print(case.question, "->", delivery.answer.strip())
        if not skills.observe(name, case.observation, expect=case.expect, reject=case.reject):
            found = skills.improve(name)
            for rejection in found.rejected:
                print("  rejected:", rejection.edit.change, "because", rejection.why)
            if found.offer:
                print("  approved:", skills.approve(name)["improvement"])
    print(f"the loop took {time.perf_counter() - started:.0f} s")
    print(skills.evaluate(name, against="start", file=DATA / "triage-unseen.jsonl"))

    requests = [
        c.question.replace("Ticket", "Triage this ticket")
        for c in cases.read(DATA / "triage-unseen.jsonl")[::4]
    ]
    for text in [*requests, "Which queue is this for? The box came wet.", "What is 2 + 2?"]:
        print(
            text,
            "->",
            agent.ask(text, new=True).answer,
            f"(skill: {bool(agent.why().reply.skill)})",
        )
