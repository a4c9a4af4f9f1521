"""PDF: the text of each page, what was filled into its form, and any page that is a scan."""

import logging
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sagekin.errors import InputError
from sagekin.memory.importers import scans
from sagekin.memory.importers.prose import Outline, date_in
from sagekin.memory.importers.protocol import Entry, Skipped, Source

if TYPE_CHECKING:
    from pypdf import PdfReader

MAX_BYTES = 500_000_000


class Pdf:
    name = "PDFs"
    supersedes = True

    def recognises(self, source: Source) -> bool:
        is_pdf = source.head.startswith(b"%PDF-") or source.suffix == ".pdf"
        return is_pdf and source.check_size(MAX_BYTES)

    def read(self, source: Source) -> Iterator[Entry | Skipped]:
        import pypdf

        logging.getLogger("pypdf").setLevel(logging.CRITICAL)
        with source.open() as file:
            try:
                reader = pypdf.PdfReader(file)
                about = reader.metadata or pypdf.DocumentInformation()
                day = re.search(r"(\d{4})(\d\d)(\d\d)", str(about.creation_date_raw))
                time = date_in("-".join(day.groups()), source) if day else None
                pages = {f"page {n}": page.extract_text() for n, page in enumerate(reader.pages, 1)}
                form = "\n".join(_filled_in(reader))
            except pypdf.errors.FileNotDecryptedError:
                raise InputError("the PDF needs a password; save a copy without one") from None
            except Exception as error:  # A damaged file can raise nearly anything in pypdf.
                raise InputError(f"the PDF is damaged ({error})") from None
        blank = {at: ref for at, (ref, text) in enumerate(pages.items()) if not text.strip()}
        is_read = scans.is_installed() and source.settings.reads_scans
        if blank and is_read:
            pages |= dict(zip(blank.values(), scans.of_pages(source, list(blank)), strict=True))
        first = 1
        for ref, text in (pages | {"form": form}).items():
            lines = text.encode(errors="replace").decode().splitlines(keepends=True)
            yield from Outline(source, None, time, ref).read(lines, first)
            first += len(lines)
        if is_read:
            return
        if len(blank) == len(pages) and not form:
            raise InputError(f"the PDF has no text, so it is probably a scan; {scans.ADVICE}")
        yield from (source.skip(ref, "no text; it may be a scan") for ref in blank.values())


def _filled_in(reader: "PdfReader") -> Iterator[str]:
    """A field's tooltip says what it is better than its name, which may be Text12."""
    for name, field in (reader.get_fields() or {}).items():
        values = field.value if isinstance(field.value, list) else [field.value]
        said = [each.removeprefix("/") for each in values if isinstance(each, str)]
        if said := [each for each in said if each.strip() and each != "Off"]:
            yield f"{field.alternate_name or name}: {', '.join(said)}"
