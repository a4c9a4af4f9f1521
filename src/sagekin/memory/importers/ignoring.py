"""What is left out of a folder: what its ignore files name, dependencies, backups and repeats."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sagekin.errors import InputError

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

IGNORE_FILES = (".gitignore", ".ignore", ".sagekinignore")
"""Each may overrule those before it."""
MARKS_OF_A_CACHE = {"pyvenv.cfg", "CACHEDIR.TAG"}
_CLUTTER = re.compile(
    r"node_modules|bower_components|site-packages|__pycache__|__MACOSX|~\$.*"
    r"|.*(?:~|\.(?:bak|orig|swp|tmp|part|crdownload|download)|\.sync-conflict-.*)",
    re.S,
)
_TWINS = [
    (re.compile(r"(.*/)?chat\.html"), (r"\1conversations.json", r"\1conversations-000.json")),
    (re.compile(r"((?:.*/)?Keep/.*)\.html"), (r"\1.json",)),
    (re.compile(r"(.* [0-9a-f]{32})\.csv"), (r"\1_all.csv",)),
]
"""ChatGPT, Keep and Notion each export some things twice."""


def is_clutter(name: str) -> bool:
    return bool(_CLUTTER.fullmatch(name))


def repeats_another(path: str, others: Collection[str]) -> bool:
    if not path.endswith((".html", ".csv")):
        return False
    found = ((pattern.fullmatch(path), twins) for pattern, twins in _TWINS)
    return any(it.expand(twin) in others for it, twins in found if it for twin in twins)


@dataclass(frozen=True)
class Rules:
    """Patterns as in .gitignore, each set with the folder that it counts from."""

    sets: tuple[tuple[str, "GitIgnoreSpec"], ...] = ()

    def with_patterns(self, folder: str, patterns: Iterable[str]) -> "Rules":
        if not (patterns := list(patterns)):
            return self
        from pathspec import GitIgnoreSpec

        try:
            return Rules((*self.sets, (folder, GitIgnoreSpec.from_lines(patterns))))
        except (ValueError, re.error) as error:
            raise InputError(f"A pattern to leave out is not valid: {error}") from None

    def inside(self, folder: str, names: Collection[str]) -> "Rules":
        """With those of the ignore files among a folder's `names`. Git passes over a bad line."""
        rules = self
        for name in (each for each in IGNORE_FILES if each in names):
            with suppress(OSError):
                lines = Path(folder, name).read_text("utf-8-sig", "replace").splitlines()
                rules = rules.with_patterns(folder, filter(_is_a_pattern, lines))
        return rules

    def leave_out(self, path: str, *, is_folder: bool) -> bool:
        for folder, spec in reversed(self.sets):
            relative = path[len(folder) :].lstrip("/") + "/" * is_folder
            if (verdict := spec.check_file(relative).include) is not None:
                return verdict
        return False


def _is_a_pattern(line: str) -> bool:
    with suppress(InputError):
        return bool(Rules().with_patterns("", [line]))
    return False
