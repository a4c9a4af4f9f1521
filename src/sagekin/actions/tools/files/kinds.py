"""What kind of file a name says it is, and which day a file belongs to."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path

from sagekin.errors import InputError
from sagekin.language.times.names import MONTHS
from sagekin.language.times.timestamps import date_within, order_shown_by, timestamp, unpacked

IMAGES, OTHER = "images", "other"
_SUFFIXES = {
    IMAGES: "jpg jpeg png gif webp heic heif avif tif tiff bmp svg raw dng cr2 cr3 nef arw raf psd",
    "videos": "mp4 m4v mov mkv avi webm wmv mpg mpeg mts 3gp",
    "audio": "mp3 m4a aac flac wav ogg opus wma aiff m4b",
    "documents": "pdf doc docx odt rtf txt md epub mobi pages ppt pptx odp tex",
    "spreadsheets": "csv tsv xls xlsx xlsm ods numbers",
    "archives": "zip tar gz tgz bz2 xz zst 7z rar",
    "installers": "exe msi dmg pkg deb rpm appimage apk iso flatpak snap",
    "code": "py js ts sh c h cpp rs go java rb html css json yaml yml toml ini xml sql ipynb",
}
_KIND_OF = {f".{each}": kind for kind, listed in _SUFFIXES.items() for each in listed.split()}
KINDS = list(_SUFFIXES)
_ENDING = re.compile(r"(?<=.)(?:\.tar)?\.(?=\d*[a-z])[a-z0-9]{1,8}$", re.I)
_MONTH = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.](0[1-9]|1[0-2])(?!\d)")
_YEAR = re.compile(r"(?<!\d)(19[5-9]\d|20[0-4]\d)(?!\d)")
_EXIF, _TAKEN = 0x8769, 0x9003


def kind_of(name: str) -> str:
    return _KIND_OF.get(Path(name).suffix.lower(), OTHER)


def split(name: str) -> tuple[str, str]:
    """The stem and the extension, which for a.tar.gz is .tar.gz."""
    found = _ENDING.search(name)
    return (name[: found.start()], found[0]) if found else (name, "")


def days_of(files: Sequence[Path]) -> list[date]:
    """The date in its name, or when a photo was taken, or else when the file was last changed.

    A month or a year alone may be a serial number, so it counts only if most names have one.
    """
    order = order_shown_by(file.name for file in files)
    found: list[date | None] = []
    for file in files:
        day = None
        if said := date_within(unpacked(file.name).replace("_", "-")):
            with suppress(InputError):
                day = timestamp(said, lambda: order).date()
        found.append(day or _taken(file))
    loose = [day or _roughly(file) for day, file in zip(found, files, strict=True)]
    found = loose if 3 * sum(map(bool, loose)) > 2 * len(loose) else found
    return [day or modified(file) for day, file in zip(found, files, strict=True)]


def month_name(number: str) -> str:
    return MONTHS[(int(number) - 1) % 12]


def modified(file: Path) -> date:
    return datetime.fromtimestamp(file.lstat().st_mtime).date()  # noqa: DTZ006


def _roughly(file: Path) -> date | None:
    if month := _MONTH.search(file.name):
        return date(int(month[1]), int(month[2]), 1)
    year = _YEAR.search(file.name) if kind_of(file.name) != IMAGES else None
    if year and (changed := modified(file)).year != int(year[1]):
        return date(int(year[1]), 1, 1)
    return changed if year else None


def _taken(file: Path) -> date | None:
    if file.suffix.lower() not in {".jpg", ".jpeg", ".tif", ".tiff"}:
        return None
    from PIL import Image

    with suppress(Exception), Image.open(file, formats=["JPEG", "TIFF"]) as photo:
        return date.fromisoformat(photo.getexif().get_ifd(_EXIF)[_TAKEN][:10].replace(":", "-"))
    return None
