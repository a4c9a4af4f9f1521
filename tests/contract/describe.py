"""Describes what the package offers, in lines that `test_contract.py` holds it to.

    python tests/contract/describe.py          writes `released/` afresh
    python tests/contract/describe.py PART     prints one part

Write them afresh only at a release, and only while the tests pass, so that they can only grow.

A line is `SUBJECT: ITEM; ITEM`. An item that ends in `!` must be supplied by the other side, and
`=` gives a default. No line holds the name of a module, or of a class that is not exported.
"""

import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import programs
import python_api
import stored

RELEASED = Path(__file__).with_name("released")
PARTS = {
    "exports": python_api.exports,
    "agent": python_api.agent,
    "events": stored.events,
    "home": stored.home,
    "commands": programs.commands,
    "json": programs.json_keys,
    "http": programs.http,
    "mcp": programs.mcp,
    "plugins": programs.plugins,
}


def described(part):
    """It changes the folder, the environment and the import path, so it wants its own process."""
    merged = defaultdict(dict)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(SAGEKIN_HOME=f"{folder}/home", XDG_CONFIG_HOME=f"{folder}/config")
        for subject, items in PARTS[part]():
            merged[subject] |= dict.fromkeys(items)
    return "".join(
        f"{subject}: {'; '.join(items)}".strip() + "\n" for subject, items in merged.items()
    )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(described(sys.argv[1]), end="")
    else:
        for part in PARTS:
            text = subprocess.check_output([sys.executable, __file__, part])
            (RELEASED / f"{part}.txt").write_bytes(text)
