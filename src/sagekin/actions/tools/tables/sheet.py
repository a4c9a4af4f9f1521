"""One table, read from a file as people save it, and written back so that its text stays text."""

import codecs
import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

from sagekin.actions.tools.files import paths, texts
from sagekin.actions.tools.protocol import Args, Place, ToolError
from sagekin.actions.tools.tables.columns import Column, Figure, decimal_mark, number
from sagekin.errors import InputError
from sagekin.language.plurals import counted
from sagekin.language.words import fold
from sagekin.memory.importers import sheets, tables
from sagekin.memory.importers.decoding import decoded

MOST_BYTES = 100_000_000
SUFFIXES = (".csv", ".tsv", *sheets.SUFFIXES)
SUMMED = 500
"""The most rows that a subtotal is checked against."""
_TOTAL = re.compile(r"\b(?:grand |sub-? ?)?(?:totals?|summe?|sum|gesamt)\b", re.I)
Rows = list[list[str]]


@dataclass(frozen=True)
class Sheet:
    name: str
    columns: Sequence[Column]
    size: int
    delimiter: str = ","
    notes: Sequence[str] = ()
    """What was left out or assumed in reading it."""
    is_all_there_is: bool = False
    """Whether the file holds nothing else, so that it could be written back."""
    others: Sequence[str] = ()
    """The workbook's other sheets."""

    def column(self, name: str) -> Column:
        fitting = [each for each in self.columns if each.name == name.strip()]
        fitting = fitting or [
            each for each in self.columns if fold(each.name) == fold(name.strip())
        ]
        if not fitting:
            names = ", ".join(each.name for each in self.columns[:40])
            others = f' For another "sheet", name {" or ".join(self.others[:40])}.' * bool(
                self.others
            )
            raise ToolError(f"{self.name} has no column {name[:80]!r}. It has {names}.{others}")
        return fitting[0]


def read(path: Path, args: Args, place: Place) -> Sheet:
    paths.check_is_file(path, place)
    name, source = paths.shown(path, place), texts.source_of(path)
    try:
        if source.size > MOST_BYTES:
            raise InputError(f"it is larger than the limit of {MOST_BYTES // 10**6} MB")
        if sheets.is_workbook(source):
            return _of_workbook(sheets.read(source, Figure), name, args)
        if not texts.is_plain(source.head):
            raise InputError("it is a binary file, and neither CSV nor a spreadsheet")
        text, encoding = decoded(path.read_bytes(), args.get("encoding", ""))
        data = text.encode()
        delimiter, _, numbered = tables.from_the_header(
            replace(source, open=lambda: io.BytesIO(data))
        )
        lines = list(numbered)
        notes = [f"I read it as {encoding}."] * (not encoding.startswith("utf"))
        sheet = _of_rows([cells for _, cells in lines], name, delimiter, args, notes)
    except InputError as error:
        raise ToolError(f"{name} cannot be read as a table: {error}.") from None
    return replace(
        sheet,
        is_all_there_is=encoding == "utf-8-sig"
        and lines[0][0] == 1
        and sheet.size == len(lines) - 1,
    )


def _of_workbook(book: dict[str, Rows], name: str, args: Args) -> Sheet:
    wanted = fold(args.get("sheet", ""))
    fitting = [title for title in book if wanted in {"", fold(title)}]
    if not fitting:
        raise InputError(
            f"it has no sheet {args['sheet'][:80]!r}, only {', '.join(book)}"
            if book
            else "it is empty"
        )
    rows = book[title := fitting[0]]
    rows = rows[tables.header_index(rows[: tables.SAMPLE_ROWS], False) :]
    sheet = _of_rows(rows, f"{name}{f', sheet {title}' * (len(book) > 1)}", "", args, [])
    return replace(sheet, delimiter=",", others=[each for each in book if each != title])


