"""How well the words that someone used fit the name of a list, or an item in one."""

import re
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import TypeVar

from sagekin.language.words import STOP_WORDS, forms, squeezed, terms, words

HALF, MOST = 0.45, 0.7
_T = TypeVar("_T")
_LIST = re.compile(r"list(?:s|en?|as?)?$")
"""The noun itself tells no list from another, whether it stands alone or ends a compound."""


class Fit(IntEnum):
    NONE = 0
    MOSTLY = 1
    PART_MISSPELT = 2
    PART = 3
    MISSPELT = 4
    WHOLE = 5
    LITERAL = 6


def best(candidates: Iterable[_T], score: Callable[[_T], int]) -> list[_T]:
    """Those that share the highest score, unless it is zero."""
    scored = [(score(each), each) for each in candidates]
    top = max((points for points, _ in scored), default=0)
    return [each for points, each in scored if points == top and top]


def is_unnamed(said: str) -> bool:
    """True of "" and of "my list", but not of "to do"."""
    parts = _parts(said)
    if parts and _LIST.fullmatch(parts[-1]):
        return len(parts) <= 2 and STOP_WORDS.issuperset(parts[:-1]) and "do" not in parts
    return not parts


def file_name(said: str) -> str:
    """Makes "packing" of "my packing list", and leaves nothing that could name another folder."""
    parts = re.sub(r"""[\s/\\:*?"<>|.~\x00-\x1f]+""", " ", said).split()
    if len(parts) > 1 and _LIST.fullmatch(parts[-1].lower()):
        parts.pop()
    if parts[1:] and parts[0].lower() in STOP_WORDS:
        rest = [part.lower() for part in parts[1:]]
        # In "to do" the small words are the name.
        parts = parts if len(rest) == 1 and rest[0] in STOP_WORDS else parts[1:]
    return " ".join(parts).encode()[:200].decode(errors="ignore")


def plain_name(name: str) -> str:
    """Without the noun, which would make any two lists seem alike in meaning."""
    return " ".join(part for part in _parts(file_name(name)) if not _LIST.fullmatch(part))


def name_fit(said: str, name: str) -> Fit:
    ours, theirs = _keys(said), _keys(name)
    if ours & theirs:
        return Fit.WHOLE
    if any(_is_typo(one, other) for one in ours for other in theirs):
        return Fit.MISSPELT
    sought = {stem for word, stem in _content(said) if not _LIST.fullmatch(word)}
    return Fit.PART if sought and sought <= {stem for _, stem in _content(name)} else Fit.NONE


def is_same(said: str, item: str) -> bool:
    """Stricter than a fit, since "turn on the heat" is no duplicate of "turn off the heat"."""
    return squeezed(said) == squeezed(item) or (bool(terms(said)) and terms(said) == terms(item))


def item_fit(said: str, item: str) -> Fit:
    if squeezed(said) == squeezed(item):
        return Fit.LITERAL
    ours, theirs = _content(said), _content(item)
    if not (ours and theirs):
        return Fit.NONE
    part, more = _within(ours, theirs), _within(theirs, ours)
    if (part and more) or "".join(_parts(said)) == "".join(_parts(item)):
        return Fit.WHOLE
    if part:
        return Fit.PART
    if _within(ours, theirs, typos=True):
        return Fit.MISSPELT if _within(theirs, ours, typos=True) else Fit.PART_MISSPELT
    # By letters, so that "sent the meter reading" fits "submit meter reading", and "call mum"
    # does not fit "call bank".
    shared = sum(len(each[0]) for each in ours if _within([each], theirs))
    # Less will do where the words open with the item's object, as in "kettle is done".
    least = HALF if _within(ours[:1], theirs[1:]) else MOST
    return Fit.MOSTLY if shared > least * sum(len(word) for word, _ in ours) else Fit.NONE


def _within(
    some: Sequence[tuple[str, str]], others: Sequence[tuple[str, str]], *, typos: bool = False
) -> bool:
    return all(
        any(
            their_stem in forms(stem)
            or (typos and (_is_typo(word, their_word) or _is_typo(stem, their_stem)))
            for their_word, their_stem in others
        )
        for word, stem in some
    )


def _parts(text: str) -> list[str]:
    return [part for word in words(text) for part in re.split(r"[._-]", word)]


def _stem(word: str) -> str:
    return "".join(terms(word)[:1])


@lru_cache(1 << 14)
def _content(text: str) -> tuple[tuple[str, str], ...]:
    """Each word that carries meaning, with its stem."""
    parts = _parts(text)
    kept = [part for part in parts if part not in STOP_WORDS] or parts
    return tuple((part, _stem(part)) for part in kept)


@lru_cache(1 << 15)
def _keys(name: str) -> frozenset[str]:
    """The name run together, with and without each small word that it opens with."""
    parts, keys = [part for part in _parts(name) if part[0].isalnum()] or _parts(name), set()
    while parts:
        joined = "".join(parts)
        joined = _LIST.sub("", joined) or joined
        keys |= {joined, _stem(joined)}
        parts = parts[1:] if parts[0] in STOP_WORDS else []
        if len(parts) == 1 and _LIST.fullmatch(parts[0]):
            break
    return frozenset(keys)


def _is_typo(one: str, other: str) -> bool:
    """One slip of the hand. Short words get less leeway, as beer is not beef nor batter butter."""
    if one[:1] != other[:1] or abs(len(one) - len(other)) > 1:
        return False
    if not (one.isalpha() and other.isalpha()):
        return False
    short, long = sorted((one, other), key=len)
    at = next((at for at, letter in enumerate(short) if letter != long[at]), len(short))
    if len(short) < len(long):
        return len(long) >= 5 and short[at:] == long[at + 1 :]
    if short[at : at + 2] == long[at : at + 2][::-1] and short[at + 2 :] == long[at + 2 :]:
        return len(long) >= 4
    return len(long) >= 7 and short[at + 1 :] == long[at + 1 :]
