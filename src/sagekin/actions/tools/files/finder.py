"""The `find_files` tool. Code counts and sorts, and words the result for the owner."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from sagekin.actions.tools.files import kinds, paths, texts
from sagekin.actions.tools.files.readers import Reading
from sagekin.actions.tools.files.selection import DUPLICATES, FILTERS, Selected, alike, selected
from sagekin.actions.tools.protocol import Args, Place, Result, ToolError, takes
from sagekin.language.plurals import counted
from sagekin.language.sizes import in_units

LISTED, RANKED, MOST_LISTED = 50, 5, 5000
_RANKINGS = {
    "largest": ("st_size", -1),
    "smallest": ("st_size", 1),
    "newest": ("st_mtime", -1),
    "oldest": ("st_mtime", 1),
}
LINES, FOLDERS = "matching lines", "folder sizes"


class FindFiles(Reading):
    name = "find_files"
    description = "Find, count or rank the files in a folder and below it, with sizes and dates."
    parameters = takes(
        path="string",
        **FILTERS,
        show={"enum": ["list", "count", *_RANKINGS, DUPLICATES, LINES, FOLDERS]},
        top={"type": "integer", "minimum": 1, "maximum": MOST_LISTED},
    )

    def run(self, args: Args, place: Place) -> Result:
        show = DUPLICATES if args.get("only") == DUPLICATES else args.get("show", "list")
        filters = {
            name: value for name, value in args.items() if (name, value) != ("only", DUPLICATES)
        }
        found = selected(args.get("path", "."), filters, place, deep=True, or_itself=False)
        words = filters.get("containing", "").split()
        for word in (
            sorted(words, key=len, reverse=True)[:3] if len(words) > 1 and show == "list" else ()
        ):
            if not found.files:  # The reply then says which word it went by.
                found = selected(
                    args.get("path", "."),
                    filters | {"containing": word},
                    place,
                    deep=True,
                    or_itself=False,
                )
        files, most = found.files, args.get("top", RANKED if show in _RANKINGS else LISTED)
        size = in_units(sum(file.stat().st_size for file in files if not file.is_dir()))
        noun = "folder" if files and files[0].is_dir() else "file"
        heading = f"{counted(len(files), noun)} {found.described}, {size} in all"
        if not files:
            heading, lines = f"There are no files {found.described}", []
        elif show in _RANKINGS:
            field, sign = _RANKINGS[show]
            ranked = sorted(files, key=lambda file: sign * getattr(file.stat(), field))[:most]
            heading = f"The {show} of the {counted(len(files), noun)} {found.described}, in order"
            lines = [_line(file, place) for file in ranked]
        elif show == DUPLICATES:
            heading, lines = _duplicates(found, place)
        elif show == LINES:
            heading, lines = _lines(found, args.get("containing", ""), place)
        elif show == FOLDERS:
            lines = _folders(found, place)
        else:
            lines = [_line(file, place) for file in files[: most * (show == "list")]]
            lines += [""] * (len(files) - most) * (show == "list")
        more = [f"And {len(lines) - most:,} more."] * (len(lines) > most)
        said = [f"{heading}{':' if lines else '.'}", *(f"- {each}" for each in lines[:most]), *more]
        return Result("\n".join([*said, found.note.strip()]).strip(), "document")


def listed_in(result: str) -> list[str]:
    """The files that a result names."""
    return re.findall(r"^- (.+) \([^()]+, \d{4}-\d\d-\d\d\)$", result, re.M)


def _line(file: Path, place: Place) -> str:
    name = " ".join(paths.shown(file, place).splitlines())
    return (
        f"{name}/"
        if file.is_dir()
        else f"{name} ({in_units(file.stat().st_size)}, {kinds.modified(file)})"
    )


def _duplicates(found: Selected, place: Place) -> tuple[str, list[str]]:
    groups = sorted(alike(found.files), key=lambda g: -g[0].stat().st_size * (len(g) - 1))
    among = f"the {counted(len(found.files), 'file')} {found.described}"
    if not groups:
        return f"There are no duplicates among {among}", []
    spare: Sequence[Path] = [file for group in groups for file in group[1:]]
    size = in_units(sum(file.stat().st_size for file in spare))
    lines = [" = ".join(paths.shown(file, place) for file in group) for group in groups]
    return f"Among {among}, I found {counted(len(spare), 'duplicate')}, taking {size}", lines


def _lines(found: Selected, sought: str, place: Place) -> tuple[str, list[str]]:
    """With nothing sought, every line matches."""
    counts, first = Counter[Path](), {}
    for file in found.files:
        if file.stat().st_size > texts.SEARCHED_BYTES:
            raise ToolError(f"{paths.shown(file, place)} is over {in_units(texts.SEARCHED_BYTES)}.")
        lines = [
            line
            for line in texts.searchable(file).splitlines()
            if sought.casefold() in line.casefold()
        ]
        counts[file], first[file] = len(lines), place.redact("".join(lines[:1])).strip()[:120]
    said = [
        f"{paths.shown(file, place)}: {count:,}{f', first: {first[file]}' * bool(sought)}"
        for file, count in counts.most_common()
    ]
    return (
        f"{counted(counts.total(), 'line')}, in {counted(len(counts), 'file')} {found.described}",
        said,
    )


def _folders(found: Selected, place: Place) -> list[str]:
    sizes, counts = Counter[Path](), Counter[Path]()
    for file in found.files:
        parts = file.relative_to(found.root).parts
        sizes[folder := found.root.joinpath(*parts[: min(1, len(parts) - 1)])] += (
            file.stat().st_size
        )
        counts[folder] += 1
    return [
        f"{'Loose files' if folder == found.root else paths.shown(folder, place)}: "
        f"{in_units(size)} in {counted(counts[folder], 'file')}"
        for folder, size in sizes.most_common()
    ]
