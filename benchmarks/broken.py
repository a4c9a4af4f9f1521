"""Why does this command fail? Twenty broken commands, on the default model.

    python benchmarks/broken.py first|second [--without hypotheses] [NUMBER...]

One agent is asked about them all, and whatever waits is approved. A diagnosis is right if it has
the words that were fixed for its true cause. Only the cause that the reply settles on is judged,
and not what else it tried. The commands and their checks are model-written.
"""

import argparse
import json
import re
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median

from sagekin import Agent

_REPORT = re.compile(r"(?m)^(?:On a copy|My next guess|Failed: |Did run|Waiting for you).*")


def lay_out(case, workspace):
    shutil.rmtree(workspace, ignore_errors=True)
    for name in [".", *case.get("folders", ())]:
        (workspace / name).mkdir(parents=True, exist_ok=True)
    for name, text in case["files"].items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_bytes(text.encode())
    for name in case.get("executable", ()):
        (workspace / name).chmod(0o755)
    for name, target in case.get("links", {}).items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).symlink_to(target)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set")
    parser.add_argument("numbers", type=int, nargs="*")
    parser.add_argument("--without", action="append", default=[])
    options = parser.parse_args()
    cases = json.loads((Path(__file__).parent / f"data/{options.set}-broken.json").read_text())
    marks, seconds, approvals = Counter(), [], []
    with tempfile.TemporaryDirectory() as folder, Agent.open(f"{folder}/home") as agent:
        agent.set_profile(workspace=Path(folder, "work"))
        for number in options.numbers or range(1, len(cases) + 1):
            lay_out(case := cases[number - 1], agent.workspace)
            started, asked = time.perf_counter(), f"Why does `{case['command']}` fail?"
            answers = [agent.ask(asked, new=True, without=options.without)]
            while waiting := agent.pending():
                agent.approve(waiting[0].act.seq)
                answers += agent.resume()
            said = answers[-1].answer
            right = all(re.search(each, _REPORT.sub("", said), re.I) for each in case["says"])
            marks["right" if right else "wrong", "confirmed" * ("it works after" in said)] += 1
            seconds.append(time.perf_counter() - started)
            approvals.append(len(answers) - 1)
            print("ok   " if right else "WRONG", number, case["cause"], f"\n{said}\n", flush=True)
    print(dict(marks), f"medians: {median(seconds):.0f} s, {median(approvals)} approvals")


if __name__ == "__main__":
    main()
