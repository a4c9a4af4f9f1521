"""The question put to a model about a folder: which call, on which of the real paths."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import PurePosixPath
from typing import Any

from sagekin.actions.tools.files import kinds
from sagekin.actions.tools.files.selection import DUPLICATES, EMPTY, EMPTY_FOLDERS, FILTERS
from sagekin.actions.tools.outline import OUTSIDE, Outline
from sagekin.actions.tools.protocol import ToolSpec, takes
from sagekin.actions.tools.settings.tool import is_settings
from sagekin.actions.tools.tables.sheet import SUFFIXES
from sagekin.language import intent, marks, questions, wording
from sagekin.language.chores import Chore
from sagekin.language.times.names import MONTHS
from sagekin.language.times.spans import asked_about
from sagekin.language.words import STOP_WORDS, content_terms, name_terms, spaced, words
from sagekin.models.carriers.protocol import Offer
from sagekin.turn.offers import tools_for

OPEN, TABLE, SETTING, READ, WRITE = "open", "table", "setting", "read", "write"
FOLDERS_SHOWN, FILES_SHOWN, COMPARED = 7, 6, 24
DESCRIBED = 0.5
"""How well a request must fit a file's name to speak of it."""
NAMED, SPOKEN_KIND = 0.7, 0.6
"""The same for a folder's name, and for a kind of file."""
HINTED = 0.3
"""The chance from which a filter is worth offering."""
_SIZE = re.compile(
    r"(?<![\w.])(\d+(?:[.,]\d+)?) ?([kmgt])(?:i?b|o|egs?|igs?|[a-z]{3}bytes?)?\b", re.I
)
_YEAR, MOST_TWINS = re.compile(r"(?<!\d)20\d\d(?!\d)"), 3
_ORDER = ["path", "source", *FILTERS]
_ON_THE_FILE_ITSELF = {"move", "rename", "delete"}
_UNTAUGHT, _ON_CONTENTS = {"whole"}, {"table", "set_values"}


def kind_of_file(path: str) -> str:
    name = PurePosixPath(path).name
    return TABLE if name.lower().endswith(SUFFIXES) else SETTING if is_settings(name) else READ


