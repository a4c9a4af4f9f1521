"""Markdown as a tree of plain data, from which the page builds elements. HTML in it stays text."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

Tree = list[Any]
"""Each node is a text, or a list of a tag, its attributes and its own tree."""
MAX_CHARACTERS, MAX_DEPTH = 100_000, 24
"""A longer text is left as it is, and deeper marks are dropped."""
_FOLLOWED = ("http://", "https://", "mailto:")


def tree(text: str) -> Tree:
    if len(text) > MAX_CHARACTERS:
        return [["pre", {}, [text]]]
    open_: list[Tree] = [[]]
    for token in _flattened(_parser().parse(text)):
        if token.hidden:
            continue
        if token.nesting < 0:
            open_.pop()
        elif not token.nesting:
            open_[-1].append(_leaf(token))
        elif len(open_) > MAX_DEPTH:
            open_.append(open_[-1])
        else:
            inside: Tree = []
            open_[-1].append([token.tag, _attributes(token), inside])
            open_.append(inside)
    return open_[0]


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def _flattened(tokens: Sequence[Token]) -> Iterator[Token]:
    for token in tokens:
        yield from token.children or () if token.type == "inline" else [token]


def _leaf(token: Token) -> object:
    match token.type:
        case "fence" | "code_block":
            return ["pre", {}, [token.content.removesuffix("\n")]]
        case "code_inline":
            return ["code", {}, [token.content]]
        case "softbreak" | "hardbreak" | "hr":
            return [token.tag, {}, []]
        case "image":  # To load it would tell another site what the text says.
            return ["a", _link(token.attrGet("src")), [token.content or "image"]]
    return token.content


def _attributes(token: Token) -> dict[str, object]:
    if token.tag == "a":
        return _link(token.attrGet("href"))
    if style := token.attrGet("style"):
        return {"align": str(style).rpartition(":")[2]}
    return dict(token.attrs) if token.tag == "ol" else {}


def _link(address: object) -> dict[str, object]:
    return {"href": address} if str(address).lower().startswith(_FOLLOWED) else {}
