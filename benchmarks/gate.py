"""What the gate costs: a decision, and a whole witnessed act apart from its tool.

    python benchmarks/gate.py

The law is the standard preset and 20 rules. The clock is real, so every act counts in the rates.
"""

import statistics
import tempfile
import time
from pathlib import Path

from sagekin import Agent

ROUNDS = 1000


def summary(seconds: list[float]) -> str:
    slow = statistics.quantiles(seconds, n=100)[98]
    return (
        f"median {1000 * statistics.median(seconds):.2f} ms, 99th percentile {1000 * slow:.2f} ms"
    )


with tempfile.TemporaryDirectory() as scratch, Agent.open(Path(scratch, "home")) as agent:
    for number in range(20):
        agent.law.enact(("allow", "forbid")[number % 2], "read", f"{scratch}/folder{number}")
    acts = {"write_file": {"path": "a.txt"}, "read_file": {"path": "a.txt"}}
    for tool, args in acts.items():
        seconds = []
        for number in range(ROUNDS):
            start = time.perf_counter()
            act = agent.act(tool, args | ({"text": str(number)} if tool == "write_file" else {}))
            seconds.append(time.perf_counter() - start - act.outcome.seconds)
        print(f"witnessed {tool}, less the tool: {summary(seconds)}")

    for tool in ("read_file", "delete_file"):
        act, ruling, checking = agent.act(tool, {"path": "a.txt"}), [], []
        for _ in range(ROUNDS):
            start = time.perf_counter()
            verdict = agent.gate._rule(agent.gate._situation(act.intent), act.decision.targets)[
                0
            ].verdict
            ruling.append(time.perf_counter() - start)
            agent.check(tool, act.args)
            checking.append(time.perf_counter() - start - ruling[-1])
        print(f"decision ({verdict}): {summary(ruling)}")
        print(f"  with the arguments checked and the path resolved: {summary(checking)}")