@dataclass(frozen=True)
class Filing:
    chore: Chore
    spoken: str
    """The whole request, with any turn that it refers to."""
    entries: Mapping[str, str]
    """Those of the outline that bear most on it."""
    today: date
    also_said: Sequence[str] = ()
    """What the owner has said before that bears on it."""

    @classmethod
    def of(
        cls, chore: Chore, spoken: str, outline: Outline, today: date, also_said: Sequence[str] = ()
    ) -> "Filing":
        inside = {_name(path).casefold() for path, it in outline.entries.items() if it != OUTSIDE}
        entries = {
            path: about
            for path, about in outline.entries.items()
            if about != OUTSIDE
            or (_name(path).casefold() not in inside and _fit([path], spoken)[0] > NAMED)
        }
        wanted = {kind for kind in (TABLE, SETTING, READ, "unpack") if kind in chore.chances}
        folders, files = ([p for p in entries if p.endswith("/") == it] for it in (True, False))
        files = _of_the_year(files, spoken, today) if chore.kind in {TABLE, READ} else files
        files.sort(key=lambda path: not _suits(path, wanted))
        if chore.kind in {TABLE, SETTING} and chore.chance >= intent.SURE:
            files = [path for path in files if _suits(path, wanted)] or files
        if wording.is_plain_order(chore.words) and not _ON_THE_FILE_ITSELF.isdisjoint(
            chore.chances
        ):
            files = _by_number(files, _SIZE.sub("", spoken))
        shown = {
            "./",
            *_best(folders, " ".join([spoken, *also_said]), FOLDERS_SHOWN),
            *_best(files, " ".join([spoken, *also_said]), FILES_SHOWN),
        }
        return cls(
            chore,
            spoken,
            {path: entries[path] for path in sorted(shown) if path in entries},
            today,
            also_said,
        )

    @property
    def listing(self) -> str:
        lines = (f"{path}: {about}" if about else path for path, about in self.entries.items())
        return "\n".join(" ".join(line.split())[:200] for line in lines if line != "./")

    @property
    def files(self) -> list[str]:
        return [path for path in self.entries if not path.endswith("/")]

    @property
    def likeliest_files(self) -> list[str]:
        """A small model that is shown six lists adds its line to all six."""
        fits = dict(zip(self.files, _fit(self.files, self.spoken), strict=True))
        return [path for path, fit in fits.items() if fit >= max(fits.values()) - DESCRIBED]

    @property
    def period(self) -> str:
        """The one that the chore names or, if it has none, that the whole request does."""
        named = (asked_about(each, self.today)[0] for each in (self.chore.words, self.spoken))
        return str(next(filter(None, named), ""))

    def names(self, folder: str) -> bool:
        """Whether the request speaks of it."""
        return _fit([_name(folder)], self.spoken)[0] >= NAMED

    def may_mean(self, path: str, least: float = NAMED) -> bool:
        """Whether anything that the owner has said, now or as a habit, could stand for it."""
        said = (_YEAR.sub("", each) for each in (self.spoken, *self.also_said))
        return path.casefold() in self.spoken.casefold() or any(
            _fit([path], each)[0] >= least for each in said
        )

    @property
    def is_for_contents(self) -> bool:
        return any(map(intent.means_the_contents, [self.chore.words, *self.also_said]))

    def only_file(self) -> str:
        """The one that a chore on a single file must mean, if no other could be meant."""
        kind = self.chore.kind
        if kind not in {TABLE, SETTING, READ} or self.chore.chance < intent.SURE:
            return ""
        fitting = [path for path in self.files if _suits(path, {kind})]
        named = [path for path in fitting if _name(path).casefold() in self.spoken.casefold()]
        # A file that is named and is not there must not be swapped for another.
        return (
            (named or fitting)[0]
            if len(named or fitting) == 1 and (named or not self._absent())
            else ""
        )

    def _absent(self) -> list[str]:
        """A table's last name may be that of the file to save."""
        typed = [each for each in self._typed() if "*" not in each and not each.endswith("/")]
        return [] if self.chore.kind == TABLE and self._describes_a_file(typed) else typed

    def _describes_a_file(self, typed: Sequence[str]) -> bool:
        rest = " ".join(
            word for word in self.chore.words.split() if not any(t in word for t in typed)
        )
        return len(typed) == 1 and max(_fit(self.files, rest), default=0) >= DESCRIBED

    def offers(self, specs: Mapping[str, ToolSpec]) -> list[Offer]:
        tools = [name for name in tools_for(self.chore) if name in specs.keys() - _ON_CONTENTS]
        offers = [Offer(name, "", self._narrowed(specs[name].parameters, name)) for name in tools]
        wanted = {TABLE, SETTING, READ}.intersection(self.chore.chances)
        wanted |= {SETTING} if "set_values" in tools_for(self.chore) else set()
        if wanted and (files := [*(p for p in self.files if _suits(p, wanted)), *self._absent()]):
            offers.append(Offer(OPEN, "", takes(path={"enum": files}) | {"required": ["path"]}))
        return offers

    def _narrowed(self, parameters: Mapping[str, Any], tool: str) -> dict[str, Any]:
        """Paths, sizes and periods are limited to those that were shown or said."""
        properties = parameters["properties"]
        names = sorted(properties, key=lambda n: _ORDER.index(n) if n in _ORDER else len(_ORDER))
        sizes = [f"{number} {unit.upper()}B" for number, unit in _SIZE.findall(self.chore.words)]
        known = list(dict.fromkeys([*self.entries, *self._typed()]))
        choices = {"source": known, "larger_than": sizes, "smaller_than": sizes}
        choices |= {"during": [self.period] * bool(self.period)} | (
            {"path": known} if tool != "make_folder" else {}
        )
        choices["into"] = [
            *(p for p in known if p not in self.files and _name(p) in self.spoken),
            *self._new_folders(),
        ]
        if not intent.gives_a_time(_SIZE.sub("", self.chore.words)):
            choices |= {"older_than": [], "newer_than": []}
        if tool == "find_files" or self.chance_of(DUPLICATES) < HINTED:
            choices["only"] = [EMPTY, EMPTY_FOLDERS] * (self.chance_of("empty") >= HINTED)
        kept = {
            name: {"enum": choices[name]} if name in choices else properties[name]
            for name in names
            if choices.get(name, True) and name not in _UNTAUGHT
        }
        # A grammar puts what is required first, and the filters must come before the target.
        return {"properties": kept, "required": list(kept)[:1]}

    def _new_folders(self) -> list[str]:
        """The words that could name one: those with a capital, other than a month's."""
        named = (each for each in questions.names(self.chore.words) if each not in MONTHS)
        return [f"{each}/" for each in named if each.casefold() not in self.listing.casefold()]

    def chance_of(self, versions: str) -> float:
        """That it is only for `duplicates`, for the `newest` of some files, or for `empty` ones."""
        return intent.versions_meant(self.chore.words).get(versions, 0.0)

    def _typed(self) -> list[str]:
        """The paths in the request that were not shown. One that is not there must fail."""
        tokens = (token.strip("\"'`,;:?!()").rstrip(".") for token in self.chore.words.split())
        shown = " ".join(self.entries).casefold()
        typed = (each for each in tokens if marks.has_path(each) and each.casefold() not in shown)
        return [each for each in typed if not each.startswith((".", "*")) or "/" in each]

    def speaks_of(self, kind: str) -> bool:
        said = [word for word in words(self.spoken) if word not in STOP_WORDS][:COMPARED]
        own, plain = intent.likeness([kind, "files"], said)
        return not own.any() or bool(own[own > plain].max(initial=0) >= SPOKEN_KIND)


