"""A procedure, followed with no model. It gives way as soon as anything is not as it expects."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from sagekin.learning.procedures.procedure import UnsureError
from sagekin.learning.procedures.repertoire import LearnedProcedure
from sagekin.models.carriers.protocol import ToolCall
from sagekin.turn.plans.protocol import Choice, Plan, Script, Trace
from sagekin.turn.steps import Step

SHOWN_CHARACTERS = 20_000
_NEEDS = {"read_file": "path", "edit_file": "path", "delete_file": "path"}
_NEEDS |= {"move_file": "source", "copy_file": "source"}


class ProcedurePlan(Plan):
    def __init__(
        self,
        trace: Trace,
        learned: LearnedProcedure,
        values: Mapping[str, str],
        workspace: Path,
        today: date,
    ) -> None:
        self._trace = replace(
            trace,
            plan="procedure",
            needs_model=False,
            procedure=learned.seq,
            drawn_on=(learned.seq,),
            learned=(f"Procedure #{learned.seq}: {learned.procedure.wording}",),
        )
        self._taught = learned.taught
        self._templates = learned.procedure.steps
        self._values = {"today": today.isoformat(), **values}
        self._workspace = workspace

    @property
    def trace(self) -> Trace:
        return self._trace

    def next_call(self, steps: Sequence[Step]) -> Choice | None:
        try:
            call = self._next(steps)
        except UnsureError as why:
            self._trace = replace(self._trace, gave_way=str(why))
            return None
        return Choice(call, self._trace) if call else None

    def reply(self, steps: Sequence[Step]) -> Script:
        """The report says what was changed. A last step that only brought text is shown here."""
        last = steps[-1]
        has_result = len(steps) == len(self._templates) and last.status == "done"
        text = last.text[:SHOWN_CHARACTERS] if has_result and not last.is_change else ""
        return Script(self._trace, text)

    def _next(self, steps: Sequence[Step]) -> ToolCall | None:
        values = dict(self._values)
        for nth, step in enumerate(steps, 1):
            if step.status == "failed" or nth > len(self._templates):
                raise UnsureError(f"step {nth} failed: {step.text[-200:]}")
            if step.status != "done":
                return None
            values[f"result{nth}"] = (step.act.result or "").strip() if step.act else ""
        if len(steps) == len(self._templates):
            return None
        template = self._templates[len(steps)]
        call = template.filled(values)
        self._require(str(call.args.get(_NEEDS.get(call.name, ""), ".")))
        target = str(call.args.get("target", "."))
        if target.isalnum() and target != template.args.get("target"):
            self._require(target)  # A bare word may be a new name, a new folder or "the cloud".
        if call.name == "write_file" and not self._taught:
            path = str(call.args.get("path"))
            if path != template.args.get("path") and self._exists(path):
                raise UnsureError(f"it would replace all of {path}")
        return call

    def _require(self, path: str) -> None:
        if "*" not in path and not self._exists(path):
            raise UnsureError(f"there is no {path}")

    def _exists(self, path: str) -> bool:
        return os.path.lexists(self._workspace / os.path.expanduser(path))  # noqa: PTH111
