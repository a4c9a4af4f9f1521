"""What a question could mean for a table, as a few plain phrases that hold only real values.

A small model that writes its own query invents columns and copies filters from its examples. One
that chooses among these cannot.
"""

import operator
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from itertools import permutations

from sagekin.language import intent
from sagekin.language.times.periods import Period
from sagekin.language.words import STOP_WORDS, content_terms, forms, name_terms, spaced, words
from sagekin.memory.tables.table import NAME, Kind, Row, Table, figures, kind_of, parts

MOST_COLUMNS, FEWEST_COLUMNS, MOST_VALUES, VALUE_CHARACTERS = 9, 5, 7, 30
MOST_WORDS, NEAREST = 24, 2
RELATED, SPOKEN_OF = 0.45, 0.75
LIST, UNKNOWN = "list", "not in this table"
_SIGNS = {"=": operator.eq, ">": operator.gt, "<": operator.lt}
_SIGNS |= {">=": operator.ge, "<=": operator.le}
_SUMS = ["highest", "lowest", "total", "average"]
_SAID_NUMBER = re.compile(r"(?<![\w.])(\d+(?:[.,:]\d+)*)(k\b)?", re.I)
Test = Callable[[Row], bool]


@dataclass(frozen=True)
class Condition:
    column: str
    test: Test
    is_exact: bool = False
    """Two such conditions on one column cannot both hold, so they mean either."""


@dataclass
class Options:
    described: list[str] = field(default_factory=list)
    """A line for each column that bears on the question."""
    conditions: dict[str, Condition] = field(default_factory=dict)
    results: dict[str, tuple[str, str]] = field(default_factory=lambda: {LIST: (LIST, NAME)})
    """Each is an operation, and the column that it is done to."""
    mentioned: list[str] = field(default_factory=list)
    """The columns that the question has a word of, in their names or in all their values."""
    periods: list[str] = field(default_factory=list)
    """The conditions that put a column's date in the period that the question names."""
    unrelated: set[str] = field(default_factory=set)
    """The columns that are shown only since few bear on the question."""
    seqs: set[int] = field(default_factory=set)
    """The passages that lent the description a word."""


def options_for(table: Table, question: str, period: Period | None, today: date) -> Options:
    asked = {form for term in content_terms(question) for form in forms(term)}
    said = [w for w in words(question) if w not in STOP_WORDS and w.isalpha()][:MOST_WORDS]
    options, numeric = Options(), []
    bearing, scores = _bearing(table, question, asked, said)
    meant = {column for column in bearing if scores[column] >= SPOKEN_OF}
    options.unrelated = {column for column in bearing if scores[column] < RELATED}
    for column, values in bearing.items():
        kind, name = table.kind(column), table.spelled(column)
        shown = sorted(values, key=lambda value: asked.isdisjoint(content_terms(value)))
        shown = shown[: MOST_VALUES if kind == "text" and column != NAME else 2]
        options.seqs.update(seq for value in shown for seq in values[value].seqs)
        more = ", …" if len(values) > len(shown) else ""
        options.described.append(f"{name}: {', '.join(e[:VALUE_CHARACTERS] for e in shown)}{more}")
        # Tags such as clientA and clientB say what they are.
        opens_all = len(shown) > 1 and any(
            all(v.lower().startswith(w) for v in shown) for w in said
        )
        options.mentioned += [column] * (opens_all or not asked.isdisjoint(name_terms(name)))
        if kind == "text":
            found = _of_text(column, shown if column != NAME else [], said, list(values))
            options.results |= {f"count by {name}": ("count by", column)} if column in meant else {}
        else:
            found = _of_figures(column, kind, question, list(values), period, today)
            numeric += [column] if kind == "number" else []
            ways = ["latest", "earliest"] if kind == "date" else _SUMS
            options.results |= {f"{way} {name}": (way, column) for way in ways}
        options.conditions |= (own := {f"{name} {words}": each for words, each in found})
        options.periods += [e for e in own if kind == "date" and e.startswith(f"{name} in ")]
        if table.columns[column] < len(table.rows):
            options.conditions[f"{name} is empty"] = Condition(column, partial(_lacks, column))
            options.conditions[f"{name} is filled"] = Condition(column, partial(_fills, column))
    for one, other in permutations(numeric, 2):
        if not set(name_terms(table.spelled(one))).isdisjoint(name_terms(table.spelled(other))):
            for sign in "=<":  # Such as the pages read and the pages in all.
                test = partial(_between_columns, one, sign, other)
                phrase = f"{table.spelled(one)} {sign} {table.spelled(other)}"
                options.conditions[phrase] = Condition(one, test)
    options.results.pop(f"count by {NAME}", None)
    return options


