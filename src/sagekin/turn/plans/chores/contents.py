"""The questions put to a model about one file: a query on its table, or changes to its settings."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from sagekin.actions.tools.outline import Outline
from sagekin.actions.tools.tables.tool import COUNT, SPANS, WAYS
from sagekin.language import intent, marks
from sagekin.language.words import content_terms, name_terms
from sagekin.models.carriers.protocol import Stock, ToolCall
from sagekin.turn.plans.chores import guides
from sagekin.turn.plans.task_prompt import object_of

MOST_CONDITIONS, MOST_CHANGES, KEYS_SHOWN = 4, 6, 50
_SAME_PORTS = re.compile(r"(\d+):\1")
_FIGURE = re.compile(r"(?<![\w.])\d{1,9}(?![\w.]*\d)")
_OF_ALL = ("total", "average", COUNT)
_TEXT = {"type": "string"}


@dataclass(frozen=True)
class Query:
    path: str
    outline: Outline
    words: str

    @property
    def guide(self) -> Stock:
        return guides.QUERYING

    @property
    def seen(self) -> str:
        return _lines(self.outline.entries)

    @property
    def schema(self) -> dict[str, object]:
        kinds, conditions = self.outline.kinds, self.outline.conditions
        figures = [name for name, kind in kinds.items() if kind in {"number", "time"}]
        dates = [name for name, kind in kinds.items() if kind == "date"]
        ways = [f"{way} {name}" for name in figures for way in WAYS]
        ways += [f"{way} {name}" for name in dates for way in ("highest", "lowest")]
        groups = [*kinds, *(f"{span} of {name}" for name in dates for span in SPANS)]
        orders = [f"{name} {way}" for name in kinds for way in ("ascending", "descending")]
        properties = {
            "where": _some_of(conditions, MOST_CONDITIONS),
            "calculate": {"enum": [guides.ROWS, COUNT, *ways]},
            "group_by": {"enum": [None, *groups]},
            "sort_by": {"enum": orders},
            "top": {"type": "integer"},
            "columns": _some_of(list(kinds), len(kinds)),
            "distinct": {"const": True},
            "save_as": _TEXT,
        }
        return object_of(properties, ["where", "calculate", "group_by"])

    def calls(self, chosen: Any) -> list[ToolCall]:
        if not isinstance(chosen, dict):
            return []
        args = {name: it for name, it in chosen.items() if it and it != guides.ROWS}
        if chosen.get("calculate") == guides.ROWS:
            args.pop("group_by", None)
        elif "group_by" not in args and str(args.get("calculate")).startswith(_OF_ALL):
            args = self._of_the_whole(args)
        own = PurePosixPath(self.path)
        named = [each for each in marks.file_names(self.words) if not own.name.endswith(each)]
        if named and named[-1] not in str(args.get("save_as")):
            args["save_as"] = re.findall(rf"[\w./~-]*{re.escape(named[-1])}", self.words)[-1]
        if not (named or intent.wants_it_saved(self.words)):
            args.pop("save_as", None)
        if args.get("save_as") == own.name:
            args["save_as"] = self.path
        elif "/" not in str(args.get("save_as", "/")):  # It goes beside the table.
            args["save_as"] = str(own.with_name("_").parent / str(args["save_as"]))
        sheet = {"sheet": self.outline.sheet} if self.outline.sheet else {}
        return [ToolCall("table", {"path": self.path, **sheet, **args})]

    def _of_the_whole(self, args: dict[str, Any]) -> dict[str, Any]:
        """The total of only the top row is never meant. "Which client" wants one for each."""
        asked, kinds = set(content_terms(self.words)), self.outline.kinds
        named = (c for c in kinds if kinds[c] == "text" and asked >= (set(name_terms(c)) or {""}))
        if args.get("top") == 1 and (column := next(named, None)):
            return args | {"group_by": column}
        return {name: it for name, it in args.items() if (name, it) != ("top", 1)}


@dataclass(frozen=True)
class Settings:
    path: str
    outline: Outline
    words: str

    @property
    def guide(self) -> Stock:
        return guides.SETTING

    @property
    def seen(self) -> str:
        return _lines(self.outline.entries)

    @property
    def schema(self) -> dict[str, object]:
        keys = list(self.outline.entries)
        changes = [object_of({"set": {"enum": keys}, "to": _TEXT})] if keys else []
        changes.append(object_of({"add": _TEXT, "to": _TEXT}))
        return {"type": "array", "items": {"anyOf": changes}, "maxItems": MOST_CHANGES}

    def calls(self, chosen: Any) -> list[ToolCall]:
        changes = (
            [each for each in chosen if isinstance(each, dict)] if isinstance(chosen, list) else []
        )
        values = {str(each.get("set") or each.get("add")): str(each.get("to")) for each in changes}
        values = {
            key: it for key, it in values.items() if self.outline.entries.get(key) != it
        } or values
        for key, value in values.items():  # A small model also moves the container's own port.
            if _SAME_PORTS.fullmatch(value) and _SAME_PORTS.fullmatch(
                self.outline.entries.get(key, "")
            ):
                values[key] = value.partition(":")[0]
        said = [float(each) for each in _FIGURE.findall(self.words)]
        for key, value in values.items():  # It also converts units that needed no converting.
            if len(said) == len(values) == 1 and value.isdigit() and not _may_give(said[0], value):
                values[key] = _FIGURE.findall(self.words)[0]
        add = {"add": True} if any("add" in each for each in changes) else {}
        return [ToolCall("set_values", {"path": self.path, "values": values, **add})] * bool(values)


def _may_give(said: float, value: str) -> bool:
    """Whether it is anything but the figure that was said with noughts that no unit explains."""
    ratio = float(value) / said if said else 1
    return ratio not in {10, 100, 10_000}


def _some_of(choices: list[str], most: int) -> dict[str, object]:
    return (
        {"type": "array", "items": {"enum": choices}, "maxItems": most}
        if choices
        else {"const": []}
    )


def _lines(entries: Mapping[str, str]) -> str:
    return "\n".join(" ".join(f"{name}: {about}".split())[:240] for name, about in entries.items())
