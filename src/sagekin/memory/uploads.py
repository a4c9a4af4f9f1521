"""Files that were sent from a browser. Their names are only labels, and no copy of them is kept."""

import io
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import IO, Any

from sagekin.errors import InputError
from sagekin.memory.importers.archives import is_wanted, unpacked
from sagekin.memory.importers.protocol import Skipped, Source

UPLOAD = "upload"
MAX_NAME = 1000


@dataclass(frozen=True)
class Upload:
    """`name` may begin with the folders that it was dropped with."""

    name: str
    modified: datetime
    data: IO[bytes]

    @property
    def label(self) -> str:
        printable = re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", "", self.name)
        parts = [each for each in re.split(r"[/\\]", printable) if each not in {"", ".", ".."}]
        if not parts or len(self.name) > MAX_NAME:
            raise InputError(f"A file needs a name of 1 to {MAX_NAME:,} characters.")
        return "/".join(parts)

    def source(self) -> Source:
        size = self.data.seek(0, io.SEEK_END)
        opener = partial(_opened, self.data, size)
        return Source(f"{UPLOAD}:{self.label}", size, self.modified, opener)


def by_root(uploads: Sequence[Upload]) -> dict[str, dict[str, Upload]]:
    """Each file or folder that was dropped is a source of its own. A repeated name is numbered."""
    roots: dict[str, dict[str, Upload]] = {}
    seen = Counter[str]()
    for upload in uploads:
        seen[upload.label] += 1
        if (nth := seen[upload.label]) > 1:
            stem, suffix = posixpath.splitext(upload.label)
            upload = replace(upload, name=f"{stem} ({nth}){suffix}")
        roots.setdefault(f"{UPLOAD}:{upload.label.partition('/')[0]}", {})[upload.label] = upload
    return roots


def wanted(files: Mapping[str, Upload]) -> list[str]:
    """Less hidden files, dependencies and backups inside a folder."""
    return [name for name in files if "/" not in name or is_wanted(name, files)]


def sources(files: Mapping[str, Upload], names: Sequence[str]) -> Iterator[Source | Skipped]:
    def member(name: str) -> Source | None:
        if not (upload := files.get(name := posixpath.normpath(name))):
            return None
        folder = posixpath.dirname(name)
        return replace(upload.source(), beside=lambda other: member(f"{folder}/{other}"))

    for found in filter(None, map(member, names)):
        yield from unpacked(found)


def _opened(data: IO[bytes], size: int) -> IO[bytes]:
    return io.BufferedReader(_Reader(data, size))


class _Reader(io.RawIOBase):
    """An importer opens its file several times, even at once, and each needs its own place."""

    def __init__(self, data: IO[bytes], size: int) -> None:
        self._data, self._size, self._at = data, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def readinto(self, buffer: Any) -> int:
        self._data.seek(self._at)
        data = self._data.read(len(buffer))
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)
