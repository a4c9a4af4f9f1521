"""A record to a row: finding its fields, and reading rows in JSON Lines or a JSON array."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from sagekin.errors import InputError
from sagekin.language.columns import COLUMNS, NO_DATE
from sagekin.memory.importers.jsons import first_row, is_array, json_items, json_lines, opening
from sagekin.memory.importers.protocol import Entry, Skipped, Source
from sagekin.record.events import ORIGINS

_EXPORTED = {"seq": int, "kind": str, "origin": str}
_TEXT_KEY = re.compile(rf'"(?:{"|".join(COLUMNS["text"])})"\s*:\s*"'.encode(), re.I)


def name_of(key: str) -> str:
    """Created At, created-at and createdAt are all created_at."""
    spaced = re.sub(r"(?<=[a-z])(?=(?:At|Id|ID|Name|Time)$)", "_", key[:100].strip())
    return re.sub(r"[\s-]+", "_", spaced.lower())


def columns_among(names: list[str]) -> dict[str, str]:
    found = {field: [name for name in known if name in names] for field, known in COLUMNS.items()}
    return {field: present[0] for field, present in found.items() if present}


def entry_of(source: Source, fields: Mapping[str, Any], text: str) -> Entry:
    speaker, thread, ref, when = map(_label, map(fields.get, ("speaker", "thread", "id", "time")))
    time = source.time(when) if when and when.lower() not in NO_DATE else None
    # Turns with speakers and no thread are one conversation. Bare notes stand alone.
    thread = thread or ("" if speaker else None)
    return Entry(text, speaker=speaker, time=time, thread=thread, ref=ref)


def _label(value: object) -> str | None:
    value = value.get("name", value) if isinstance(value, dict) else value
    return None if value in (None, "") else str(value).strip()


def _fields(row: Mapping[str, Any]) -> Mapping[str, Any]:
    if row.keys() <= COLUMNS.keys():
        return row
    named = {name_of(key): value for key, value in row.items()}
    return {field: named[name] for field, name in columns_among(list(named)).items()}


def is_row(row: Mapping[str, Any]) -> bool:
    return any(name_of(key) == "text" for key in row)


def _exported(entry: Entry, row: Mapping[str, Any]) -> Entry | None:
    """A row that `export` wrote says whose words it holds, and whether they were in recall."""
    if row.get("superseded") or row.get("asks") or row["kind"] not in {"note", "message"}:
        return None
    origin = next((each for each in ORIGINS if each == row["origin"]), entry.origin)
    return replace(entry, origin=origin, title=row.get("title"))


def _from_object(source: Source, number: int, row: object) -> Entry | Skipped | None:
    if not isinstance(row, dict):
        return source.skip(str(number), "not a JSON object")
    fields = _fields(row)
    text = fields.get("text")
    if not (isinstance(text, str) and text.strip()):
        return source.skip(str(number), 'no "text" string')
    try:
        entry = entry_of(source, fields, text)
    except InputError as error:
        return source.skip(str(number), error)
    is_exported = all(isinstance(row.get(key), it) for key, it in _EXPORTED.items())
    return _exported(entry, row) if is_exported else entry


def _unwrapped(source: Source) -> Iterator[object]:
    """Many exports hold their rows under a key, as in {"name": …, "messages": […]}."""
    in_array = is_array(source)
    for item in json_items(source):
        is_wrapper = isinstance(item, dict) and not (in_array or is_row(item))
        lists = [
            value
            for value in (item.values() if is_wrapper else ())
            if isinstance(value, list)
            and any(isinstance(row, dict) and "text" in _fields(row) for row in value)
        ]
        yield from (row for rows in lists or [[item]] for row in rows)


class JsonRows:
    name = "JSON rows"
    supersedes = True

    def recognises(self, source: Source) -> bool:
        if source.suffix in {".jsonl", ".ndjson"}:
            return True
        if source.suffix in {".md", ".markdown"}:
            return False
        has_text = b'"text"' in opening(source).lower()
        if is_array(source):
            return has_text or (
                source.suffix == ".json" and bool(_TEXT_KEY.search(opening(source)))
            )
        is_object = source.suffix == ".json" and opening(source).startswith(b"{")
        return is_row(first_row(source)) or (is_object and has_text)

    def read(self, source: Source) -> Iterator[Entry | Skipped]:
        indented = re.match(rb"\{[ \t\r]*\n[ \t]", opening(source))
        whole = source.suffix == ".json" and not is_row(first_row(source))
        by_line = not (is_array(source) or indented or whole)
        for number, row in json_lines(source) if by_line else enumerate(_unwrapped(source), 1):
            if found := row if isinstance(row, Skipped) else _from_object(source, number, row):
                yield found
