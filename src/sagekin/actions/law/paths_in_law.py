"""What a law can see of a path, which is only the patterns that it fits.

Two paths that fit the same patterns get the same ruling, so thousands need only a few rulings.
"""

import fnmatch
import glob
import json
import re
import unicodedata
from typing import Any

import cedarpy

FOLDED = "folded_path"


def folded(path: str) -> str:
    """As a file system that ignores letter case sees it."""
    return unicodedata.normalize("NFC", path).casefold()


class PathPatterns:
    def __init__(self, cedar: str) -> None:
        self._exact: dict[str, re.Pattern[str]] = {}
        self._folded: dict[str, re.Pattern[str]] = {}
        self._pieces: set[str] = set()
        self._sees_more = False
        policies = self._in_any_case(json.loads(cedarpy.policies_to_json_str(cedar)))
        self.in_any_case = cedarpy.PolicySet.from_json_str(json.dumps(policies))
        """The same policies, with each pattern put to the attribute `FOLDED`."""

    def fitted_by(self, path: str) -> tuple[object, ...]:
        """It is the path itself if a policy does more with it than compare it."""
        if self._sees_more:
            return (path,)
        # Folding joins an accent to its letter, so the path as it is may fit what that does not.
        if not (self._may_fit(lower := folded(path)) or self._may_fit(path)):
            return ()
        exact = (bool(each.match(path)) for each in self._exact.values())
        return (*exact, *(bool(each.match(lower)) for each in self._folded.values()))

    def _may_fit(self, path: str) -> bool:
        """Most paths lack even the longest piece of every pattern, which is quick to see."""
        return any(map(path.__contains__, self._pieces))

    def _in_any_case(self, node: Any) -> Any:
        if isinstance(node, list):
            return list(map(self._in_any_case, node))
        if not isinstance(node, dict):
            return node
        if comparison := _comparison(node):
            left, pieces = comparison
            lower = list(map(folded, pieces))
            self._pieces |= {max(lower, key=len), max(pieces, key=len)}
            for patterns, each in (self._exact, pieces), (self._folded, lower):
                pattern = "*".join(map(glob.escape, each))
                patterns[pattern] = re.compile(fnmatch.translate(pattern))
            parts = [part for piece in lower for part in ("Wildcard", {"Literal": piece})][1:]
            return {"like": {"left": {".": left["."] | {"attr": FOLDED}}, "pattern": parts}}
        self._sees_more |= _is_the_path(node)
        return {key: self._in_any_case(value) for key, value in node.items()}


def _is_the_path(node: Any) -> bool:
    access = node.get(".") if isinstance(node, dict) else None
    return isinstance(access, dict) and access.get("attr") == "path"


def _comparison(node: dict[str, Any]) -> tuple[dict[str, Any], list[str]] | None:
    """The path that it tests, and the texts between the wildcards."""
    test = node.get("like") or node.get("==")
    if not (isinstance(test, dict) and _is_the_path(left := test.get("left"))):
        return None
    if not isinstance(left, dict) or left["."]["left"] != {"Var": "resource"}:
        return None
    if "like" not in node:
        value = test["right"].get("Value")
        return (left, [value]) if isinstance(value, str) else None
    pieces = [""]
    for part in test["pattern"]:
        if part == "Wildcard":
            pieces.append("")
        else:
            pieces[-1] += part["Literal"]
    return left, pieces
