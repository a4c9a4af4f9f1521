"""Deriving and then checking .history for 100,000 lines, each as a whole process.

    python benchmarks/skill_history.py

The lines are the example skill's own, repeated.
"""

import json
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / "examples/skills/ticket-triage/.memory"

with tempfile.TemporaryDirectory() as folder:
    real = [json.loads(line) for line in EXAMPLE.read_text().splitlines()]
    with Path(folder, ".memory").open("w") as out:
        for number, line in enumerate(islice(cycle(real), 100_000), 1):
            again = {"id": f"memory-{number:04}", "limit_reason": "a repeat"}
            out.write(json.dumps(line | again) + "\n")
    print(f"{Path(folder, '.memory').stat().st_size / 1e6:.0f} MB")
    command = [
        sys.executable,
        "-m",
        "sagekin",
        "--home",
        f"{folder}/none",
        "skill",
        "history",
        folder,
    ]
    for words in ([], ["--check"]):
        start = time.perf_counter()
        said = subprocess.check_output(command + words, text=True).strip()
        print(f"{' '.join(['history', *words])}: {time.perf_counter() - start:.1f} s. {said}")
