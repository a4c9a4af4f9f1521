"""Tools that read files and change nothing."""

import time
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import regex

from sagekin.actions.tools import patterns
from sagekin.actions.tools.files import paths, texts
from sagekin.actions.tools.protocol import Args, Effect, Place, Result, Target, ToolError, takes
from sagekin.language.plurals import counted

MAX_LINES = 5000
"""Names in a listing, and matches in a search."""
MAX_PATTERN = 10_000
SEARCH_SECONDS = 20
LINE_CHARACTERS = 300
_CHUNK = 1 << 20


class Reading:
    effect: Effect = "read"

    def targets(self, args: Args, place: Place) -> Sequence[Target]:
        return [paths.aim("read", paths.spelled(args.get("path", "."), place), place)]


class ReadFile(Reading):
    name = "read_file"
    description = "Read a text file, a PDF, a spreadsheet or another document."
    parameters = takes("path")

    def run(self, args: Args, place: Place) -> Result:
        return Result(texts.of_document(paths.resolved(args["path"], place), place), "document")


class ListFiles(Reading):
    name = "list_files"
    description = "List a folder."
    parameters = takes(path="string")

    def run(self, args: Args, place: Place) -> Result:
        folder, pattern = _split(args, place)
        found = sorted(folder.iterdir()) if folder.is_dir() else [folder]
        names = [
            paths.shown(path, place) + "/" * path.is_dir()
            for path in found
            if paths.fits(path.name, pattern) and place.may_read(path)
        ]
        folders = sum(name.endswith("/") for name in names)
        total = counted(len(names) - folders, "file")
        total += f" and {counted(folders, 'folder')}" if folders else ""
        return Result("\n".join([f"{total}:" if names else total, *_capped(names)]), "document")


class SearchFiles(Reading):
    name = "search_files"
    description = "Find files whose name or text matches, in a folder and below it."
    parameters = takes("pattern", path="string")

    def run(self, args: Args, place: Place) -> Result:
        folder, names = _split(args, place)
        pattern, deadline = args["pattern"], time.monotonic() + SEARCH_SECONDS
        if len(pattern) > MAX_PATTERN:
            raise ToolError(f"A pattern has at most {MAX_PATTERN:,} characters.")
        sought, lines = _compiled(pattern), list[str]()
        try:
            for file in paths.files_under(folder, lambda each: each.name != ".git"):
                if len(lines) > MAX_LINES:
                    break
                left = deadline - time.monotonic()
                if left <= 0:
                    raise TimeoutError
                if not (paths.fits(file.name, names) and file.is_file() and place.may_read(file)):
                    continue
                name = paths.shown(file, place)
                found = [
                    f"{name}:{number}: {line}" for number, line in _grep(file, sought, left, place)
                ]
                named = fnmatchcase(file.name.lower(), f"*{pattern.lower()}*")
                lines += found or [name] * named
        except TimeoutError:
            lines.append(f"(Stopped after {SEARCH_SECONDS} s. Search a smaller folder.)")
        return Result("\n".join(_capped(lines)) or f"Nothing matches {pattern}.", "document")


def _split(args: Args, place: Place) -> tuple[Path, str]:
    """The folder, and the pattern that names must match if the path ends in one."""
    path, pattern = paths.resolved(args.get("path", "."), place), "*"
    if not path.exists() and regex.search(r"[*?]", path.name):
        path, pattern = path.parent, path.name
    if not path.exists():
        raise ToolError(f"There is no folder {paths.shown(path, place)}. Try the path '.'.")
    return path, pattern


def _compiled(pattern: str) -> regex.Pattern[str]:
    """Matches the pattern as plain text and, where it is one, as a regular expression."""
    try:
        return patterns.compiled(f"{regex.escape(pattern)}|(?:{pattern})")
    except ValueError:
        return regex.compile(regex.escape(pattern), regex.I)


def _grep(
    file: Path, sought: regex.Pattern[str], seconds: float, place: Place
) -> Iterator[tuple[int, str]]:
    deadline, number, count = time.monotonic() + seconds, 1, 0
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as text:
            while count <= MAX_LINES and (line := text.readline(_CHUNK)) and "\0" not in line:
                left = max(deadline - time.monotonic(), 0)
                # A secret is hidden first, or the line might be cut in the middle of it.
                if sought.search(line, timeout=left) and (
                    found := sought.search(line := place.redact(line), timeout=left)
                ):
                    start = max(0, found.start() - LINE_CHARACTERS // 2)
                    count += 1
                    yield number, line[start : start + LINE_CHARACTERS].strip()
                number += line.endswith("\n")
    except PermissionError:
        return


def _capped(lines: list[str]) -> list[str]:
    return lines[:MAX_LINES] + [f"(Only the first {MAX_LINES:,}.)"] * (len(lines) > MAX_LINES)