def _of_rows(rows: Rows, name: str, delimiter: str, args: Args, notes: list[str]) -> Sheet:
    if not rows:
        raise InputError("it is empty")
    header, body = rows[0], [row for row in rows[1:] if row != rows[0]]
    if wide := next((row for row in body if any(row[len(header) :])), None):
        said = delimiter.join(wide)[:80]
        raise InputError(f"the row {said!r} has {len(wide)} cells under {len(header)} columns")
    body = [row + [""] * (len(header) - len(row)) for row in body]
    if _holds_units(body):
        notes, body = [*notes, "I left out the row of units under the header."], body[1:]
    sample = [cell for row in body[:200] for cell in row if not isinstance(cell, Figure)]
    if not (mark := decimal_mark(sample)):
        mark = "," if delimiter == ";" else "."
        unsure = (cell for cell in sample if number(cell, ".") != number(cell, ","))
        if delimiter != "," and (cell := next(unsure, "")):
            notes = [
                *notes,
                f"It does not show its decimal mark. I took {cell} for {_said(cell, mark)}.",
            ]
    if totals := len(body) - len(body := _without_totals(body, mark)):
        notes = [*notes, f"I left out {counted(totals, 'row')} that only held a total."]
    columns, taken = [], set[str]()
    for at, title in enumerate(header):
        cells, title = [row[at] for row in body], " ".join(title.split())
        if title or any(cells):
            title = title if title and title not in taken else f"{title or 'column'} {at + 1}"
            taken.add(title)
            columns.append(Column(title, cells, mark, args.get("date_order")))
    return Sheet(name, columns, len(body), delimiter if delimiter in ",;\t|" else ",", notes)


def _said(cell: str, mark: str) -> str:
    return f"{(number(cell, mark) or Decimal()).normalize():f}"


def _holds_units(rows: Rows) -> bool:
    """Whether the first has no digit, and fills only columns of figures or dates."""
    if len(rows) < 2 or len(rows[0]) < 2 or any(map(str.isdigit, "".join(rows[0]))):
        return False
    below = ([row[at] for row in rows[1:200]] for at, cell in enumerate(rows[0]) if cell)
    return all(Column("", cells, ".").kind != "text" for cells in below)


def _without_totals(rows: Rows, mark: str) -> Rows:
    """A row is one if it adds up, and says so or leaves empty a cell that the others fill."""
    kept: Rows = []
    start = 0
    for at, row in enumerate(rows):
        label, is_last = next(filter(None, row)), at == len(rows) - 1
        has_a_gap = is_last and any(
            not cell and all(r[n] for r in kept) for n, cell in enumerate(row)
        )
        is_suspect = len(kept) > 1 and (has_a_gap or _TOTAL.search(label))
        if is_suspect and (
            (is_last and _TOTAL.fullmatch(label.strip(": ")))
            or any(_adds_up(row, above, mark) for above in (kept[start:][-SUMMED:], kept * is_last))
        ):
            start = len(kept)
        else:
            kept.append(row)
    return kept


def _adds_up(row: list[str], above: Rows, mark: str) -> bool:
    return len(above) > 1 and any(
        (figure := number(cell, mark)) and figure == sum(number(r[at], mark) or 0 for r in above)
        for at, cell in enumerate(row)
    )


def saved(rows: Rows, is_figure: Sequence[bool], path: Path, source: Sheet) -> bytes:
    """The first row is the header. `is_figure` is for each column."""
    if path.suffix.lower() == ".xlsx":
        return _workbook(rows, is_figure, source)
    if path.suffix.lower() in sheets.SUFFIXES:
        raise ToolError(f"I cannot write {path.suffix}. Use .csv or .xlsx.")
    text, delimiter = io.StringIO(), "\t" if path.suffix.lower() == ".tsv" else source.delimiter
    delimiter = "," if path.suffix.lower() == ".csv" and delimiter == "\t" else delimiter
    if old := paths.head_of(path):  # Written back, its cells are no more a formula than they were.
        line_end = "\r\n" if b"\r\n" in old else "\n"
        csv.writer(text, delimiter=source.delimiter, lineterminator=line_end).writerows(rows)
        return text.getvalue().encode("utf-8-sig" if old.startswith(codecs.BOM_UTF8) else "utf-8")
    csv.writer(text, delimiter=delimiter).writerows([list(map(_inert, row)) for row in rows])
    # Without the mark, Excel takes it for another encoding.
    return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")


def _inert(cell: str) -> str:
    is_formula = cell.startswith(("=", "+", "-", "@", "\t", "\r")) and len(cell) > 1
    return f"'{cell}" if is_formula and number(cell) is None else cell


def _workbook(rows: Rows, is_figure: Sequence[bool], source: Sheet) -> bytes:
    from xlsxwriter import Workbook

    if len(rows) > 1 << 20:
        raise ToolError(f"A spreadsheet holds {1 << 20:,} rows. Use .csv.")
    data, mark = io.BytesIO(), source.columns[0].usual_mark
    with Workbook(data, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for line, row in enumerate(rows):
            for at, cell in enumerate(row):
                if line and is_figure[at] and (figure := number(cell, mark)) is not None:
                    sheet.write_number(line, at, figure)
                else:
                    sheet.write_string(line, at, cell)
    return data.getvalue()
