"""The files inside a zip, and inside the zips that it holds."""

import lzma
import posixpath
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import IO

from sagekin.errors import InputError
from sagekin.memory.importers.ignoring import is_clutter, repeats_another
from sagekin.memory.importers.protocol import Skipped, Source

MAX_BYTES, MAX_MEMBERS, MAX_DEPTH = 8_000_000_000, 200_000, 5
MAX_RATIO = 200
"""Text packs about 5 to 1. Far more, in a large zip, is a bomb."""
SMALL_BYTES = 20_000_000
# zipfile raises RuntimeError for a method that it lacks.
UNREADABLE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


@dataclass
class Budget:
    """What one file may still unpack to."""

    bytes: int
    members: int
    depth: int = MAX_DEPTH

    @classmethod
    def of(cls, source: Source) -> "Budget":
        return cls(min(MAX_BYTES, max(SMALL_BYTES, MAX_RATIO * source.size)), MAX_MEMBERS)

    def spend(self, size: int, members: int) -> None:
        if size > self.bytes or members > self.members:
            raise InputError(
                f"it unpacks to {size / 1e6:,.0f} MB in {members:,} files, past the limit of "
                f"{MAX_BYTES // 10**9} GB, {MAX_RATIO} times its size or {MAX_MEMBERS:,} files "
                "for a file and all inside it; unpack it and import the parts you want"
            )
        self.bytes, self.members = self.bytes - size, self.members - members

    @contextmanager
    def deeper(self) -> Iterator[None]:
        if not self.depth:
            raise InputError(f"it lies inside more than {MAX_DEPTH} other files; unpack them")
        self.depth -= 1
        try:
            yield
        finally:
            self.depth += 1


def unpacked(source: Source, budget: Budget | None = None) -> Iterator[Source | Skipped]:
    """The source itself, unless it is a zip. A member can be opened only until the next comes."""
    if not source.name.lower().endswith(".zip"):
        yield source
        return
    budget = budget or Budget.of(source)
    try:
        with budget.deeper(), ExitStack() as stack:
            file = stack.enter_context(source.open())
            if isinstance(file, zipfile.ZipExtFile):  # Each step back in it unpacks it afresh.
                shutil.copyfileobj(file, file := stack.enter_context(tempfile.TemporaryFile()))
            yield from _members(source, stack.enter_context(zipfile.ZipFile(file)), budget)
    except InputError as error:
        yield Skipped(source.name, str(error))
    # A damaged zip may claim a later version of the format, or names that are not text.
    except (*UNREADABLE, ValueError) as error:
        yield Skipped(source.name, f"it cannot be read ({error})")


def _members(zip_: Source, archive: zipfile.ZipFile, budget: Budget) -> Iterator[Source | Skipped]:
    infos = (info for info in archive.infolist() if info.filename and not info.is_dir())
    members = {posixpath.normpath(info.filename).lstrip("/"): info for info in infos}
    budget.spend(sum(info.file_size for info in members.values()), len(members))
    if not members:
        raise InputError("it holds no files")

    def member(name: str) -> Source | None:
        if not (info := members.get(name := posixpath.normpath(name))):
            return None
        return replace(
            zip_,
            name=f"{zip_.name}/{name}",
            size=info.file_size,
            modified=_modified(info),
            open=partial(_opened, archive, info),
            beside=lambda relative: member(posixpath.join(posixpath.dirname(name), relative)),
        )

    for name in members:
        if is_wanted(name, members) and (found := member(name)):
            yield from unpacked(found, budget)


def is_wanted(name: str, others: Collection[str]) -> bool:
    parts = (part for part in name.split("/") if part != "..")
    return not (
        any(p[0] == "." or is_clutter(p) for p in parts if p) or repeats_another(name, others)
    )


def _modified(info: zipfile.ZipInfo) -> datetime:
    try:
        return datetime(*info.date_time[:3]).astimezone()
    except ValueError:  # Some writers leave it as zeros.
        return datetime(info.date_time[0], 1, 1).astimezone()


def _opened(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    if info.flag_bits & 1:
        raise InputError("the zip needs a password; unpack it first")
    try:
        return archive.open(info)
    except (ValueError, OverflowError) as error:
        raise InputError(f"the zip is damaged ({error})") from None
