"""Chores of one to three steps on the default model, judged by the files that they leave.

    python benchmarks/chores.py [--set tuning|held-out] [NUMBER...]

Each chore gets a new workspace and conversation, under the default law. Whatever waits is
approved. A chore passes if every file that it names is right and every other is untouched.
The chores and their checks are model-written; the held-out ones after all tuning had ended.
"""

import argparse
import json
import re
import statistics
import tempfile
import time
from pathlib import Path

from answers import rows

from sagekin import Agent


def files_in(folder: Path) -> dict[str, str]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def is_right(chore: dict, found: dict[str, str]) -> bool:
    """In `after`, null is a file that must be gone, and a string must match all of its text."""
    wanted = {name: re.escape(text.strip()) for name, text in chore["before"].items()}
    wanted = {name: text for name, text in (wanted | chore["after"]).items() if text is not None}
    return wanted.keys() == found.keys() and all(
        re.fullmatch(text, found[name].strip(), re.S | re.I) for name, text in wanted.items()
    )


def do(agent: Agent, chore: dict, workspace: Path) -> list:
    for name, text in chore["before"].items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text(text)
    agent.set_profile(workspace=workspace)
    for note in chore.get("memory", []):
        agent.remember(note)
    answers = [agent.ask(chore["request"], new=True)]
    while waiting := agent.pending():
        agent.approve(waiting[0].act.seq)
        answers += agent.resume()
    return answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", default="tuning")
    parser.add_argument("numbers", type=int, nargs="*")
    options = parser.parse_args()
    marks, seconds, uncached = [], [], []
    with tempfile.TemporaryDirectory() as scratch, Agent.open(Path(scratch, "home")) as agent:
        for number, chore in enumerate(rows(f"{options.set}-chores.jsonl"), 1):
            if options.numbers and number not in options.numbers:
                continue
            workspace, started = Path(scratch, str(number)), time.perf_counter()
            workspace.mkdir()
            answers = do(agent, chore, workspace)
            seconds.append(time.perf_counter() - started)
            uncached.append(sum(a.usage.prompt_tokens - a.usage.cached_tokens for a in answers))
            marks.append(is_right(chore, files_in(workspace)))
            print(
                "ok   " if marks[-1] else "WRONG", number, f"{seconds[-1]:.0f} s", chore["request"]
            )
            for action in answers[-1].actions:
                print("     ", action.tool, json.dumps(action.args), action.status)
            if not marks[-1]:
                print("     ", repr(answers[-1].answer), files_in(workspace))
    print(f"right: {sum(marks)} of {len(marks)}")
    print(
        f"median: {statistics.median(seconds):.0f} s, {statistics.median(uncached)} uncached tokens"
    )


if __name__ == "__main__":
    main()
