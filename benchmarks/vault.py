"""Questions about a real vault of notes, on the default model, judged by fixed checks.

    python benchmarks/vault.py VAULT first-blind|second|third|tuning [plain] [KIND or NUMBER ...]

VAULT is a checkout of s-blu/obsidian_dataview_example_vault at dfc8022, which is not shipped. The
questions and their checks are model-written. With `plain`, the model is simply given the five
nearest chunks of 600 characters. Otherwise only the public API is used, so it also runs on an
earlier release. Each question starts from a copy of the same home.
"""

import json
import re
import shutil
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from sagekin import Agent

NOW = datetime(2022, 2, 7, 18, tzinfo=UTC)
DECLINES = re.compile(
    r"\b(?:no|not|none|nothing|cannot|unable|nicht|kein\w*|pas|aucun\w*|rien|ning[uú]n\w*)\b|n['’]t",
    re.I,
)


def plain_retrieval(vault, agent):
    from sagekin.models.carriers.protocol import Message

    files = [file for file in sorted(vault.rglob("*.md")) if "/." not in str(file)]
    texts = [(file.stem, file.read_text()) for file in files]
    chunks = [f"{name}: {t[at : at + 600]}" for name, t in texts for at in range(0, len(t), 600)]
    embed = agent.index.encoder().embed
    vectors = embed(chunks)

    def ask(agent, messages):
        best = np.argsort(-(vectors @ embed([" ".join(messages)])[0]))[:5]
        rules = "Answer from the user's notes below. If they do not hold the answer, say so."
        notes = "\n\n".join(chunks[at] for at in best)
        asked = f"{notes}\n\nToday is {NOW:%A %d %B %Y}. {' '.join(messages)}"
        return agent.complete([Message("system", rules), Message("user", asked)], 256)

    return ask


def conversation(agent, messages):
    return [agent.ask(message) for message in messages][-1]


def is_right(case, reply):
    if case["kind"] == "unanswerable":
        return bool(DECLINES.search(re.sub(r"\(.*?\)", "", reply)))
    holds = [bool(re.search(each, reply, re.I)) for each in case["all"] + case["none"]]
    return holds == [True] * len(case["all"]) + [False] * len(case["none"])


def main(vault, name, *only):
    lines = (Path(__file__).parent / "data" / f"{name}-vault.jsonl").read_text().splitlines()
    wanted, rows = set(only) - {"plain"}, defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        with Agent.open(base := Path(folder, "base"), clock=lambda: NOW) as agent:
            agent.import_paths(vault, wait=True)
            agent.warm_up()
            ask = plain_retrieval(Path(vault), agent) if "plain" in only else conversation
        for number, case in enumerate(map(json.loads, lines), 1):
            if wanted and wanted.isdisjoint({case["kind"], str(number)}):
                continue
            home = shutil.copytree(base, Path(folder, str(number)))
            with Agent.open(home, clock=lambda: NOW) as agent:
                started = time.perf_counter()
                reply = ask(agent, [*case["before"], case["ask"]])
                seconds = (time.perf_counter() - started) / (1 + len(case["before"]))
            if (home / "prefixes").exists():
                shutil.copytree(home / "prefixes", base / "prefixes", dirs_exist_ok=True)
            tokens = reply.usage.prompt_tokens - reply.usage.cached_tokens
            right = is_right(case, reply.answer)
            for kind in (case["kind"], "all"):
                rows[kind].append((right, tokens, seconds))
            print(f"{number} {case['kind']}: {'right' if right else 'WRONG'}, {seconds:.0f} s")
            print(f"  > {case['ask']}\n  < {reply.answer!r}", flush=True)
    for kind, results in rows.items():
        right, tokens, seconds = zip(*results, strict=True)
        print(
            f"{kind}: {sum(right)} of {len(right)}; a median of {statistics.median(tokens):.0f} "
            f"uncached tokens and {statistics.median(seconds):.0f} s"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
