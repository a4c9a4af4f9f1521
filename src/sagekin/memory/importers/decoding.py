"""Bytes to text."""

import codecs

from sagekin.errors import InputError

WESTERN, HEAD_START = "Windows-1252", 0.02
"""A few accented letters fit many encodings about as well, and this is by far the commonest."""


def encoding_of(data: bytes) -> str:
    import chardet

    guesses = chardet.detect_all(
        data, ignore_threshold=True, encoding_era=chardet.EncodingEra.MODERN_WEB
    )
    best = max(guesses, key=lambda g: g["confidence"] + HEAD_START * (g["encoding"] == WESTERN))
    name = codecs.lookup(best["encoding"] or "utf-8").name
    return "utf-8-sig" if name in {"ascii", "utf-8"} else name


def checked(encoding: str) -> str:
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(f"There is no encoding {encoding!r}. Try utf-8 or cp1252.") from None
    return codecs.lookup(encoding).name.replace("utf-8", "utf-8-sig", not encoding.endswith("sig"))


def decoded(data: bytes, encoding: str = "") -> tuple[str, str]:
    """With the encoding that it was taken to have."""
    encoding = checked(encoding) if encoding else encoding_of(data)
    return data.decode(encoding, "replace"), encoding
