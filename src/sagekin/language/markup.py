"""The marks that note-taking programs put inside a passage: tasks, properties, tags and links."""

import re
from typing import NamedTuple

_CODE = re.compile(r"^ *(```|~~~).*?(?:^ *\1|\Z)|`[^`\n]*`", re.M | re.S)
_TASK = re.compile(r"^[ \t>]*(?:[-*+]|\d+[.)]) \[([ xX])\] +(\S.*)", re.M)
_KEY = r"\**(\w[\w /-]{0,60}?)\**::"
_LINK = r"\[\[[^\[\]\n]*\]\]"
_PROPERTY = re.compile(
    rf"[\[(]{_KEY}((?:{_LINK}|[^\[\]()\n]){{0,300}})[\])]|^[ \t>*-]{{0,20}}{_KEY}(.*)", re.M
)
_BLANK = re.compile(rf"^{_KEY}[ \t]*(?:\n|\Z)", re.M)
_TAG = re.compile(r"(?<!\S)#([^\W\d][\w/-]*)")
_WIKI_LINK = re.compile(r"\[\[([^\[\]|#\n]*)[^\[\]|\n]*(?:\|([^\[\]\n]*))?\]\]")
_WEB_LINK = re.compile(r"!?\[([^\[\]\n]*)\]\([^()\s]*\)")


class Task(NamedTuple):
    text: str
    done: bool


class Marks(NamedTuple):
    properties: list[tuple[str, str]]
    """Those written as `name:: value`, on a line of their own or in brackets."""
    tasks: list[Task]
    tags: list[str]
    links: list[str]
    """The names of the notes that it links to."""


def marks_in(text: str) -> Marks:
    """Code has none."""
    if not ("[" in text or "#" in text or "::" in text):
        return Marks([], [], [], [])
    prose = _CODE.sub(lambda code: "" if code[1] else code[0].replace("::", ":"), text)
    found = _PROPERTY.findall(_TASK.sub("", prose)) if "::" in prose else []
    return Marks(
        [((a or c).strip(), (b or d).strip()) for a, b, c, d in found],
        [Task(plain(said), box != " ") for box, said in _TASK.findall(prose)],
        _TAG.findall(_CODE.sub("", prose)),
        links_in(prose),
    )


def links_in(text: str) -> list[str]:
    return [name.rpartition("/")[2].strip() for name, _ in _WIKI_LINK.findall(text) if name]


def plain(text: str) -> str:
    """As a reader sees it, with each link as its words, and no property that was left blank."""
    if "[" not in text and "::" not in text:
        return text.strip()
    text = _BLANK.sub("", text) if "::" in text else text
    text = _WIKI_LINK.sub(lambda link: link[2] or link[1].rpartition("/")[2], text)
    return _WEB_LINK.sub(r"\1", text).replace(":: ", ": ").strip()
