"""Whether a request says what a procedure's wording says, and nothing more.

Every word must be accounted for: as one of the wording's, as another word for it, or as mere
politeness. So a negation, a condition or any word that is not known means no match.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from sagekin.memory.words import STOP_WORDS

Slot = Literal["file", "path", "name", "number", "quoted", "words"]
"""A `path` does not look like a file's, and a `name` is either."""
MAX_TOKENS = 60
MOST_WORDS = 4
"""In a slot that has no quotes around it."""
PLACE = re.compile(r"\{(\w+)\}")

_TOKEN = re.compile(
    r"""\{\w+\}|(?<!\w)(?:'[^'\n]*'|"[^"\n]*"|“[^”\n]*”|`[^`\n]*`)(?!\w)"""
    r"|[\w~/*.@+-]*[\w/*](?:'\w+)?|\S"
)
_HEDGES = re.compile(
    r"\?|n't\b|\b(?:not|no|never|dont|without|except|unless|if|when|whenever|until|only|but"
    r"|instead|maybe|should|could|would|whether|why|how|what|which|who|where)\b",
    re.I,
)
_PHRASES = {
    "i need you to|i want you to|i'd like you to|go ahead and|for me|thank you|right now": "",
    "back up": "backup",
    "get rid of|throw away|throw out": "delete",
    "at the end of|to the end of|to the bottom of|over to": "to",
    "add up": "sum",
    "and then|after that": "and",
}
_SAME = (
    "delete remove erase trash discard",
    "move relocate transfer shift",
    "copy duplicate clone",
    "add append",
    "write save store record",
    "change set update",
    "show display print read",
    "sum total",
    "backup back-up",
    "to into in inside under as onto",
    "and then , ; .",
)
_MEANING = {word: row.split()[0] for row in _SAME for word in row.split()}
_IDLE = {"please", "kindly", "just", "now", "thanks", "ok", "hey", "!"}
_IDLE |= {"the", "a", "an", "my", "this", "of", "file", "folder", "directory"}
# Verbs that may mean nothing, as in "make a copy", or stand for another.
_LIGHT = {
    "put": {"move", "write", "add"},
    "place": {"move"},
    "send": set[str](),
    "take": set[str](),
}
_LIGHT |= {"make": {"create"}, "create": {"make"}, "do": set(), "called": {"to"}, "named": {"to"}}
_FITS = {"path": {"path", "quoted"}, "name": {"file", "path", "quoted"}}
_FITS |= {"words": {"quoted", "number"}}
_VAGUE = {"everything", "something", "anything", "nothing", "all", "both", "again", "later", "too"}
_VAGUE |= {"today", "tomorrow", "yesterday", "twice", "back", "somewhere", "it", "them", "there"}


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(text.replace("’", "'"))


def is_quoted(token: str) -> bool:
    return len(token) > 1 and token[0] in "'\"“`"


def bare(token: str) -> str:
    return token[1:-1] if is_quoted(token) else token


def slot_of(token: str) -> Slot | None:
    """What a token is by its looks alone."""
    if re.fullmatch(r"[^*\n]*[\w)]\.[A-Za-z]\w{0,7}", bare(token)):
        return "file"
    if is_quoted(token):
        return "quoted"
    return "number" if re.fullmatch(r"-?\d[\d.]*", token) else "path" if "/" in token else None


def is_plain_order(text: str) -> bool:
    """With no negation, question or condition outside its quotes."""
    found = tokens(text) if len(text) < 20 * MAX_TOKENS else []
    said = " ".join(each for each in found if not slot_of(each) and not PLACE.fullmatch(each))
    return 0 < len(found) <= MAX_TOKENS and not _HEDGES.search(said)


def bind(wording: str, slots: Mapping[str, Slot], request: str) -> dict[str, str] | None:
    """The slots' values, if the request can be read as the wording in exactly one way."""
    if not is_plain_order(request):
        return None
    said = _plain(request)
    readings = {
        tuple(sorted(values.items()))
        for pattern in _patterns(wording)
        for values in _matches(pattern, said, slots, {})
    }
    return dict(readings.pop()) if len(readings) == 1 else None


def _plain(text: str) -> list[str]:
    """Its tokens, with set phrases as single words, and no mark at either end."""
    found = tokens(text)
    for phrases, word in _PHRASES.items():
        for phrase in map(str.split, phrases.split("|")):
            for at in reversed(range(len(found))):
                if [each.lower() for each in found[at : at + len(phrase)]] == phrase:
                    found[at : at + len(phrase)] = [word] * bool(word)
    if len(found) == 3 and (found[0].lower(), found[2].lower()) == ("back", "up"):
        return ["backup", found[1]]
    return found


def _meaning(token: str) -> str:
    return token if slot_of(token) else _MEANING.get(token.lower(), token.lower())


def _patterns(wording: str) -> Iterator[list[str]]:
    meant = [each if PLACE.fullmatch(each) else _meaning(each) for each in _plain(wording)]
    meant = [each for each in meant if each not in _IDLE]
    words = [w for at, w in enumerate(meant) if w != "and" or meant[at + 1 :][:1] not in ([], [w])]
    words = words[1:] if words[:1] == ["and"] else words
    yield words
    if words[1:] and words[0] in {"make", "create", "take", "do"} and not PLACE.match(words[1]):
        yield words[1:]  # "Make a copy of it" is "copy it".
    if len(words) == 2 and words[0] not in _MEANING.values() and PLACE.fullmatch(words[1]):
        yield ["move", words[1], "to", words[0]]  # "Archive it" is "put it in the archive".


def _matches(
    pattern: Sequence[str], said: Sequence[str], slots: Mapping[str, Slot], values: dict[str, str]
) -> Iterator[dict[str, str]]:
    if not said:
        yield from [] if pattern else [values]
        return
    word, wanted = _meaning(said[0]), pattern[0] if pattern else ""
    if _may_be_passed_over(word, said, at_end=not pattern):
        yield from _matches(pattern, said[1:], slots, values)
    if (place := PLACE.fullmatch(wanted)) and place[1] in slots:
        for length in range(1, min(len(said), MOST_WORDS) + 1):
            value = _value(slots[place[1]], said[:length])
            if value and values.get(place[1], value) == value:
                yield from _matches(pattern[1:], said[length:], slots, values | {place[1]: value})
    elif bare(word) == bare(wanted) or wanted in _LIGHT.get(word, ()):
        yield from _matches(pattern[1:], said[1:], slots, values)


def _may_be_passed_over(word: str, said: Sequence[str], *, at_end: bool) -> bool:
    if word == "and":
        return at_end or said[0] in ",." or [_meaning(each) for each in said[1:2]] == ["and"]
    return word in _IDLE or word in _LIGHT.keys() - {"put", "place", "send"}


def _value(slot: Slot, said: Sequence[str]) -> str | None:
    looks, is_place = [slot_of(each) for each in said], slot in {"path", "name"}
    if len(said) == 1 and looks[0]:
        fits = looks[0] in _FITS.get(slot, {slot}) and not (is_place and "*" in said[0])
        return bare(said[0]) if fits else None
    names = all(map(_is_a_name, said)) and set(looks) <= {None, "number"}
    return " ".join(said) if names and (slot == "words" or (is_place and not said[1:])) else None


def _is_a_name(token: str) -> bool:
    word = token.lower()
    known = word in STOP_WORDS or word in _IDLE or word in _VAGUE or word in _MEANING
    return bool(re.fullmatch(r"\w[\w.@+-]*", token)) and not known and word not in _LIGHT
