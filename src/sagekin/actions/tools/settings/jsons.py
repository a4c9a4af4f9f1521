"""JSON, with the comments and trailing commas that editors allow in it."""

import json
import re

from sagekin.actions.tools.settings import spans
from sagekin.actions.tools.settings.spans import Node

_STRING = r'"(?:[^"\\]|\\.)*+"'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])")
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


def without_comments(text: str) -> str:
    """Everything else keeps its place."""
    for pattern in (_COMMENT, _LAST_COMMA):
        text = pattern.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
    return text


def values(text: str) -> dict[str, str]:
    return spans.values(_tree(text))


def changed(text: str, key: str, value: str) -> str:
    node, rest = spans.nearest(_tree(text), key)
    if node.value is not None:
        is_text = text[node.start] == '"'
        return text[: node.start] + _written(value, is_text) + text[node.end :]
    entry = _written(value, False)
    for depth, name in reversed(list(enumerate([] if node.is_list else rest))):
        entry = f"{_written(name, True)}: {entry}"
        entry = f"{{{entry}}}" if depth else entry
    return spans.added_in_brackets(text, node, entry)


def _written(value: str, is_text: bool) -> str:
    is_plain = re.fullmatch(r"true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?", value, re.A)
    return value if is_plain and not is_text else json.dumps(value, ensure_ascii=False)


def _tree(text: str) -> Node:
    json.loads(bare := without_comments(text))
    return _node(bare, _past_the_gap(bare, 0))


def _node(text: str, at: int) -> Node:
    if text[at] not in "[{":
        value, end = _DECODER.raw_decode(text, at)
        return Node(at, end, value if isinstance(value, str) else text[at:end])
    node = Node(at, at + 1, is_list=text[at] == "[")
    while text[opens := _past_the_gap(text, node.end)] not in "]}":
        name, at = (len(node.children), opens) if node.is_list else _DECODER.raw_decode(text, opens)
        node.children[str(name)] = child = _node(text, _past_the_gap(text, at))
        child.opens, node.end = opens, child.end
    node.end = opens + 1
    return node


def _past_the_gap(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at
