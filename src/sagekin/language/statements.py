"""The English by which a note states, denies, supposes or ends a fact."""

import re

from sagekin.language.words import fold, terms

# Relations that hold one value at a time, under the other names that models give them.
_EXCLUSIVE = {
    "lives in": "live, moved to, moving to, resides in, based in, relocated to, home, city",
    "works at": "works for, worked at, employer, employed by, workplace, company, started at",
    "works as": "job, job title, occupation, profession, role, position, promoted to",
    "drives": "car",
    "studies at": "school, university",
    "married to": "spouse",
}
_CANONICAL = {
    fold(other): name
    for name, others in _EXCLUSIVE.items()
    for other in (name, *others.split(", "))
}
# "My dentist is…" names the only one. With these nouns, it seldom does.
_ONE_OF_SEVERAL = frozenset(
    terms(
        "friend sister brother sibling child kid son daughter cousin aunt uncle niece nephew "
        "colleague coworker neighbour neighbor grandchild parent pet dog cat hobby allergy "
        "interest goal project client student language skill"
    )
)
SELF = {"i", "me", "my", "myself", "we", "user", "the user", "owner", "speaker", "author"}
ALSO = re.compile(r"\b(?:also|another|other|second|too(?! \w)|as well|both|one of)\b", re.I)
UNREAL = re.compile(
    r"\b(?:if|might|may(?= [a-z])|maybe|perhaps|wish|would|could|should|suppose|imagine|pretend"
    r"|(?:thinking|dream\w*) (?:of|about)|(?:want|hop|plan)\w* to|consider\w*)\b",
    re.I,
)
NEGATED = re.compile(r"\b(?:not|never|no longer)\b|n't\b", re.I)
ENDED = re.compile(
    r"\b(?:no longer|any ?more|stopped|quit|left|sold|gave up|given up|used to|from|dropped|died"
    r"|cancell?ed|ended|moved out|resigned|broke up|instead of|replaced|traded|swapped|not)\b"
    r"|n't\b",
    re.I,
)
CLAUSE_BREAK = re.compile(r"[;,]\s+(?!\d{4})|\s(?:and|but|then|while|because)\s", re.I)
LOOSE = {"uses", "owns", "likes"}
"""A model gives these for whatever a text mentions, such as each ingredient of a recipe."""
OWN_DOING = re.compile(
    r"\b(?:i|my|me|we|our|us)\b"
    r"|^\W*(?:\w+ )?(?:\w+ed|\w+ing|new|got|bought|went|loves?|sold|back)\b",
    re.I,
)
UNTIL_YEAR = re.compile(r"\b(?:until|to|till) ((?:19|20)\d\d)\b")


def is_negative(relation: str) -> bool:
    return bool(NEGATED.search(relation)) or relation.lower().startswith("dislike")


def usual_name(relation: str) -> str:
    """So that "employer" and "works for" are one relation."""
    relation = re.sub(r"^(?:is|has|my|new|current|now) +(?=\S)", "", relation.lower())
    return _CANONICAL.get(fold(relation), relation)


def without_determiner(subject: str) -> str:
    return re.sub(r"^(?:my|our|the) ", "", subject, flags=re.I)


def is_exclusive(relation: str, text: str) -> bool:
    """True for the relations above, and for a noun used as in "the door code is now…"."""
    if relation in _EXCLUSIVE:
        return True
    if not _ONE_OF_SEVERAL.isdisjoint(terms(relation)):
        return False
    noun = re.escape(relation.split()[-1])
    owned = rf"(?:\b(?:my|our|the|his|her|their|new)|['’]s) (?:\S+ ){{0,3}}{noun}\b"
    return bool(re.search(rf"{owned}|\b{noun} (?:is now|(?:has )?changed)\b", text, re.I))
