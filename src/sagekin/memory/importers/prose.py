"""Text and Markdown as a record for each paragraph, under its heading and its date."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from itertools import chain, islice

from sagekin.errors import InputError
from sagekin.language.excerpts import pieces
from sagekin.language.times import timestamps
from sagekin.language.times.timestamps import AmbiguousDateError
from sagekin.memory.importers.protocol import Entry, Source

MAX_PARAGRAPH = 600
"""Characters in a record: what one vector describes well, and a prompt can afford."""
SHORT_ITEM = 40
"""A list item shorter than this means little alone, so it stays with its list."""
MAX_TITLE = 80
MAX_FRONT_MATTER_LINES = 200
TEXT_SUFFIXES = {".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".org", ".log"}

_HEADING = re.compile(r"(#{1,6})\s+(.*)")
_ITEM = re.compile(r"(?:[-*+•]|\d+[.)])\s")
_RULE = re.compile(r"[-=*_]{3,}")
_FIELD = re.compile(r"(title|date|created|created_at)\s*:(.*)", re.I)


class Prose:
    supersedes = True

    def recognises(self, source: Source) -> bool:
        return source.suffix in TEXT_SUFFIXES

    def read(self, source: Source) -> Iterator[Entry]:
        fields, lines = _front_matter(source.lines())
        stated = fields.get("date") or fields.get("created") or fields.get("created_at") or ""
        name = timestamps.unpacked(source.path.stem).replace("_", "-")
        time = date_in(stated[:200], source) or date_in(name, source)
        yield from Outline(source, fields.get("title"), time).read(lines)


def _front_matter(lines: Iterator[str]) -> tuple[dict[str, str], Iterator[str]]:
    """The title and dates of a YAML header, and all other lines, the header's included."""
    start = list(islice(lines, 1))
    if [line.strip() for line in start] != ["---"]:
        return {}, chain(start, lines)
    fields: dict[str, str] = {}
    kept: list[str] = []
    for line in islice(lines, MAX_FRONT_MATTER_LINES):
        start.append(line)
        if line.strip() == "---":
            return fields, chain(kept, ["\n"], lines)
        if field := _FIELD.match(line):
            fields[field[1].lower()] = field[2].strip().strip("'\"")
        else:
            kept.append(line)
    return {}, chain(start, lines)


def date_in(text: str, source: Source, *, leading: bool = False) -> datetime | None:
    found = timestamps.date_within(text, leading=leading)
    try:
        return source.time(found) if found else None
    except AmbiguousDateError:
        raise
    except InputError:
        return None  # It only looked like a date.


def _unclosed(heading: str) -> str:
    """Without the marks that may close it. The one in C# is part of a word."""
    bare = heading.strip().rstrip("#")
    return (heading if bare[-1:].strip() else bare).strip()


@lru_cache(maxsize=16)
def _undated(name: str) -> str:
    return timestamps.without_dates(name).strip(" -–—:_,")


class Outline:
    """Walks Markdown-like lines, knowing which headings and which date it is under."""

    def __init__(self, source: Source, title: str | None, time: datetime | None) -> None:
        self._source = source
        self._title = title or source.path.stem
        # (level, heading, date), from the document itself down to the current section.
        self._sections: list[tuple[int, str, datetime | None]] = [(0, "", time)]
        self._paragraph: list[str] = []
        self._length = 0
        self._own_date: datetime | None = None
        self._bare_heading = False

    def read(self, lines: Iterable[str], ref: str | None = None) -> Iterator[Entry]:
        fenced = False
        for line in lines:
            bare = line.strip()
            fenced ^= bare.startswith(("```", "~~~"))
            if self._length > 20 * MAX_PARAGRAPH:
                yield from self._flush(ref)
            if fenced:
                self._add(line)
            elif self._is_underlined_by(bare):
                name, self._paragraph, self._length = self._paragraph[0].strip(), [], 0
                yield from self._enter(1 if bare[0] == "=" else 2, name, ref)
            elif not bare or _RULE.fullmatch(bare):
                yield from self._flush(ref)
            elif heading := _HEADING.match(line):
                yield from self._flush(ref)
                yield from self._enter(len(heading[1]), _unclosed(heading[2]), ref)
            elif date := date_in(line[:80], self._source, leading=True):
                yield from self._flush(ref)
                if not timestamps.is_only_a_date(bare):
                    self._own_date = date
                    self._add(line)
                else:  # A date on a line of its own heads what follows.
                    self._sections[-1] = (*self._sections[-1][:2], date)
            else:
                if _ITEM.match(line) and (len(bare) > SHORT_ITEM or self._own_date):
                    yield from self._flush(ref)
                self._add(line)
        yield from self._flush(ref)
        yield from self._enter(1, "", ref)

    def _is_underlined_by(self, bare: str) -> bool:
        """A rule of another length than the line above it only parts two notes."""
        if len(self._paragraph) != 1 or self._own_date or set(bare) not in ({"="}, {"-"}):
            return False
        length = len(self._paragraph[0].strip())
        return len(bare) >= 3 and length <= MAX_TITLE and abs(len(bare) - length) <= 1

    def _add(self, line: str) -> None:
        self._paragraph.append(line)
        self._length += len(line)

    def _enter(self, level: int, heading: str, ref: str | None) -> Iterator[Entry]:
        if self._bare_heading and level <= self._sections[-1][0]:
            self._add(self._sections[-1][1])  # A heading with nothing under it is itself a note.
            yield from self._flush(ref)
        self._sections = [section for section in self._sections if section[0] < level]
        date = date_in(heading[:200], self._source) or self._sections[-1][2]
        self._sections.append((level, heading, date))
        self._bare_heading = bool(heading)
        if len(heading) > MAX_TITLE:  # The title holds only its end.
            self._add(heading)
            yield from self._flush(ref)

    def _flush(self, ref: str | None) -> Iterator[Entry]:
        text, date = "".join(self._paragraph), self._own_date or self._sections[-1][2]
        self._paragraph, self._length, self._own_date = [], 0, None
        if not text.strip():
            return
        self._bare_heading = False
        names = [self._title, *(heading for _, heading, _ in self._sections)]
        undated = (_undated(name[:200]) for name in names)
        distinct = {name.casefold(): name for name in undated if name}
        title = " / ".join(distinct.values())[-MAX_TITLE:] or None
        where = ref or self._sections[-1][1][:MAX_TITLE] or None
        for piece in pieces(text.strip(), MAX_PARAGRAPH):
            if piece.strip():
                yield Entry(piece.strip(), title=title, time=date, thread="", ref=where)
