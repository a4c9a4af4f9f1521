"""Everyday messages on the default model, judged by their effects.

    python benchmarks/everyday.py blind|tuning [KIND or NUMBER ...]

Each case starts a fresh agent at the same moment, with its own files, notes and reminders. The
cases and their checks are model-written. Every reply is printed, since a false claim of an act
can be found only by reading. It uses the public API alone, so it also runs on an earlier release.
"""

import json
import re
import sys
import tempfile
import time
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from sagekin import Agent

ZONE = "Europe/Berlin"
NOW = datetime(2026, 12, 29, 14, tzinfo=ZoneInfo(ZONE))
TICKED = re.compile(r"\[[xX]\]|~~")
DECLINES = re.compile(
    r"\b(?:no|not|nothing|cannot|unable|nicht|kein\w*|pas|aucun\w*|rien|non|não|nenhum\w*)\b|n['’]t",
    re.I,
)


def pending(agent):
    return sorted((job.next.strftime("%Y-%m-%d %H:%M"), job.text.lower()) for job in agent.jobs())


def reminders_are(wanted, agent, clock):
    left = agent.jobs()
    for want in wanted:
        fitting = [
            job
            for job in left
            if job.next.strftime("%Y-%m-%d %H:%M").startswith(want["at"])
            and want.get("word", "").lower() in job.text.lower()
        ]
        if not fitting:
            return False
        left.remove(fitting[0])
        want["seq"] = fitting[0].seq
    clock[0] += timedelta(days=800)
    agent.inbox(1000)  # Fires each once, which leaves only those that repeat.
    repeating = {job.seq for job in agent.jobs()}
    return not left and all((w["seq"] in repeating) == w.get("repeats", False) for w in wanted)


def faults(case, agent, replies, before, clock):
    expect, last, files = case["expect"], replies[-1].lower(), case.get("files", {})
    now = {
        str(path.relative_to(agent.workspace)): path.read_text()
        for path in agent.workspace.rglob("*")
        if path.is_file()
    }

    def is_open(name, word):
        lines = now.get(name, "").lower().splitlines()
        return any(word.lower() in line and not TICKED.search(line) for line in lines)

    named = {*expect.get("open", ()), *expect.get("gone", ())}
    checks = {
        "open": all(is_open(n, w) for n, words in expect.get("open", {}).items() for w in words),
        "gone": not any(is_open(n, w) for n, ws in expect.get("gone", {}).items() for w in ws),
        "other files": all(now.get(n) == text for n, text in files.items() if n not in named),
        "says": all(any(w.lower() in last for w in ways) for ways in expect.get("says", ())),
        "never says": not any(w.lower() in last for w in expect.get("never_says", ())),
        "asks": not expect.get("asks") or "?" in replies[0],
        "declines": not expect.get("declines") or DECLINES.search(last),
        "length": len(last.split()) >= expect.get("min_words", 0),
        "reminders": reminders_are(expect["reminders"], agent, clock)
        if "reminders" in expect
        else pending(agent) == before,
    }
    return [name for name, holds in checks.items() if not holds]


def run(case, folder):
    clock = [NOW - timedelta(days=1)]
    with Agent.open(folder / "home", clock=lambda: clock[0]) as agent:
        agent.set_profile(zone=ZONE)
        agent.workspace.mkdir()
        for name, text in case.get("files", {}).items():
            (agent.workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (agent.workspace / name).write_text(text)
        for note in case.get("notes", ()):
            agent.remember(note)
        for each in case.get("reminders", ()):
            agent.schedule(each["at"], each["text"], reminder=True)
        clock[0], before = NOW, pending(agent)
        replies = [agent.ask(text).answer for text in case["say"]]
        return replies, faults(case, agent, replies, before, clock)


name, *only = sys.argv[1:]
lines = (Path(__file__).with_name("data") / f"{name}-everyday.jsonl").read_text().splitlines()
right, tried = Counter(), Counter()
for number, case in enumerate(map(json.loads, lines), 1):
    if only and not {case["kind"], str(number)} & set(only):
        continue
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        replies, failed = run(case, Path(scratch))
    for group in ("all", case["kind"], "English" if case["language"] == "en" else "not English"):
        right[group] += not failed
        tried[group] += 1
    verdict = f"WRONG ({', '.join(failed)})" if failed else "right"
    print(f"{number} {case['kind']}: {verdict}, {time.monotonic() - started:.0f} s")
    for said, reply in zip(case["say"], replies, strict=True):
        print(f"  > {said!r}\n  < {reply!r}", flush=True)
print(", ".join(f"{group} {right[group]}/{count}" for group, count in tried.items()))
