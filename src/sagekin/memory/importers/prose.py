"""Text as a record for each paragraph, under its heading and its date."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import Any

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

_HEADING = re.compile(r"(#{1,6})\s+(.*)")
_ITEM = re.compile(r"(?:[-*+•]|\d+[.)])\s")
_EXPORT_ID = re.compile(r" [0-9a-f]{32}$")
"""Notion puts one after the name of each page."""
_RULE = re.compile(r"[-=*_]{3,}")


def date_in(text: str, source: Source, *, leading: bool = False) -> datetime | None:
    found = timestamps.date_within(text, leading=leading)
    try:
        return source.time(found) if found else None
    except AmbiguousDateError as error:
        source.doubts[f"its text is kept without a date, since {error}"] = None
        return None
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
    """Walks a document's lines, knowing which headings and which date it is under."""

    def __init__(
        self, source: Source, title: str | None, time: datetime | None, ref: str | None = None
    ) -> None:
        """Each passage has `ref`, or else its heading, as its reference."""
        self._source = source
        self._title = title or _EXPORT_ID.sub("", source.path.stem)
        self._ref = ref
        # (level, heading, date), from the document itself down to the current section.
        self._sections: list[tuple[int, str, datetime | None]] = [(0, "", time)]
        self._full_title: str | None = None
        self._paragraph: list[str] = []
        self._length = 0
        self._at = self._start = self._heading_at = 0
        self._own_date: datetime | None = None
        self._bare_heading = False

    def read(self, lines: Iterable[str], first: int = 1) -> Iterator[Entry]:
        """For text that no parser has been through, whose headings and code are marked simply."""
        fenced = False
        for number, line in enumerate(lines, first):
            fenced ^= line.strip().startswith(("```", "~~~"))
            if fenced:
                yield from self.code(number, line)
            elif heading := _HEADING.match(line):
                yield from self.heading(number, len(heading[1]), _unclosed(heading[2]))
            else:
                yield from self.prose(number, line)
        yield from self.end()

    def code(self, number: int, line: str) -> Iterator[Entry]:
        yield from self._reach(number)
        self._add(line)

    def heading(self, number: int, level: int, name: str) -> Iterator[Entry]:
        yield from self._flush()
        self._at = number
        yield from self._enter(level, name)

    def prose(self, number: int, line: str) -> Iterator[Entry]:
        yield from self._reach(number)
        bare = line.strip()
        if self._is_underlined_by(bare):
            name, self._paragraph, self._length = self._paragraph[0].strip(), [], 0
            yield from self._enter(1 if bare[0] == "=" else 2, name)
        elif not bare or _RULE.fullmatch(bare):
            yield from self._flush()
        elif date := date_in(line[:80], self._source, leading=True):
            yield from self._flush()
            if not timestamps.is_only_a_date(bare):
                self._own_date = date
                self._add(line)
            else:  # A date on a line of its own heads what follows.
                self._sections[-1] = (*self._sections[-1][:2], date)
        else:
            if _ITEM.match(line) and (len(bare) > SHORT_ITEM or self._own_date):
                yield from self._flush()
            self._add(line)

    def placed(self, entry: Entry) -> Iterator[Entry]:
        """An entry that is no paragraph, such as a table's row, under the present heading."""
        yield from self._flush()
        self._bare_heading = False
        yield replace(entry, **self._here(entry.time))

    def end(self) -> Iterator[Entry]:
        yield from self._flush()
        yield from self._enter(1, "")

    def _reach(self, number: int) -> Iterator[Entry]:
        if self._length > 20 * MAX_PARAGRAPH:
            yield from self._flush()
        self._at = number

    def _is_underlined_by(self, bare: str) -> bool:
        """A rule of another length than the line above it only parts two notes."""
        if len(self._paragraph) != 1 or self._own_date or set(bare) not in ({"="}, {"-"}):
            return False
        length = len(self._paragraph[0].strip())
        return len(bare) >= 3 and length <= MAX_TITLE and abs(len(bare) - length) <= 1

    def _add(self, line: str) -> None:
        self._start = self._start if self._paragraph else self._at
        self._paragraph.append(line)
        self._length += len(line)

    def _enter(self, level: int, heading: str) -> Iterator[Entry]:
        if self._bare_heading and level <= self._sections[-1][0]:
            self._add(self._sections[-1][1])  # A heading with nothing under it is itself a note.
            self._start = self._heading_at
            yield from self._flush()
        self._sections = [section for section in self._sections if section[0] < level]
        date = date_in(heading[:200], self._source) or self._sections[-1][2]
        self._sections.append((level, heading, date))
        self._full_title = None
        self._bare_heading, self._heading_at = bool(heading), self._at
        if len(heading) > MAX_TITLE:  # The title holds only its end.
            self._add(heading)
            yield from self._flush()

    def _flush(self) -> Iterator[Entry]:
        if not self._paragraph:
            return
        text, date, line = "".join(self._paragraph), self._own_date, self._start
        self._paragraph, self._length, self._own_date = [], 0, None
        for piece in pieces(text.strip(), MAX_PARAGRAPH):
            if piece.strip():
                self._bare_heading = False
                yield Entry(piece.strip(), line=line, **self._here(date))
            line += piece.count("\n")

    def _here(self, own_date: datetime | None) -> dict[str, Any]:
        """The fields that an entry takes from its place."""
        if self._full_title is None:
            names = [self._title, *(heading for _, heading, _ in self._sections)]
            undated = (_undated(name[:200]) for name in names)
            distinct = {name.casefold(): name for name in undated if name}
            self._full_title = " / ".join(distinct.values())[-MAX_TITLE:]
        return {
            "title": self._full_title or None,
            "time": own_date or self._sections[-1][2],
            "thread": "",
            "ref": self._ref or self._sections[-1][1][:MAX_TITLE] or None,
        }
