"""The `table` tool. Code filters, groups and adds, and says what it did to how many rows."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from sagekin.actions.tools.files import paths
from sagekin.actions.tools.files.planning import FilePlan, Planned, writing
from sagekin.actions.tools.protocol import Args, Place, Target, ToolError, takes
from sagekin.actions.tools.tables import conditions
from sagekin.actions.tools.tables.columns import Column
from sagekin.actions.tools.tables.sheet import Rows, Sheet, read, saved
from sagekin.language.plurals import counted
from sagekin.language.words import fold

LISTED, RUNNERS_UP, SHOWN_COLUMNS, CELL_CHARACTERS = 40, 2, 8, 60
COUNT = "count"
WAYS: dict[str, Callable[[list[Decimal]], Decimal]] = {
    "total": lambda values: sum(values, Decimal()),
    "average": lambda values: sum(values, Decimal()) / len(values),
    "highest": max,
    "lowest": min,
}
SPANS = {"month": "%Y-%m", "year": "%Y", "weekday": "%A"}
_TEXTS = {"type": "array", "items": {"type": "string"}, "maxItems": 50}


@dataclass(frozen=True)
class _Answer:
    heading: str
    rows: Rows
    """The first is the header."""
    is_figure: Sequence[bool]
    lines: Sequence[str] = ()


class Table(Planned):
    name = "table"
    description = (
        "Filter, group, total, sort or save the rows of a CSV file or spreadsheet. As in where "
        "['Payee has cafe', 'Amount > 5', 'Date in March 2024'], group_by 'Category' or "
        "'month of Date', calculate 'count' or 'total Amount' (average, highest, lowest), "
        "sort_by 'Amount descending'."
    )
    parameters = takes(
        "path",
        sheet="string",
        where=_TEXTS,
        group_by="string",
        calculate="string",
        sort_by="string",
        top={"type": "integer", "minimum": 1},
        columns=_TEXTS,
        distinct="boolean",
        save_as="string",
        encoding="string",
        date_order={"enum": ["dmy", "mdy"]},
    )

    def targets(self, args: Args, place: Place) -> Sequence[Target]:
        reading = paths.aim("read", paths.spelled(args["path"], place), place)
        return super().targets(args, place) if args.get("save_as") else [reading]

    def plan(self, args: Args, place: Place) -> FilePlan:
        if place.verdict_on(paths.spelled(args["path"], place)) == "deny":
            raise ToolError(f"The law does not let me read {args['path']}.")
        sheet = read(path := paths.resolved(args["path"], place), args, place)
        answer = _answer(sheet, args, place.today)
        if not args.get("save_as"):
            more = [f"And {len(answer.lines) - LISTED:,} more."] * (len(answer.lines) > LISTED)
            lines = [f"- {' '.join(line.split())}" for line in answer.lines[:LISTED]]
            heading = f"{answer.heading}{':' if lines else '.'}"
            return FilePlan(
                "\n".join([heading, *lines, *more, *sheet.notes]), (), [path], "document"
            )
        target = paths.Destinations(place)(paths.spelled(args["save_as"], place))
        target = target if target.suffix else target.with_name(f"{target.name}.csv")
        name = paths.shown(target, place)
        is_trimmed = not {"calculate", "group_by"}.isdisjoint(args)
        if target.exists() and not (target == path and sheet.is_all_there_is and not is_trimmed):
            lost = "holds more than that" if target == path else "exists already"
            raise ToolError(f"{name} {lost}. Save it under another name.")
        if target == path and len(answer.rows) == 1:
            raise ToolError(f"No row fits, and to save that would empty {name}.")
        step = writing(target, saved(answer.rows, answer.is_figure, target, sheet))
        said = f"{answer.heading}. Saved {counted(len(answer.rows) - 1, 'row')} as {name}."
        return FilePlan(" ".join([said, *sheet.notes]), [step], [path], "document")


def _answer(sheet: Sheet, args: Args, today: date) -> _Answer:
    rows, where = conditions.selected(sheet, args.get("where", ()), today)
    columns = [sheet.column(name) for name in args.get("columns", ())] or list(sheet.columns)
    if args.get("distinct"):
        firsts = {tuple(fold(c.cells[row]) for c in columns): row for row in reversed(rows)}
        rows = sorted(firsts.values())
    some = f"{len(rows):,} of the " * (len(rows) < sheet.size or bool(where))
    among = f"{some}{counted(sheet.size, 'row')} in {sheet.name}"
    among += f" where {where}" * bool(where) + ", without repeats" * args.get("distinct", False)
    way, column = _calculation(sheet, args.get("calculate", ""))
    if way in {"total", "average"} and args.get("top") and not args.get("group_by"):
        rows = _sorted(sheet, rows, args.get("sort_by", ""))[: args["top"]]
        among = f"the first {len(rows):,} of {among}"
    if args.get("group_by"):
        return _grouped(sheet, rows, args, among, way or COUNT, column)
    if way == COUNT:
        return _Answer(f"I count {among}", [[COUNT], [str(len(rows))]], [True])
    if not (column and rows):
        return _listed(sheet, _sorted(sheet, rows, args.get("sort_by", "")), columns, args, among)
    figure, left_out = _figure(column, rows, way)
    said = "missing" if figure is None else f"{column.written(figure)}{_unit(column, rows)}"
    heading = f"The {way} {column.name} is {said}, from {among}{left_out}"
    if way in {"total", "average"}:
        cells = [[f"{way} {column.name}"], [_saved(column, figure)]]
        return _Answer(heading, cells, [column.kind == "number"])
    ranked = _sorted(sheet, rows, f"{column.name}{' descending' * (way == 'highest')}")
    best = _listed(sheet, ranked, columns, {"top": args.get("top", 1 + RUNNERS_UP)}, "")
    return _Answer(f"{heading}. In order", best.rows, best.is_figure, best.lines)


def _calculation(sheet: Sheet, text: str) -> tuple[str, Column | None]:
    way, _, name = text.strip().partition(" ")
    if (way := way.lower()) in {"", COUNT}:
        return way, None
    if way not in WAYS:
        raise ToolError(f"I can calculate {COUNT}, or the {', '.join(WAYS)} of a column.")
    column = sheet.column(name)
    if column.kind == "text" or (column.kind, way) == ("date", "total"):
        raise ToolError(f"{column.name} holds no figures, so it has no {way}.")
    return way, column


def _figure(column: Column, rows: Sequence[int], way: str) -> tuple[Decimal | None, str]:
    """With a remark on any cells that could not be read."""
    if column.kind == "number" and len(units := column.units(rows)) > 1:
        raise ToolError(f"{column.name} mixes {' and '.join(units[:4])}, so it has no {way}.")
    values = [value for row in rows if (value := column.values[row]) is not None]
    unread = [column.cells[row] for row in rows if column.cells[row] and column.values[row] is None]
    remark = (
        f", without {counted(len(unread), 'cell')} such as {unread[0][:30]!r}" if unread else ""
    )
    return WAYS[way](values) if values else None, remark


def _unit(column: Column, rows: Sequence[int]) -> str:
    return "".join(f" {unit}" for unit in column.units(rows[:50])) * (column.kind == "number")


def _saved(column: Column, figure: Decimal | None) -> str:
    return "" if figure is None else column.written(figure).replace(".", column.usual_mark)


def _grouped(
    sheet: Sheet, rows: Sequence[int], args: Args, among: str, way: str, column: Column | None
) -> _Answer:
    by, label = _labels(sheet, args["group_by"])
    groups, spelled = defaultdict[str, list[int]](list), dict[str, str]()
    for row in rows:
        groups[spelled.setdefault(fold(name := label(row) or "(empty)"), name)].append(row)
    figures = {
        name: _figure(column, held, way)[0] if column else Decimal(len(held))
        for name, held in groups.items()
    }
    names, order = sorted(groups), args.get("sort_by", "")
    if order.endswith("scending") and not fold(order).startswith(fold(by)):
        names.sort(key=lambda name: figures[name] or 0, reverse=order.endswith(" descending"))
    elif by.partition(" ")[0] not in SPANS or args.get("top"):
        names.sort(key=lambda name: -abs(figures[name] or Decimal()))
    names, what = names[: args.get("top")], f"{way} {column.name}" if column else COUNT
    cells = [
        [name, _saved(column, figures[name]) if column else str(figures[name])] for name in names
    ]
    lines = [
        f"{name[:CELL_CHARACTERS]}: {figure.replace(',', '.') or 'none'}"
        + (f"{_unit(column, groups[name])} ({counted(len(groups[name]), 'row')})" if column else "")
        for name, figure in cells
    ]
    left_out = _figure(column, rows, way)[1] if column else ""
    return _Answer(
        f"The {what} by {by}, from {among}{left_out}", [[by, what], *cells], [False, True], lines
    )


def _labels(sheet: Sheet, by: str) -> tuple[str, Callable[[int], str]]:
    span, _, name = by.partition(" of ")
    if span not in SPANS or any(each.name == by for each in sheet.columns):
        return sheet.column(by).name, sheet.column(by).cells.__getitem__
    if (column := sheet.column(name)).kind != "date":
        advice = " If those are a spreadsheet's day numbers, format them like 2024-03-01."
        raise ToolError(f"{column.name} holds no dates.{advice * (column.kind == 'number')}")
    days = [
        date.fromordinal(int(day)).strftime(SPANS[span]) if day else "" for day in column.values
    ]
    return f"{span} of {column.name}", days.__getitem__


def _sorted(sheet: Sheet, rows: Sequence[int], order: str) -> list[int]:
    """Empty and unreadable cells come last, either way."""
    if not order:
        return list(rows)
    column = sheet.column(order.removesuffix(" descending").removesuffix(" ascending"))
    is_down = order.endswith(" descending")
    if column.kind == "text":
        known = sorted(
            (r for r in rows if column.cells[r]),
            key=lambda r: fold(column.cells[r]),
            reverse=is_down,
        )
    else:
        filled = (row for row in rows if column.values[row] is not None)
        known = sorted(filled, key=lambda row: column.values[row] or 0, reverse=is_down)
    return known + sorted(set(rows) - set(known))


def _listed(
    sheet: Sheet, rows: list[int], columns: list[Column], args: Args, among: str
) -> _Answer:
    order, top = args.get("sort_by"), args.get("top")
    heading = f"{among}{f', by {order}' * bool(order)}{f', the first {top}' * bool(top)}"
    cells = [[column.cells[row] for column in columns] for row in rows[:top]]
    lines = [
        "; ".join(
            f"{column.name}: {cell[:CELL_CHARACTERS]}"
            for column, cell in list(zip(columns, row, strict=True))[:SHOWN_COLUMNS]
            if cell
        )
        for row in cells[:LISTED]
    ]
    lines += [""] * (len(cells) - LISTED)
    is_figure = [column.kind == "number" for column in columns]
    return _Answer(heading, [[column.name for column in columns], *cells], is_figure, lines)
