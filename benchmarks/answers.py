"""Answers from dated notes on the default model: accuracy, tokens, own time and peak memory.

    python benchmarks/answers.py [--without memory] [--set NAME]

The questions are one running conversation. They and their expected words are model-written.
"""

import argparse
import json
import re
import resource
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from sagekin import Agent
from sagekin.language.refusals import declines
from sagekin.models.carriers.engine import Engine

DATA = Path(__file__).parent / "data"
_ADMITS = re.compile(r"\b(?:don't|do not|no) (?:know|have|information|record)|not (?:mention|spec)")


def rows(name: str) -> list[dict]:
    return [json.loads(line) for line in (DATA / name).read_text().splitlines()]


def is_right(case: dict, answer: str) -> bool:
    if case["kind"] == "unanswerable":
        return bool(declines(answer) or _ADMITS.search(answer))
    stale = "wrong" in case and re.search(case["wrong"], answer, re.I)
    return bool(re.search(case["right"], answer, re.I)) and not stale


def engine_peak_mb() -> float:
    """Linux keeps each process's high-water mark."""
    reports = (Path(f"/proc/{pid}/status").read_text() for pid in Engine.pids())
    return max(int(re.search(r"VmHWM:\s*(\d+)", each)[1]) for each in reports) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without", action="append", default=[])
    parser.add_argument("--set", default="tuning", help="tuning or held-out")
    options = parser.parse_args()
    cases = rows(f"{options.set}-questions.jsonl")
    marks, uncached, shares, cited = defaultdict(list), [], [], []
    with tempfile.TemporaryDirectory() as home, Agent.open(home) as agent:
        agent.import_paths(DATA / f"{options.set}-notes.jsonl", wait=True)
        agent.warm_up()
        for number, case in enumerate(cases):
            answer = agent.ask(case["question"], without=options.without, max_tokens=96)
            reply = agent.why().reply
            right = is_right(case, answer.answer)
            marks[case["kind"]].append(right)
            uncached.append(answer.usage.prompt_tokens - answer.usage.cached_tokens)
            shares.append(reply.own_seconds / reply.model_seconds)
            if right:
                cited.append(
                    bool(answer.cites) == (case["kind"] not in {"unanswerable", "general"})
                )
            if number == 0:
                prefix = answer.usage.cached_tokens
            print(
                "ok   " if right else "WRONG", case["question"], "->", answer.answer, answer.cites
            )
            if not right:
                print("     ", reply.messages[-1].content.replace("\n", "\n      "))
        total = [mark for kind in marks.values() for mark in kind]
        print(f"right: {sum(total)} of {len(total)}")
        print(", ".join(f"{kind} {sum(each)}/{len(each)}" for kind, each in marks.items()))
        print(f"right answers that cite when they should, and only then: {sum(cited)}/{len(cited)}")
        print(f"uncached tokens: median {statistics.median(uncached)}, most {max(uncached)}")
        print(f"fixed prefix: {prefix} tokens")
        print(f"own time: median {statistics.median(shares):.1%} of the model's")
        own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        print(f"peak memory: {own:.0f} MB, and {engine_peak_mb():.0f} MB in the engine")


if __name__ == "__main__":
    main()
