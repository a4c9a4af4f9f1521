"""The lists in a workspace: their names, and which of them a name means."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from sagekin.actions.tools.lists.matching import Fit, best, name_fit, plain_name
from sagekin.actions.tools.lists.notes import Note, Section
from sagekin.language import intent, references
from sagekin.language.references import SYNONYMOUS
from sagekin.language.words import content_terms, terms

SUFFIXES = (".md", ".markdown", ".txt", ".org")
MAX_NAMES = 12
MAX_ENTRIES = 20_000
"""Files and folders that are looked at, the shallowest first."""
MAX_BYTES = 500_000
GLANCED, GLANCED_BYTES = 30, 32_000
"""How many of the newest notes are read for their names, and as many again in the top folder."""
SEARCHED = 200
"""The same, for a heading or an item. The law rules on each note, which is most of the cost."""
NAMES_PER_NOTE = 5
MAX_HEADING = 60


class _File(NamedTuple):
    """A tuple of strings, because making a Path for each of thousands of notes is slow."""

    changed: int
    size: int
    relative: str
    stem: str


@dataclass(frozen=True)
class Found:
    """A list. Its `name` means this list and no other."""

    name: str
    path: Path
    note: Note
    section: Section


class Catalog:
    def __init__(self, workspace: Path, may_read: Callable[[Path], bool]) -> None:
        self._workspace = workspace
        self._may_read = may_read
        self._read: dict[_File, list[Found]] = {}

    def names(self) -> list[str]:
        """Of what looks like a list, the most recently changed first."""
        return [each.name for each in self._recent()[:MAX_NAMES]]

    def meant(self, said: str, least: float) -> list[Found]:
        """By the meaning of a name or a title, so that "reading" finds `books.txt`."""
        titled = [(title, each) for each in self._recent() for title in _titles(each)]
        if purpose := intent.purpose_of_list(said := plain_name(said)):
            purposes = [intent.purpose_of_list(title) for title, _ in titled]
            wanted = purpose if purpose in purposes else ""
            titled = [each for each, its in zip(titled, purposes, strict=True) if its == wanted]
            least = 0 if wanted else least
        near = references.nearest(said, [title for title, _ in titled], least)
        return list({titled[at][1].name: titled[at][1] for at in near}.values())

    def has_one_for(self, request: str) -> bool:
        """Whether it names a list, by its title or its purpose, as "tasks" does Todo."""
        titles = {title for each in self._recent() for title in _titles(each)}
        asked = set(content_terms(request))
        if any(asked.issuperset(content_terms(title) or [""]) for title in titles):
            return True
        purposes = {intent.purpose_of_list(word) for word in request.split()[:MAX_NAMES]} - {""}
        return bool(purposes) and not purposes.isdisjoint(map(intent.purpose_of_list, titles))

    def instead_of(self, said: str, request: str) -> str:
        """The one list that the request plainly names, if `said` is none. Otherwise `said`."""
        if self.named(said) or self.meant(said, SYNONYMOUS):
            return said
        titled = ((title, each.name) for each in self._recent() for title in _titles(each))
        asked = f" {' '.join(terms(request))} "
        names = {name for title, name in titled if f" {' '.join(terms(title))} list " in asked}
        return names.pop() if len(names) == 1 else said

    def _recent(self) -> list[Found]:
        small = [file for file in self._newest(GLANCED) if file.size <= GLANCED_BYTES]
        return [each for file in small for each in _offered(self._lists(file))[:NAMES_PER_NOTE]]

    def every(self) -> list[Found]:
        """With no item in two of them."""
        found = []
        for file in self._newest(SEARCHED):
            end = 0
            for each in _offered(self._lists(file)):
                if each.section.start >= end:
                    found.append(each)
                    end = each.section.end
        return found

    def named(self, said: str) -> list[Found]:
        """The lists that fit best. A file's name counts for more than a heading that fits alike."""
        if literal := self._literal(said):
            return literal
        said = said.rpartition(".")[0] if said.lower().endswith(SUFFIXES) else said
        fits = {file: fit for file in self._files if (fit := name_fit(said, file.stem))}
        files = sorted(fits, key=lambda file: -fits[file])[:SEARCHED]
        scored = [
            (_score(fits[file], whole, is_file=True), whole)
            for file in files
            for whole in self._lists(file)[:1]
        ]
        if not any(fits[f] == Fit.WHOLE and _offered(self._lists(f)) for f in files):
            scored += self._headed(said, self._newest(SEARCHED))
        found = [each for _, each in best(scored, lambda pair: pair[0])]
        # A heading and the one inside it may hold the very same items.
        return list({(e.path, e.section.items or e.section.start): e for e in found}.values())

    def _headed(self, said: str, files: Iterable[_File]) -> Iterator[tuple[int, Found]]:
        for file in files:
            for at, each in enumerate(self._lists(file)):
                heading = each.section.heading if at else each.note.title
                fit = name_fit(said, heading)
                if at and name_fit(said, f"{file.stem} {heading}") == Fit.WHOLE:
                    fit = Fit.WHOLE
                if each.section.items or not each.section.prose:
                    yield _score(fit, each, is_file=False), each

    def _literal(self, said: str) -> list[Found]:
        """By a name that was given out, or a path."""
        lower = said.lower()
        files = [f for f in self._files if f.stem.lower() in lower][:SEARCHED]
        files = [f for f in files if lower.startswith((f.relative.lower(), f.stem.lower()))]
        lists = [(file, each) for file in files for each in self._lists(file)]
        wholes = [each for f in files if f.relative == said for each in self._lists(f)[:1]]
        exact = [each for _, each in lists if each.name == said and each.section.is_list]
        return (wholes or exact or [e for _, e in lists if e.name == said and ": " in said])[:1]

    def _newest(self, count: int) -> list[_File]:
        top = [file for file in self._files if "/" not in file.relative]
        return sorted({*self._files[:count], *top[:count]}, reverse=True)

    def _lists(self, file: _File) -> list[Found]:
        """The note as one list, and then each of its sections. Nothing, if it is kept back."""
        if file not in self._read:
            self._read[file] = []
            path = self._workspace / file.relative
            if self._may_read(path):
                with suppress(OSError, UnicodeError):
                    file.relative.encode()  # A name that is not text cannot be shown or recorded.
                    note = _parsed(path.read_bytes().decode(), path.suffix)
                    self._read[file] = list(lists_in(note, path, self._name(file)))
        return self._read[file]

    def _name(self, file: _File) -> str:
        others = (each for each in self._by_stem[file.stem.lower()] if each != file)
        is_shared = any(self._may_read(self._workspace / each.relative) for each in others)
        is_odd = file.stem.lower().endswith(SUFFIXES) or file.stem != file.stem.strip()
        return file.relative if is_shared or is_odd else file.stem

    @cached_property
    def _by_stem(self) -> dict[str, list[_File]]:
        found: dict[str, list[_File]] = {}
        for file in self._files:
            found.setdefault(file.stem.lower(), []).append(file)
        return found

    @cached_property
    def _files(self) -> list[_File]:
        """The newest first. Links are passed over, since they may lead out of the workspace."""
        files, folders, left = [], deque([""]), MAX_ENTRIES
        while folders and left > 0:
            folder = folders.popleft()
            with suppress(OSError), os.scandir(f"{self._workspace}/{folder}") as entries:
                for entry in entries:
                    name, left = entry.name, left - 1
                    if left < 0:
                        break
                    if name[0] == ".":
                        continue
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(f"{folder}{name}/")
                    elif name.lower().endswith(SUFFIXES) and entry.is_file(follow_symlinks=False):
                        status, stem = entry.stat(), name.rpartition(".")[0]
                        if status.st_size <= MAX_BYTES:
                            files.append(
                                _File(status.st_mtime_ns, status.st_size, folder + name, stem)
                            )
        return sorted(files, reverse=True)


