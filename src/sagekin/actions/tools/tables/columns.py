"""A column's cells as numbers or dates. How it writes them is judged from the whole column."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Literal

from sagekin.actions.tools.protocol import ToolError
from sagekin.errors import InputError
from sagekin.language.times.timestamps import (
    AmbiguousDateError,
    DateOrder,
    order_shown_by,
    timestamp,
)

Kind = Literal["number", "date", "time", "text"]
SAMPLE = 200
_NUMBER = re.compile(
    r"(?P<before>[-+−(]?) ?(?P<currency>[$€£¥₹]|[A-Z]{3} ?|R\$)? ?(?P<sign>[-−]?)"
    r"(?P<digits>\d{1,3}(?:[.,' \xa0\u202f’]\d{3})++(?:[.,]\d+)?|\d{0,20}[.,]\d{1,20}|\d{1,20})"
    r"(?:[eE](?P<power>[-+]\d\d?))?(?P<after>[-)]?)\s?(?P<unit>[$€£¥₹%]|[^\W\d]{1,5})?\)?"
)
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
"""An East Asian keyboard types digits and signs at full width."""
_CLOCK = re.compile(r"\d{1,4}(?::[0-5]\d){1,2}")
_MAY_BE_A_DATE = re.compile(r"(?=.*\d)(?:.*\d[-/. ]+\w+[-/.,\s]+\d|[^\W\d]{3,9}\.? \d|\d{4}-\d\d$)")


class Figure(str):
    """A cell that was stored as a number, so that its point is a decimal one in any language."""


def _figure_in(cell: str) -> re.Match[str] | None:
    return _NUMBER.fullmatch(cell if cell.isascii() else cell.translate(_NARROW))


def decimal_mark(cells: Sequence[str]) -> str:
    """Empty unless some figure shows it, as 1.5 and 1,234.00 do, and 1,234 does not."""
    marks = Counter[str]()
    for found in filter(None, map(_figure_in, cells)):
        if mark := _own_mark(found):
            marks[mark] += 1
    return marks.most_common(1)[0][0] if marks else ""


def _own_mark(found: re.Match[str]) -> str:
    if not (last := re.search(r"([.,])(\d+)$", digits := found["digits"])):
        return ""
    whole, other = digits[: last.start()], "." if last[1] == "," else ","
    if last[1] in whole:
        return other
    is_plain = found["power"] or len(last[2]) != 3 or not re.fullmatch(r"[1-9]\d{0,2}", whole)
    return last[1] if is_plain else ""


def number(cell: str, mark: str = ".") -> Decimal | None:
    if not (found := _figure_in(cell)):
        return None
    mark = "." if isinstance(cell, Figure) else _own_mark(found) or mark
    value = Decimal(re.sub(rf"[^\d{mark}]", "", found["digits"]).replace(",", "."))
    value = value.scaleb(int(found["power"])) if found["power"] else value
    is_debit = found["before"] not in "+" or found["sign"] or found["after"] == "-"
    return -value if is_debit or found["unit"] == "DR" else value


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: Sequence[str]
    usual_mark: str
    """The decimal mark of the table, for a column that does not show its own."""
    date_order: DateOrder | None = None

    @cached_property
    def kind(self) -> Kind:
        filled = [cell for cell in self.cells if any(map(str.isalnum, cell))]
        sample = filled[:: len(filled) // SAMPLE + 1]
        kinds = Counter(map(_kind_of, sample))
        kinds["text"] //= 2  # "n/a" and the like do not make it a column of words.
        return kinds.most_common(1)[0][0] if sample else "text"

    @cached_property
    def mark(self) -> str:
        return decimal_mark(self.cells[:: len(self.cells) // 5000 + 1]) or self.usual_mark

    @cached_property
    def order(self) -> DateOrder | None:
        return self.date_order or order_shown_by(self.cells) if self.kind == "date" else None

    @cached_property
    def values(self) -> list[Decimal | None]:
        """A date is its ordinal, and a time is in its smallest unit. None is unreadable."""
        try:
            value_of = lru_cache(None, typed=True)(lambda cell: self.value_of(cell, self.order))
            return list(map(value_of, self.cells))
        except AmbiguousDateError:
            raise ToolError(
                f"The dates in {self.name} could put the day or the month first. "
                'Say which, with "date_order": "dmy" or "mdy".'
            ) from None

    def value_of(self, cell: str, order: DateOrder | None = None) -> Decimal | None:
        if self.kind == "date":
            try:
                return Decimal(timestamp(_whole(cell), lambda: order).toordinal())
            except AmbiguousDateError:
                raise
            except InputError:
                return None
        if self.kind == "time":
            parts = cell.split(":")[::-1] if _CLOCK.fullmatch(cell) else []
            return Decimal(sum(int(p) * 60**at for at, p in enumerate(parts))) if parts else None
        return number(cell, self.mark)

    def units(self, rows: Sequence[int]) -> list[str]:
        found = filter(None, (_figure_in(self.cells[row]) for row in rows))
        named = {f"{each['currency'] or ''}{each['unit'] or ''}".strip() for each in found}
        return sorted({unit.casefold(): unit for unit in named - {"", "CR", "DR"}}.values())

    def written(self, value: Decimal) -> str:
        if self.kind == "date":
            return date.fromordinal(round(value)).isoformat()
        if self.kind == "time":
            large, small = divmod(round(value), 60)
            is_long = any(cell.count(":") > 1 for cell in self.cells[:SAMPLE])
            return f"{large // 60}:{large % 60:02}:{small:02}" if is_long else f"{large}:{small:02}"
        places = max((-int(v.as_tuple().exponent) for v in self.values[:SAMPLE] if v), default=0)
        places = max(places, 2 if value != value.to_integral() else 0)
        return f"{value:.{min(places, 6)}f}"


def _whole(cell: str) -> str:
    return f"{cell}-01" if re.fullmatch(r"\d{4}-\d\d", cell) else cell


def _kind_of(cell: str) -> Kind:
    if _figure_in(cell) and not re.fullmatch(r"0\d+|\+\d{9,}|\d{13,}", cell):
        return "number"
    if len(cell) < 40 and _MAY_BE_A_DATE.match(cell):
        with suppress(InputError):
            timestamp(_whole(cell), lambda: "dmy")
            return "date"
    return "time" if _CLOCK.fullmatch(cell) else "text"
