"""The result of an MCP server's tool, as text that says each thing once and holds no base64."""

import json
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mcp.types import CallToolResult

LONG_TEXT = 100
"""From this length, a value that repeats the text is not worth showing for the sake of its name."""
_BINARY = {"data", "blob"}
"""The fields that hold base64, beside a `mimeType`."""


def worded(result: "CallToolResult") -> str:
    parts, data = [_part(part) for part in result.content], result.structured_content
    blocks = [part.model_dump(mode="json", by_alias=True) for part in result.content]
    if data is not None and not (any(parts) and _repeats(data, parts, blocks)):
        held = [block.get("resource", block) for block in blocks]
        binary = {each[name] for each in held for name in _BINARY if each.get(name)}
        texts = {part for part in parts if len(part) >= LONG_TEXT}
        parts.append(json.dumps(_pruned(data, texts, binary), ensure_ascii=False))
    return "\n".join(filter(None, parts))


def _part(part: Any) -> str:
    """Its text or, failing that, its kind and whatever name and address it has."""
    held = getattr(part, "resource", part)
    names = (part.type, getattr(held, "name", ""), getattr(held, "uri", ""))
    return getattr(held, "text", f"({' '.join(str(name) for name in names if name)})")


def _repeats(data: object, parts: list[str], blocks: list[Any]) -> bool:
    """Servers send their data as text too, and wrap what is no object under a name of their own."""
    values = list[object]()
    for part in parts:
        with suppress(ValueError, RecursionError):
            values.append(json.loads(part))
    forms = [*parts, parts, "\n".join(parts), *values, *[values] * bool(values), _set_only(blocks)]
    wrapped = list(data.values()) if isinstance(data, dict) and len(data) == 1 else []
    return any(each in forms for each in (data, *wrapped))


def _set_only(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _set_only(item) for key, item in value.items() if item is not None}
    return list(map(_set_only, value)) if isinstance(value, list) else value


def _pruned(value: Any, texts: Collection[str], binary: Collection[str]) -> Any:
    if isinstance(value, str):
        return "(binary)" if value in binary else "(the text above)" if value in texts else value
    if isinstance(value, list):
        return [_pruned(item, texts, binary) for item in value]
    if not isinstance(value, dict):
        return value
    encoded = _BINARY if "mimeType" in value else ()
    return {
        key: "(binary)"
        if key in encoded and isinstance(item, str)
        else _pruned(item, texts, binary)
        for key, item in value.items()
    }
