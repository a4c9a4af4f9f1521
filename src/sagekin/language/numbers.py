"""Numbers as people and devices write them."""

import re

MAX_MAGNITUDE = 1e30
_NUMBER = re.compile(r"([-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[-+]?\d+)?) ?(?:°?[a-z]{0,3}|%)", re.I)


def number_in(text: str) -> float | None:
    """As devices and people write one: 21.5, 21,5 °C or 80%."""
    found = _NUMBER.fullmatch(text.strip()) if len(text) < 40 else None
    if not found:
        return None
    grouped = re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", found[1])
    number = float(found[1].replace(",", "" if grouped else "."))
    return number if abs(number) < MAX_MAGNITUDE else None
