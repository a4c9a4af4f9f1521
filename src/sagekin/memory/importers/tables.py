"""Tables as people save them: with any delimiter or in a workbook, and perhaps under a title."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice

from sagekin.errors import InputError
from sagekin.language.columns import COLUMNS
from sagekin.memory.importers import sheets
from sagekin.memory.importers.protocol import MAX_LINE, Entry, Skipped, Source
from sagekin.memory.importers.rows import columns_among, entry_of, name_of

DELIMITERS = ",;\t|"
NO_DELIMITER = "\x1f"
SAMPLE_ROWS = 50
MAX_COLUMNS = 16_384
"""As in Excel."""
_KNOWN = {name for names in COLUMNS.values() for name in names}
_DATE_OR_SERIAL = re.compile(r"[\d_/.:t]{6,}")
_CLOCK_OR_DURATION = re.compile(r"\d{1,3}(?::\d\d){0,2}(?:[.,]\d+)?\s?[a-z.]{0,7}", re.I)
Rows = list[list[str]]


class Csv:
    """A text column gives the record's words. Any other column is kept beside them by name."""

    name = "tables"
    supersedes = True

    def recognises(self, source: Source) -> bool:
        return source.suffix in {".csv", ".tsv"}

    def read(self, source: Source) -> Iterator[Entry | Skipped]:
        yield from _entries(source, *from_the_header(source)[1:])


class Workbook:
    """Each sheet is read as a CSV file is."""

    name = "spreadsheets"
    supersedes = True

    def recognises(self, source: Source) -> bool:
        return sheets.is_workbook(source)

    def read(self, source: Source) -> Iterator[Entry | Skipped]:
        found, line = sheets.read(source), 1
        for name, rows in found.items():
            start = header_index(rows[:SAMPLE_ROWS], has_sentences=False)
            title = f"{source.path.stem} / {name}" if len(found) > 1 else None
            # The sheet's own dates settle the order of day and month.
            sheet = source.holding(name, "\n".join(map(" ".join, rows)).encode())
            numbered = enumerate(rows[start:], line + start)
            try:
                for each in _entries(sheet, rows[start + 1 : start + SAMPLE_ROWS], numbered):
                    yield replace(each, title=title) if isinstance(each, Entry) else each
            except InputError:  # It has no header, so its rows are only text.
                numbered = enumerate(rows, line)
                yield from (
                    Entry("; ".join(filter(None, c)), title=title, line=n) for n, c in numbered
                )
            line += len(rows)


def _entries(
    source: Source, sample: Rows, rows: Iterator[tuple[int, list[str]]]
) -> Iterator[Entry | Skipped]:
    if not (first := next(rows, None)):
        return
    table = _Table.of(first[1], sample)
    for number, cells in rows:
        if cells != table.header:
            try:
                yield table.entry(source, number, cells)
            except InputError as error:
                yield source.skip(str(number), error)


def from_the_header(source: Source) -> tuple[str, Rows, Iterator[tuple[int, list[str]]]]:
    """Its delimiter, a few rows under its header, and each row from the header on with its line."""
    csv.field_size_limit(MAX_LINE)
    samples = {mark: _sample(source, mark) for mark in DELIMITERS}
    delimiter = max(samples, key=lambda mark: _fit(samples[mark]))
    sample = samples[delimiter]
    start = header_index(sample, ", " in source.start) if sample else 0
    if sample and len(sample[start]) == 1 and name_of(sample[start][0]) in _KNOWN:
        delimiter = NO_DELIMITER  # In a table of one column, a comma is part of the text.
    return delimiter, sample[start + 1 :], islice(_rows(source, delimiter), start, None)


