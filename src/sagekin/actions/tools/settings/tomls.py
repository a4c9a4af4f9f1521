"""TOML, through a library that keeps its layout."""

import re
import tomllib
from collections.abc import Iterator
from typing import Any

import tomlkit
from tomlkit.items import String, StringType

from sagekin.actions.tools.protocol import ToolError

Names = tuple[str | int, ...]


def values(text: str) -> dict[str, str]:
    return {
        _dotted(names): str(value).lower() if isinstance(value, bool) else str(value)
        for names, value in _nodes(tomllib.loads(text), ())
        if not isinstance(value, dict | list)
    }


def changed(text: str, key: str, value: str) -> str:
    known = {_dotted(names): names for names, _ in _nodes(tomllib.loads(text), ())}
    found = max((name for name in known if f"{key}.".startswith(f"{name}.") or not name), key=len)
    names: list[Any] = [*known[found], *filter(None, key[len(found) :].split("."))]
    document = tomlkit.parse(text)
    holder: Any = document
    for name in names[:-1]:
        if isinstance(holder, dict | list):
            holder = holder.setdefault(name, {}) if isinstance(holder, dict) else holder[int(name)]
    if not isinstance(holder, dict | list):
        raise ToolError(f"{found} is a value, and holds no settings.")
    old = holder[names[-1]] if found == key else None
    if isinstance(old, dict):
        raise ToolError(f"{key} is a section.")
    if isinstance(extended := holder if old is None else old, list):
        extended.append(_item(value, None))
    else:
        holder[names[-1]] = _item(value, old)
    return tomlkit.dumps(document)


def _item(value: str, old: object) -> object:
    if isinstance(old, String):
        is_literal = old.type is StringType.SLL and "'" not in value and value.isprintable()
        return tomlkit.string(value, literal=is_literal)
    is_plain = re.fullmatch(r"true|false|-?(?:0|[1-9]\d*)(?:\.\d+)?|\d{4}-\d\d-\d\d", value, re.A)
    return tomlkit.value(value) if is_plain else value


def _nodes(value: object, names: Names) -> Iterator[tuple[Names, object]]:
    yield names, value
    if isinstance(value, dict | list):
        for name, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _nodes(child, (*names, name))


def _dotted(names: Names) -> str:
    return ".".join(map(str, names))
