"""Grants that the owner's own approvals suggest. Nothing here can enact one."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import PurePath

from sagekin.actions.acts import Act, Acts, Intent, Ruling
from sagekin.actions.law.rules import SIMPLE
from sagekin.actions.tools.protocol import Target
from sagekin.errors import InputError
from sagekin.record import Record

APPROVALS = 5
ACTS_CONSIDERED = 500
# These ask for a reason that a plain grant would not lift.
_UNLIFTED = {"low-trust", "no-sandbox", "dreaming", "crisis"}


@dataclass(frozen=True)
class Suggestion:
    command: str
    approvals: int


def suggestions(record: Record, check: Callable[[Intent], Ruling]) -> list[Suggestion]:
    """`check` asks the law, so that a grant which has been made is not suggested again."""

    def would_ask(intent: Intent) -> bool:
        try:
            return check(intent).verdict == "ask"
        except InputError:  # The tool is gone.
            return False

    earned = _earned(Acts(record).last(ACTS_CONSIDERED))
    return [suggestion for suggestion, last in earned if last.approval and would_ask(last.intent)]


def _earned(acts: Iterable[Act]) -> list[tuple[Suggestion, Act]]:
    """For each grant whose last few acts were all approved and all went well, with the last."""
    runs: defaultdict[str, list[Act]] = defaultdict(list)
    for act in acts:
        if act.approval and act.decision and act.rule not in _UNLIFTED:
            # An act that changes a file also reads it, and the grant must cover the change.
            target = min(reversed(act.decision.targets), key=lambda each: each.effect == "read")
            words = _grant(act.tool, target)
            if act.status != "done":
                runs.pop(words, None)
            elif words:
                runs[words].append(act)
    return [
        (Suggestion(_command(words, run), len(run)), run[-1])
        for words, run in runs.items()
        if len(run) >= APPROVALS
    ]


def _command(words: str, run: list[Act]) -> str:
    flag = " --even-tainted" if all(act.intent.tainted for act in run) else ""
    return f"sagekin law allow {words}{flag}"


def _grant(tool: str, target: Target) -> str:
    """The narrowest plain rule that covers it."""
    if target.path:
        return shlex.join([target.effect, str(PurePath(target.path).parent)])
    if target.command:
        return shlex.join(["run", target.command]) if SIMPLE.fullmatch(target.command) else ""
    return shlex.join(filter(None, [tool, target.topic or target.host]))