def lists_in(note: Note, path: Path, name: str) -> Iterator[Found]:
    """The list that the file's name means comes first."""
    own = [each for each in note.sections if name_fit(path.stem, each.heading) == Fit.WHOLE]
    whole = own[0] if len(own) == 1 and own[0].items else note.whole
    yield Found(name, path, note, whole)
    seen: dict[str, int] = {}
    for section in note.sections:
        heading = section.heading[:MAX_HEADING].strip()
        seen[heading] = count = seen.get(heading, 0) + 1
        yield Found(f"{name}: {heading}" + f" ({count})" * (count > 1), path, note, section)


@lru_cache(4 * GLANCED)
def _parsed(text: str, suffix: str) -> Note:
    return Note(text, suffix)


def _offered(lists: Sequence[Found]) -> list[Found]:
    """Those that look like lists, each once."""
    distinct: dict[tuple[int, int], Found] = {}
    for each in lists:
        if each.section.is_list:
            distinct.setdefault((each.section.items[0].line, len(each.section.items)), each)
    return list(distinct.values())


def _titles(found: Found) -> set[str]:
    """A whole note goes by its file's name and its title, and a part of it by its heading."""
    is_whole = found.section.items == found.note.whole.items
    own = [each.heading for each in found.note.sections if each.items == found.section.items]
    titles = [found.path.stem, found.note.title, *own] if is_whole else own
    return {name for title in titles if (name := plain_name(title[:MAX_HEADING]))}


def _score(fit: Fit, found: Found, *, is_file: bool) -> int:
    """Prose is taken for a list only if it has the very name, and no list has."""
    is_plain = found.section.is_list or not found.section.prose
    if not fit or (fit < Fit.WHOLE and not is_plain):
        return 0
    return 4 * fit + 2 * (found.section.is_list or (is_plain and is_file)) + is_file
