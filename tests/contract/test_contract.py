"""What a release offered is still offered. It may be added to. `describe.py` has the notation."""

import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
RELEASED = sorted(HERE.glob("released/*.txt"))
ONLY_SENT = {"schema Chat"}
"""Clients never read these, so a field may come to take more types."""


def parsed(text):
    split = (f"{line} ".rpartition(": ") for line in text.splitlines())
    return {subject: set(filter(None, items.strip().split("; "))) for subject, _, items in split}


def takes_all(old, new):
    (name, _, types), (other, _, wider) = old.partition(" "), new.partition(" ")
    return name == other and set(types.split("|")) <= set(wider.split("|"))


def breaches(released, current):
    now = parsed(current)
    for subject, items in parsed(released).items():
        if subject not in now:
            yield f"{subject} is gone"
            continue
        # What had to be supplied may have become optional.
        eased = {item.partition("=")[0] + "!" for item in now[subject]}
        for item in sorted(items - now[subject] - eased):
            if not (subject in ONLY_SENT and any(takes_all(item, new) for new in now[subject])):
                yield f"{subject} has lost or changed `{item}`"
        for item in sorted(now[subject] - items):
            if item.endswith("!"):
                yield f"{subject} now requires `{item}`"


@pytest.mark.parametrize("file", RELEASED, ids=lambda file: file.stem)
def test_all_that_was_released_is_still_offered(file):
    command = [sys.executable, HERE / "describe.py", file.stem]
    current = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=300)
    if found := list(breaches(file.read_text(), current.stdout)):
        pytest.fail("\n".join(found), pytrace=False)


@pytest.mark.parametrize(
    ("current", "is_kept"),
    [
        ("f(): 1 a!; b=2", True),
        ("f(): 1 a!; 2 c=3; b=2\ng(): 1 a!", True),
        ("f(): 1 a=1; b=2", True),
        ("g(): 1 a!; b=2", False),
        ("f(): 1 a!", False),
        ("f(): 1 a!; b=3", False),
        ("f(): 1 a!; b!", False),
        ("f(): 1 a!; b=2; c!", False),
        ("f(): 1 c=3; 2 a=1; b=2", False),
    ],
)
def test_only_what_is_optional_may_be_added(current, is_kept):
    assert (not list(breaches("f(): 1 a!; b=2", current))) == is_kept