def _rows(source: Source, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    ended, done = False, 0

    def lines() -> Iterator[str]:
        nonlocal ended
        for number, line in enumerate(source.whole_lines(newline=""), 1):
            if line is None:
                raise InputError(f"line {number} is over the limit of {MAX_LINE:,} characters")
            yield line
        ended = True

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if ended:  # Only inside quotes does the reader look past the last line for more.
                raise InputError(f"a quote opens in the row on line {done + 1}, and never closes")
            done = reader.line_num
            if len(row) > MAX_COLUMNS:
                raise InputError(f"line {done} is over the limit of {MAX_COLUMNS:,} columns")
            cells = [cell.strip().replace("\r\n", "\n") for cell in row]
            is_hint = done == 1 and cells and cells[0].lower().startswith("sep=")
            is_fence = len(cells) == 1 and re.fullmatch(r"```\w*", cells[0])
            if any(cells) and not (is_hint or is_fence):
                yield done, cells
    except csv.Error as error:
        raise InputError(f"the row on line {done + 1} is not valid CSV ({error})") from None


def _sample(source: Source, delimiter: str) -> Rows:
    """The first rows, with long cells cut. Damage is reported when the table is read."""
    rows: Rows = []
    with suppress(InputError):
        for _, cells in islice(_rows(source, delimiter), SAMPLE_ROWS):
            rows.append([cell[:100] for cell in cells])
    return rows


def _known(cells: list[str]) -> int:
    return sum(name_of(cell) in _KNOWN for cell in cells if cell)


def _fit(rows: Rows) -> tuple[int, int]:
    """How well a delimiter reads the start: known column names, then rows of one width."""
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    even = max(widths.values(), default=0)
    return max(map(_known, rows), default=0), even if 2 * even > len(rows) else 0


def _has_figures(cells: list[str]) -> bool:
    return any(re.fullmatch(r"[-+]?\d[\d\s,./:-]*", cell) for cell in cells)


def header_index(rows: Rows, has_sentences: bool) -> int:
    """The first row that is about as full as the table. A title above it has fewer cells."""
    filled = [sum(map(bool, cells)) for cells in rows]
    known = list(map(_known, rows))
    if max(known) > 1:
        return known.index(max(known))
    usual = max(Counter(filled).items(), key=lambda pair: pair[::-1])[0]
    for index, cells in enumerate(rows):
        below = rows[index + 1 :]
        if len(cells) == 1 and known[index]:
            # "Notes" may name the only column, or be the title of a table of several.
            widths = set(map(len, below))
            if has_sentences or len(below) < 2 or len(widths) > 1 or 1 in widths:
                return index
        elif _has_figures(cells) and any(known[index + 1 :]):
            continue  # Such as the account's number, above a bank's table.
        elif filled[index] >= usual:
            return index
        elif filled[index] == usual - 1 and below and len(cells) == len(below[0]):
            # One column has no name, as an index often has not.
            is_title = filled[index] == 1 and cells[0]
            if not (is_title or _has_figures(cells)) and _has_figures(below[0]):
                return index
    return filled.index(usual)


@dataclass(frozen=True)
class _Table:
    header: list[str]
    places: dict[str, int]
    """The column of each field, and of the `clock` that may stand beside a date."""

    @classmethod
    def of(cls, header: list[str], sample: Rows) -> "_Table":
        names = list(map(name_of, header))
        if any(map(_DATE_OR_SERIAL.fullmatch, names)):
            raise InputError("its first row holds data; add a header that names the columns")
        columns = columns_among(names)
        places = {field: names.index(name) for field, name in columns.items()}
        if columns.get("time") == "date" and "time" in names:
            places["clock"] = names.index("time")
        elif columns.get("time") == "time":
            at = places["time"]
            times = [cell for cells in sample for cell in cells[at : at + 1] if cell]
            if times and all(map(_CLOCK_OR_DURATION.fullmatch, times)):
                del places["time"]  # A timetable's or a race's times are not dates.
        return cls(header, places)

    def entry(self, source: Source, line: int, cells: list[str]) -> Entry:
        width = len(self.header)
        if any(cells[width:]):
            raise InputError(f"{len(cells)} cells under {width} columns; quote the one split")
        places = {field: at for field, at in self.places.items() if any(cells[at : at + 1])}
        if "time" not in places:
            places.pop("clock", None)
        fields = {field: cells[at] for field, at in places.items()}
        if "clock" in fields:
            fields["time"] = " ".join([fields["time"], fields["clock"]])
        if "→" in fields.get("time", ""):  # Notion's span of days, whose end stays in the text.
            fields["time"] = fields["time"].partition("→")[0]
            del places["time"]
        others = [
            f"{label}: {cell}" if label else cell
            for index, (label, cell) in enumerate(zip(self.header, cells, strict=False))
            if cell and index not in places.values()
        ]
        text = "; ".join(filter(None, chain([fields.get("text")], others)))
        if not text:
            raise InputError("no text")
        entry = entry_of(source, fields, text)
        if not others:  # A message or a diary's entry, with nothing to count or sort by.
            return entry
        named = tuple(pair for pair in zip(self.header, cells, strict=False) if all(pair))
        return replace(entry, line=line, fields=named, is_row=True)
