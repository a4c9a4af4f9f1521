"""Regular expressions that a person or a model wrote."""

import re
from math import prod

import regex

MAX_UNROLLED = 500_000
"""`regex` writes a counted repeat out in memory, and its timeout does not cover that."""
_COUNT = re.compile(r"([)\s]?)\{\s*(\d[\d\s]*)")


def compiled(pattern: str) -> regex.Pattern[str]:
    """It ignores letter case. Raises ValueError, with the cause, for one that cannot be used."""
    counts = [(after, int("".join(n.split())[:9]) or 1) for after, n in _COUNT.findall(pattern)]
    single = max((count for after, count in counts if not after), default=1)
    # Groups are taken to be nested, which is the worst case.
    once = len(pattern) + single * len(counts)
    if once * prod(count for after, count in counts if after) > MAX_UNROLLED:
        raise ValueError(f"with its repeats written out it is over {MAX_UNROLLED:,} characters")
    try:
        return regex.compile(pattern, regex.I)
    except Exception as error:  # Odd flags and escapes raise nearly anything.
        raise ValueError(str(error)) from None
