"""Holding the conditions that a small model chose for a table to what the question asks."""

from collections.abc import Sequence

from sagekin.language import intent
from sagekin.language.words import STOP_WORDS, content_terms, forms, name_terms, spaced, words
from sagekin.memory.tables.options import LIST, Options

SAYS_IT = 0.45
"""The cosine from which a word of the question is taken to ask for a condition."""


def grounded(where: Sequence[str], give: str, question: str, options: Options) -> list[str]:
    """Those that the question has the words for, and at most one column that it only means.

    The model adds others, which fit the first rows that it was shown.
    """
    # No figure can be given from the rows that lack it.
    where = [each for each in where if each.lower() != f"{options.results[give][1]} is empty"]
    asked = {form for term in content_terms(question) for form in forms(term)}
    said = [each for each in where if _is_said(each, options, question, asked)]
    spent = set(content_terms(spaced(" ".join(said))))
    rest = [
        w for w in words(question) if w not in STOP_WORDS and spent.isdisjoint(content_terms(w))
    ]
    if others := [each for each in where if each not in said]:
        values = [spaced(_value(each, options) if " = " in each else each) for each in others]
        alike = intent.likeness(values, [*rest, " ".join(rest)]).max(axis=1)
        best = options.conditions[others[alike.argmax()]].column
        is_needed = give == LIST and not said
        is_a_guess = best == options.results[give][1] and " = " in others[alike.argmax()]
        if is_needed or not alike.any() or (alike.max() >= SAYS_IT and not is_a_guess):
            said += [each for each in others if options.conditions[each].column == best]
    if options.periods and not any(each in options.periods for each in said):
        alike = intent.likeness(
            [spaced(options.conditions[e].column) for e in options.periods], [question]
        )
        said.append(options.periods[alike[:, 0].argmax()])
    return said


def _value(phrase: str, options: Options) -> str:
    """What follows the column's name and the sign."""
    return phrase[len(options.conditions[phrase].column) :].strip().partition(" ")[2]


def _is_said(phrase: str, options: Options, question: str, asked: set[str]) -> bool:
    value, column = _value(phrase, options), phrase[: len(options.conditions[phrase].column)]
    if phrase in options.periods or (value[:1].isdigit() and value[:2] in question):
        return True
    own = set(name_terms(column))
    is_named = bool(own) and own <= asked and not value[:1].isdigit()
    has_words = bool(name_terms(value)) and asked.issuperset(name_terms(value))
    return has_words or (is_named and len(name_terms(value)) <= 1)
