"""What an importer is given, and what it gives back."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import PurePath
from typing import IO, Protocol

from sagekin.language.times.timestamps import DateOrder, order_shown_by, timestamp
from sagekin.record import Origin

EMPTY_CELL = "(empty)"
HEAD_BYTES = 65536
MAX_LINE = 32_000_000
MAX_LABEL = 1000
"""Characters kept of a speaker, a title, a thread or an id, which many records may repeat."""


@dataclass(frozen=True)
class Entry:
    """One record to be. Without a `time` it takes its file's."""

    text: str
    origin: Origin = "document"
    speaker: str | None = None
    title: str | None = None
    time: datetime | None = None
    thread: str | None = None
    ref: str | None = None
    line: int | None = None
    """Where in its file it begins, counting from 1."""
    fields: tuple[tuple[str, str], ...] = ()
    """A row's cells or a note's properties, by name. A name may come several times."""
    is_row: bool = False
    as_written: tuple[str, ...] = ()
    """Its lines as they stand in the file, if `text` rewords them. They may have been forgotten."""

    def __post_init__(self) -> None:
        # An export may hold a number for an id, or text that ends in half an emoji.
        for name in ("text", "speaker", "title", "thread", "ref"):
            if (value := getattr(self, name)) is not None:
                text = str(value)[: None if name == "text" else MAX_LABEL]
                vars(self)[name] = (
                    text if text.isascii() else text.encode(errors="replace").decode()
                )


@dataclass(frozen=True)
class Skipped:
    source: str
    reason: str


@dataclass(frozen=True)
class Source:
    """A file on disk or inside a zip."""

    name: str
    size: int
    modified: datetime
    open: Callable[[], IO[bytes]]
    date_order: DateOrder | None = None

    @property
    def path(self) -> PurePath:
        return PurePath(self.name)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @cached_property
    def head(self) -> bytes:
        with self.open() as file:
            return file.read(HEAD_BYTES)

    def text(self, newline: str | None = None) -> IO[str]:
        return io.TextIOWrapper(self.open(), encoding="utf-8-sig", newline=newline)

    def lines(self) -> Iterator[str]:
        """A line past the limit comes in parts, so that memory stays bounded."""
        with self.text() as file:
            while line := file.readline(MAX_LINE):
                yield line

    def whole_lines(self, newline: str | None = None) -> Iterator[str | None]:
        """None stands for a line past the limit, which is never held whole."""
        with self.text(newline) as file:
            while line := file.readline(MAX_LINE + 1):
                if len(line) <= MAX_LINE or line.endswith(("\n", "\r")):
                    yield line
                    continue
                yield None
                while line and not line.endswith(("\n", "\r")):
                    line = file.readline(HEAD_BYTES)

    def time(self, value: object) -> datetime:
        """Read a date. For one like 01/02/2024, the file's other dates may settle the order."""
        return timestamp(value, lambda: self.date_order or self._shown_order)

    @cached_property
    def _shown_order(self) -> DateOrder | None:
        return order_shown_by(self.lines())

    def skip(self, where: str, reason: object) -> Skipped:
        return Skipped(f"{self.name}:{where}", str(reason))


class Importer(Protocol):
    """Reads one format. It yields a bad part as `Skipped`; for a bad file it raises InputError."""

    @property
    def supersedes(self) -> bool:
        """Whether an entry that has left the file should leave recall too."""

    def recognises(self, source: Source) -> bool: ...

    def read(self, source: Source) -> Iterator[Entry | Skipped]: ...
