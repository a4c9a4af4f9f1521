"""Word, OpenDocument, RTF, slides and EPUB, by way of Markdown."""

import re
from collections.abc import Iterator

from sagekin.errors import InputError
from sagekin.memory.importers.markdown import of_markdown
from sagekin.memory.importers.prose import Outline, date_in
from sagekin.memory.importers.protocol import Entry, Source

SUFFIXES = {".docx", ".docm", ".doc", ".odt", ".rtf", ".epub"}
SUFFIXES |= {".pptx", ".pptm", ".ppsx", ".ppt", ".odp"}
MAX_BYTES = 500_000_000
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{}~])|<a id=\"[^\"]*\"></a>")


class Office:
    name = "office files and books"
    supersedes = True

    def recognises(self, source: Source) -> bool:
        is_real = b"\0" in source.head or source.head.startswith(b"{\\rtf")
        return source.suffix in SUFFIXES and is_real and source.check_size(MAX_BYTES)

    def read(self, source: Source) -> Iterator[Entry]:
        import anydoc

        try:
            text = anydoc.to_markdown_bytes(source.whole(MAX_BYTES), ocr="reject")
        except anydoc.EncryptedError:
            raise InputError("it needs a password; save a copy without one") from None
        except anydoc.ResourceLimitError as error:
            raise InputError(f"it is past a limit of the reader ({error})") from None
        except anydoc.ConvertError as error:
            raise InputError(f"the document is damaged ({error})") from None
        outline = Outline(source, None, date_in(source.path.stem.replace("_", "-"), source))
        yield from of_markdown(source, _ESCAPE.sub(r"\1", text), outline)
