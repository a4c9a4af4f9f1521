"""What `serve` costs when idle, and how soon its dream gives the default model up.

    python benchmarks/serving.py

Idle is a minute with a watched folder, a schedule and the embedder loaded. A yield is timed from
the owner's arrival until the engine is free, at random moments of a dream.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil

from sagekin import Agent
from sagekin.models.carriers.engine import Engine
from sagekin.models.meter import Presence

DATA = Path(__file__).parent / "data"
YIELDS = 12
KEY = {"Authorization": "Bearer t"}


@contextmanager
def serving(home: Path, *options: str) -> Iterator[tuple[psutil.Process, str]]:
    words = [sys.executable, "-m", "sagekin", "serve", "--port", "0", "--json", "--home", home]
    env = os.environ | {"SAGEKIN_TOKEN": "t"}
    with subprocess.Popen([*words, *options], stdout=subprocess.PIPE, env=env) as process:
        try:
            yield psutil.Process(process.pid), json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()


def idle(process: psutil.Process, label: str) -> None:
    time.sleep(10)
    share = process.cpu_percent(60)
    print(f"idle, {label}: {share:.1f}% of a core, {process.memory_info().rss / 1e6:.0f} MB")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Agent.open(f"{folder}/home") as agent:
        agent.import_paths(DATA / "tuning-notes.jsonl", DATA / "held-out-notes.jsonl", wait=True)
        agent.order("when a file lands in inbox/, tell me")
        agent.schedule("0 0 1 1 *", "Say hello.", tz="UTC")
        with serving(agent.home) as (process, url):
            for text, label in (
                ("the backup finished", "after a dull text"),
                ("Fire alarm: smoke in the attic", "after waking the model"),
            ):
                httpx.post(f"{url}/hooks/log", content=text, headers=KEY)
                while "Fire" in text and not agent.inbox():
                    time.sleep(1)
                idle(process, label)
            for text in ("Where do I live?", "Write the word hello to a.txt"):
                body = {"model": "sagekin", "messages": [{"role": "user", "content": text}]}
                reply = httpx.post(
                    f"{url}/v1/chat/completions", json=body, headers=KEY, timeout=600
                )
                reply.raise_for_status()
            idle(process, "after a question and a task")
        waits, rng = [], random.Random(0)
        with serving(agent.home, "--dream-after", "0"):
            while len(waits) < YIELDS:
                time.sleep(rng.uniform(4, 9))
                if agent.mode().mode == "dream" and Engine.running():
                    started = time.perf_counter()
                    with Presence(agent.home).held(), Engine.running()[0].turn():
                        waits.append(time.perf_counter() - started)
        print("seconds to yield:", *(f"{each:.2f}" for each in sorted(waits)))


if __name__ == "__main__":
    main()
