"""Files with a record to a row: JSON Lines, a JSON array of the same objects, and CSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Any

import msgspec

from sagekin.errors import InputError
from sagekin.memory.importers.protocol import MAX_LINE, Entry, Skipped, Source

DELIMITERS = ",;\t|"
SAMPLE_ROWS = 50
# What people call each field, best name first.
COLUMNS = {
    "text": ("text", "message", "content", "body", "note", "notes", "entry", "comment"),
    "speaker": ("speaker", "author", "sender", "from"),
    "time": ("timestamp", "datetime", "date_time", "date", "time", "created_at", "created", "when"),
    "thread": ("thread", "thread_id", "conversation", "conversation_id"),
    "id": ("id", "ref"),
}
_KNOWN = {name for names in COLUMNS.values() for name in names}


def json_lines(source: Source) -> Iterator[tuple[int, dict[str, Any] | Skipped]]:
    for number, line in enumerate(source.lines(), 1):
        if line.strip():
            try:
                yield number, msgspec.json.decode(line, type=dict[str, Any])
            except (msgspec.DecodeError, RecursionError) as error:
                yield number, source.skip(str(number), f"not a JSON object ({error})")


def json_items(source: Source) -> Iterator[Any]:
    """The items of a top-level array, one at a time, however large the file."""
    import ijson

    with source.open() as file:
        file.read(max(0, source.head.find(b"[")))
        try:
            yield from ijson.items(file, "item", use_float=True)
        except ijson.JSONError as error:
            cause = str(error).strip().splitlines()[0]
            raise InputError(f"the JSON is damaged or cut short ({cause})") from None


def is_array(source: Source) -> bool:
    return re.match(rb"(?:\xef\xbb\xbf)?\s*\[\s*[{\]]", source.head) is not None


def _name(key: str) -> str:
    return re.sub(r"[\s-]+", "_", key.strip().lower())


def _entry(source: Source, fields: Mapping[str, Any], text: str) -> Entry:
    speaker, thread, ref = (
        str(value).strip() if (value := fields.get(name)) not in (None, "") else None
        for name in ("speaker", "thread", "id")
    )
    time = source.time(fields["time"]) if fields.get("time") not in (None, "") else None
    # Turns with speakers and no thread are one conversation. Bare notes stand alone.
    thread = thread or ("" if speaker else None)
    return Entry(text, speaker=speaker, time=time, thread=thread, ref=ref)


def _from_object(source: Source, number: int, row: object) -> Entry | Skipped:
    if not isinstance(row, dict):
        return source.skip(str(number), "not a JSON object")
    fields = row if row.keys() <= COLUMNS.keys() else _by_field(row)
    text = fields.get("text")
    if not (isinstance(text, str) and text.strip()):
        return source.skip(str(number), 'no "text" string')
    try:
        return _entry(source, fields, text)
    except InputError as error:
        return source.skip(str(number), error)


def _by_field(row: Mapping[str, Any]) -> dict[str, Any]:
    named = {_name(key): value for key, value in row.items()}
    return {field: named[name] for field, name in _columns_among(list(named)).items()}


def _columns_among(names: list[str]) -> dict[str, str]:
    found = {field: [name for name in known if name in names] for field, known in COLUMNS.items()}
    return {field: present[0] for field, present in found.items() if present}


class JsonRows:
    supersedes = True

    def recognises(self, source: Source) -> bool:
        if source.suffix in {".jsonl", ".ndjson"}:
            return True
        one_to_a_line = re.match(rb'[^\n{]{0,8}\{[^\n]*"text"[^\n]*\}\s*(\n|$)', source.head)
        return bool(one_to_a_line or (is_array(source) and b'"text"' in source.head.lower()))

    def read(self, source: Source) -> Iterator[Entry | Skipped]:
        rows = enumerate(json_items(source), 1) if is_array(source) else json_lines(source)
        for number, row in rows:
            yield row if isinstance(row, Skipped) else _from_object(source, number, row)


class Csv:
    """A text column gives the record's words. Any other column is kept beside them by name."""

    supersedes = True

    def recognises(self, source: Source) -> bool:
        return source.suffix in {".csv", ".tsv"}

    def read(self, source: Source) -> Iterator[Entry | Skipped]:
        csv.field_size_limit(MAX_LINE)
        delimiter = max(DELIMITERS, key=lambda mark: _fit(source, mark))
        rows = _csv_rows(source, delimiter)
        sample = list(islice(rows, SAMPLE_ROWS))
        if not sample:
            return
        start = _header_index([cells for _, cells in sample])
        header = sample[start][1]
        names = [_name(cell) for cell in header]
        if any(re.fullmatch(r"[\d_/.:t]{6,}", name) for name in names):
            raise InputError("its first row holds data; add a header that names the columns")
        columns = _columns_among(names)
        for number, cells in chain(sample[start + 1 :], rows):
            if cells == header:
                continue
            try:
                yield _from_cells(source, header, names, columns, cells)
            except InputError as error:
                yield source.skip(str(number), error)


def _csv_rows(source: Source, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    with source.text(newline="") as file:
        reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
        try:
            for row in reader:
                cells = [cell.strip().replace("\r\n", "\n") for cell in row]
                if any(cells) and not (reader.line_num == 1 and cells[0].startswith("sep=")):
                    yield reader.line_num, cells
        except csv.Error as error:
            raise InputError(f"line {reader.line_num} is not valid CSV ({error})") from None


def _fit(source: Source, delimiter: str) -> tuple[int, int]:
    """How well a delimiter reads the start: known column names, then rows of one width."""
    rows = [cells for _, cells in islice(_csv_rows(source, delimiter), SAMPLE_ROWS)]
    known = max((sum(_name(cell) in _KNOWN for cell in cells) for cells in rows), default=0)
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    even = max(widths.values(), default=0)
    return known, even if 2 * even > len(rows) else 0


def _header_index(rows: list[list[str]]) -> int:
    """The first row that is about as full as the table. A title above it has fewer cells."""
    filled = [sum(map(bool, cells)) for cells in rows]
    known = [sum(_name(cell) in _KNOWN for cell in cells) for cells in rows]
    if max(known) > 1:
        return known.index(max(known))
    usual = max(Counter(filled).items(), key=lambda pair: pair[::-1])[0]
    alone = [len(cells) == 1 and names == 1 for cells, names in zip(rows, known, strict=True)]
    return next(index for index, count in enumerate(filled) if count >= usual or alone[index])


def _from_cells(
    source: Source, header: list[str], names: list[str], columns: dict[str, str], cells: list[str]
) -> Entry:
    if any(cells[len(header) :]):
        raise InputError(f"{len(cells)} cells under {len(header)} columns; quote the one split")
    values = dict(zip(names[::-1], (cells + [""] * len(names))[len(names) - 1 :: -1], strict=True))
    fields = {field: values[name] for field, name in columns.items()}
    used = {names.index(name) for name in columns.values()}
    if columns.get("time") == "date" and "time" in names:
        fields["time"] = f"{fields['time']} {values['time']}".strip()
        used.add(names.index("time"))
    others = [
        f"{label}: {cell}" if label else cell
        for index, (label, cell) in enumerate(zip(header, cells, strict=False))
        if cell and index not in used
    ]
    text = "; ".join(filter(None, [fields.get("text"), *others]))
    if not text:
        raise InputError("no text")
    return _entry(source, fields, text)
