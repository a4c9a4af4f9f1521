"""Whether a request says what a procedure's wording says, and nothing more.

Every word must be accounted for: as one of the wording's, as another word for it, or as mere
politeness. So a negation, a condition or any word that is not known means no match.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise, product
from typing import Literal

from sagekin.language import paraphrases
from sagekin.language.words import STOP_WORDS

Slot = Literal["file", "path", "name", "number", "quoted", "words"]
"""A `path` does not look like a file's, and a `name` is either."""
_Values = frozenset[tuple[str, str]]
_State = tuple[int, int, _Values]
"""How much of the wording is matched and of the request read, and the slots' values so far."""
MAX_TOKENS = 60
MOST_WORDS = 4
"""In a slot that has no quotes around it."""
MAX_STATES = 5000
"""Partial readings tried. A request with more has no one plain reading."""
PLACE = re.compile(r"\{(\w+)\}")

_TOKEN = re.compile(
    r"""\{\w+\}|(?<!\w)(?:'[^'\n]*'|"[^"\n]*"|“[^“”\n]*”|`[^`\n]*`)(?!\w)"""
    r"|[\w~/*.@+-]*[\w/*](?:'\w+)?|\S"
)
_HEDGES = re.compile(
    r"\?|n't\b|\b(?:not|no|never|dont|without|except|unless|if|when|whenever|until|only|but"
    r"|instead|maybe|should|could|would|whether|why|how|what|which|who|where)\b",
    re.I,
)
_FAVOUR = re.compile(r"(?:^|(?<=[,.!] ))(?:can|could|will|would) (?:you|u) ", re.I)
_CHOICES = re.compile(r"\b(?:or|either|whichever|one of|depending|according)\b", re.I)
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
    "folder directory",
    "to into in inside under as onto",
    "and then , ; .",
)
_MEANING = {word: row.split()[0] for row in _SAME for word in row.split()}
_VERBS = (*_MEANING, "back", "put", "rename")
_IDLE = {"please", "kindly", "just", "now", "thanks", "ok", "hey", "!"}
_IDLE |= {"pls", "plz", "thx", "cheers", "okay", "alright"}
_ARTICLES = {"the", "a", "an", "my", "this"}
_KINDS = {"file", "folder", "directory"}
_IDLE |= _ARTICLES | _KINDS
_LIGHT = {"place": {"move"}, "tack": {"add"}, "make": {"create"}}
_LIGHT |= {verb: {"move", "add"} for verb in ("put", "stick", "pop")}
"""Verbs that stand for another, though not the other way round."""
_PLACES = {"archive", "quarantine"}
"""Verbs that mean putting a thing in the place of that name. "The archive folder" is a folder."""
_FITS = {"path": {"path", "quoted"}, "name": {"file", "path", "quoted"}}
_FITS |= {"words": {"quoted", "number"}}
_VAGUE = {"everything", "something", "anything", "nothing", "all", "both", "again", "later", "too"}
_VAGUE |= {"today", "tomorrow", "yesterday", "twice", "back", "somewhere", "usual", "same"}
# In "add line numbers to it", the words describe what is to be added, and are not that.
_VAGUE |= {f"{w}{s}" for w in ("line", "number", "date", "time", "timestamp") for s in ("", "s")}
# So does a count, as in "add three ideas".
_VAGUE |= {"one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"}
_VAGUE |= {"some", "several", "few", "couple", "more", "another", "half", "every"}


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
    """With no negation, question or condition outside its quotes. A favour is no question."""
    found = tokens(_as_an_order(text)) if len(text) < 20 * MAX_TOKENS else []
    return 0 < len(found) <= MAX_TOKENS and not _HEDGES.search(_prose(found))


def _as_an_order(text: str) -> str:
    """Without its "could you" and the question mark of that. A quotation keeps its own."""
    outside = _TOKEN.sub(lambda it: "_" * len(it[0]) if is_quoted(it[0]) else it[0], text)
    if not (favour := _FAVOUR.search(outside)):
        return text
    mark = re.compile(r"\?(?=\s|$)|$").search(outside, favour.end()) or favour
    return text[: favour.start()] + text[favour.end() : mark.start()] + text[mark.end() :]


def prose_of(text: str) -> str:
    return _prose(tokens(text))


def leaves_a_choice(text: str) -> bool:
    return bool(_CHOICES.search(_prose(tokens(text))))


def _prose(found: Sequence[str]) -> str:
    return " ".join(each for each in found if not slot_of(each) and not PLACE.fullmatch(each))


def bind(wording: str, slots: Mapping[str, Slot], request: str) -> dict[str, str] | None:
    """The slots' values, if the request can be read as the wording in exactly one way."""
    if not is_plain_order(request):
        return None
    verb = wording.partition(" ")[0].lower()
    readings = set()
    for said, worded in product(_forms(_as_an_order(request), verb), _forms(wording, verb)):
        for pattern in _patterns(worded, slots, said):
            if (found := _readings(pattern, said, slots)) is None:
                return None
            readings |= found
    return dict(sorted(readings.pop())) if len(readings) == 1 else None