def _name(path: str) -> str:
    return PurePosixPath(path).name


def _by_number(files: Sequence[str], spoken: str) -> list[str]:
    """Given "invoice 011", it is apt to take any other invoice, or any file, that it is shown."""
    numbers = {
        p: {n.lstrip("0") for n in re.findall(r"\d{3,}", _name(p)) if not _YEAR.fullmatch(n)}
        for p in files
    }
    said = {each.lstrip("0") for each in re.findall(r"\d{3,}", spoken)}
    if not (typed := [path for path in files if numbers[path] & said]):
        return list(files)
    others = [path for path in files if not numbers[path]][:COMPARED]
    fits = _fit([_name(path) for path in others], spoken)
    return [*typed, *(path for path, fit in zip(others, fits, strict=True) if fit >= NAMED)]


def _of_the_year(files: Sequence[str], spoken: str, today: date) -> list[str]:
    """Of a few that differ only in their year, the one that is asked for, or else the latest."""
    twins = defaultdict[str, list[str]](list)
    for path in files:
        twins[_YEAR.sub("", path)].append(path)
    period = asked_about(spoken, today)[0]
    years = {*_YEAR.findall(spoken), *([str(period.first.year)] if period else [])}
    left_out: set[str] = set()
    for paths in (each for each in twins.values() if 1 < len(each) <= MOST_TWINS):
        meant = [path for path in paths if years.intersection(_YEAR.findall(path))]
        left_out.update(set(paths) - set(meant or [max(paths)]))
    return [path for path in files if path not in left_out]


def _suits(path: str, wanted: set[str]) -> bool:
    kind = kinds.kind_of(path)
    is_document = READ in wanted and kind in {"documents", "code", "spreadsheets", kinds.OTHER}
    return (
        is_document
        or kind_of_file(path) in wanted - {READ}
        or (kind, True) == ("archives", "unpack" in wanted)
    )


def _best(paths: Sequence[str], spoken: str, most: int) -> list[str]:
    """They come in order of the words that they share with the request, which settles a tie."""
    if len(paths) <= most:
        return list(paths)
    scores = _fit(paths[:COMPARED], spoken)
    ranked = sorted(range(len(scores)), key=lambda at: at / 50 - scores[at])
    return [paths[at] for at in ranked[:most]]


def _fit(paths: Sequence[str], spoken: str) -> list[float]:
    """By meaning too, since "my pics" are in Photos."""
    said = [word for word in words(spoken) if word not in STOP_WORDS and word.isalpha()][:COMPARED]
    names = [spaced(kinds.split(_name(path))[0]) for path in paths]
    alike, asked = intent.likeness(names, said).max(axis=1, initial=0), set(content_terms(spoken))
    shared = (len(asked.intersection(name_terms(spaced(path)))) for path in paths)
    named = (_name(path).casefold() in spoken.casefold() for path in paths)
    return [float(a) + b / 2 + c for a, b, c in zip(alike, shared, named, strict=True)]
