"""The `outline` tool: the lie of the land, for a model to see before it chooses what to do."""

import os
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import msgspec
import platformdirs

from sagekin.actions.tools.files import kinds, paths
from sagekin.actions.tools.files.groups import Group, groups_in
from sagekin.actions.tools.files.readers import Reading
from sagekin.actions.tools.files.selection import in_order
from sagekin.actions.tools.protocol import Args, Place, Result, takes
from sagekin.actions.tools.settings import tool as settings
from sagekin.actions.tools.tables import conditions, sheet
from sagekin.language.plurals import counted
from sagekin.language.words import content_terms, name_terms, spaced

FOLDER, TABLE, SETTINGS = "folder", "table", "settings"
WALKED, FOLDERS, FILES, KEYS, COLUMNS = 20_000, 40, 60, 120, 30
SHOWN_VALUES, SHOWN_SUFFIXES = 8, 5
OUTSIDE = "outside the workspace"
_USUAL_FOLDERS = ["downloads", "documents", "pictures", "desktop", "music", "videos"]


@dataclass(frozen=True)
class Outline:
    of: str
    entries: dict[str, str]
    """Paths, columns or keys, each with a few words on what it holds. A folder's ends in /."""
    kinds: dict[str, str] = field(default_factory=dict)
    """Of each column."""
    conditions: list[str] = field(default_factory=list)
    """Those on a table that the request could mean."""
    sheet: str = ""
    groups: list[Group] = field(default_factory=list)
    """The sets of files in a folder that the request could mean."""


class OutlineTool(Reading):
    name = "outline"
    description = (
        "Show what a folder holds, a table's columns and values, or a settings file's keys. "
        "What bears on `about` comes first."
    )
    parameters = takes(path="string", about="string")

    def run(self, args: Args, place: Place) -> Result:
        path, about = paths.resolved(args.get("path", "."), place), args.get("about", "")[:2000]
        if path.is_dir():
            outline = _of_folder(path, about, place)
        elif path.suffix.lower() in sheet.SUFFIXES:
            outline = _of_table(path, about, place)
        else:
            values, asked = settings.values_in(path, place), set(content_terms(about))
            best = set(
                sorted(values, key=lambda key: -_shared(asked, f"{key} {values[key]}"))[:KEYS]
            )
            outline = Outline(
                SETTINGS, {k: settings.shown(k, v) for k, v in values.items() if k in best}
            )
        return Result(msgspec.json.encode(outline).decode(), "document")


def _shared(asked: set[str], name: str) -> int:
    return len(asked.intersection(name_terms(spaced(name[:300]))))


def _of_table(path: Path, about: str, place: Place) -> Outline:
    table, title, asked = sheet.read(path, {}, place), "", set(content_terms(about))
    if fitting := [name for name in table.others if _shared(asked, name)]:
        table = sheet.read(path, {"sheet": (title := fitting[0])}, place)
    columns = sorted(table.columns, key=lambda column: not _shared(asked, column.name))[:COLUMNS]
    columns = [column for column in table.columns if column in columns]
    entries = {}
    for column in columns:
        values = conditions.commonest(column, about)
        most = SHOWN_VALUES if column.kind == "text" and len(values) < table.size / 1.5 else 2
        most = len(values) if column.kind == "text" and len(values) <= SHOWN_VALUES else most
        entries[column.name] = ", ".join([*values[:most], *["…"] * (len(values) > most)])
    offered = [
        f"{c.name} {each}" for c in columns for each in conditions.offered(c, about, place.today)
    ]
    return Outline(TABLE, entries, {column.name: column.kind for column in columns}, offered, title)


def _of_folder(top: Path, about: str, place: Place) -> Outline:
    asked, held = set(content_terms(about)), dict[Path, list[str]]({top: []})
    for entry in islice(_walk(top, about, place), WALKED):
        if entry.is_dir():
            held[Path(entry.path)] = []
        else:
            held[Path(entry.path).parent].append(entry.name)

    def fit(path: Path, names: str = "") -> tuple[int, int, int]:
        own, around = _shared(asked, path.name), _shared(asked, f"{path.relative_to(top)} {names}")
        return -own - (path.name in about), -around, len(path.parts)

    folders = sorted(held, key=lambda f: (f != top, fit(f, " ".join(held[f][:20]))))[:FOLDERS]
    # A file that is one of many like it is meant only if it is named.
    files = [
        folder / name
        for folder, names in held.items()
        for counts in [Counter(kinds.split(name)[1] for name in names)]
        for name in names
        if counts[kinds.split(name)[1]] <= SHOWN_VALUES or _shared(asked, name)
    ]
    entries = {
        f"{paths.shown(folder, place)}/": _summary(held[folder], asked) for folder in folders
    }
    entries |= {paths.shown(file, place): "" for file in sorted(files, key=fit)[:FILES]}
    for name in _USUAL_FOLDERS if top == place.workspace else ():
        usual = getattr(platformdirs, f"user_{name}_path")()
        if usual.is_dir() and not usual.is_relative_to(top) and usual != Path.home():
            entries[f"{str(usual).replace(str(Path.home()), '~', 1)}/"] = OUTSIDE
    shown = {
        f"{paths.shown(folder, place)}/": list(map(_printable, held[folder])) for folder in folders
    }
    return Outline(FOLDER, entries, groups=groups_in(shown, about))


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")


def _walk(top: Path, about: str, place: Place) -> Iterator[os.DirEntry[str]]:
    """The nearest first. Of what is hidden, only settings and what the request names are seen."""
    folders = deque([str(top)])
    while folders:
        with suppress(OSError), os.scandir(folders.popleft()) as found:
            for entry in sorted(islice(found, WALKED), key=lambda entry: entry.name):
                name, is_folder = entry.name, entry.is_dir()
                is_seen = (
                    name[0] != "."
                    or name in about
                    or (not is_folder and settings.is_settings(name))
                )
                if is_seen and not entry.is_symlink() and place.may_read(Path(entry.path)):
                    yield entry
                    folders += [entry.path] * (is_folder and name != "node_modules")


def _summary(names: list[str], asked: set[str]) -> str:
    if not names:
        return ""
    suffixes = Counter(kinds.split(name)[1].lower() or "other" for name in names)
    ordered = sorted(names, key=lambda name: (not _shared(asked, name), in_order(Path(name))))
    usual = [name for name in ordered if name.lower().endswith(suffixes.most_common(1)[0][0])]
    examples = list(dict.fromkeys([ordered[0], *usual[:1], *usual[-1:]]))[:2]
    told = ", ".join(f"{count} {suffix}" for suffix, count in suffixes.most_common(SHOWN_SUFFIXES))
    told += ", …" * (len(suffixes) > SHOWN_SUFFIXES)
    like = _printable(", ".join(examples))
    return (
        like
        if len(names) <= len(examples)
        else f"{told if len(suffixes) > 1 else counted(len(names), 'file')}, like {like}"
    )
