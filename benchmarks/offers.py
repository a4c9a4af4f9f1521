"""Which added tools a message is offered, and their cost, with 12 tools installed and with 100.

    python benchmarks/offers.py

The 12 are mcp-server-git's. The rest are made up. The requests and their tools are model-labelled.
"""

import statistics
import sys
import tempfile
from itertools import product
from pathlib import Path

from answers import rows

from sagekin import Agent, ScriptedCarrier, Server
from sagekin.actions.tools.protocol import ToolSpec, takes
from sagekin.record import Draft

REQUESTS = {
    "What is the git status?": "git_status",
    "Show me the last five commits.": "git_log",
    "Commit this with the message 'fix typo'.": "git_commit",
    "Make a new branch called spike.": "git_create_branch",
    "Switch to the main branch.": "git_checkout",
    "Stage README.md.": "git_add",
    "What have I changed that is not staged yet?": "git_diff_unstaged",
    "Unstage everything.": "git_reset",
    "Which branches are there?": "git_branch",
    "Is my working tree clean?": "git_status",
}
THINGS = "ticket invoice playlist photo contact email sensor lamp recipe booking page container"
VERBS = "create list update delete search archive share export"


def offered(agent: Agent, text: str) -> tuple[list[str], int]:
    agent.ask(text, new=True)
    reply = agent.why().reply
    added = [name for name in reply.offered if name.startswith(("git_", "app_"))]
    first = agent.carrier.requests[-2].messages[0].content if reply.offered else ""
    return added, agent.carrier.count(first)


with tempfile.TemporaryDirectory() as scratch:
    agent = Agent.open(Path(scratch, "home"), carrier=ScriptedCarrier('{"tool": "done"}'))
    agent.tools.add_server(Server("git", (sys.executable, "-m", "mcp_server_git")))
    questions = [case["question"] for case in rows("tuning-questions.jsonl")]
    for installed in (12, 100):
        pairs = list(product(THINGS.split(), VERBS.split()))[: installed - 12]
        made_up = {
            f"{verb}_{thing}": ToolSpec(
                f"app_{verb}_{thing}", f"{verb.title()} a {thing}.", takes("id"), "outward", "app"
            )
            for thing, verb in pairs
        }
        agent.record.add(Draft(Server("app", ("none",), tools=made_up), "owner"))
        offers = {text: offered(agent, text) for text in REQUESTS}
        missed = [text for text, tool in REQUESTS.items() if tool not in offers[text][0]]
        needless = [text for text in questions if offered(agent, text)[0]]
        tokens = statistics.median(cost for _, cost in offers.values())
        print(f"{installed} tools: a median of {tokens} estimated tokens in the request")
        print(f"  the right tool was not offered for {len(missed)} of {len(REQUESTS)}: {missed}")
        print(f"  {len(needless)} of {len(questions)} memory questions got one: {needless}")
    agent.close()
