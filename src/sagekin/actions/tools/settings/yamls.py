"""YAML. A library that writes it back would indent and wrap it in its own way."""

import json
import re
from contextlib import suppress

import yaml

from sagekin.actions.tools.settings import spans
from sagekin.actions.tools.settings.spans import Node

_ASSIGNMENT = re.compile(r"""(['"]?)([A-Za-z_][\w.-]*)=(.*)\1""")
_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")
_PORTS = re.compile(r"((?:[\d.]+:)?)\d+(:\d+(?:/\w+)?)")


def values(text: str) -> dict[str, str]:
    return spans.values(_tree(text))


def changed(text: str, key: str, value: str) -> str:
    node, rest = spans.nearest(_tree(text), key)
    if node.value is None:
        return _added(text, node, rest, value)
    if value.isdigit() and (ports := _PORTS.fullmatch(node.value)):
        value = f"{ports[1]}{value}{ports[2]}"  # The container's own port stays.
    old = text[node.start : node.end]
    new = value if node.is_part else " " * (not old) + _written(value, old[:1])
    return text[: node.start] + new + text[node.end :]


def _written(value: str, quote: str = "") -> str:
    if quote == "'" and value.isprintable():
        return "'{}'".format(value.replace("'", "''"))
    with suppress(yaml.YAMLError):
        # 20:30 would be a number in base 60.
        is_plain = quote != '"' and not re.fullmatch(r"\d+(?::[0-5]?\d)+", value)
        if is_plain and yaml.load(f"[{value}]", yaml.BaseLoader) == [value]:
            return value
    return json.dumps(value, ensure_ascii=False)


def _added(text: str, parent: Node, names: list[str], value: str) -> str:
    last = max(parent.children.values(), key=lambda node: node.end, default=parent)
    is_flow = text[parent.start : parent.start + 1] in {"[", "{"}
    before = text[text.rfind("\n", 0, last.opens) + 1 : last.opens]
    margin = before if parent.is_list else " " * len(before)
    if parent.is_list:
        named = names and not names[0].isdigit()
        entry = _written(f"{'.'.join(names)}={value}" if named else value, text[last.opens])
    elif is_flow:
        entry = f"{': {'.join(map(_written, names))}: {_written(value)}{'}' * (len(names) - 1)}"
    else:
        keys = (f"{margin * bool(at)}{'  ' * at}{_written(name)}:" for at, name in enumerate(names))
        entry = "{} {}".format("\n".join(keys), _written(value))
    if is_flow:
        return spans.added_in_brackets(text, parent, entry)
    end = re.compile(r"\r?\n|\Z").search(text, last.end if parent.children else len(text.rstrip()))
    assert end
    line_end = "\r\n" if "\r\n" in text else "\n"
    return text[: end.start()] + f"\n{margin}{entry}".replace("\n", line_end) + text[end.start() :]


def _tree(text: str) -> Node:
    root = yaml.compose(text, yaml.SafeLoader)
    return _node(root, text, set()) if root else Node(len(text), len(text))


def _node(node: yaml.Node, text: str, seen: set[int]) -> Node:
    """An alias is passed over, since its value stands somewhere else."""
    seen.add(id(node))
    start, end = node.start_mark.index, node.end_mark.index
    properties = _PROPERTIES.match(text, start, end)
    start = properties.end() if properties else start
    if isinstance(node, yaml.ScalarNode):
        return Node(start, start + len(text[start:end].rstrip()), node.value)
    found = Node(start, end, is_list=isinstance(node, yaml.SequenceNode))
    for number, item in enumerate(node.value):
        key, value = (item, item) if found.is_list else item
        if id(value) in seen:
            continue
        name, child = str(number if found.is_list else key.value), _node(value, text, seen)
        if found.is_list and (pair := _ASSIGNMENT.fullmatch(text, child.start, child.end)):
            name, child = pair[2], Node(*pair.span(3), pair[3], is_part=True)
        child.opens, found.children[name] = key.start_mark.index, child
    if text[start : start + 1] not in {"[", "{"}:  # A block ends where the next one begins.
        found.end = max((child.end for child in found.children.values()), default=start)
    return found
