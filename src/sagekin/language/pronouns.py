"""Whom an English text is about, as far as its pronouns show."""

import re

from sagekin.language.words import words

OWN_NEWS = ("i", "my")
"""The words around which a writer tells of themselves."""
_THIRD_PERSON = re.compile(r"\W*(?:he|she|they|it|his|her|their)\b", re.I)


def has_first_person(text: str) -> bool:
    return not {"i", "my", "me"}.isdisjoint(words(text))


def speaks_of_the_owner(text: str, *, by_owner: bool) -> bool:
    return not ({"i", "my", "we", "our"} if by_owner else {"you", "your"}).isdisjoint(words(text))


def asks_of_the_owner(question: str, *, names_another: bool) -> bool:
    """A question about "the door code" is about the owner's, unless it names someone else."""
    marks = {"i", "my", "me", "we", "our", *([] if names_another else ["the"])}
    return not marks.isdisjoint(words(question))


def opens_with_third_person(text: str) -> bool:
    return bool(_THIRD_PERSON.match(text))