def _bearing(
    table: Table, question: str, asked: set[str], said: Sequence[str]
) -> tuple[dict[str, dict[str, Row]], dict[str, float]]:
    """The columns to show, with their values, commonest first, and how far each bears on it."""
    columns = [column for column, _ in table.columns.most_common(60)]
    names = [spaced(table.spelled(column)) for column in columns]
    alike = intent.likeness(names, said)
    # Another language's small words are somewhat like every name, so the whole is compared too.
    nearest = {columns[at] for at in intent.likeness(names, [question])[:, 0].argsort()[-NEAREST:]}
    scores, held = {}, {}
    for column, cosines in zip(columns, alike, strict=True):
        cells = {cell: row for row in table.rows for cell in row.cells.get(column, ())}
        counts = Counter(cell for row in table.rows[:2000] for cell in row.cells.get(column, ()))
        ranked = sorted(cells, key=lambda cell: -counts[cell])[:2000]
        is_text = table.kind(column) == "text"
        held[column] = {p: cells[c] for c in ranked for p in (parts(c) if is_text else [c])}
        is_named = column in nearest or not asked.isdisjoint(name_terms(table.spelled(column)))
        has_value = is_text and not asked.isdisjoint(content_terms(" ".join(held[column])[:40_000]))
        # A status is often asked for in none of its words.
        is_status = is_text and 1 < len(counts) <= MOST_VALUES and counts.total() > len(counts)
        scores[column] = is_named + has_value + float(cosines.max(initial=0)) + 0.2 * is_status
    best = sorted(columns, key=lambda column: -scores[column])[:MOST_COLUMNS]
    kept = {c for at, c in enumerate(best) if at < FEWEST_COLUMNS or scores[c] >= RELATED}
    return {column: held[column] for column in columns if column in kept}, scores


def _of_text(
    column: str, shown: Sequence[str], said: Sequence[str], values: Sequence[str]
) -> Iterator[tuple[str, Condition]]:
    for value in (each for each in shown if len(each) <= VALUE_CHARACTERS):
        test = partial(_is, column, value.casefold())
        yield f"= {value}", Condition(column, test, is_exact=True)
        yield f"!= {value}", Condition(column, partial(_fails, test))
    held = set(content_terms(" ".join(values)[:40_000]))
    for word in said:
        if (terms := set(content_terms(word))) and terms <= held:
            yield f"has {word}", Condition(column, partial(_has, column, terms))


def _of_figures(
    column: str,
    kind: Kind,
    question: str,
    values: Sequence[str],
    period: Period | None,
    today: date,
) -> Iterator[tuple[str, Condition]]:
    limits: dict[str, float] = {}
    if kind == "date":
        limits["today"] = today.toordinal()
        for year in re.findall(r"\b(?:19|20)\d\d\b", question):
            limits[year] = date(int(year), 1, 1).toordinal()
        if period:
            yield _in_period(column, period, values)
    else:
        for digits, thousands in _SAID_NUMBER.findall(question):
            for figure in figures(digits, kind) or figures(f"{digits}h", kind):
                limits[f"{figure * 1000:.0f}" if thousands else digits] = (
                    figure * 1000 if thousands else figure
                )
        own = [each for each in values if kind_of(each) == kind and len(values) <= MOST_VALUES]
        limits |= {each: figures(each, kind)[0] for each in [*own, *["0"] * (kind == "number")]}
    for said, limit in limits.items():
        for sign in "<>" if kind == "date" else _SIGNS:
            test = partial(_compares, column, kind, sign, limit)
            yield f"{sign} {said}", Condition(column, test, is_exact=sign == "=")


def _in_period(column: str, period: Period, values: Sequence[str]) -> tuple[str, Condition]:
    """Birthdays "in June" are in no June of late, so it then means that of any year."""
    first, last = period.first.toordinal(), period.last.toordinal()
    is_a_month = period.relative and period.first.day == 1 and 27 <= last - first < 31
    days = (day for value in values for day in figures(value, "date"))
    if is_a_month and not any(first <= day <= last for day in days):
        test = partial(_in_month, column, period.first.month)
        return f"in {period.first:%B} of any year", Condition(column, test)
    return f"in {period}", Condition(column, partial(_within, column, first, last))


def values_in(row: Row, column: str, kind: Kind) -> list[float]:
    return [figure for cell in row.cells.get(column, ()) for figure in figures(cell, kind)]


def _within(column: str, first: int, last: int, row: Row) -> bool:
    return any(first <= day <= last for day in values_in(row, column, "date"))


def _in_month(column: str, month: int, row: Row) -> bool:
    return any(date.fromordinal(int(day)).month == month for day in values_in(row, column, "date"))


def _compares(column: str, kind: Kind, sign: str, limit: float, row: Row) -> bool:
    return any(_SIGNS[sign](figure, limit) for figure in values_in(row, column, kind))


def _between_columns(one: str, sign: str, other: str, row: Row) -> bool:
    return any(
        _compares(one, "number", sign, limit, row) for limit in values_in(row, other, "number")
    )


def _is(column: str, value: str, row: Row) -> bool:
    return any(value in parts(cell.casefold()) for cell in row.cells.get(column, ()))


def _has(column: str, terms: set[str], row: Row) -> bool:
    return any(terms.issubset(content_terms(cell)) for cell in row.cells.get(column, ()))


def _fails(test: Test, row: Row) -> bool:
    return not test(row)


def _lacks(column: str, row: Row) -> bool:
    return column not in row.cells


def _fills(column: str, row: Row) -> bool:
    return column in row.cells