def _readings(
    pattern: Sequence[str], said: Sequence[str], slots: Mapping[str, Slot]
) -> set[_Values] | None:
    """Every way to fill the slots, or None if there are too many to try."""
    start: _State = (0, 0, frozenset())
    seen, untried = {start}, [start]
    while untried and len(seen) <= MAX_STATES:
        following = set(_following(untried.pop(), pattern, said, slots)) - seen
        untried += following
        seen |= following
    whole = {
        values for matched, read, values in seen if (matched, read) == (len(pattern), len(said))
    }
    return None if untried else whole


@lru_cache(4096)  # A request is tried on every procedure.
def _forms(text: str, verb: str) -> frozenset[tuple[str, ...]]:
    """Its tokens in their own order, and in the plainest. `verb` is the wording's."""
    found = [part for each in tokens(text) for part in _without_possessive(each)]
    names = {f"NAME{at}": each for at, each in enumerate(found) if _stands_for_a_name(each)}
    said = " ".join(f"NAME{at}" if f"NAME{at}" in names else e for at, e in enumerate(found))
    forms = paraphrases.plain(said), paraphrases.reframed(said, (verb, *_VERBS))
    return frozenset(tuple(names.get(each, each) for each in form.split()) for form in forms)


def _without_possessive(token: str) -> list[str]:
    owner = token.removesuffix("'s")
    return (
        [owner, paraphrases.POSSESSIVE] if owner != token and slot_of(owner) == "file" else [token]
    )


def _stands_for_a_name(token: str) -> bool:
    return bool(slot_of(token) or PLACE.fullmatch(token)) or token.startswith("NAME")


def _meaning(token: str) -> str:
    return token if slot_of(token) else _MEANING.get(token.lower(), token.lower())


def _patterns(
    wording: Sequence[str], slots: Mapping[str, Slot], said: Sequence[str]
) -> Iterator[list[str]]:
    meant = [each if PLACE.fullmatch(each) else _meaning(each) for each in wording]
    meant = [w for w, then in pairwise([*meant, ""]) if w not in _IDLE or _binds(w, then, slots)]
    words = [w for w, then in pairwise([*meant, "and"]) if (w, then) != ("and", "and")]
    yield (words := words[1:] if words[:1] == ["and"] else words)
    if len(words) == 2 and words[0] in _PLACES and "folder" not in map(_meaning, said):
        yield ["move", words[1], "to", words[0]]


def _binds(word: str, wanted: str, slots: Mapping[str, Slot]) -> bool:
    """Before free words an article matters: "add a title" does not add the word "title"."""
    return word in _ARTICLES and wanted.startswith("{") and slots.get(wanted[1:-1]) == "words"


def _following(
    state: _State, pattern: Sequence[str], request: Sequence[str], slots: Mapping[str, Slot]
) -> Iterator[_State]:
    matched, read, values = state
    if not (said := request[read:]):
        return
    word, wanted = _meaning(said[0]), pattern[matched] if matched < len(pattern) else ""
    if _may_be_passed_over(word, said, wanted) and not _binds(word, wanted, slots):
        yield matched, read + 1, values
    if (place := PLACE.fullmatch(wanted)) and place[1] in slots:
        for length in range(1, min(len(said), MOST_WORDS) + 1):
            value = _value(slots[place[1]], said[:length])
            if value and dict(values).get(place[1], value) == value:
                yield matched + 1, read + length, values | {(place[1], value)}
    elif bare(word) == bare(wanted) or wanted in _LIGHT.get(word, ()):
        yield min(matched + 1, len(pattern)), read + 1, values


def _may_be_passed_over(word: str, said: Sequence[str], wanted: str) -> bool:
    if word == "my" and PLACE.fullmatch(wanted):
        # "My phone" is no folder, unless the request calls it one.
        return any(slot_of(each) or each.lower() in _KINDS for each in said[1:3])
    if word == "and":
        return not wanted or said[0] in ",." or [_meaning(each) for each in said[1:2]] == ["and"]
    return word in _IDLE


def _value(slot: Slot, said: Sequence[str]) -> str | None:
    looks, is_place = [slot_of(each) for each in said], slot in {"path", "name"}
    if len(said) == 1 and looks[0]:
        fits = looks[0] in _FITS.get(slot, {slot}) and not (is_place and "*" in said[0])
        return bare(said[0]) if fits else None
    inner = [each for each in said[1:-1] if each.lower() not in _ARTICLES]
    names = all(map(_is_a_name, [said[0], *inner, said[-1]])) and set(looks) <= {None, "number"}
    return " ".join(said) if names and (slot == "words" or (is_place and not said[1:])) else None


def _is_a_name(token: str) -> bool:
    word = token.lower()
    known = word in STOP_WORDS or word in _IDLE or word in _VAGUE or word in _MEANING
    return bool(re.fullmatch(r"\w[\w.@+-]*", token)) and not known and word not in _LIGHT
