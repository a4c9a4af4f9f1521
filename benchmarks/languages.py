"""Whether a question in another language finds the English note that answers it.

    python benchmarks/languages.py [EMBEDDER]

It counts the questions whose note is among the first five that `recall` gives. The notes and the
questions are model-written. EMBEDDER is anything that `sagekin model embedder` takes.
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from sagekin import Agent

DATA = Path(__file__).parent / "data"

cases = list(map(json.loads, (DATA / "translated-questions.jsonl").read_text().splitlines()))
with tempfile.TemporaryDirectory() as home, Agent.open(home) as agent:
    for spec in sys.argv[1:]:
        agent.use_embedder(spec)
    agent.import_paths(*sorted(DATA.glob("*-notes.jsonl")), wait=True)
    found = Counter[str]()
    for case in cases:
        note = case.pop("note")
        for language, question in case.items():
            found[language] += any(note in hit.text for hit in agent.recall(question, 5))
print(", ".join(f"{language} {count}" for language, count in found.items()), "of", len(cases))
