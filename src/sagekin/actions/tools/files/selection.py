"""Which files a call means: those at a path that pass its filters, and that the law lets it see."""

import glob
import hashlib
import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from fnmatch import fnmatchcase
from pathlib import Path

from sagekin.actions.tools.files import kinds, paths, texts
from sagekin.actions.tools.protocol import Args, Place, ToolError
from sagekin.language.plurals import counted
from sagekin.language.sizes import bytes_in
from sagekin.language.times.periods import Period, periods

DUPLICATES, EMPTY, EMPTY_FOLDERS, NEWEST = "duplicates", "empty", "empty folders", "newest"
FILTERS: dict[str, str | dict[str, object]] = {
    "name": {"type": "string", "description": "Part of the name, or a pattern. Commas mean or."},
    "kind": {"enum": kinds.KINDS},
    "except": "string",
    "containing": "string",
    "larger_than": "string",
    "smaller_than": "string",
    "older_than": {"type": "string", "description": "As in 30 days, or 2024-03-01."},
    "newer_than": "string",
    "during": {"type": "string", "description": "As in 2023, March 2024 or last week."},
    "only": {"enum": [DUPLICATES, EMPTY, EMPTY_FOLDERS, NEWEST]},
    "subfolders": "boolean",
}
SECONDS = 60
_AGE = re.compile(r"(\d{1,4}|an?) ?([dwmy])[a-z]*(?: ago| old)?", re.I)
_BRACES = re.compile(r"(?<![^,])([^,{}]*)\{([^{}]*,[^{}]*)\}([^,{}]*)")
"""As in slip-{jan,feb}.pdf."""
_DAYS_IN = {"d": 1, "w": 7, "m": 30.44, "y": 365.25}
_HEAD = 1 << 16


@dataclass(frozen=True)
class Selected:
    root: Path
    """The folder that was looked in."""
    files: list[Path]
    """In order of name, with 2 before 10."""
    is_one: bool
    """Whether the path itself was meant, and not what it holds."""
    described: str
    """Such as "in Downloads with name *.pdf"."""
    kept_back: int = 0
    left_below: int = 0

    @property
    def note(self) -> str:
        law = f" Your law kept back {counted(self.kept_back, 'file')}." * bool(self.kept_back)
        return law + f" I left {self.left_below:,} more in subfolders." * bool(self.left_below)

    def or_fail(self) -> "Selected":
        if not self.files:
            raise ToolError(f"There are no files {self.described}.{self.note}")
        return self


def has_filters(args: Args) -> bool:
    return any(name in args for name in FILTERS)


def selected(
    text: str, args: Args, place: Place, *, deep: bool | None, or_itself: bool
) -> Selected:
    """With no filter, a folder stands for itself if `or_itself`.

    If `deep` is None, subfolders are searched only where the folder's own files have no match.
    """
    path, pattern = paths.spelled(text, place), ""
    if not os.path.lexists(path) and re.search(r"[*?]", path.name):
        path, pattern, deep = path.parent, path.name, deep or False
        if path.name == "**":
            path, deep = path.parent, True
    if place.verdict_on(path) == "deny":
        raise ToolError(f"The law does not let me read {paths.shown(path, place)}.")
    if not path.exists():
        raise paths.missing(path / pattern, place)
    if not pattern and (not path.is_dir() or (or_itself and not has_filters(args))):
        if path.is_symlink():  # It is not clear which of the two was meant.
            raise ToolError(f"{paths.shown(path, place)} is a link. Name the file itself.")
        real = Path(os.path.realpath(path))
        if has_filters(args):
            found = _Search(real.parent, glob.escape(real.name), args, place).found(deep=False)
            return replace(found, files=[f for f in found.files if f == real], is_one=True)
        return Selected(real.parent, [real], True, f"at {paths.shown(real, place)}")
    # A bare pattern names each file that it fits, so the law must refuse any that it keeps back.
    seen = (
        replace(place, verdict_on=lambda _: "allow")
        if or_itself and not has_filters(args)
        else place
    )
    search = _Search(Path(os.path.realpath(path)), pattern, args, seen)
    deep = args.get("subfolders", deep)
    found = search.found(deep=bool(deep))
    if deep is None:
        below = search.found(deep=True)
        found = (
            replace(found, left_below=len(below.files) - len(found.files)) if found.files else below
        )
    if pattern and (exact := [file for file in found.files if fnmatchcase(file.name, pattern)]):
        found = replace(found, files=exact)  # Another letter case is only a second best.
    if pattern and not (found.files or has_filters(args)):
        raise paths.missing(path / pattern, place)
    return found


