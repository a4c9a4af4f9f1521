"""Which importer reads a file, and reading it together with whatever is attached to it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

from sagekin.errors import InputError
from sagekin.memory.importers import archives, chats, messengers, notebooks
from sagekin.memory.importers.archives import UNREADABLE, Budget
from sagekin.memory.importers.calendars import Calendar
from sagekin.memory.importers.contacts import Contacts
from sagekin.memory.importers.jsons import opening
from sagekin.memory.importers.mail import Mail
from sagekin.memory.importers.markdown import MARKDOWN_SUFFIXES, Prose
from sagekin.memory.importers.office import Office
from sagekin.memory.importers.pages import Html
from sagekin.memory.importers.pdfs import Pdf
from sagekin.memory.importers.protocol import Entry, Importer, Skipped, Source
from sagekin.memory.importers.rows import JsonRows
from sagekin.memory.importers.scans import Picture
from sagekin.memory.importers.tables import Csv, Workbook
from sagekin.plugins import plugins

_BINARY: list[Importer] = [Pdf(), Office(), Workbook(), Mail()]
_TEXT: list[Importer] = [
    *(Calendar(), Contacts(), notebooks.Evernote(), notebooks.Canvas()),
    *(
        chats.CHATGPT,
        chats.CLAUDE,
        chats.CLAUDE_PROJECTS,
        chats.CLAUDE_MEMORIES,
        chats.ClaudeCode(),
    ),
    *(messengers.WhatsApp(), messengers.Telegram(), messengers.Slack(), notebooks.Keep()),
    *(JsonRows(), chats.ClaudeManifest(), Csv(), Html(), Prose()),
]
_SAVE_AS = {
    ".numbers": "a spreadsheet; save it as CSV",
    ".pages": "a word processor's file; save it as text, HTML or PDF",
    ".pst": "an Outlook mailbox; export it as mbox",
    **dict.fromkeys([".gz", ".tgz", ".tar", ".7z", ".rar"], "an archive; unpack it first"),
}


class UnsupportedError(InputError):
    """The file is of no kind that is read, which is no fault in a folder of many kinds."""


@cache
def _added() -> list[Importer]:
    return [entry.load()() for entry in plugins("importers").values()]


def importer_for(source: Source, *, named: bool) -> Importer:
    """A file that the owner `named` is tried as text whatever its suffix."""
    if found := next((each for each in [*_added(), *_BINARY] if each.recognises(source)), None):
        return found
    if source.suffix in MARKDOWN_SUFFIXES and b"\0" not in source.head:
        return Prose()
    if Picture().recognises(source):
        if named or source.settings.ocr:
            return Picture()
        raise UnsupportedError("it is a picture; to read the text in pictures, give --ocr")
    if b"\0" in source.head and not source.encoding.startswith(("utf-16", "utf-32")):
        raise UnsupportedError(
            f"it is {_SAVE_AS.get(source.suffix, 'a binary file, with NUL bytes')}"
        )
    if found := next((each for each in _TEXT if each.recognises(source)), None):
        return found
    if source.suffix == ".json":
        if not opening(source):
            raise InputError("it is empty")
        if not opening(source).startswith((b"{", b"[")):
            raise InputError("it is not JSON; remove whatever stands before its first [ or {")
        raise UnsupportedError('it is JSON, but neither a chat export nor rows with a "text"')
    if named:
        return Prose()
    raise UnsupportedError(
        "its type is not one that is read from a folder; name it to read it as text"
    )


def is_reworded(importer: Importer) -> bool:
    """Whether it may word a record otherwise than release 1a692f5 did, with no `as_written`."""
    return not isinstance(importer, Prose | Csv | JsonRows | Pdf | chats.Export | chats.ClaudeCode)


def entries_of(
    source: Source, importer: Importer, budget: Budget | None = None
) -> Iterator[Entry | Skipped]:
    """All that is attached shares one `budget`, at any depth."""
    budget, last = budget or Budget.of(source), None
    for found in importer.read(source):
        if not isinstance(found, Source):
            last = found if isinstance(found, Entry) else last
            yield found
        elif last:
            yield from _attached(found, last, budget)


def _attached(attachment: Source, to: Entry, budget: Budget) -> Iterator[Entry | Skipped]:
    """It is read as a document, in the thread of what it came with."""
    for source in archives.unpacked(attachment, budget):
        if isinstance(source, Skipped):
            yield source
            continue
        try:
            with suppress(UnsupportedError), budget.deeper():
                for each in entries_of(source, importer_for(source, named=False), budget):
                    if isinstance(each, Entry):
                        text = f"{each.speaker}: {each.text}" if each.speaker else each.text
                        title = f"{to.title or 'Attachment'} / {source.path.name}"
                        each = replace(to, text=text, origin="document", speaker=None, title=title)
                    yield each
        except (InputError, *UNREADABLE) as error:
            yield Skipped(source.name, str(error))
