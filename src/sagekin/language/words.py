"""Text in any script as sentences, words and search terms."""

import re
import threading
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import Any

import Stemmer

MAX_TERM = 64

_STOP_LIST = """
a about after again all also am an and any are aren't as at be been before being both but by can
can't could did didn't do does doesn't doing don't during each for from had has have haven't having
he he's her here hers him his how i i'd i'll i'm i've if in into is isn't it it's its just me mine
more most my myself no nor not of off on once only or other our ours out over please s she she's
should so some such t tell than that that's the their theirs them then there there's these they
they're this those through to too until up very was wasn't we we're we've were what what's when
where where's which while who who's whom whose why with won't would you you're you've your yours
"""
STOP_WORDS = frozenset(_STOP_LIST.split())
# A stemmer cannot join these. Forms that are mostly another word, such as "bit", are left out.
_IRREGULAR = """
become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought catch/caught
child/children choose/chose/chosen come/came draw/drew/drawn drink/drank drive/drove/driven
eat/ate/eaten fall/fell/fallen feed/fed feel/felt fight/fought find/found fly/flew/flown
forget/forgot/forgotten freeze/froze/frozen give/gave/given go/goes/went/gone grow/grew/grown
hang/hung hear/heard hide/hid/hidden hold/held keep/kept know/knew/known lead/led learn/learnt
leave/left lend/lent lose/lost make/made mean/meant meet/met pay/paid ride/rode/ridden run/ran
say/said see/saw/seen sell/sold send/sent shoot/shot sing/sang/sung sit/sat sleep/slept
speak/spoke/spoken spend/spent stand/stood steal/stole/stolen swim/swam take/took/taken
teach/taught think/thought throw/threw/thrown wake/woke wear/wore/worn win/won write/wrote/written
"""

# A word may hold inner marks (nas-02, don't, v1.2) and end like C++ or C#.
_ASCII_WORD = re.compile(r"[a-z0-9]+(?:['._-][a-z0-9]+)*(?:\+\+|#)?")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
_JOINERS = re.compile(r"[._-]")
_NAME_JOINTS = re.compile(r"[._/-]|(?<=[a-z]{2})(?=[A-Z][a-z])")
# Accents of Latin, Greek and Cyrillic, and the vowel points of Hebrew and Arabic.
_OPTIONAL_MARKS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f\u00ad]")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_STEMMERS = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi"}
_stemming = threading.Lock()


def fold(text: str) -> str:
    """Drop what people vary without meaning to: case, accents, width and curly apostrophes."""
    if text.isascii():
        return text.lower()
    bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", bare).lower().replace("’", "'")


def is_in(sought: str, text: str) -> bool:
    """Whatever the case, the accents and the spacing."""
    return squeezed(sought) in squeezed(text)


def squeezed(text: str) -> str:
    return " ".join(fold(text).replace("\u200b", "").split())


def sentences(text: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_END.split(text) if part.strip()]


def words(text: str) -> list[str]:
    """Folded words. A script written without spaces gives each character and each pair."""
    folded = fold(text)
    if folded.isascii():
        return _ASCII_WORD.findall(folded)
    found = []
    for unspaced, word in _any_word().findall(folded):
        found += [word] if word else [*unspaced, *map(str.__add__, unspaced, unspaced[1:])]
    return found


def terms(text: str) -> list[str]:
    if text.isascii():  # Looking up what stands between spaces is quicker than finding its words.
        return list(chain.from_iterable(map(_terms_in, text.lower().split())))
    return list(chain.from_iterable(map(_terms_of, words(text))))


def content_terms(text: str) -> list[str]:
    """The distinct terms that carry meaning, in order."""
    kept = (word for word in words(text) if word not in STOP_WORDS)
    return list(dict.fromkeys(term for word in kept for term in _terms_of(word)))


@lru_cache(maxsize=4096)
def name_terms(name: str) -> tuple[str, ...]:
    """The terms of a name, however its words are joined: totalPages, total_pages, Total pages."""
    return tuple(content_terms(spaced(name)))


def spaced(name: str) -> str:
    return _NAME_JOINTS.sub(" ", name)


def query_terms(text: str) -> list[str]:
    """Stop words count only when there is nothing else, as in "to be or not to be"."""
    return content_terms(text) or list(dict.fromkeys(terms(text)))


def forms(term: str) -> Sequence[str]:
    """The term, and those of the same English word: "Why did we choose it?" "We chose it"."""
    return _irregular().get(term, (term,))


@cache
def _irregular() -> dict[str, list[str]]:
    groups = [list(dict.fromkeys(terms(each))) for each in _IRREGULAR.split()]
    return {term: group for group in groups for term in group}


@cache
def _any_word() -> Any:
    import regex

    letter = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}\ufe0f]]"
    word = rf"{letter}+(?:['._-]{letter}+)*(?:\+\+|\#)?|\p{{So}}"
    return regex.compile(rf"([{_UNSPACED}]+)|({word})", regex.VERSION1)


@cache
def _stemmer(language: str) -> Any:
    return Stemmer.Stemmer(language, 0)


@lru_cache(maxsize=1 << 16)
def _terms_in(token: str) -> tuple[str, ...]:
    if token.isalnum():
        return _terms_of(token)
    return tuple(chain.from_iterable(map(_terms_of, _ASCII_WORD.findall(token))))


@lru_cache(maxsize=1 << 16)
def _terms_of(word: str) -> tuple[str, ...]:
    if not word.isalnum() and len(parts := _JOINERS.split(word)) > 1:
        return (word[:MAX_TERM], *(term for part in parts for term in _terms_of(part)))
    script = unicodedata.name(word[0], "").partition(" ")[0]
    if script == "LATIN" and not word.isascii():
        from anyascii import anyascii

        word = anyascii(word).lower()  # Letters such as ł and ø have no accent to strip.
    with _stemming:
        return (_stemmer(_STEMMERS.get(script, "english")).stemWord(word[:MAX_TERM]),)
