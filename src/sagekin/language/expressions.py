"""Finding an expression of the owner's in a message, and putting its meaning in its place."""

import re
from collections.abc import Iterator

from sagekin.language.words import STOP_WORDS, content_terms, fold, terms

MOST_WORDS = 3
_WORD = re.compile(r"\w+(?:['’](?!s\b)\w+)?")
_NEXT = re.compile(r" (\w+)")
_ARTICLES = {"the", "a", "an", "my", "our"}


def shared(explanation: str, message: str) -> list[str]:
    """The runs of the explanation's words that the message has too, each as long as it goes."""
    words, found = _WORD.findall(explanation), dict[tuple[str, ...], str]()
    for start in range(len(words)):
        for end in range(start + 1, min(start + MOST_WORDS, len(words)) + 1):
            run = " ".join(words[start:end])
            is_bare = fold(words[start]) not in _ARTICLES and fold(words[end - 1]) not in STOP_WORDS
            if is_bare and any(places(run, message)):
                found.setdefault(key(run), run)
    return list(found.values())


def key(expression: str) -> tuple[str, ...]:
    return tuple(terms(" ".join(_WORD.findall(expression))))


def places(expression: str, message: str) -> Iterator[tuple[int, int]]:
    """Where it stands, in any inflection, with its article. Part of a file's name is no place."""
    wanted, words = key(expression), list(_WORD.finditer(message))
    size = len(_WORD.findall(expression))
    for at in range(len(words) - size + 1):
        start, end = words[at].start(), words[at + size - 1].end()
        is_joined = re.search(r"\w[./-]$", message[max(0, start - 2) : start]) or re.match(
            r"/|[.-]\w", message[end : end + 2]
        )
        if key(message[start:end]) == wanted and not is_joined:
            has_article = at and fold(message[words[at - 1].start() : start]).strip() in _ARTICLES
            yield words[at - 1].start() if has_article else start, end


def replaced(message: str, expression: str, meaning: str) -> str:
    """Only its first use, since a meaning may be long."""
    for start, end in places(expression, message):
        if (following := _NEXT.match(message, end)) and key(following[1]) == key(meaning)[-1:]:
            end = following.end()  # "The wall list" is not "the hardware list list".
        return f"{message[:start]}{meaning}{message[end:]}"
    return message


def only_qualifies(expression: str, meaning: str, message: str) -> bool:
    """Whether another word of substance follows it at once, as in "add wall plugs"."""
    for start, end in places(expression, message):
        has_article = fold(message[start:end].split()[0]) in _ARTICLES
        following = None if has_article else _NEXT.match(message, end)
        return bool(following and set(content_terms(following[1])) - set(key(meaning)))
    return False
