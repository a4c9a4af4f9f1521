"""The text of a file of any format that can be read, and whether a new text still parses."""

import ast
import configparser
import json
import tomllib
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from xml.parsers import expat

import yaml

from sagekin.actions.tools.files import paths
from sagekin.actions.tools.protocol import Place, ToolError
from sagekin.actions.tools.settings.jsons import without_comments
from sagekin.errors import InputError
from sagekin.memory.importers import sheets
from sagekin.memory.importers.decoding import decoded
from sagekin.memory.importers.protocol import Entry, Settings, Source

HEAD, SEARCHED_BYTES = 8192, 200_000_000
_UTF16 = (b"\xff\xfe", b"\xfe\xff")
_ENCODED = {".eml", ".mbox", ".rtf", ".enex"}
"""Text that no person reads as it stands."""
_PARSERS: dict[str, Callable[[str], object]] = {
    ".json": lambda text: json.loads(without_comments(text)),
    ".yaml": lambda text: list(yaml.compose_all(text, yaml.SafeLoader)),
    ".toml": tomllib.loads,
    ".ini": lambda text: configparser.RawConfigParser(strict=False).read_string(text),
    ".xml": lambda text: expat.ParserCreate().Parse(text, True),
    ".py": ast.parse,
}
_PARSERS |= {".yml": _PARSERS[".yaml"], ".cfg": _PARSERS[".ini"], ".svg": _PARSERS[".xml"]}


def source_of(file: Path) -> Source:
    status = file.stat()
    modified = datetime.fromtimestamp(status.st_mtime, UTC)
    return Source(str(file), status.st_size, modified, lambda: file.open("rb"))


def is_plain(head: bytes) -> bool:
    return head.startswith(_UTF16) or not (b"\0" in head or head.startswith((b"%PDF-", b"PK\3\4")))


def of_document(file: Path, place: Place) -> str:
    """Plain text as it stands, and anything else as `import` reads it."""
    paths.check_is_file(file, place)
    with file.open("rb") as opened:
        head = opened.read(HEAD)
    if is_plain(head) and file.suffix.lower() not in _ENCODED:
        return decoded(paths.read_bytes(file, place))[0]
    try:
        return _extracted(source_of(file), with_ocr=True)
    except InputError as error:
        raise ToolError(f"{paths.shown(file, place)} cannot be read: {error}.") from None


def of_source(source: Source) -> str:
    """As `of_document`, for a file that is not on disk. It raises InputError."""
    if is_plain(source.head[:HEAD]) and source.suffix not in _ENCODED:
        return decoded(source.whole(paths.MAX_FILE))[0]
    return _extracted(source, with_ocr=True)


def _extracted(source: Source, *, with_ocr: bool) -> str:
    from sagekin.memory.importers.archives import unpacked
    from sagekin.memory.importers.formats import entries_of, importer_for

    source = replace(source, settings=Settings(reads_scans=with_ocr))
    if sheets.is_workbook(source):
        return sheets.as_text(source)
    found = []
    for each in (inner for inner in unpacked(source) if isinstance(inner, Source)):
        with suppress(*[InputError] * (each is not source)):  # In a zip, the rest is still read.
            entries = entries_of(each, importer_for(each, named=with_ocr))
            found += [f"{each.path.name}:"] * (each.name != source.name)
            for entry in (e for e in entries if isinstance(e, Entry)):
                found.append(f"{entry.speaker}: {entry.text}" if entry.speaker else entry.text)
    return "\n\n".join(found)


def searchable(file: Path) -> str:
    """Empty for a file with no text. Its encoding is not worked out, which would be slow."""
    with suppress(OSError, InputError), file.open("rb") as opened:
        if not is_plain(head := opened.read(HEAD)):
            return (
                "" if file.suffix.lower() == ".zip" else _extracted(source_of(file), with_ocr=False)
            )
        data = head + opened.read(SEARCHED_BYTES) if len(head) == HEAD else head
        return data.decode("utf-16" if head.startswith(_UTF16) else "utf-8-sig", "replace")
    return ""


def holds(file: Path, sought: str) -> bool:
    """`sought` is in lower case. A line may end at any space in it."""
    text = searchable(file).casefold()
    return sought in text or (" " in sought and sought in " ".join(text.split()))


def check_still_parses(path: Path, old: str, new: str, place: Place) -> None:
    if (fault := _fault_in(new, path)) and old.strip() and not _fault_in(old, path):
        name, kind = paths.shown(path, place), path.suffix[1:].upper()
        raise ToolError(f"{name} would no longer be valid {kind}, so it is unchanged: {fault}")


def _fault_in(text: str, path: Path) -> str:
    if parse := _PARSERS.get(path.suffix.lower()):
        try:
            with warnings.catch_warnings(action="ignore"):
                parse(text.removeprefix("\ufeff"))
        except Exception as error:  # Each parser has its own, and deep nesting yet others.
            return " ".join(str(error).split())[:200] or type(error).__name__
    return ""
