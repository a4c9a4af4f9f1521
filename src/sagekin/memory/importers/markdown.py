"""Markdown and plain text: a note's properties, its paragraphs, and each row of its tables."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING

from sagekin.language.excerpts import pieces
from sagekin.language.times import timestamps
from sagekin.memory.importers import front_matter
from sagekin.memory.importers.front_matter import FrontMatter
from sagekin.memory.importers.prose import MAX_PARAGRAPH, Outline, date_in
from sagekin.memory.importers.protocol import EMPTY_CELL, Entry, Source

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MARKDOWN_SUFFIXES = {".md", ".markdown", ".mdx"}
TEXT_SUFFIXES = {*MARKDOWN_SUFFIXES, ".txt", ".text", ".rst", ".org", ".log"}
MAX_PARSED_BYTES = 4_000_000
"""The parser holds a whole file, many times over. A larger one is read line by line, as text."""
_RUN_BY_THE_APP = {"dataview", "dataviewjs", "query", "tasks", "base", "compressed-json"}
"""A fence of these kinds is shown as its result, which the file does not hold."""
_FOR_THE_APP = {"cssclass", "cssclasses", "excalidraw-plugin"}
_ODD_HEADING = re.compile(r"\n(?:[ \t]+#|#+[ \t]*$)", re.M)
_BLANK = re.compile(r"\{\{[^{}\n]*\}\}|<%")
_COMMENT = re.compile(r"^(?P<code>```(?s:.*?)(?:^```|\Z))|^%%[ \t]*\n(?s:.*?)^%%[ \t]*$", re.M)
_HIDDEN = re.compile(
    r"(?P<code>```(?s:.*?)(?:```|\Z)|`[^`\n]*`)|%%.*?%%|<!--(?s:.*?)-->|(?<=\s)\^[A-Za-z0-9-]{6,}$"
    r"|^</?aside>$|!\[[^\[\]\n]*\]\(data:[^()]*\)?|^[A-Za-z0-9+/=]{200,}\)?$",
    re.M,
)


class Prose:
    name = "notes"
    supersedes = True

    def recognises(self, source: Source) -> bool:
        return source.suffix in TEXT_SUFFIXES

    def read(self, source: Source) -> Iterator[Entry]:
        front, lines = front_matter.split(source.lines())
        if source.suffix in MARKDOWN_SUFFIXES and _is_a_template(source):
            return
        name = timestamps.unpacked(source.path.stem).replace("_", "-")
        stated = front.stated("date", "created", "created_at")[:200]
        time = date_in(stated, source) or date_in(name, source)
        outline = Outline(source, front.stated("title"), time)
        entry = None
        for entry in _entries(source, outline, front, lines):
            yield from _as_seen(entry) if source.suffix in MARKDOWN_SUFFIXES else [entry]
        if not entry and (title := front.stated("title")):  # A stub still counts as a note.
            yield from outline.placed(Entry(title, line=1))


def of_markdown(source: Source, text: str, outline: Outline) -> Iterator[Entry]:
    """For a document that another library has turned into Markdown."""
    lines = text.splitlines(keepends=True)
    is_short = len(text) <= MAX_PARSED_BYTES
    return _parsed(source, outline, lines, 1) if is_short else outline.read(lines)


def _is_a_template(source: Source) -> bool:
    return "template" in source.path.parent.name.lower() and bool(_BLANK.search(source.start))


def _as_seen(entry: Entry) -> Iterator[Entry]:
    """Less what a note-taking program hides from its reader."""
    is_plain = entry.fields or not _may_hide(entry.text)
    if is_plain or (seen := _HIDDEN.sub(r"\g<code>", entry.text).strip()) == entry.text:
        yield entry
    elif seen:
        yield replace(entry, text=seen, as_written=(entry.text,))


def _may_hide(text: str) -> bool:
    """Most paragraphs do not, and a pattern would take far longer to say so."""
    is_marked = "%" in text or "<" in text or "^" in text or "(" in text
    return is_marked or any(len(line) >= 200 and " " not in line for line in text.split("\n"))


def _without_comments(lines: Iterable[str]) -> list[str]:
    """Those that span paragraphs. Their lines stay, empty, so that the rest keep their numbers."""
    if "%%" in (text := "".join(lines)):
        text = _COMMENT.sub(lambda it: it["code"] or "\n" * it[0].count("\n"), text)
    return [f"{line}\n" for line in text.split("\n")]


def _entries(
    source: Source, outline: Outline, front: FrontMatter, lines: Iterable[str]
) -> Iterator[Entry]:
    for entry in _properties(front):
        yield from outline.placed(entry)
    first = len(front.lines) + 1
    if source.suffix in MARKDOWN_SUFFIXES and source.size <= MAX_PARSED_BYTES:
        yield from _parsed(source, outline, _without_comments(lines), first)
    else:
        yield from outline.read(lines, first)


def _properties(front: FrontMatter) -> Iterator[Entry]:
    """Broken YAML is kept as text. A title and a date alone make no passage."""
    written = _paragraphs(front.as_text)
    if not front.properties:
        yield from (Entry(text, line=1) for text in written)
        return
    shown = (pair for pair in front.properties if pair[1] and pair[0] not in _FOR_THE_APP)
    named = groupby(shown, key=lambda pair: pair[0])
    groups = [(name, tuple(pairs)) for name, pairs in named] if written else []
    text, fields = "", tuple[tuple[str, str], ...]()
    for name, pairs in groups:
        line = f"{name}: {', '.join(value for _, value in pairs)}"
        if text and len(text) + len(line) > MAX_PARAGRAPH:
            yield Entry(text, line=1, fields=fields, as_written=written)
            text, fields = "", ()
        text, fields = f"{text}; {line}" if text else line, fields + pairs
    if text:
        yield Entry(text, line=1, fields=fields, as_written=written)


def _paragraphs(text: str) -> tuple[str, ...]:
    cut = (piece.strip() for part in text.split("\n\n") for piece in pieces(part, MAX_PARAGRAPH))
    return tuple(filter(None, cut))


@cache
def _parser() -> "MarkdownIt":
    """Only the blocks are wanted. In notes, a rule under a line or an indent is seldom markup."""
    from markdown_it import MarkdownIt

    unwanted = ["inline", "code", "lheading", "reference", "html_block"]
    return MarkdownIt("commonmark").enable("table").disable(unwanted)


def _parsed(source: Source, outline: Outline, lines: Sequence[str], first: int) -> Iterator[Entry]:
    text = "".join(lines)
    if not ("```" in text or "~~~" in text or "|" in text or _ODD_HEADING.search(f"\n{text}")):
        yield from outline.read(lines, first)
        return
    tokens, done = _parser().parse(text), 0
    for at, token in enumerate(tokens):
        is_heading = token.type == "heading_open" and token.level == 0
        if not (token.map and (is_heading or token.type in {"fence", "table_open"})):
            continue
        start, end = token.map
        for index in range(done, start):
            yield from outline.prose(first + index, lines[index])
        if is_heading:
            yield from outline.heading(first + start, int(token.tag[1]), tokens[at + 1].content)
        elif token.type == "fence" and token.info.strip() in _RUN_BY_THE_APP:
            yield from outline.prose(first + start, "")
        elif token.type == "fence":
            for index, line in enumerate(lines[start:end], start):
                yield from outline.code(first + index, line)
        else:
            written = _paragraphs("".join(lines[start:end]).strip())
            for row in _rows(source, tokens, at, first):
                yield from outline.placed(replace(row, as_written=written))
        done = end
    for index in range(done, len(lines)):
        yield from outline.prose(first + index, lines[index])
    yield from outline.end()


def _rows(source: Source, tokens: Sequence["Token"], at: int, first: int) -> Iterator[Entry]:
    """Each row names its columns, since it is found and read alone."""
    rows: list[tuple[int, list[str]]] = []
    while (token := tokens[at := at + 1]).type != "table_close":
        if token.type == "tr_open" and token.map:
            rows.append((first + token.map[0], []))
        elif token.type == "inline":
            rows[-1][1].append(token.content)
    header = [name.strip("*_ ") or f"column {n}" for n, name in enumerate(rows[0][1], 1)]
    if len(rows) == 1:
        yield Entry("; ".join(header), line=rows[0][0])
    for line, cells in rows[1:]:
        fields = tuple(zip(header, cells, strict=False))
        day = date_in(cells[0][:80], source, leading=True)
        if any(cells):
            text = "; ".join(f"{name}: {cell or EMPTY_CELL}" for name, cell in fields)
            yield Entry(text, time=day, line=line, fields=fields, is_row=True)
