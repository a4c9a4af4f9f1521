"""The time to list, count and compare over 20,000 notes, less the model's.

    python benchmarks/selecting.py

The notes are synthetic, and are not embedded. A scripted model makes each choice at once, so the
time is that of a whole `ask`: reading the message, finding the table, selecting and recording.
"""

import json
import random
import statistics
import tempfile
import time
from pathlib import Path

from sagekin import Agent, ScriptedCarrier
from sagekin.memory.recall import LOCK
from sagekin.record.disk import locked

FOLDERS = {"Books": 2_000, "Papers": 18_000}
ASKED = {
    "Which is my best rated book?": ([], "highest rating"),
    "How many papers have I finished?": (["status = finished"], "list"),
    "How many pages do all my papers have together?": ([], "total pages"),
    "What are my open tasks?": None,
}


def write_notes(vault: Path) -> None:
    chance = random.Random(0)
    for folder, count in FOLDERS.items():
        (vault / folder).mkdir(parents=True)
        for n in range(count):
            status = chance.choice(["finished", "reading", "unread"])
            head = f"rating: {chance.randint(1, 999)}\npages: {n % 700}\nstatus: {status}"
            task = "- [ ] Take notes\n" * (n % 10 == 0)
            text = f"---\n{head}\n---\nThoughts on volume {n}.\n\n{task}"
            (vault / folder / f"{folder[0]}{n}.md").write_text(text)


with tempfile.TemporaryDirectory() as scratch:
    home, vault = Path(scratch, "home"), Path(scratch, "vault")
    write_notes(vault)
    home.mkdir()
    with Agent.open(home) as importer, locked(home / LOCK):
        importer.import_paths(vault)
        for question, choice in ASKED.items():
            reply = json.dumps(dict(zip(["where", "give"], choice or ([], ""), strict=True)))
            with Agent.open(home, carrier=ScriptedCarrier(reply)) as agent:
                times = []
                for _ in range(7):
                    started = time.perf_counter()
                    answer = agent.ask(question, new=True).answer
                    times.append(time.perf_counter() - started)
            print(f"{1000 * statistics.median(times):.0f} ms: {answer.splitlines()[0]}")
