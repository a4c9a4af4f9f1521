"""What an importer is given, and what it gives back."""

import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime, tzinfo
from functools import cached_property
from itertools import islice
from pathlib import PurePath
from typing import IO, Protocol

from sagekin.errors import InputError
from sagekin.language.times.timestamps import DateOrder, order_shown_by, timestamp
from sagekin.memory.importers.decoding import encoding_of
from sagekin.record import Origin

EMPTY_CELL = "(empty)"
HEAD_BYTES, TELLING_LINES, MAX_NAME = 65536, 20, 200
MAX_LINE = 32_000_000
MAX_LABEL = 1000
"""Characters kept of a speaker, a title, a thread or an id, which many records may repeat."""
_FOLD_IN_A_LETTER = re.compile(rb"\r?\n[ \t](?=[\x80-\xbf])")
_PADDING = re.compile(r"(?<![ \t])[ \t]++$(?!\n[ \t]++\S)", re.M)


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
    is_received: bool = False
    """Such as a mail. It and its thread are the same in any file, and it is never the owner's."""

    def __post_init__(self) -> None:
        # An export may hold a number for an id, or text that ends in half an emoji.
        for name in ("text", "speaker", "title", "thread", "ref"):
            value = getattr(self, name)
            is_fit = type(value) is str and value.isascii() and len(value) <= MAX_LABEL
            if not (is_fit or value is None):
                text = str(value)[: None if name == "text" else MAX_LABEL]
                vars(self)[name] = text.encode(errors="replace").decode()


@dataclass(frozen=True)
class Skipped:
    source: str
    reason: str


class PassedOver(Skipped):
    """A file of a kind that is not read, or that is empty. That is no fault."""


@dataclass(frozen=True)
class Settings:
    """How files are to be read, apart from their dates."""

    today: date = field(default_factory=date.today)
    zone: tzinfo | None = None
    """The owner's, if it is not this machine's."""
    encoding: str = ""
    ocr: bool = False
    """Whether pictures that were not named are read too."""
    reads_scans: bool = True
    """False where seconds for each page are too many, as in a search of a folder."""


@dataclass(frozen=True)
class Source:
    """A file on disk, inside a zip, or attached to a mail."""

    name: str
    size: int
    modified: datetime
    open: Callable[[], IO[bytes]]
    date_order: DateOrder | None = None
    settings: Settings = field(default_factory=Settings)
    beside: Callable[[str], "Source | None"] = lambda relative: None
    """Another file, by its path from this one's folder."""

    def holding(self, name: str, data: bytes) -> "Source":
        """A file that was found inside this one."""
        inner = f"{self.name}/{name.replace('/', '_')[-MAX_NAME:]}"
        return replace(self, name=inner, size=len(data), open=lambda: io.BytesIO(data))

    def whole(self, limit: int) -> bytes:
        self.check_size(limit)
        with self.open() as file:
            return file.read()

    def check_size(self, limit: int) -> bool:
        """Asked while recognising a file, so that one too large is not even read for its hash."""
        if self.size > limit:
            raise InputError(f"it is larger than the limit of {limit // 10**6} MB; split it")
        return True

    @cached_property
    def doubts(self) -> dict[str, None]:
        """What an importer read past, such as a date that could go either way."""
        return {}

    @cached_property
    def path(self) -> PurePath:
        return PurePath(self.name)

    @cached_property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @cached_property
    def head(self) -> bytes:
        with self.open() as file:
            return file.read(HEAD_BYTES)

    @cached_property
    def encoding(self) -> str:
        """It is told from the first lines that are not plain ASCII, wherever they are."""
        if len(self.head) < HEAD_BYTES and self.head.isascii() and b"\0" not in self.head:
            return self.settings.encoding or "utf-8-sig"
        with self._opened() as file:
            blocks = iter(lambda: file.read(HEAD_BYTES) + file.readline(HEAD_BYTES), b"")
            block = next((each for each in blocks if not each.isascii()), b"")
        telling = islice((line for line in block.split(b"\n") if not line.isascii()), TELLING_LINES)
        sample = self.head if b"\0" in self.head else b"\n".join(telling)
        return self.settings.encoding or (encoding_of(sample) if sample else "utf-8-sig")

    @cached_property
    def start(self) -> str:
        with self.text() as file:
            return file.read(HEAD_BYTES)

    def text(self, newline: str | None = None) -> IO[str]:
        return io.TextIOWrapper(self._opened(), self.encoding, "replace", newline)

    def content_lines(self, limit: int) -> str:
        """The text of an iCalendar or vCard file, whose long lines may be folded at any byte."""
        joined = self.holding("", _FOLD_IN_A_LETTER.sub(b"", self.whole(limit)))
        vars(self)["encoding"] = joined.encoding  # Half a letter misleads the first guess.
        with joined.text() as file:
            return _PADDING.sub("", file.read())

    def _opened(self) -> IO[bytes]:
        """Most files are small, and are looked at several times."""
        return io.BytesIO(self.head) if len(self.head) < HEAD_BYTES else self.open()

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
        zone = self.settings.zone
        return self.local(timestamp(value, lambda: self.date_order or self._shown_order, zone))

    def local(self, time: datetime) -> datetime:
        """On the owner's clock, so that it falls on the day that it was for them."""
        zone = self.settings.zone
        return time.astimezone(zone) if zone or not time.utcoffset() else time

    @cached_property
    def _shown_order(self) -> DateOrder | None:
        return order_shown_by(self.lines())

    def skip(self, where: str, reason: object) -> Skipped:
        return Skipped(f"{self.name}:{where}", str(reason))


class Importer(Protocol):
    """Reads one format. It yields a bad part as `Skipped`; for a bad file it raises InputError.

    A `Source` that it yields is attached to the entry before, and is read in its turn. It may have
    a `name` for the summary of an import, and be `dated_from_today` if its entries are.
    """

    @property
    def supersedes(self) -> bool:
        """Whether an entry that has left the file should leave recall too."""

    def recognises(self, source: Source) -> bool: ...

    def read(self, source: Source) -> Iterator[Entry | Skipped | Source]: ...
