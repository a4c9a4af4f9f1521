"""From the paths that the owner named to the files inside them, and the importer for each."""

import os
import zipfile
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePath
from typing import IO, TypeVar

from sagekin.errors import InputError
from sagekin.memory.importers.chats import CHATGPT, CLAUDE, ClaudeCode, ClaudeManifest
from sagekin.memory.importers.documents import Html, Pdf
from sagekin.memory.importers.jsons import opening
from sagekin.memory.importers.markdown import Prose
from sagekin.memory.importers.protocol import Importer, Skipped, Source
from sagekin.memory.importers.rows import JsonRows
from sagekin.memory.importers.tables import Csv
from sagekin.plugins import plugins

MAX_ZIP_BYTES = 8_000_000_000
MAX_ZIP_MEMBERS = 200_000
MAX_ZIP_RATIO = 200
"""Text packs about 5 to 1. Far more, in a large zip, is a bomb."""
SMALL_ZIP_BYTES = 20_000_000
MAX_DEPTH = 100
"""Of folders inside the one that was named."""
_SAVE_AS = {
    **dict.fromkeys([".xlsx", ".xls", ".ods", ".numbers"], "a spreadsheet; save it as CSV"),
    **dict.fromkeys(
        [".docx", ".doc", ".odt", ".pages", ".rtf"],
        "a word processor's file; save it as text, HTML or PDF",
    ),
    **dict.fromkeys([".gz", ".tgz", ".tar", ".7z", ".rar"], "an archive; unpack it first"),
    ".zip": "a zip inside a zip; unpack the outer one first",
}

P = TypeVar("P", bound=PurePath)


def importer_for(source: Source, *, named: bool) -> Importer:
    """A file that the owner `named` is tried as text whatever its suffix."""
    added: list[Importer] = [entry.load()() for entry in plugins("importers").values()]
    for importer in [*added, Pdf()]:
        if importer.recognises(source):
            return importer
    if source.head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError("it is UTF-16; save it as UTF-8")
    is_binary = b"\0" in source.head
    if source.suffix in _SAVE_AS and (is_binary or source.head.startswith(b"{\\rtf")):
        raise InputError(f"it is {_SAVE_AS[source.suffix]}")
    if is_binary:
        raise InputError("it is a binary file")
    by_keys: list[Importer] = [CHATGPT, CLAUDE, ClaudeCode(), JsonRows(), ClaudeManifest()]
    by_suffix: list[Importer] = [Csv(), Html(), Prose()]
    for importer in by_keys + by_suffix:
        if importer.recognises(source):
            return importer
    if source.suffix == ".json":
        if not source.head.strip():
            raise InputError("it is empty")
        if not opening(source).startswith((b"{", b"[")):
            raise InputError("it is not JSON; remove whatever stands before its first [ or {")
        raise InputError('it is JSON, but neither a chat export nor rows with a "text"')
    if named:
        return Prose()
    raise InputError("its type is not one that is read from a folder; name it to read it as text")


def sources(path: Path, home: Path, depth: int = 0) -> Iterator[Source | Skipped]:
    """Hidden files and the agent's own home are passed over, and links to folders not followed."""
    if path.is_relative_to(home):
        yield Skipped(str(path), "it is in the agent's own home")
    elif not path.is_dir():
        yield from _file(path)
    elif depth > MAX_DEPTH:
        yield Skipped(str(path), f"it is over {MAX_DEPTH} folders deep; name it to import it")
    else:
        try:
            children = sorted(path.iterdir())
        except OSError as error:
            yield Skipped(str(path), f"it cannot be read ({error.strerror})")
            return
        for child in _wanted(children):
            if child.is_symlink() and _leads_away(child, home):
                yield Skipped(str(child), "it is a link to a folder; name it to import it")
            else:
                yield from sources(child, home, depth + 1)


def _leads_away(link: Path, home: Path) -> bool:
    return link.is_dir() or Path(os.path.realpath(link)).is_relative_to(home)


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
    # A damaged zip may claim a later version of the format, or names that are not text.
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile) as error:
        yield Skipped(name, f"it cannot be read ({error})")


def _members(path: Path, name: str) -> Iterator[Source | Skipped]:
    with zipfile.ZipFile(path) as archive:
        members = {
            PurePath(info.filename): info
            for info in archive.infolist()
            if info.filename and not info.is_dir()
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
        if not members:
            yield Skipped(name, "it holds no files")
        for member in _wanted(list(members)):
            info = members[member]
            if any(part.startswith((".", "__MACOSX")) and part != ".." for part in member.parts):
                continue
            try:
                modified = datetime(*info.date_time[:3]).astimezone()
            except ValueError:  # Some writers leave it as zeros.
                modified = datetime(info.date_time[0], 1, 1).astimezone()
            opener = partial(_open_member, archive, info)
            yield Source(f"{name}/{member}", info.file_size, modified, opener)


def _open_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    if info.flag_bits & 1:
        raise InputError("the zip needs a password; unpack it first")
    try:
        return archive.open(info)
    except (ValueError, OverflowError) as error:
        raise InputError(f"the zip is damaged ({error})") from None
