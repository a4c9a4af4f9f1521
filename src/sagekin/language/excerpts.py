"""The part of a long text that bears on a question, marked where it was cut."""

import re
from collections.abc import Collection, Iterator

from sagekin.language.words import terms

GAP = "[…]"
_BREAKS = (r"\n\s*", r"[.!?]\s+|[。！？]", r"[,;:]\s+|[，、；]", r"\s+")


def pieces(text: str, size: int) -> Iterator[str]:
    """`text` in parts of at most `size`, cut at the strongest break in each one's later half."""
    start = 0
    while len(text) - start > size:
        end = start + size
        for pattern in _BREAKS:
            if cuts := list(re.compile(pattern).finditer(text, start + size // 2, end)):
                end = cuts[-1].end()
                break
        yield text[start:end]
        start = end
    yield text[start:]


def excerpt(text: str, wanted: Collection[str], size: int) -> str:
    """About `size` characters around the rarest of the `wanted` terms, else from the start."""
    if len(text) <= size:
        return text
    parts = list(pieces(text, max(size // 3, 8)))
    sought = set(wanted)
    held = [sought.intersection(terms(part)) for part in parts]
    rarity = {term: 1 / sum(term in found for found in held) for term in set().union(*held)}
    worth = [sum(rarity[term] for term in found) for found in held]
    first = last = worth.index(max(worth))
    room = size - len(parts[first])
    while True:
        # Grow towards more matches; failing that, forwards, where an answer tends to follow.
        sides = [side for side in (last + 1, first - 1) if 0 <= side < len(parts)]
        fitting = [side for side in sides if len(parts[side]) <= room]
        if not fitting:
            break
        side = max(fitting, key=worth.__getitem__)
        room -= len(parts[side])
        first, last = min(first, side), max(last, side)
    kept = "".join(parts[first : last + 1]).strip()
    return f"{GAP * (first > 0)} {kept} {GAP * (last < len(parts) - 1)}".strip()
