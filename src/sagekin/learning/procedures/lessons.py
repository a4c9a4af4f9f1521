"""Procedures that the owner teaches, in words and steps or by pointing at the last task."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from sagekin.actions.tools.protocol import ToolSpec
from sagekin.errors import InputError
from sagekin.language import wording
from sagekin.language.wording import PLACE, Slot
from sagekin.learning import episodes
from sagekin.learning.procedures import induction
from sagekin.learning.procedures.procedure import PATHS, REFERENCE, Procedure, Template
from sagekin.learning.procedures.repertoire import Repertoire
from sagekin.record import Record


def teach(
    record: Record,
    tools: Sequence[ToolSpec],
    words: str,
    steps: Sequence[tuple[str, Mapping[str, Any]]],
) -> int:
    from sagekin.actions.toolbox import check_args

    specs = {spec.name: spec for spec in tools}
    for tool, args in steps:
        if tool not in specs:
            raise InputError(f"There is no tool {tool[:100]!r}. See `sagekin tools list`.")
        check_args(tool, specs[tool].parameters, dict(args))
    return Repertoire(record).adopt(_taught(words, [Template(t, dict(a)) for t, a in steps]))


def teach_last(record: Record) -> int:
    last = episodes.tasks(record, 1)
    if not (last and last[0].good):
        raise InputError("The last task did not succeed. Give a wording and its --step instead.")
    # Inducing afresh from a procedure's run would fix what it leaves open, such as {today}.
    ran = last[0].episode.procedure
    procedure = record.event(ran).read(Procedure) if ran else induction.induced(last[0].episode)
    if not procedure:
        raise InputError(
            "The last task's steps depended on what it read, or its request was no plain "
            "order. Give a wording and its --step instead."
        )
    return Repertoire(record).adopt(procedure, (last[0].seq,))


def _taught(words: str, steps: Sequence[Template]) -> Procedure:
    """A slot's kind follows from where the steps use it."""
    names = dict.fromkeys(PLACE.findall(words))
    if not wording.is_plain_order(words) or not PLACE.sub("", words).strip():
        raise InputError(
            'A wording is a short plain order, as "archive {file}", with no question, negation or '
            "condition."
        )
    if not 0 < len(steps) <= induction.MOST_STEPS:
        raise InputError(f"A procedure has 1 to {induction.MOST_STEPS} steps.")
    for nth, step in enumerate(steps):
        allowed = {*names, "today", *(f"result{n + 1}" for n in range(nth))}
        for name, value in step.args.items():
            unknown = {found[1] for found in REFERENCE.finditer(str(value))} - allowed
            if unknown and name != "code":
                raise InputError(f"Step {nth + 1} uses {{{min(unknown)}}}, which nothing gives it.")
    return Procedure(" ".join(words.split()), {n: _kind(n, steps) for n in names}, tuple(steps))


def _kind(slot: str, steps: Sequence[Template]) -> Slot:
    uses = [
        n for step in steps for n, v in step.args.items() if re.search(rf"\{{{slot}[.}}]", str(v))
    ]
    if not uses:
        raise InputError(f"No step uses {{{slot}}}.")
    return "name" if PATHS.intersection(uses) else "words"
