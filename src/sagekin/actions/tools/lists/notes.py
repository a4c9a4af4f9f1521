"""The lists in the text of a note, and that text with an item added, ticked or removed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

SHORT_LINE = 60
"""Characters. Lines with no bullets are a list if two in three are this short, and no sentence."""
_BOM = "\ufeff"
_BULLET = re.compile(
    r"(?P<indent>[ \t]*)(?P<bullet>(?:[-*+•]|\d{1,9}[.)])(?:[ \t]+|$))?"
    r"(?:\[(?P<box>[ xX])\](?:[ \t]+|$))?"
)
_ORG_TASK = re.compile(r"(?P<indent>)(?P<bullet>\*+ )(?P<box>TODO|DONE) +")
_HEADING = re.compile(r"(#{1,6})[ \t]+(.*)")
_ORG_HEADING = re.compile(r"(\*+)[ \t]+(.*)")
_LABEL = re.compile(r"\*\*([^*]{1,60})\*\*:?|(\w[^:]{0,60}):")
_LABEL_LEVEL = 99
_TITLE = re.compile(r"(?:#\+)?title:(.*)", re.I)
_RULE = re.compile(r"(?:[-*_=] ?){3,}")


@dataclass(frozen=True)
class Item:
    """`end` is the line after its last. `box` is what its checkbox holds, if it has one."""

    line: int
    end: int
    text: str
    indent: str = ""
    bullet: str = ""
    box: str = ""

    @property
    def ticked(self) -> bool:
        return self.box in {"x", "X", "DONE"}


@dataclass(frozen=True)
class Heading:
    line: int
    level: int
    text: str


@dataclass(frozen=True)
class Section:
    """The lines under a heading, or the whole note. `prose` counts those that are no item."""

    heading: str
    start: int
    end: int
    items: tuple[Item, ...]
    prose: int

    @property
    def is_list(self) -> bool:
        return len(self.items) > self.prose


class Note:
    def __init__(self, text: str, suffix: str) -> None:
        self.text, self.suffix = text, suffix.lower()
        self.title = ""
        self._newline = "\r\n" if "\r\n" in text else "\n"
        # Not splitlines, which also splits at form feeds and the like.
        self._lines: list[str] = re.findall(r"[^\n]*\n|[^\n]+", text.removeprefix(_BOM))
        self._headings: list[Heading] = []
        self._rows: dict[int, Item | None] = {}
        """By line: an item, a bare line that may be one, or None for code."""
        self._parse()
        self._find_bare_headings()

    @cached_property
    def whole(self) -> Section:
        return self._section("", 0, len(self._lines))

    @cached_property
    def sections(self) -> list[Section]:
        found, ends = [], [(0, len(self._lines))]
        for heading in reversed(self._headings):
            while ends[-1][0] > heading.level:
                ends.pop()
            found.append(self._section(heading.text, heading.line + 1, ends[-1][1]))
            ends.append((heading.level, heading.line))
        return found[::-1]

    def added(self, section: Section, texts: Sequence[str]) -> str:
        at, model = self._end_of(section)
        lines, bullet = [], model.bullet
        box = {"": "", "TODO": "TODO ", "DONE": "TODO "}.get(model.box, "[ ] ")
        for text in texts:
            bullet = re.sub(r"\d+", lambda number: str(int(number[0]) + 1), bullet)
            if not (bullet or box):  # Or the line would be read back as prose, or as a heading.
                text = text.rstrip(".。:").lstrip("#>| ") or text
            lines.append(f"{model.indent}{bullet}{box}{text}{self._newline}")
        old = self._ended()
        if not section.items and at - 1 in self._rows:
            lines.insert(0, self._newline)
        return self._joined([*old[:at], *lines, *old[at:]])

    def marked(self, items: Sequence[Item], *, ticked: bool) -> str:
        lines = self._ended()
        for item in items:
            is_word = len(item.box) > 1
            new = (("TODO", "DONE") if is_word else (" ", "x"))[ticked]
            line, at = lines[item.line], len(item.indent + item.bullet) + (not is_word)
            lines[item.line] = line[:at] + new + line[at + len(new) :]
        return self._joined(lines)

    def without(self, items: Sequence[Item]) -> str:
        gone = {line for item in items for line in range(item.line, item.end)}
        return self._joined([line for at, line in enumerate(self._ended()) if at not in gone])

    def _ended(self) -> list[str]:
        return [line if line.endswith("\n") else line + self._newline for line in self._lines]

    def _joined(self, lines: Sequence[str]) -> str:
        text = "".join(lines)
        if self._lines and not self._lines[-1].endswith("\n"):
            text = text.removesuffix(self._newline if text.endswith(self._newline) else "\n")
        return _BOM * self.text.startswith(_BOM) + text

    def _end_of(self, section: Section) -> tuple[int, Item]:
        """The line at which to add, and the item whose style to follow."""
        inner = [each.line for each in self._headings if section.start <= each.line < section.end]
        if not section.items:
            at = section.end
            while at > section.start and not self._lines[at - 1].strip():
                at -= 1
            style = next((item for item in self.whole.items if item.bullet), None)
            if style and not style.bullet[0].isdigit() and len(style.box) < 2:
                return at, replace(style, indent="")
            is_bare = self.suffix == ".txt" and not section.prose
            return at, Item(at, at, "") if is_bare else Item(at, at, "", bullet="- ", box=" ")
        # A part that holds only ticked items is likely an archive, so nothing new goes there.
        anchor = next((i for i in reversed(section.items) if not i.ticked), section.items[0])
        start = max((line for line in inner if line < anchor.line), default=-1)
        end = min((line for line in inner if line > anchor.line), default=section.end)
        part = [item for item in section.items if start < item.line < end]
        model = min(reversed(part), key=lambda i: (len(i.box) < 2, len(i.indent)))
        bullet = model.bullet + " " * (model.bullet[-1:].strip() != "")
        return part[-1].end, replace(model, bullet=bullet)

    def _section(self, heading: str, start: int, end: int) -> Section:
        rows = [self._rows[line] for line in range(start, end) if line in self._rows]
        items = [row for row in rows if row and (row.bullet or row.box)]
        if not items:
            bare = [row for row in rows if row and len(row.text) <= 2 * SHORT_LINE]
            items = bare if 3 * sum(_is_short(row.text) for row in bare) >= 2 * len(rows) else []
        prose = len(rows) - len(items)
        return Section(heading, start, end, tuple(item for item in items if item.text), prose)

    def _parse(self) -> None:
        is_org, last = self.suffix == ".org", None
        for at, line in self._body():
            bare = line.strip()
            found = (is_org and _ORG_TASK.match(line)) or _BULLET.match(line)
            assert found  # Every part of a bullet is optional.
            item = Item(at, at + 1, line[found.end() :].strip(), **found.groupdict(""))
            heading = (_ORG_HEADING if is_org else _HEADING).match(line)
            if heading and len(item.box) < 2:
                self._headings.append(Heading(at, len(heading[1]), heading[2].strip(" \t#")))
                last = None
            elif _RULE.fullmatch(bare):
                above = self._rows.get(at - 1)
                if above and not (above.bullet or above.box) and at - 2 not in self._rows:
                    del self._rows[at - 1]
                    self._headings.append(Heading(at, 1 if "=" in bare else 2, above.text))
                last = None
            elif item.bullet or item.box:
                self._rows[at] = last = item
            elif last and last.end == at and len(item.indent) > len(last.indent):
                self._rows[last.line] = last = replace(last, end=at + 1)
            elif label := _LABEL.fullmatch(bare):
                self._headings.append(Heading(at, _LABEL_LEVEL, (label[1] or label[2]).strip(":")))
            elif not bare.startswith(("#", "<!--")):
                self._rows[at] = None if bare.startswith(("|", ">")) else item

    def _find_bare_headings(self) -> None:
        """A short line on its own heads the bullets under it or, at the top, the lines below."""
        first, rows = min(self._rows, default=0), self._rows
        is_topmost = not self._headings and first + 1 not in rows and first + 3 in rows
        for at, row in list(rows.items()):
            if row and not (row.bullet or row.box) and _is_short(row.text) and at - 1 not in rows:
                below = rows.get(at + 1)
                is_title = at == first and is_topmost
                if is_title or (below and (below.bullet or below.box)):
                    del rows[at]
                    self._headings.append(Heading(at, 1 if is_title else _LABEL_LEVEL, row.text))
        self._headings.sort(key=lambda heading: heading.line)

    def _body(self) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, front matter or code. It notes the title as it goes."""
        lines = [line.rstrip("\r\n") for line in self._lines]
        closing = (at for at, line in enumerate(lines) if at and line.rstrip() in {"---", "..."})
        front = next(closing, -1) if lines and lines[0].rstrip() == "---" else -1
        fence = ""
        for at, line in enumerate(lines):
            start = line.lstrip().lower()
            if fence:
                self._rows[at] = None
                fence = "" if start.startswith(fence) else fence
            elif at > front and start.startswith(("```", "~~~", "#+begin_")):
                fence = "#+end_" if start[0] == "#" else start[:3]
                fence = "" if fence in start[3:] else fence
            elif at <= front or start.startswith("#+"):
                if title := _TITLE.match(line):
                    self.title = title[1].strip(" \t\"'")
            elif start:
                yield at, line


def _is_short(line: str) -> bool:
    return len(line) <= SHORT_LINE and not line.endswith((".", "。"))
