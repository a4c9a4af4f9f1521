"""Tools that put many files in order: new names by a template, and folders by kind or date."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from sagekin.actions.tools.files import kinds, paths
from sagekin.actions.tools.files.movers import report
from sagekin.actions.tools.files.planning import FilePlan, Planned, some
from sagekin.actions.tools.files.selection import FILTERS, Selected, selected
from sagekin.actions.tools.files.steps import Create, Move
from sagekin.actions.tools.protocol import Args, Place, ToolError, takes
from sagekin.language import intent
from sagekin.language.plurals import counted
from sagekin.language.times.timestamps import NUMERIC_DATE
from sagekin.language.words import name_terms, spaced, terms

SAME_KIND = 0.55
"""The cosine from which a folder's name, such as Music, stands for a kind of file."""
_WORD = re.compile(r"[^\W\d_]{2,}")
_FIELD = re.compile(r"\{([^{}]*)\}")
_ISO = r"(?:\{date\}|\{year\}-\{month\}-\{day\})"
_DATE_AND_NAME = re.compile(rf"{_ISO}[ _-]?\{{name\}}|\{{name\}}[ _-]?{_ISO}")
_COUNTER = re.compile(r"n{1,6}")
_OF_A_DAY = {"date": "%Y-%m-%d", "year": "%Y", "month": "%m", "day": "%d"}
_SHOWN_COUNT = re.compile(r"(?<!\d)0*[01](?!\d)(?=\D*$)")
_SAME_FORMAT = {".jpeg": ".jpg", ".tiff": ".tif", ".yml": ".yaml", ".htm": ".html"}
_FOLDERS = {"year": "%Y", "month": "%Y-%m", "year/month": "%Y/%m", "day": "%Y-%m-%d"}


class RenameFiles(Planned):
    name = "rename_files"
    description = (
        "Rename the files in a folder. A template may hold {name}, {n}, {nn}, {nnn}, {date}, "
        "{year}, {month}, {day} and {folder}. Or replace old by new in each name."
    )
    parameters = takes(
        "path",
        **FILTERS,
        template="string",
        old="string",
        new="string",
        case={"enum": ["lower", "upper"]},
        order={"enum": ["name", "date"]},
    )

    def plan(self, args: Args, place: Place) -> FilePlan:
        if not (args.get("template") or args.get("old") or args.get("case")):
            raise ToolError("Give a template such as trip-{nn}, or old and new text, or a case.")
        found = selected(args["path"], args, place, deep=None, or_itself=False).or_fail()
        template, ending = kinds.split(
            args.get("template", "").removesuffix(".{ext}").removesuffix("{ext}")
        )
        files = _of_the_kind(found, ending)
        needs_days = args.get("order") == "date" or not _OF_A_DAY.keys().isdisjoint(
            _FIELD.findall(template)
        )
        days = dict(zip(files, kinds.days_of(files), strict=True)) if needs_days else {}
        if args.get("order") == "date":
            files = sorted(files, key=lambda file: (days[file], file.stat().st_mtime))
        template, first = _with_a_counter(template, len(files))
        is_uniform = len({_format(kinds.split(file.name)[1]) for file in files}) == 1
        pairs = []
        for number, file in enumerate(files, first):
            stem, own = kinds.split(_replaced(file.name, args.get("old", ""), args.get("new", "")))
            # One extension for files of several formats would mislabel some.
            suffix = ending if ending and (is_uniform or _format(ending) == _format(own)) else own
            name = _filled(template, stem, number, days.get(file), file) + suffix
            name = {"lower": name.lower(), "upper": name.upper()}.get(args.get("case", ""), name)
            if not name.removesuffix(suffix).strip(". ") or re.search(r"[/\0]|\.$", name):
                raise ToolError(
                    f"{file.name} would be called {name!r}, which is no name for a file."
                )
            pairs += [(file, file.with_name(name))] * (name != file.name)
        if not pairs:
            raise ToolError(f"That would change no name {found.described}.")
        said = [f"{a.name} to {b.name}" for a, b in pairs]
        return FilePlan(report("Renamed", said, found), [Move(*pair) for pair in pairs])


def _format(ending: str) -> str:
    return _SAME_FORMAT.get(ending.lower(), ending.lower())


def _of_the_kind(found: Selected, ending: str) -> list[Path]:
    """ "trip-01.jpg and so on" is not meant for the notes that lie among the photos."""
    kind = kinds.kind_of(f"a{ending}")
    alike = [file for file in found.files if kinds.kind_of(file.name) == kind]
    return alike if ending and alike else found.files


def _with_a_counter(template: str, count: int) -> tuple[str, int]:
    """With the first number. "trip-01" is an example, and means "trip-{nn}"."""
    fields = _FIELD.findall(template)
    if unknown := [
        f for f in fields if f not in {"name", "folder", *_OF_A_DAY} and not _COUNTER.fullmatch(f)
    ]:
        raise ToolError(f"A template cannot hold {{{unknown[0]}}}. {RenameFiles.description}")
    if not template or "name" in fields or any(map(_COUNTER.fullmatch, fields)) or count == 1:
        return template or "{name}", 1
    if shown := _SHOWN_COUNT.search(template):
        counter = "n" * len(shown[0])
        return f"{template[: shown.start()]}{{{counter}}}{template[shown.end() :]}", int(shown[0])
    return (template if fields else f"{template}-{{{'n' * max(2, len(str(count)))}}}"), 1


