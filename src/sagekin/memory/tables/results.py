"""Working out what was chosen for a table, and saying in words what was done, to how many rows."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from math import fsum

from sagekin.language.plurals import counted
from sagekin.language.times.periods import Period, spell
from sagekin.memory.tables.options import LIST, Condition, Options, values_in
from sagekin.memory.tables.table import NAME, Row, Table, figures, parts, unit_of, written

MOST_LISTED, RUNNERS_UP, CELL_CHARACTERS, FEW_ROWS = 60, 2, 80, 10
LINE_CHARACTERS = 400


@dataclass(frozen=True)
class Result:
    text: str
    seqs: tuple[int, ...]
    """The passages that it quotes."""


def worked_out(table: Table, options: Options, where: Sequence[str], give: str) -> Result:
    """`where` and `give` are phrases of the `options`."""
    rows, said = _selected(table, options, where)
    among = f"{counted(len(table.rows), table.unit)} {table.name}"
    if not rows:
        none = f"None of the {among} has {said}." if said else f"There are {among}."
        if len(where) < 2 or not _selected(table, options, where[:-1])[0]:
            return Result(none, ())
        nearest = worked_out(table, options, where[:-1], give)  # The last is most often a guess.
        return Result(f"{none}\n{nearest.text}", nearest.seqs)
    way, column = options.results[give]
    columns = [*(options.conditions[phrase].column for phrase in where), *options.mentioned]
    if way == LIST:
        has = "has" if len(rows) == 1 else "have"
        heading = f"{len(rows):,} of the {among} {has} {said}:" if said else f"I have {among}:"
        if len(rows) <= FEW_ROWS:  # A date is often asked for in other words than its column's.
            columns += [c for way, c in options.results.values() if way == "latest"]
        return _listed(table, heading, sorted(rows, key=_in_order), columns)
    name, kind = table.spelled(column), table.kind(column)
    for phrase in where if len(where) == 1 else ():
        rows = [_paired(row, options.conditions[phrase], column) for row in rows]
    held = [(row, values_in(row, column, kind)) for row in rows]
    held = [pair for pair in held if (column in pair[0].cells if kind == "text" else pair[1])]
    among = f"{counted(len(held), table.unit)} {table.name}{f' where {said}' * bool(said)}"
    if not held:
        return Result(
            f"No {table.unit} {table.name} gives {name}{f' and has {said}' * bool(said)}.", ()
        )
    if way == "count by":
        return _tallied(f"By {name}, in the {among}:", [row for row, _ in held], column)
    if way in {"total", "average"}:
        return _summed(table, way, column, rows, among)
    sign = -1 if way in {"highest", "latest"} else 1
    ranked = sorted(((min(sign * each for each in f), at) for at, (_, f) in enumerate(held)))
    tied = sum(figure == ranked[0][0] for figure, _ in ranked)
    best = [held[at][0] for _, at in ranked[: max(tied, 1 + RUNNERS_UP)]]
    figure = written(sign * ranked[0][0], kind)
    heading = f"The {way} {name} is {figure}, among the {among}. In order:"
    return _listed(table, heading, best, [column, *columns])


def filled_in(table: Table, column: str, period: Period) -> Result | None:
    """The rows that have a column of text, with all that they say in it."""
    rows = sorted((row for row in table.rows if column in row.cells), key=_in_order)
    if not rows or table.kind(column) != "text":
        return None
    lines = (f"{row.name}: {'; '.join(row.cells[column])[:LINE_CHARACTERS]}" for row in rows)
    said = [
        f"Your {table.unit}s of {period} give this for {table.spelled(column)}:",
        *map(_line, islice(lines, MOST_LISTED)),
    ]
    said += [f"And {len(rows) - MOST_LISTED:,} more."] * (len(rows) > MOST_LISTED)
    return Result("\n".join(said), tuple(seq for row in rows[:MOST_LISTED] for seq in row.seqs))


def _summed(table: Table, way: str, column: str, rows: Sequence[Row], among: str) -> Result:
    name, kind = table.spelled(column), table.kind(column)
    cells = [cell for row in rows for cell in row.cells.get(column, ())]
    seqs = tuple(seq for row in rows if column in row.cells for seq in row.seqs)[:MOST_LISTED]
    if kind == "number" and len(units := sorted(set(map(unit_of, cells)) - {""})) > 1:
        return Result(f"I cannot add up {name}, since it mixes {' and '.join(units)}.", seqs)
    found = [figure for cell in cells for figure in figures(cell, kind)]
    figure = written(fsum(found) / (len(found) if way == "average" else 1), kind)
    unread = sum(not figures(cell, kind) for cell in cells)
    left_out = f" I left out {counted(unread, 'value')} that I could not read." * bool(unread)
    return Result(f"The {way} of {name} is {figure}, from the {among}.{left_out}", seqs)


def _selected(table: Table, options: Options, where: Sequence[str]) -> tuple[list[Row], str]:
    either: defaultdict[object, dict[str, Condition]] = defaultdict(dict)
    for phrase in where:
        condition = options.conditions[phrase]
        either[condition.column if condition.is_exact else (phrase,)][phrase] = condition
    rows = list(table.rows)
    for group in either.values():
        rows = [row for row in rows if any(each.test(row) for each in group.values())]
    return rows, " and ".join(" or ".join(group) for group in either.values())


def _paired(row: Row, condition: Condition, column: str) -> Row:
    """A note that lists three things bought and three prices means each price for its thing."""
    tested, values = row.cells.get(condition.column, []), row.cells.get(column, [])
    if len(tested) != len(values) or len(values) < 2:
        return row
    kept = [
        value
        for cell, value in zip(tested, values, strict=True)
        if condition.test(row._replace(cells=row.cells | {condition.column: [cell]}))
    ]
    return row._replace(cells=row.cells | {column: kept or values})


def _in_order(row: Row) -> tuple[object, ...]:
    """By date, and then by name, with 2 before 10."""
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(9), row.name[:200].casefold())
    return row.day.toordinal() if row.day else 0, padded


def _listed(table: Table, heading: str, rows: Sequence[Row], columns: Sequence[str]) -> Result:
    lines = [heading]
    for row in rows[:MOST_LISTED]:
        shown = [
            c
            for c in dict.fromkeys(columns)
            if c != NAME and row.cells.get(c, [row.name]) != [row.name]
        ]
        cells = [f"{table.spelled(c)}: {', '.join(row.cells[c])[:CELL_CHARACTERS]}" for c in shown]
        cells = [spell(row.day), *cells] if row.day and table.unit == "row" else cells
        lines.append(
            _line(f"{row.name[:CELL_CHARACTERS]}{' ({})'.format('; '.join(cells)) * bool(cells)}")
        )
    lines += [f"And {len(rows) - MOST_LISTED:,} more."] * (len(rows) > MOST_LISTED)
    return Result("\n".join(lines), tuple(seq for row in rows[:MOST_LISTED] for seq in row.seqs))


def _tallied(heading: str, rows: Sequence[Row], column: str) -> Result:
    held = [(part, row) for row in rows for cell in row.cells[column] for part in parts(cell)]
    counts, holders = Counter(part for part, _ in held), dict(held)
    common = counts.most_common(MOST_LISTED)
    lines = [heading, *(_line(f"{value[:CELL_CHARACTERS]}: {count:,}") for value, count in common)]
    lines += [f"And {len(counts) - MOST_LISTED:,} more."] * (len(counts) > MOST_LISTED)
    return Result(
        "\n".join(lines), tuple(seq for value, _ in common for seq in holders[value].seqs)
    )


def _line(text: str) -> str:
    return f"- {' '.join(text.split())}"
