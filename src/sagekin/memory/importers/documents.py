"""HTML and PDF, reduced to lines of prose."""

import logging
import re
from collections.abc import Iterator
from html import unescape
from html.parser import HTMLParser

from sagekin.errors import InputError
from sagekin.memory.importers.prose import MAX_TITLE, Outline, date_in
from sagekin.memory.importers.protocol import MAX_LABEL, Entry, Skipped, Source

MAX_HTML_BYTES = 100_000_000
MAX_PDF_BYTES = 500_000_000

_UNSEEN = {"script", "style", "template", "noscript", "svg", "nav", "title"}
_BLOCKS = {"p", "div", "section", "article", "blockquote", "pre", "table", "ul", "ol", "dl", "hr"}
_BLOCKS |= {"header", "footer", "main", "aside", "figure", *(f"h{level}" for level in range(1, 7))}
_OPENS_WITH = {"li": "\n- ", "br": "\n", "dt": "\n", "dd": " "}
_OURS = "\0"
"""Marks a heading, so that a line of the page that begins with # is not taken for one."""
_DATE_NAMES = {"date", "article:published_time", "dc.date", "dcterms.created", "created"}


def _within(limit: int, source: Source) -> bool:
    """Asked while recognising a file, so that one too large is not even read for its hash."""
    if source.size > limit:
        raise InputError(f"it is larger than the limit of {limit // 10**6} MB; split it")
    return True


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.title = ""
        self.date = ""
        self._unseen: list[str] = []
        self._header: list[str] = []
        self._column = 0
        self._in_header = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in {"main", "article"} and self._unseen == ["nav"]:
            self._unseen = []  # A browser ends it with its parent, and shows the rest.
        values = {name: value or "" for name, value in attrs}
        if tag == "meta" and values.get("name", values.get("property", "")).lower() in _DATE_NAMES:
            self.date = values.get("content", "")
        elif tag == "time":
            self.date = self.date or values.get("datetime", "")
        elif tag in _UNSEEN:
            self._unseen += [] if tag in self._unseen else [tag]
        elif re.fullmatch("h[1-6]", tag):
            self.parts.append(f"\n\n{_OURS}{'#' * int(tag[1])} ")
        elif tag in {"table", "tr", "th", "td"}:
            self.parts.append(self._in_a_table(tag))
        else:
            self.parts.append("\n\n" if tag in _BLOCKS else _OPENS_WITH.get(tag, ""))

    def _in_a_table(self, tag: str) -> str:
        """What goes before the tag's text. Under a header, each cell is named by its column."""
        header, column = self._header, self._column
        self._in_header = tag == "th" and column == len(header)
        self._column = column + 1 if tag in {"th", "td"} else 0
        if tag == "table" or (tag == "td" and column == len(header) == 1):
            header.clear()  # One header cell and then data: it names its row, not a column.
        elif self._in_header:
            header.append("")
        elif tag != "tr" and column < len(header):
            return f"{'; ' * (column > 0)}{header[column].strip()}: "
        return {"table": "\n\n", "tr": "\n\n" if header else "\n"}.get(tag, " ")

    def handle_endtag(self, tag: str) -> None:
        if tag in self._unseen:
            del self._unseen[self._unseen.index(tag) :]
        elif tag in _BLOCKS:
            self.parts.append("\n\n")

    def handle_data(self, data: str) -> None:
        if self._unseen == ["title"]:
            self.title = (self.title + data)[:MAX_LABEL]
        elif not self._unseen:
            self.parts.append(re.sub(r"[\s\0]+", " ", data))
            if self._in_header:
                self._header[-1] = (self._header[-1] + self.parts[-1])[:MAX_TITLE]


def _parsed(html: str) -> tuple[_Page, Iterator[str]]:
    page = _Page()
    # To a browser <![this]> is a comment, but the parser raises at one that it does not know.
    html = re.sub(r"<!\[(?!CDATA\[)", "<! [", html)
    page.feed(re.sub(r"&#\d{20,};?", "\ufffd", html))  # It raises at a very long number too.
    # From a tag or comment that never ends, `close` takes quadratic time to find the words.
    page.handle_data(unescape(re.sub("<[^<>]*>", " ", page.rawdata)))
    lines = (" ".join(line.split()) + "\n" for line in "".join(page.parts).split("\n"))
    return page, (" " * line.startswith("#") + line.replace(_OURS, "") for line in lines)


def page_text(html: str) -> str:
    """What a reader sees of a page, under its title."""
    page, lines = _parsed(html)
    return "".join([f"{page.title.strip()}\n", *filter(str.strip, lines)]).strip()


class Html:
    supersedes = True

    def recognises(self, source: Source) -> bool:
        return source.suffix in {".html", ".htm", ".xhtml"} and _within(MAX_HTML_BYTES, source)

    def read(self, source: Source) -> Iterator[Entry]:
        with source.text() as file:
            page, lines = _parsed(file.read())
        yield from Outline(source, page.title.strip(), date_in(page.date[:200], source)).read(lines)


class Pdf:
    supersedes = True

    def recognises(self, source: Source) -> bool:
        is_pdf = source.head.startswith(b"%PDF-") or source.suffix == ".pdf"
        return is_pdf and _within(MAX_PDF_BYTES, source)

    def read(self, source: Source) -> Iterator[Entry | Skipped]:
        import pypdf

        logging.getLogger("pypdf").setLevel(logging.CRITICAL)
        blank, first = [], 1
        with source.open() as file:
            try:
                reader = pypdf.PdfReader(file)
                about = reader.metadata or pypdf.DocumentInformation()
                day = re.search(r"(\d{4})(\d\d)(\d\d)", str(about.creation_date_raw))
                time = date_in("-".join(day.groups()), source) if day else None
                pages = [page.extract_text() for page in reader.pages]
            except pypdf.errors.FileNotDecryptedError:
                raise InputError("the PDF needs a password; save a copy without one") from None
            except Exception as error:  # A damaged file can raise nearly anything in pypdf.
                raise InputError(f"the PDF is damaged ({error})") from None
        for number, text in enumerate(pages, 1):
            lines = text.encode(errors="replace").decode().splitlines(keepends=True)
            yield from Outline(source, None, time, f"page {number}").read(lines, first)
            first += len(lines)
            if not text.strip():
                blank.append(number)
        if len(blank) == len(pages):
            raise InputError("the PDF has no text, so it is probably a scan; run OCR on it first")
        for number in blank:
            yield source.skip(f"page {number}", "no text; it may be a scan")
