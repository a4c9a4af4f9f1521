"""Sizes of files, as people write them."""

import re

_UNITS = ("bytes", "kB", "MB", "GB", "TB")
_SIZE = re.compile(r"(\d{1,15}(?:[.,]\d+)?) ?(?:([kmgt])(i?)[a-z]*|b[a-z]*)?", re.I)


def in_units(size: float) -> str:
    power = min((len(str(int(size))) - 1) // 3, len(_UNITS) - 1)
    return f"{size / 1000**power:.{int(power > 0)}f} {_UNITS[power]}"


def bytes_in(text: str) -> float | None:
    """As in 500k, 1.5 GB or 2 MiB."""
    if not (found := _SIZE.fullmatch(text.strip())):
        return None
    power = " kmgt".index((found[2] or " ").lower())
    return float(found[1].replace(",", ".")) * int((1024 if found[3] else 1000) ** power)
