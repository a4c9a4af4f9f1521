"""Following a procedure step by step, and giving up as soon as anything is not as it expects."""

import os
from collections.abc import Mapping
from datetime import date
from pathlib import Path

from sagekin.learning.procedures.procedure import UnsureError
from sagekin.learning.procedures.repertoire import LearnedProcedure
from sagekin.models.carriers.protocol import ToolCall
from sagekin.tasks.course import Course

SHOWN_CHARACTERS = 20_000
_NEEDS = {"read_file": "path", "edit_file": "path", "delete_file": "path"}
_NEEDS |= {"move_file": "source", "copy_file": "source"}


class Replay(Course):
    def __init__(
        self, known: LearnedProcedure, values: Mapping[str, str], workspace: Path, today: date
    ) -> None:
        super().__init__()
        self.drawn_on = [known.seq]
        self._taught = known.taught
        self._templates = known.procedure.steps
        self._values = {"today": today.isoformat(), **values}
        self._workspace = workspace

    def choose(self) -> ToolCall | None:
        try:
            return self._next()
        except UnsureError as why:
            self.gave_up = str(why)
            return None

    def _next(self) -> ToolCall | None:
        values = dict(self._values)
        for nth, step in enumerate(self.steps, 1):
            if step.status == "failed" or nth > len(self._templates):
                raise UnsureError(f"step {nth} failed: {step.text[-200:]}")
            if step.status != "done":
                return None
            values[f"result{nth}"] = (step.act.result or "").strip() if step.act else ""
        if len(self.steps) == len(self._templates):
            self.said = "" if self.steps[-1].is_deed else self.steps[-1].text[:SHOWN_CHARACTERS]
            return None
        template = self._templates[len(self.steps)]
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
