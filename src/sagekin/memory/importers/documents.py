"""HTML and PDF, reduced to lines of prose."""

import logging
import re
from collections.abc import Iterator
from html.parser import HTMLParser

from sagekin.errors import InputError
from sagekin.memory.importers.prose import Outline, date_in
from sagekin.memory.importers.protocol import Entry, Skipped, Source

MAX_HTML_BYTES = 100_000_000
MAX_PDF_BYTES = 500_000_000

_UNSEEN = {"script", "style", "template", "noscript", "svg", "nav", "title"}
_BLOCKS = {"p", "div", "section", "article", "blockquote", "pre", "table", "ul", "ol", "dl", "hr"}
_BLOCKS |= {"header", "footer", "main", "aside", "figure", *(f"h{level}" for level in range(1, 7))}
_OPENS_WITH = {"li": "\n- ", "br": "\n", "tr": "\n", "dt": "\n", "dd": " ", "td": " ", "th": " "}
_DATE_NAMES = {"date", "article:published_time", "dc.date", "dcterms.created", "created"}


def _refuse_past(limit: int, source: Source) -> None:
    if source.size > limit:
        raise InputError(f"it is larger than the limit of {limit // 10**6} MB; split it")


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.title = ""
        self.date = ""
        self._unseen: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: value or "" for name, value in attrs}
        if tag == "meta" and values.get("name", values.get("property", "")).lower() in _DATE_NAMES:
            self.date = values.get("content", "")
        elif tag == "time":
            self.date = self.date or values.get("datetime", "")
        elif tag in _UNSEEN:
            self._unseen.append(tag)
        elif re.fullmatch("h[1-6]", tag):
            self.parts.append(f"\n\n{'#' * int(tag[1])} ")
        else:
            self.parts.append("\n\n" if tag in _BLOCKS else _OPENS_WITH.get(tag, ""))

    def handle_endtag(self, tag: str) -> None:
        if tag in self._unseen:
            del self._unseen[self._unseen.index(tag) :]
        elif tag in _BLOCKS:
            self.parts.append("\n\n")

    def handle_data(self, data: str) -> None:
        if self._unseen == ["title"]:
            self.title += data
        elif not self._unseen:
            self.parts.append(re.sub(r"\s+", " ", data))


def _parsed(html: str) -> tuple[_Page, Iterator[str]]:
    page = _Page()
    page.feed(html)
    page.close()
    return page, (" ".join(line.split()) + "\n" for line in "".join(page.parts).split("\n"))


def page_text(html: str) -> str:
    """What a reader sees of a page, under its title."""
    page, lines = _parsed(html)
    return "".join([f"{page.title.strip()}\n", *filter(str.strip, lines)]).strip()


class Html:
    supersedes = True

    def recognises(self, source: Source) -> bool:
        return source.suffix in {".html", ".htm", ".xhtml"}

    def read(self, source: Source) -> Iterator[Entry]:
        _refuse_past(MAX_HTML_BYTES, source)
        with source.text() as file:
            page, lines = _parsed(file.read())
        yield from Outline(source, page.title.strip(), date_in(page.date, source)).read(lines)


class Pdf:
    supersedes = True

    def recognises(self, source: Source) -> bool:
        return source.head.startswith(b"%PDF-") or source.suffix == ".pdf"

    def read(self, source: Source) -> Iterator[Entry | Skipped]:
        import pypdf

        _refuse_past(MAX_PDF_BYTES, source)
        logging.getLogger("pypdf").setLevel(logging.CRITICAL)
        blank = []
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
            yield from Outline(source, None, time).read(lines, f"page {number}")
            if not text.strip():
                blank.append(number)
        if len(blank) == len(pages):
            raise InputError("the PDF has no text, so it is probably a scan; run OCR on it first")
        for number in blank:
            yield source.skip(f"page {number}", "no text; it may be a scan")
