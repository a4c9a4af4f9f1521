"""Which of a few things some words refer to, as "the dentist one" does among reminders."""

from collections.abc import Sequence

from sagekin.language.words import content_terms
from sagekin.models.sentences import encoder

RELATED, SYNONYMOUS, SAME = 0.45, 0.68, 0.78
"""Cosines between two texts, set by reading them for pairs of list names and of reminders."""
MARGIN = 0.1
MOST_COMPARED = 20
SMALL_WORD = 2
_KINDS = frozenset(content_terms("reminder job standing order"))
"""The product's own names for the kinds of thing. They narrow a choice, and never make one."""


def own_words(words: str) -> set[str]:
    return set(content_terms(words)) - _KINDS - {"one"}


def names_the_agenda(words: str) -> bool:
    return not (own_words(words) or _KINDS.isdisjoint(content_terms(words)))


def meant(words: str, things: Sequence[tuple[str, str, str]]) -> list[int]:
    """The places of those that fit best. Each thing is its kind, its text and its time.

    Shared words count first. Failing those, meaning does, which reaches across languages.
    """
    said, own = set(content_terms(words)), own_words(words)
    kinds = [at for at, (kind, _, _) in enumerate(things) if said.intersection(content_terms(kind))]
    if not own:
        return kinds if said & _KINDS else list(range(len(things)))
    texts = [text for _, text, _ in things]
    shared = [
        (len(own.intersection(content_terms(text))), len(own.intersection(content_terms(time))))
        for _, text, time in things
    ]
    best = max(shared)
    fitting = [at for at, each in enumerate(shared) if each == best]
    if sum(best) >= len(own):
        return fitting
    if telling := [at for at in fitting if _telling(own, texts[at])]:
        return telling
    return nearest(words, texts, SAME if best[0] else RELATED)


def mentioned(message: str, texts: Sequence[str]) -> int | None:
    """The place of the one that a message speaks of, by its words or else its meaning."""
    own = own_words(message)
    # Counted in letters, since the small words of other languages are not left out.
    shared = [sum(map(len, _telling(own, text))) for text in texts]
    best = [at for at, count in enumerate(shared) if count == max(shared) > 0]
    best = best or nearest(message, texts[:MOST_COMPARED], SYNONYMOUS)
    return best[0] if len(best) == 1 else None


def _telling(own: set[str], text: str) -> set[str]:
    """The words in common, unless that is only the first, as for "call dad" and "call mum"."""
    first, *rest = content_terms(text) or [""]
    shared = {word for word in own.intersection([first, *rest]) if len(word) > SMALL_WORD}
    return set() if rest and shared == {first} else shared


def nearest(words: str, texts: Sequence[str], least: float = RELATED) -> list[int]:
    """The places of those that mean much the same, and are not plainly behind the best."""
    if not (texts and (model := encoder())):
        return []
    nearness = model.embed(texts) @ model.embed([words])[0]
    least = max(least, float(nearness.max()) - MARGIN)
    return [at for at, each in enumerate(nearness) if each >= least]
