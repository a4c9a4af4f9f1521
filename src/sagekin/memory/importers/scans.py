"""Reading the text in a picture, on this machine, with the extra `ocr`."""

import logging
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from sagekin.errors import InputError
from sagekin.memory.importers.prose import Outline
from sagekin.memory.importers.protocol import Entry, Source

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"}
MAX_BYTES, MAX_PAGES, LONGEST_SIDE = 500_000_000, 500, 2000
ADVICE = "for OCR, run `pip install '.[ocr]'` in sagekin's folder"


def is_installed() -> bool:
    return bool(find_spec("rapidocr") and find_spec("pypdfium2"))


class Picture:
    name = "pictures"
    supersedes = True

    def recognises(self, source: Source) -> bool:
        return source.suffix in SUFFIXES

    def read(self, source: Source) -> Iterator[Entry]:
        from PIL import Image, ImageOps, ImageSequence

        if not is_installed():
            raise InputError(f"it is a picture; {ADVICE}")
        try:
            with source.open() as file, Image.open(file) as picture:
                is_paged = picture.format == "TIFF"
                frames = zip(
                    range(MAX_PAGES if is_paged else 1),
                    ImageSequence.Iterator(picture),
                    strict=False,
                )
                texts = [_text_in(ImageOps.exif_transpose(frame)) for _, frame in frames]
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise InputError(f"the picture is damaged or too large ({error})") from None
        yield from Outline(source, None, None).read("\n\n".join(texts).splitlines(keepends=True))


def of_pages(source: Source, pages: Sequence[int]) -> list[str]:
    import pypdfium2

    if len(pages) > MAX_PAGES:
        raise InputError(f"it has more scanned pages than the limit of {MAX_PAGES}; split it")
    try:
        with pypdfium2.PdfDocument(source.whole(MAX_BYTES)) as document:
            shown = (document[at] for at in pages)
            drawn = (page.render(LONGEST_SIDE / max(page.get_size())).to_pil() for page in shown)
            return list(map(_text_in, drawn))
    except pypdfium2.PdfiumError as error:
        raise InputError(f"the PDF is damaged ({error})") from None


def _text_in(picture: "Image") -> str:
    picture = picture.convert("RGB")
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    if picture.getcolors(1):  # A blank page.
        return ""
    found = _engine()(picture)
    return str(found.to_markdown()).replace("\n\n", "\n") if found.txts else ""


@cache
def _engine() -> Any:
    """Its models come inside the package, so nothing is downloaded."""
    from rapidocr import RapidOCR

    engine = RapidOCR(params={"Global.log_level": "critical"})
    logging.getLogger("RapidOCR").setLevel(logging.CRITICAL)
    return engine
