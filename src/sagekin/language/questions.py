"""Reading an English question for what a search by its words alone would miss."""

import re
from datetime import date

from sagekin.language.times.periods import periods
from sagekin.language.words import STOP_WORDS, content_terms, sentences, terms, words

_ASKING = re.compile(
    r"\W*(?:(?:and|so|but|ok|okay)\W+)?(?:who|what|where|which|why|how|tell me|remind me"
    r"|(?:when|do|does|did|is|are|was|were|am|can|could) (?:i|we|you|my|is|was|did|do|does))\b",
    re.I,
)
_ASKED_TO_KEEP = re.compile(r"\b(?:remember|note|know|forget) that\b", re.I)
_LEANS_BACK = re.compile(
    r"^\W*(?:and|also|what about|how about|why\W*$)"
    r"|\b(?:he|she|him|her|his|hers|they|them|their|it|its|that one|those|there)\b",
    re.I,
)
_POINTS_BACK = re.compile(
    r"^\W*(?:and|also|now|yes|no|ok|actually)\b|\b(?:it|them|that|this|those|these|same|again)\b",
    re.I,
)
_ABOUT_THE_OWNER = re.compile(r"\b(?:my|our|(?:did|am|are|was|were|have|had) (?:i|we))\b", re.I)
_SEEKS_ADVICE = re.compile(
    r"\b(?:should|could|would|can|might|how (?:do|to)|ideas?|tips?|advice|ways?|good|best for)\b",
    re.I,
)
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
_ABOUT_TIME = re.compile(
    r"\b(?:today|tonight|tomorrow|yesterday|ago|now|date|day|week|month|year|old|how long|yet"
    r"|next|upcoming|soon|still)s?\b",
    re.I,
)
_BOUNDS = re.compile(r"\b(?:before|after|since|until)\b", re.I)
MOST_PARTS = 5
_ASKS = r"(?:who|whose|what|where|when|which|why|how|do|does|did|is|are|was|were|have|has)\b"
_NEXT_QUESTION = re.compile(
    rf"\?\s+(?:(?:and|also),?\s+)?|(?:[,;]\s*|,?\s+and\s+)(?={_ASKS})", re.I
)
_ITEM = r"(?:(?:my|our) [\w'-]+(?: (?!and\b)[a-z][\w'-]*)??|[A-Z][\w'-]+)"
_LIST = re.compile(rf"(?<=\s){_ITEM}(?:, {_ITEM})*,? and {_ITEM}\b")


def is_question(sentence: str) -> bool:
    if _ASKED_TO_KEEP.search(sentence):
        return False
    return sentence.endswith(("?", "？")) or (
        bool(_ASKING.match(sentence)) and not sentence.endswith("!")
    )


def only_asks(text: str) -> bool:
    return all(map(is_question, sentences(text)))


def names(text: str) -> list[str]:
    """Capitalised words, except one that only opens a sentence."""
    openings = {match.end() for match in re.finditer(r"(?:^|[.!?])\s*", text)}
    found = (
        match[0]
        for match in _CAPITALISED.finditer(text)
        if match.start() not in openings or text.startswith("'s", match.end())
    )
    return list(dict.fromkeys(name for name in found if name.lower() not in STOP_WORDS))


def is_follow_up(text: str) -> bool:
    """Whether it leans on the turn before. A pronoun beside a name points at that name."""
    leaning = _LEANS_BACK.search(text)
    if leaning is None or len(words(text)) > 12:
        return False
    return leaning.start() == 0 or not names(text)


def points_back(text: str) -> bool:
    """Whether an order speaks of something that it has not named before, as in "save that"."""
    pointer = _POINTS_BACK.search(text[:200])
    return bool(pointer) and len(content_terms(text[: pointer.start() if pointer else 0])) <= 1


def is_about_the_owner(text: str) -> bool:
    """What follows a colon or a line break is someone else's text, and its "my" is theirs."""
    return bool(_ABOUT_THE_OWNER.search(re.split(r"[:\n]", text)[0]))


def needs_memory(text: str, *, has_evidence: bool) -> bool:
    """Whether it asks for a fact of the owner's life, or follows up on one."""
    if not only_asks(text) or _SEEKS_ADVICE.search(text):
        return False
    return bool(_ABOUT_THE_OWNER.search(text) or (has_evidence and is_follow_up(text)))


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


def needs_the_date(text: str) -> bool:
    return bool(_ABOUT_TIME.search(text))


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
        elif found and is_follow_up(clause):
            found.append(f"{found[-1]} {clause}?")
        else:
            found.append(f"{clause}?")
    return found[:MOST_PARTS]
