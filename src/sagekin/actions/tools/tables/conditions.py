"""Conditions on rows, such as `Amount > 100`: reading one, and offering those that may fit."""

import operator
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date

from sagekin.actions.tools.protocol import ToolError
from sagekin.actions.tools.tables.columns import Column
from sagekin.actions.tools.tables.sheet import Sheet
from sagekin.language.times.periods import drifts
from sagekin.language.times.spans import asked_about
from sagekin.language.words import STOP_WORDS, content_terms, fold, words

FEW_VALUES, VALUE_CHARACTERS = 12, 40
_SIGNS = {">=": operator.ge, "<=": operator.le, "!=": operator.ne}
_SIGNS |= {"=": operator.eq, ">": operator.gt, "<": operator.lt}
_TEST = re.compile(r"\s*(>=|<=|!=|=|>|<)=?\s*|\s+(has|lacks|in|is(?= (?:empty|filled)$))\s+")
_FORMS = "COLUMN = VALUE, or with !=, >, <, >=, <=, has, lacks, in PERIOD, is empty or is filled"


def selected(sheet: Sheet, where: Sequence[str], today: date) -> tuple[list[int], str]:
    """The rows, and the conditions in words. Two with = or has on one column mean either."""
    either: defaultdict[object, dict[str, Callable[[int], bool]]] = defaultdict(dict)
    for phrase in where:
        column, sign, value = _parts(sheet, phrase.strip())
        key = column.name if sign in {"=", "has", "in"} else (phrase,)
        either[key][f"{column.name} {sign} {value}"] = _test(column, sign, value, today)
    rows = list(range(sheet.size))
    for tests in either.values():
        rows = [row for row in rows if any(test(row) for test in tests.values())]
    return rows, " and ".join(" or ".join(tests) for tests in either.values())


def _parts(sheet: Sheet, phrase: str) -> tuple[Column, str, str]:
    """A column's own name may hold a sign, as "Paid in" does."""
    names = {fold(each.name) for each in sheet.columns}
    signs = [found for at in range(1, min(len(phrase), 300)) if (found := _TEST.match(phrase, at))]
    if not signs:
        raise ToolError(f"{phrase[:80]!r} is no condition. Write {_FORMS}.")
    sign = next((s for s in reversed(signs) if fold(phrase[: s.start()]) in names), signs[0])
    return sheet.column(phrase[: sign.start()]), sign[1] or sign[2], phrase[sign.end() :]


def _test(column: Column, sign: str, value: str, today: date) -> Callable[[int], bool]:
    cells, text = column.cells, fold(value.strip("'\""))
    if sign == "is":
        return lambda row: bool(cells[row]) == (value == "filled")
    if sign in {"has", "lacks"}:
        return lambda row: (text in fold(cells[row])) == (sign == "has")
    if column.kind == "text":
        if sign not in {"=", "!="}:
            raise ToolError(f"{column.name} holds text, so it takes =, !=, has or lacks.")
        return lambda row: (fold(cells[row]) == text) == (sign == "=")
    values = column.values
    if column.kind == "date" and sign == "in":
        if not (period := asked_about(f"in {value}", today)[0]):
            raise ToolError(f"{value[:80]!r} is not a period. Write it like March 2024.")
        first, last = period.first.toordinal(), period.last.toordinal()
        return lambda row: first <= (values[row] or 0) <= last
    limit = column.value_of(value, column.order)
    if limit is None or sign == "in":
        raise ToolError(
            f"{column.name} holds {column.kind}s, which {sign} {value[:80]} does not fit."
        )
    return lambda row: (own := values[row]) is not None and _SIGNS[sign](own, limit)


def commonest(column: Column, request: str) -> list[str]:
    """Its values. Those that have a word of the request come first."""
    asked = set(content_terms(request))
    counts = Counter(cell for cell in column.cells if 0 < len(cell) <= VALUE_CHARACTERS)
    values: dict[str, str] = {}
    for value, _ in counts.most_common(5000):
        values.setdefault(fold(value), value)
    return sorted(values.values(), key=lambda value: asked.isdisjoint(content_terms(value)))


def offered(column: Column, request: str, today: date) -> Iterator[str]:
    if column.kind == "text":
        yield from _of_text(column, request)
    elif column.kind == "date":
        yield from _of_dates(column, request, today)
    else:
        figures = re.findall(r"(?<![\w.:])\d+(?:[.,:]\d+)*", request)
        has_debits = any(value and value < 0 for value in column.values)
        for limit in dict.fromkeys([*figures, *["0"] * (column.kind == "number")]):
            if column.value_of(limit) is not None:
                yield from (f"{sign} {limit}" for sign in _SIGNS if sign != "!=")
                yield from [f"< -{limit}", f"<= -{limit}"] * (has_debits and limit != "0")
    if not all(column.cells):
        yield from ("is empty", "is filled")


def _of_text(column: Column, request: str) -> Iterator[str]:
    values, asked = commonest(column, request), set(content_terms(request))
    for value in values[:FEW_VALUES]:
        if len(values) <= FEW_VALUES or asked.issuperset(content_terms(value)):
            yield from (f"= {value}", f"!= {value}")
    held, whole = fold("\n".join(set(column.cells))), set(map(fold, values))
    said = (word for word in words(request) if word not in STOP_WORDS and len(word) > 2)
    for word in dict.fromkeys(said):
        forms = (form for form in (word, word.removesuffix("'s"), word.removesuffix("s")))
        form = next((each for each in forms if re.search(rf"\b{re.escape(each)}", held)), "")
        if form and (form not in whole or sum(form in value for value in whole) > 1):
            yield from (f"has {form}", f"lacks {form}")


def _of_dates(column: Column, request: str, today: date) -> Iterator[str]:
    """ "March" is the last one that the table reaches, and "last month" is counted from today."""
    period, rest = asked_about(request, today)
    if period and not drifts(period, request):
        days = (
            column.value_of(cell, column.order or "dmy")
            for cell in (*column.cells[:50], *column.cells[-50:])
        )
        latest = date.fromordinal(int(max(filter(None, days), default=today.toordinal())))
        period, rest = asked_about(request, today := min(today, latest))
    periods = filter(None, [period, asked_about(rest, today)[0] if period else None])
    yield from (f"in {each}" for each in periods)
    yield from (f"{sign} {today}" for sign in "<>" if not period)
