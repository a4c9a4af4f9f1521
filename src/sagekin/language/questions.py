"""Reading an English question for what a search by its words alone would miss."""

import re
from collections.abc import Sequence
from datetime import date
from itertools import pairwise

from sagekin.language import intent
from sagekin.language.times.periods import periods
from sagekin.language.words import STOP_WORDS, content_terms, forms, spaced, terms, words

_CAPITALISED = re.compile(r"\b[A-ZÀ-Þ][\w-]+")
# People ask about a state, but write down the change that led to it.
_CHANGES = {
    "live address home": "moved",
    "work job employer": "joined job started",
    "drive own": "bought got",
    "study": "enrolled",
}
_VAGUE = frozenset(terms("happen go get say talk discuss write note plan anything thing summarise"))
_ASKS_WHEN = re.compile(r"\b(?:when|how long|(?:what|which) (?:day|date|month|year))\b", re.I)
_ASKS_HISTORY = re.compile(
    r"\b(?:before|after|previous\w*|used to|former\w*|first|earlier|old|ever|when|how long"
    r"|how many|did|was|were|history|so far)\b",
    re.I,
)
_CALCULATES = re.compile(r"\bhow (?:many|much|long|old)\b|\b(?:total|ago|when|day)\b", re.I)
_BOUNDS = re.compile(r"\b(?:before|after|since|until)\b", re.I)
MOST_PARTS = 5
_ASKS = r"(?:who|whose|what|where|when|which|why|how|do|does|did|is|are|was|were|have|has)\b"
_NEXT_QUESTION = re.compile(
    rf"\?\s+(?:(?:and|also),?\s+)?|(?:[,;]\s*|,?\s+and\s+)(?={_ASKS})", re.I
)
_ITEM = r"(?:(?:my|our) [\w'-]+(?: (?!and\b)[a-z][\w'-]*)??|[A-Z][\w'-]+)"
_LIST = re.compile(rf"(?<=\s){_ITEM}(?:, {_ITEM})*,? and {_ITEM}\b")


def is_question(sentence: str) -> bool:
    """By its mark alone. `intent.py` also knows a question that lacks one."""
    return sentence.endswith(("?", "？"))


def names(text: str) -> list[str]:
    """Capitalised words, except one that only opens a sentence."""
    openings = {match.end() for match in re.finditer(r"(?:^|[.!?])\s*", text)}
    found = (
        match[0]
        for match in _CAPITALISED.finditer(text)
        if match.start() not in openings or text.startswith("'s", match.end())
    )
    return list(dict.fromkeys(name for name in found if name.lower() not in STOP_WORDS))


def half_found(question: str, records: Sequence[str]) -> str:
    """Two words of it that name one thing, if the records have the second and not the first."""
    held = _held(records)
    for pair in pairwise(words(question)[1:]):  # The first word asks, and names nothing.
        kind, thing = intent.unusual_terms(pair[0], "fact", "selection"), content_terms(pair[1])
        if kind and thing and held.isdisjoint(kind) and held.issuperset(thing):
            return " ".join(pair)
    return ""


def not_found(question: str, records: Sequence[str]) -> str:
    """What it calls the owner's, as in "my lasagna", if no record has that word."""
    owned = (word for before, word in pairwise(words(question)) if before in {"my", "our"})
    held, unusual = _held(records), (word for word in owned if intent.unusual_terms(word, "fact"))
    return next((word for word in unusual if held.isdisjoint(terms(word))), "")


def _held(records: Sequence[str]) -> set[str]:
    text = " ".join(records)
    return {form for term in content_terms(f"{text} {spaced(text)}") for form in forms(term)}


def words_of_change(text: str) -> str:
    asked = set(content_terms(text))
    return " ".join(news for state, news in _CHANGES.items() if asked.intersection(terms(state)))


def asks_only_when(text: str, today: date) -> bool:
    """As in "what happened last March?", where a record's date alone makes it evidence."""
    named = periods(text, today)
    for period in reversed(named):
        text = text[: period.start] + text[period.end :]
    return bool(named) and _VAGUE.issuperset(content_terms(text))


def asks_when(text: str) -> bool:
    return bool(_ASKS_WHEN.search(text))


def asks_about_the_past(text: str) -> bool:
    return bool(_ASKS_HISTORY.search(text))


def needs_calculation(text: str) -> bool:
    """Its answer may be a sum, an age or a weekday that stands in no record."""
    return bool(_CALCULATES.search(text))


def has_a_bound(text: str) -> bool:
    """Whether a period in it is only one end of the time asked about, as in "since May"."""
    return bool(_BOUNDS.search(text))


def parts(question: str) -> list[str]:
    """ "Who are my vet and my dentist?" is two questions. One that leans back has the first too."""
    found: list[str] = []
    for clause in filter(content_terms, _NEXT_QUESTION.split(question.strip().rstrip("?"))):
        if listed := _LIST.search(clause):
            items = re.split(r",? and |, ", listed[0])
            found += [
                f"{clause[: listed.start()]}{item}{clause[listed.end() :]}?" for item in items
            ]
        elif found and intent.meaning_of(clause).is_follow_up:
            found.append(f"{found[-1]} {clause}?")
        else:
            found.append(f"{clause}?")
    return found[:MOST_PARTS]
