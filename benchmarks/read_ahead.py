"""What reading ahead saves in `chat`: from Enter to the whole reply, when typed and when pasted.

    python benchmarks/read_ahead.py

The real chat runs on a terminal, with the default model and the notes of answers.py. Each way has
a fresh home and the same questions. Typing is at 50 words a minute, and Enter follows at once.
"""

import os
import pty
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress

from answers import DATA, rows

from sagekin import Agent
from sagekin.turn.replies import Reply

CASES = [case for case in rows("tuning-questions.jsonl") if case["kind"] != "general"]
QUESTIONS = [case["question"] for case in CASES[::3]]
SECONDS_A_KEY = {"pasted": 0, "typed": 60 / (50 * 5)}


def watch(terminal: int, prompted: threading.Event) -> None:
    with suppress(OSError):  # The chat has left.
        while shown := os.read(terminal, 4096):
            if b"\x1b[?2004h" in shown:  # A prompt switches bracketed paste on.
                prompted.set()


def turns(agent: Agent, seconds_a_key: float) -> list[tuple[float, int]]:
    terminal, its_end = pty.openpty()
    prompted, measured = threading.Event(), []
    threading.Thread(target=watch, args=(terminal, prompted), daemon=True).start()
    command = [sys.executable, "-m", "sagekin", "--home", agent.home, "chat"]
    plain = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    with ExitStack() as stack:
        chat = subprocess.Popen(command, stdin=its_end, stdout=its_end, stderr=its_end, env=plain)
        stack.callback(chat.wait)
        stack.callback(chat.terminate)
        prompted.wait()
        for question in QUESTIONS:
            for key in question if seconds_a_key else [question]:
                time.sleep(seconds_a_key)
                os.write(terminal, key.encode())
            prompted.clear()
            start = time.perf_counter()
            os.write(terminal, b"\r")
            prompted.wait()
            seconds = time.perf_counter() - start
            ending = agent.log(1, kinds=[Reply.KIND])[0].read(Reply).ending
            measured.append((seconds, ending.prompt_tokens - ending.cached_tokens))
    return measured


for way, seconds_a_key in SECONDS_A_KEY.items():
    with tempfile.TemporaryDirectory() as home, Agent.open(home) as agent:
        agent.import_paths(DATA / "tuning-notes.jsonl", wait=True)
        seconds, tokens = map(statistics.median, zip(*turns(agent, seconds_a_key), strict=True))
    print(f"{way}: {seconds:.1f} s and {tokens:.0f} uncached tokens, medians of {len(QUESTIONS)}")
