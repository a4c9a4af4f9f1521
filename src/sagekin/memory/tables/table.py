"""A table whose cells are text as the owner typed it, and what such text is worth as a figure."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, lru_cache
from itertools import islice
from typing import Literal, NamedTuple, Self

NAME = "name"
SAMPLE = 300
"""The cells of a column that are looked at to tell its kind."""
ROWS_TO_A_STRAY, MOST_STRAYS = 20, 3
Kind = Literal["number", "time", "date", "text"]
_NUMBER = re.compile(
    r"([-+−]?)(?:[$€£¥]|[A-Z]{3} )? ?(\d{1,3}(?:[.,' ]\d{3})+(?:[.,]\d+)?|\d{1,15}(?:[.,]\d+)?)"
    r"(?: ?/ ?\d+| ?([^\W\d]{0,8})| ?[$€£¥%])"
)
_IDENTIFIER = re.compile(r"0\d{6,}|\+?\d{11,}")
"""Such as a phone number, which is no quantity."""
_TIME = re.compile(r"(\d{1,3}):([0-5]\d)")
_LASTING = re.compile(
    r"(?=\d)(?:(\d{1,4}(?:\.\d+)?) ?h(?:rs?|ours?)?)? ?(?:(\d{1,4}) ?m(?:ins?|inutes?)?)?"
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?!\d)")


class Row(NamedTuple):
    """A note with its properties, or a row of a table in a file."""

    document: int
    name: str
    day: date | None
    """The date that it states for itself."""
    cells: dict[str, list[str]]
    seqs: list[int]
    """The passages that it is made from."""


@dataclass(frozen=True)
class Table:
    name: str
    rows: Sequence[Row]
    unit: str = "note"
    spelling: dict[str, str] | None = None
    """How the owner writes each column's name, which is kept in lower case."""

    @cached_property
    def columns(self) -> Counter[str]:
        """With the number of rows that fill each."""
        return Counter(column for row in self.rows for column in row.cells)

    def without_strays(self) -> Self:
        """A property that a few of many notes have is no column of theirs, and misleads a model."""
        few = min(MOST_STRAYS, len(self.rows) // ROWS_TO_A_STRAY)
        if not (strays := {column for column, count in self.columns.items() if count <= few}):
            return self
        rows = [
            row._replace(cells={name: row.cells[name] for name in row.cells if name not in strays})
            for row in self.rows
        ]
        return replace(self, rows=rows)

    def spelled(self, column: str) -> str:
        return (self.spelling or {}).get(column, column)

    def kind(self, column: str) -> Kind:
        cells = (cell for row in self.rows for cell in row.cells.get(column, ()))
        sample = list(islice(cells, SAMPLE))
        kinds = Counter(map(kind_of, sample))
        if kinds["time"]:  # Beside "2h 5m", "15m" is no number of metres.
            kinds = Counter("time" if figures(cell, "time") else kind_of(cell) for cell in sample)
        return kinds.most_common(1)[0][0] if kinds and column != NAME else "text"


def kind_of(cell: str) -> Kind:
    kinds: tuple[Kind, ...] = (
        ("date", "time", "number") if "h" in cell else ("date", "number", "time")
    )
    return next((kind for kind in kinds if figures(cell, kind)), "text")


@lru_cache(4096)
def figures(cell: str, kind: Kind) -> tuple[float, ...]:
    """4/5 is 4, 19.99$ is 19.99, a time is its minutes and a date its day. A cell may list some."""
    found = [_figure(part.strip(), kind) for part in cell[:400].split(", ")]
    return () if None in found else tuple(each for each in found if each is not None)


def _figure(text: str, kind: Kind) -> float | None:
    if kind == "number" and (number := _NUMBER.fullmatch(text)):
        if _IDENTIFIER.fullmatch(text):
            return None
        return _unsigned(number[2]) * (-1 if number[1] in {"-", "−"} else 1)
    if kind == "time" and (time := _TIME.fullmatch(text)):
        return 60 * int(time[1]) + int(time[2])
    if kind == "time" and (lasting := _LASTING.fullmatch(text)):
        return 60 * float(lasting[1] or 0) + int(lasting[2] or 0)
    if kind == "date" and (day := _DATE.match(text)):
        try:
            return date.fromisoformat(day[0]).toordinal()
        except ValueError:
            return None
    return None


def _unsigned(digits: str) -> float:
    """Of 1,234.5 and 1.234,5 the last mark is the decimal one. 1,234 is a thousand and more."""
    whole, mark, last = re.split(r"([.,' ])(?=\d+$)|$", digits, maxsplit=1)
    is_grouping = mark in {"'", " "} or (mark and mark in whole)
    is_grouping = is_grouping or (mark == "," and len(last) == 3 and whole.isdigit() and int(whole))
    plain = re.sub(r"\D", "", whole)
    return float(plain + last if is_grouping else f"{plain}.{last}")


def unit_of(cell: str) -> str:
    number = _NUMBER.fullmatch(cell[:400].strip())
    return (number[3] or "").lower().removesuffix("s") if number else ""


def written(figure: float, kind: Kind) -> str:
    if kind == "date":
        return date.fromordinal(round(figure)).isoformat()
    if kind == "time":
        return "{}:{:02}".format(*divmod(round(figure), 60))
    return f"{figure:.2f}".rstrip("0").rstrip(".")


def parts(cell: str) -> list[str]:
    """A cell such as "Action, RPG" holds two values."""
    return [part.strip() for part in cell.split(", ")] if len(cell) < 400 else [cell]