def _filled(template: str, stem: str, number: int, day: date | None, file: Path) -> str:
    def value(field: re.Match[str]) -> str:
        if day and field[1] in _OF_A_DAY:
            return day.strftime(_OF_A_DAY[field[1]])
        known = {"name": stem, "folder": file.parent.name}
        return known.get(field[1], str(number).zfill(len(field[1])))

    if day and _DATE_AND_NAME.fullmatch(template) and day.isoformat() in stem:
        return stem
    # A name that has the date already, with its day first, is to have it turned round.
    if day and _DATE_AND_NAME.fullmatch(template) and NUMERIC_DATE.search(stem):
        return NUMERIC_DATE.sub(day.isoformat(), stem, 1)
    return _FIELD.sub(value, template)


def _replaced(name: str, old: str, new: str) -> str:
    if not old:
        return name
    stem, ending = kinds.split(name)
    if old.lower().lstrip(".") == ending[1:].lower() and new:
        return f"{stem}.{new.lstrip('.')}"
    sought = re.compile(re.escape(old), re.I)
    if not sought.search(stem):
        return sought.sub(lambda _: new, name) if "." in old[1:] else name
    changed = sought.sub(lambda _: new, stem)
    return (changed if new else changed.strip(" _-")) + ending


class SortFiles(Planned):
    name = "sort_files"
    description = (
        "Sort the files in a folder into subfolders, which are made there or under `into`. "
        "With `folders`, each file goes to the one that fits its name or its kind."
    )
    parameters = takes(
        "path",
        **FILTERS,
        by={"enum": ["kind", "extension", "name", *_FOLDERS]},
        folders={"type": "array", "items": {"type": "string"}},
        into="string",
    ) | {"required": ["path", "by"]}

    def plan(self, args: Args, place: Place) -> FilePlan:
        found = selected(args["path"], args, place, deep=False, or_itself=False).or_fail()
        into = paths.spelled(args["into"], place) if args.get("into") else found.root
        there = {f.name.casefold(): f.name for f in into.glob("*") if f.is_dir()}
        real, sizes, moves = paths.Destinations(place), dict[str, int](), []
        named = _named(found.files, args)
        for file, folder in zip(found.files, named, strict=True):
            if args["by"] == "name" and not args.get("folders"):  # A folder may be there for it.
                own = (there.get(word.casefold()) for word in _WORD.findall(file.stem))
                folder = next(filter(None, own), folder)
            folder = there.get(folder.casefold(), folder)
            if folder and (path := real(into / folder / file.name)) != file:
                moves.append(Move(file, path))
                sizes[folder] = sizes.get(folder, 0) + 1
        if not any(named):
            raise ToolError(f"No file {found.described} fits any of those folders.")
        if not moves:
            return FilePlan(f"The files {found.described} are sorted already.")
        folders = [
            f"{paths.shown(into / name, place)} ({n:,})" for name, n in sorted(sizes.items())
        ]
        said = (
            f"{counted(len(moves), 'file')} {found.described} into {some(folders, 'other folder')}"
        )
        left = f" I left {counted(named.count(''), 'file')} that fitted none." * ("" in named)
        return FilePlan(f"Sorted {said}.{left}{found.note}", moves)


def _named(files: Sequence[Path], args: Args) -> list[str]:
    """The folder for each file. It is empty where none of the owner's own fits."""
    wanted = [name.strip(" /") for name in args.get("folders", ()) if name.strip(" /")]
    if any("/" in name or name.strip(".") == "" or "\0" in name for name in wanted):
        raise ToolError("Each of `folders` must be one plain name.")
    if args["by"] == "name" and not wanted:
        return [next(iter(_WORD.findall(file.stem)), "") for file in files]
    if not wanted or args["by"] in _FOLDERS:
        return _folders(files, args["by"])
    alike = intent.likeness(kinds.KINDS, wanted)
    for_kind = {
        kind: wanted[row.argmax()]
        for kind, row in zip(kinds.KINDS, alike, strict=True)
        if row.max() >= SAME_KIND
    }

    def holder(file: Path) -> str:
        own = terms(spaced(file.name))
        begun = (n for n in wanted for t in name_terms(n)[:1] if any(e.startswith(t) for e in own))
        return next(begun, "") or for_kind.get(kinds.kind_of(file.name), "")

    return list(map(holder, files))


def _folders(files: Sequence[Path], by: str) -> list[str]:
    if by in _FOLDERS:
        return [day.strftime(_FOLDERS[by]) for day in kinds.days_of(files)]
    ways: dict[str, Callable[[Path], str]] = {
        "kind": lambda file: kinds.kind_of(file.name).capitalize(),
        "extension": lambda file: _format(kinds.split(file.name)[1])[1:] or kinds.OTHER,
    }
    return list(map(ways[by], files))


class MakeFolder(Planned):
    name = "make_folder"
    description = "Make a folder, and any others that are named inside it."
    parameters = takes("path", inside={"type": "array", "items": {"type": "string"}})

    def plan(self, args: Args, place: Place) -> FilePlan:
        top, real = paths.spelled(args["path"], place), paths.Destinations(place)
        if any("*" in name for name in [args["path"], *args.get("inside", ())]):
            raise ToolError("A folder's name cannot hold a *. To sort files, use sort_files.")
        named = [paths.spelled(f"{top}/{name}", place) for name in args.get("inside", ())]
        wanted = list(dict.fromkeys(map(real, named or [top])))
        new = [folder for folder in wanted if not folder.is_dir()]
        above = {parent for folder in new for parent in folder.parents}
        plan = FilePlan(f"{paths.shown(wanted[0], place)} is there already.")
        if not new:
            return plan
        names = [f"{paths.shown(folder, place)}/" for folder in new]
        steps = [Create(folder, Path.mkdir) for folder in new if folder not in above]
        return replace(plan, report=f"Made {some(names)}.", steps=steps)
