"""Bytes to text."""

from sagekin.errors import InputError

LIKELY = ("utf_8", "utf_16", "cp1252")
"""Among more than these, the guess is often wrong for a short text."""


def decoded(data: bytes, encoding: str = "") -> tuple[str, str]:
    """With the encoding that it was taken to have."""
    from charset_normalizer import from_bytes

    tried = [encoding] if encoding else list(LIKELY)
    fitting = from_bytes(data, cp_isolation=tried, threshold=100, preemptive_behaviour=False)
    # Its own first choice would now and then take good UTF-8 for something else.
    best = min(fitting, key=lambda each: each.encoding == LIKELY[-1], default=None)
    if best is None:
        raise InputError(f"it is not text in {' or '.join(tried)}")
    return str(best).removeprefix("\ufeff"), best.encoding
