"""YAML and JSON as trees that know where each value stands, so that only that span is replaced."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sagekin.actions.tools.protocol import ToolError


@dataclass
class Node:
    start: int
    end: int
    value: str | None = None
    """None for a list or a mapping."""
    children: dict[str, "Node"] = field(default_factory=dict)
    is_list: bool = False
    opens: int = 0
    """Where its key, or its item in a list, begins."""
    is_part: bool = False
    """It is the text after the = of a list's item, as in a compose file's `TZ=UTC`."""


def nodes(node: Node, key: str = "") -> Iterator[tuple[str, Node]]:
    yield key, node
    for name, child in node.children.items():
        yield from nodes(child, f"{key}.{name}".lstrip("."))


def values(root: Node) -> dict[str, str]:
    return {key: node.value for key, node in nodes(root) if node.value is not None}


def nearest(root: Node, key: str) -> tuple[Node, list[str]]:
    """The deepest node on the way to the key, and the names that are still to go."""
    known = {
        name: node for name, node in nodes(root) if f"{key}.".startswith(f"{name}.") or not name
    }
    name = max(known, key=len)
    rest = list(filter(None, key[len(name) :].split(".")))
    if (known[name].value is not None) == bool(rest) and not known[name].is_list:
        raise ToolError(f"{name} is {'a value, and holds no settings' if rest else 'a section'}.")
    return known[name], rest


def added_in_brackets(text: str, parent: Node, entry: str) -> str:
    if not (last := max(parent.children.values(), key=lambda node: node.end, default=None)):
        return text[: parent.start + 1] + entry + text[parent.start + 1 :]
    line = text.rfind("\n", 0, last.opens)
    gap = text[line : last.opens] if not text[line + 1 : last.opens].strip() else " "
    gap = "\r" * (gap[0] == "\n" and text[line - 1] == "\r") + gap
    end = last.end + (last.is_part and text[last.end] in "'\"")
    return f"{text[:end]},{gap}{entry}{text[end:]}"
