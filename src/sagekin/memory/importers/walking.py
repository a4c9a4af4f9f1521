"""From a path that the owner named to the files inside it."""

import io
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from stat import S_ISREG
from typing import IO

from sagekin.language.times.timestamps import DateOrder
from sagekin.memory.importers.ignoring import MARKS_OF_A_CACHE, Rules, is_clutter, repeats_another
from sagekin.memory.importers.protocol import HEAD_BYTES, Settings, Skipped, Source

MAX_DEPTH = 100
"""Of folders inside the one that was named."""


def name_of(path: str | Path) -> str:
    return os.fsencode(path).decode(errors="replace")


def source_of(
    path: str, date_order: DateOrder | None = None, settings: Settings | None = None
) -> Source:
    status, settings = os.stat(path), settings or Settings()  # noqa: PTH116
    if not S_ISREG(status.st_mode):
        raise OSError(0, "it is not a regular file")

    def beside(relative: str) -> Source | None:
        other = Path(path).parent / relative
        is_there = other.is_file() and not other.is_symlink()
        return source_of(os.path.normpath(other), date_order, settings) if is_there else None

    modified = datetime.fromtimestamp(status.st_mtime, UTC).astimezone(settings.zone)

    held: list[bytes] = []

    def opener() -> IO[bytes]:
        """A small file is read once. Making a Path would take as long as opening it."""
        if status.st_size >= HEAD_BYTES:
            return open(path, "rb")  # noqa: PTH123
        if not held:
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                held.append(file.read())
        return io.BytesIO(held[0])

    return Source(name_of(path), status.st_size, modified, opener, date_order, settings, beside)


@dataclass
class Walk:
    """Hidden files and the agent's own home are passed over, and links to folders not followed."""

    home: Path
    exclusions: Mapping[str, Sequence[str]]
    """The patterns that the owner gave for a folder. No ignore file overrules them."""
    only: Collection[str] | None = None
    """The files and folders to look at, if not all."""
    admits: Callable[[Path], bool] | None = None
    """For a watched folder, whether a file may be read. No link is followed there."""
    ignored: list[str] = field(default_factory=list)
    """The files and folders that a rule has left out."""

    def files(self, root: Path) -> Iterator[str | Skipped]:
        self._above = {str(above) for each in self.only or () for above in Path(each).parents}
        if root.is_relative_to(self.home):
            yield Skipped(name_of(root), "it is in the agent's own home")
        elif root.is_dir():
            yield from self._folder(
                str(root), (Rules(), Rules()), 0, self.only is None or str(root) in self.only
            )
        else:
            yield str(root)

    def _folder(
        self, folder: str, rules: tuple[Rules, Rules], depth: int, whole: bool
    ) -> Iterator[str | Skipped]:
        if folder == str(self.home):
            yield Skipped(folder, "it is in the agent's own home")
            return
        if depth > MAX_DEPTH:
            yield Skipped(
                name_of(folder), f"it is over {MAX_DEPTH} folders deep; name it to import it"
            )
            return
        try:
            with os.scandir(folder) as found:
                entries = {entry.name: entry for entry in found}
        except OSError as error:
            yield Skipped(name_of(folder), f"it cannot be read ({error.strerror})")
            return
        if depth and not MARKS_OF_A_CACHE.isdisjoint(entries):
            self.ignored.append(name_of(folder))
            return
        given = rules[0].with_patterns(folder, self.exclusions.get(folder, ()))
        rules, paths = (given, rules[1].inside(folder, entries)), {e.path for e in entries.values()}
        is_a_maildir = {"cur", "new", "tmp"} <= entries.keys()
        for name, entry in sorted(entries.items()):
            path, is_folder = entry.path, entry.is_dir(follow_symlinks=False)
            is_wanted = whole or path in (self.only or ())
            is_mail = (
                is_a_maildir and is_folder and name.lower() not in {".trash", ".junk", ".spam"}
            )
            if not (is_wanted or path in self._above) or (name[0] == "." and not is_mail):
                continue
            is_ruled_out = any(r.leave_out(path, is_folder=is_folder) for r in rules)
            if (
                is_ruled_out
                or is_clutter(name)
                or repeats_another(path, paths)
                or (is_a_maildir and name == "tmp")
            ):
                self.ignored.append(name_of(path))
            elif is_folder:
                yield from self._folder(path, rules, depth + 1, is_wanted)
            elif self.admits:
                yield from [path] * (not entry.is_symlink() and self.admits(Path(path)))
            elif entry.is_symlink() and self._leads_away(Path(path)):
                yield Skipped(name_of(path), "it is a link to a folder; name it to import it")
            else:
                yield path

    def _leads_away(self, link: Path) -> bool:
        return link.is_dir() or Path(os.path.realpath(link)).is_relative_to(self.home)