def in_order(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), str(path).casefold())


def alike(files: Sequence[Path]) -> list[list[Path]]:
    """Files with the same content. The likeliest original comes first in each group."""

    def digest(file: Path) -> bytes:
        with file.open("rb") as opened:
            return hashlib.file_digest(opened, "sha256").digest()

    def head(file: Path) -> bytes:
        with file.open("rb") as opened:
            return hashlib.sha256(opened.read(_HEAD)).digest()

    groups = [[file for file in files if file.stat().st_size and os.access(file, os.R_OK)]]
    keys: list[Callable[[Path], object]] = [lambda file: file.stat().st_size, head, digest]
    for key in keys:
        split = defaultdict(list)
        for at, group in enumerate(groups):
            for file in group:
                split[at, key(file)].append(file)
        groups = [group for group in split.values() if len(group) > 1]
    return [sorted(g, key=lambda f: (len(f.name), f.stat().st_mtime, len(f.parts))) for g in groups]


class _Search:
    def __init__(self, root: Path, pattern: str, args: Args, place: Place) -> None:
        self._root, self._args, self._place = root, args, place
        self._pattern = pattern or "*"
        self._names, self._others = _patterns(args.get("name")), _patterns(args.get("except"))
        self._sees_hidden = any(each.startswith(".") for each in [pattern, *self._names])
        # Outside the workspace all of it asks. Inside, a file that asks is passed over.
        self._verdicts = {"allow", place.verdict_on(root)}
        self._tests = list(_tests(args, place.today))
        self._deadline = time.monotonic() + SECONDS
        self._kept_back = 0

    def found(self, *, deep: bool) -> Selected:
        args, self._kept_back = self._args, 0
        files = sorted(map(Path, self._walk(str(self._root), deep)), key=in_order)
        if "during" in args:
            period = _period(args["during"], self._place.today)
            dated = zip(files, kinds.days_of(files), strict=True)
            files = [file for file, day in dated if period.first <= day <= period.last]
        if sought := " ".join(args.get("containing", "").casefold().split()):
            files = [file for file in files if self._in_time() and texts.holds(file, sought)]
        if args.get("only") == DUPLICATES:
            files = sorted((file for group in alike(files) for file in group[1:]), key=in_order)
        if args.get("only") == NEWEST:
            files = sorted(files, key=lambda file: file.stat().st_mtime)[-1:]
        said = [f"{name.replace('_', ' ')} {args[name]}" for name in FILTERS if name in args]
        said = [each for each in said if not each.startswith("subfolders")]
        where = paths.shown(
            self._root / self._pattern.removeprefix("*" * (self._pattern == "*")), self._place
        )
        where = "the workspace" if where == "." else where
        described = f"in {where}{' ({})'.format(', '.join(said)) * bool(said)}"
        return Selected(self._root, files, False, described, self._kept_back)

    def _walk(self, top: str, deep: bool) -> Iterator[str]:
        """Links are passed over, and hidden folders are not entered."""
        folders, wants_folders = [top], self._args.get("only") == EMPTY_FOLDERS
        while folders and self._in_time():
            with suppress(OSError), os.scandir(folders.pop()) as entries:
                for entry in entries:
                    is_folder, is_hidden = entry.is_dir(follow_symlinks=False), entry.name[0] == "."
                    if (is_hidden and (is_folder or not self._sees_hidden)) or self._is_excepted(
                        entry
                    ):
                        continue
                    if is_folder and (deep or wants_folders) and self._may_see(entry.path):
                        folders.append(entry.path)
                    if wants_folders:
                        fits = is_folder and not os.listdir(entry.path)  # noqa: PTH208
                    else:
                        fits = entry.is_file(follow_symlinks=False)
                    if fits and self._passes(entry):
                        is_seen = self._may_see(entry.path)
                        self._kept_back += not is_seen
                        yield from [entry.path] * is_seen

    def _passes(self, entry: os.DirEntry[str]) -> bool:
        is_named = not self._names or any(paths.fits(entry.name, each) for each in self._names)
        return (
            is_named
            and paths.fits(entry.name, self._pattern)
            and all(t(entry) for t in self._tests)
        )

    def _is_excepted(self, entry: os.DirEntry[str]) -> bool:
        return any(
            paths.fits(entry.path, f"*{each}") if "/" in each else paths.fits(entry.name, each)
            for each in self._others
        )

    def _may_see(self, path: str) -> bool:
        return self._place.verdict_on(path) in self._verdicts

    def _in_time(self) -> bool:
        if time.monotonic() > self._deadline:
            raise ToolError(f"I stopped looking after {SECONDS} s. Name a smaller folder.")
        return True


