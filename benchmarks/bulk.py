"""The time to rename 5,000 files and undo that, and to search 50,000, with no model.

    python benchmarks/bulk.py

Each is one whole act under the standard law with 20 more rules: ruling, recording and doing.
"""

import tempfile
import time
from pathlib import Path

from sagekin import Agent


def timed(label, work):
    started = time.perf_counter()
    act = work()
    print(f"{label}: {time.perf_counter() - started:.1f} s, {act.status}: {act.result[:70]!r}")
    return act


with tempfile.TemporaryDirectory() as scratch, Agent.open(Path(scratch, "home")) as agent:
    for folder, count in {"photos": 5000, **{f"notes/{n}": 500 for n in range(100)}}.items():
        (agent.workspace / folder).mkdir(parents=True)
        for n in range(count):
            (agent.workspace / folder / f"IMG_{n}.txt").write_text(f"Note {n} of {folder}.\n" * 20)
    for n in range(20):
        agent.law.enact("forbid", "read", f"*private{n}*")
    renaming = {"path": "photos", "template": "lisbon-{nnnn}"}
    act = timed("rename", lambda: agent.act("rename_files", renaming))
    timed("undo", lambda: agent.undo(act.seq))
    sought = "Note 499 of notes/99"
    timed("find", lambda: agent.act("find_files", {"path": "notes", "containing": sought}))
    timed("search", lambda: agent.act("search_files", {"path": "notes", "pattern": sought}))
