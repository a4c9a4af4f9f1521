"""Whether a reply says that memory does not hold the answer."""

import re

_DECLINED = re.compile(
    r"\b(?:don't|do not) have (?:that|this|any)\b.{0,40}\b(?:memory|record)", re.I
)


def declines(reply: str) -> bool:
    return bool(_DECLINED.search(reply))