def _patterns(text: str | None) -> list[str]:
    """A piece of a name stands for any name that holds it, whatever parts its words."""
    text = _BRACES.sub(lambda it: ",".join(it[1] + e + it[3] for e in it[2].split(",")), text or "")
    pieces = filter(None, (piece.strip().rstrip("/") for piece in text.split(",")))
    patterns = []
    for piece in pieces:
        if re.search(r"[*?]", piece):
            patterns.append(piece)
        else:
            plain = piece.replace("[", "[[]").replace(" ", "[ _.-]")
            patterns += [plain, f"*{plain}" if piece[0] == "." else f"*{plain}*"]
    return patterns


def _tests(args: Args, today: date) -> Iterator[Callable[[os.DirEntry[str]], bool]]:
    if "kind" in args:
        yield lambda entry: kinds.kind_of(entry.name) == args["kind"]
    if args.get("only") == EMPTY:
        yield lambda entry: not entry.stat().st_size
    if "larger_than" in args:
        least = _size(args["larger_than"])
        yield lambda entry: entry.stat().st_size > least
    if "smaller_than" in args:
        most = _size(args["smaller_than"])
        yield lambda entry: entry.stat().st_size < most
    if "older_than" in args:
        before = _start(args["older_than"], today)
        yield lambda entry: kinds.modified(Path(entry.path)) < before
    if "newer_than" in args:
        since = _start(args["newer_than"], today)
        yield lambda entry: kinds.modified(Path(entry.path)) >= since


def _size(text: str) -> float:
    if (size := bytes_in(text)) is None:
        raise ToolError(f"{text[:60]!r} is not a size. Write it like 20 MB.")
    return size


def _start(text: str, today: date) -> date:
    if age := _AGE.fullmatch(text.strip()):
        days = (int(age[1]) if age[1].isdigit() else 1) * _DAYS_IN[age[2].lower()]
        return today - timedelta(min(round(days), today.toordinal() - 1))
    return _period(text, today).first


def _period(text: str, today: date) -> Period:
    text = re.sub(r"^(\d{4})-(\d\d)$", lambda m: f"{kinds.month_name(m[2])} {m[1]}", text.strip())
    if not (named := periods(f"in {text[:100]}", today)):
        raise ToolError(f"{text[:60]!r} is not a time. Write it like 30 days, 2023 or March 2024.")
    return named[0]
