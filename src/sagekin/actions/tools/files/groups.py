"""The sets of files that a request could mean: by kind, by extension, or by a word of a name."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from sagekin.actions.tools.files import kinds
from sagekin.language.words import STOP_WORDS

MOST_SAID, MOST_TOKENS = 8, 60
_TOKEN = re.compile(r"\.?[^\W_](?:[\w.-]|\(\d+\))*\w")
_AFFIX = re.compile(r"(?<![\w-])(?:[_-][^\W_]+|[^\W_]+_)(?![\w-])")
"""Such as _en or IMG_."""
_PIECE = re.compile(r"[^\W\d_]{2,}|(?<!\d)\d{4}(?!\d)")


@dataclass(frozen=True)
class Group:
    called: str
    filter: dict[str, str]
    """What selects it. It is empty for the group of all files."""
    is_said: bool
    """Whether a word of the request names it."""
    held: dict[str, tuple[int, str]]
    """For each folder with any right in it, how many, and the name of one."""


def groups_in(folders: Mapping[str, Sequence[str]], about: str) -> list[Group]:
    """`folders` have the names of their files."""

    def group(called: str, only: dict[str, str], test: Callable[[str], bool], said: bool) -> Group:
        members = {folder: list(filter(test, names)) for folder, names in folders.items()}
        return Group(called, only, said, {f: (len(m), m[0]) for f, m in members.items() if m})

    names = {name.casefold() for each in folders.values() for name in each}
    found = [group("files", {}, bool, said=False)]
    found += [group(*each, said=True) for each in list(_said(names, about))[:MOST_SAID]]
    found += [
        group(kind, {"kind": kind}, partial(_is_of, kind), said=False) for kind in kinds.KINDS
    ]
    return [each for each in found if each.held]


def _said(
    names: set[str], about: str
) -> Iterator[tuple[str, dict[str, str], Callable[[str], bool]]]:
    tokens = list(dict.fromkeys(_TOKEN.findall(about)))[:MOST_TOKENS]
    if typed := [each for each in tokens if "." in each and each.casefold() in names]:
        whole = {each.casefold() for each in typed}
        patterns = ",".join(f"{each}*" for each in typed)
        yield (
            f"files called {' or '.join(typed)}",
            {"name": patterns},
            lambda n: n.casefold() in whole,
        )
    for each in typed:
        about = about.replace(each, " ")
    # Not by their stems, or "installed" would name a guide to installation.
    said = set(_PIECE.findall(about.casefold())) - STOP_WORDS
    stems, endings = zip(*map(kinds.split, names), strict=True) if names else ((), ())
    named = sorted(each for each in set(endings) if each and says_the_ending(about, each))
    for some in [*[named] * (len(named) > 1), *([each] for each in named)]:
        patterns = ",".join(f"*{each}" for each in some)
        yield f"{' and '.join(some)} files", {"name": patterns}, partial(_ends_in, tuple(some))
    for affix in dict.fromkeys(_AFFIX.findall(about.casefold())):
        said.discard(affix.strip("_-"))
        yield f"files with {affix} in the name", {"name": f"*{affix}*"}, partial(_has, affix)
    pieces = {piece for stem in stems for piece in _PIECE.findall(stem)}
    for piece in sorted(
        each for each in pieces if not said.isdisjoint({each, f"{each}s", each.removesuffix("s")})
    ):
        yield f"files with {piece} in the name", {"name": piece}, partial(_has, piece)


def says_the_ending(request: str, ending: str) -> bool:
    """As "the PDFs" does .pdf."""
    return bool(re.search(rf"(?<!\w)(?<![\w)]\.){re.escape(ending[1:])}'?s?\b", request, re.I))


def _is_of(kind: str, name: str) -> bool:
    return kinds.kind_of(name) == kind


def _ends_in(ending: tuple[str, ...], name: str) -> bool:
    return name.casefold().endswith(ending)


def _has(piece: str, name: str) -> bool:
    return piece in name.casefold()
