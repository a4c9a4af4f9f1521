"""From the paths that the owner named to the files inside them, and the importer for each."""

import os
import zipfile
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePath
from typing import TypeVar

from sagekin.errors import InputError
from sagekin.memory.importers.chats import CHATGPT, CLAUDE, ClaudeCode, ClaudeManifest
from sagekin.memory.importers.documents import Html, Pdf
from sagekin.memory.importers.prose import Prose
from sagekin.memory.importers.protocol import Importer, Skipped, Source
from sagekin.memory.importers.rows import Csv, JsonRows
from sagekin.plugins import plugins

MAX_ZIP_BYTES = 8_000_000_000
MAX_ZIP_MEMBERS = 200_000
MAX_ZIP_RATIO = 200
"""Text packs about 5 to 1. Far more, in a large zip, is a bomb."""
SMALL_ZIP_BYTES = 20_000_000

P = TypeVar("P", bound=PurePath)


def importer_for(source: Source, *, named: bool) -> Importer:
    """A file that the owner `named` is tried as text whatever its suffix."""
    added: list[Importer] = [entry.load()() for entry in plugins("importers").values()]
    for importer in [*added, Pdf()]:
        if importer.recognises(source):
            return importer
    if source.head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError("it is UTF-16; save it as UTF-8")
    if b"\0" in source.head:
        raise InputError("it is a binary file")
    by_keys: list[Importer] = [CHATGPT, CLAUDE, ClaudeCode(), JsonRows(), ClaudeManifest()]
    by_suffix: list[Importer] = [Csv(), Html(), Prose()]
    for importer in by_keys + by_suffix:
        if importer.recognises(source):
            return importer
    if source.suffix == ".json":
        raise InputError('it is JSON, but neither a chat export nor rows with a "text"')
    if named:
        return Prose()
    raise InputError("its type is not one that is read from a folder; name it to read it as text")


def sources(path: Path, home: Path) -> Iterator[Source | Skipped]:
    """Hidden files and the agent's own home are passed over, and links to folders not followed."""
    if path.is_relative_to(home):
        yield Skipped(str(path), "it is in the agent's own home")
    elif not path.is_dir():
        yield from _file(path)
    else:
        try:
            children = sorted(path.iterdir())
        except OSError as error:
            yield Skipped(str(path), f"it cannot be read ({error.strerror})")
            return
        for child in _wanted(children):
            if child.is_symlink() and (child.is_dir() or child.resolve().is_relative_to(home)):
                yield Skipped(str(child), "it is a link to a folder; name it to import it")
            else:
                yield from sources(child, home)


def _wanted(paths: Sequence[P]) -> list[P]:
    """Leaves out `chat.html` in a ChatGPT export, which repeats the conversations beside it."""
    repeats = {path.with_name("chat.html") for path in paths if path.match("conversations*.json")}
    return [path for path in paths if not path.name.startswith(".") and path not in repeats]


def _file(path: Path) -> Iterator[Source | Skipped]:
    name = os.fsencode(path).decode(errors="replace")
    try:
        if not path.is_file():
            yield Skipped(name, "it is not a regular file")
        elif path.suffix.lower() == ".zip":
            yield from _members(path, name)
        else:
            stat = path.stat()
            modified = datetime.fromtimestamp(stat.st_mtime, UTC).astimezone()
            yield Source(name, stat.st_size, modified, lambda: path.open("rb"))
    except (OSError, zipfile.BadZipFile) as error:
        yield Skipped(name, f"it cannot be read ({error})")


def _members(path: Path, name: str) -> Iterator[Source | Skipped]:
    with zipfile.ZipFile(path) as archive:
        members = {
            PurePath(info.filename): info for info in archive.infolist() if not info.is_dir()
        }
        size = sum(info.file_size for info in members.values())
        allowed = min(MAX_ZIP_BYTES, max(SMALL_ZIP_BYTES, MAX_ZIP_RATIO * path.stat().st_size))
        if size > allowed or len(members) > MAX_ZIP_MEMBERS:
            yield Skipped(
                name,
                f"it unpacks to {size / 1e6:,.0f} MB in {len(members):,} files, past the limit of "
                f"{MAX_ZIP_BYTES // 10**9} GB, {MAX_ZIP_RATIO} times its size or "
                f"{MAX_ZIP_MEMBERS:,} files; unpack it and import the parts you want",
            )
            return
        for member in _wanted(list(members)):
            info = members[member]
            if any(part.startswith((".", "__MACOSX")) for part in member.parts):
                continue
            year, month, day, *_ = info.date_time
            modified = datetime(year, max(month, 1), max(day, 1)).astimezone()
            yield Source(f"{name}/{member}", info.file_size, modified, partial(archive.open, info))
