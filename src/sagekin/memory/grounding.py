"""The test that a model's proposed fact must pass: its words have to be in the record.

The model only points. The quote, the dates and what the fact rules out come from the record.
"""

import re
from dataclasses import dataclass
from datetime import date

from sagekin.language.times.periods import periods
from sagekin.language.words import content_terms, fold, terms
from sagekin.memory.facts import OWNER, Claim, key_of
from sagekin.memory.notes import is_question, sentences

MAX_FIELD = 120
MAX_QUOTE = 400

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
_SELF = {"i", "me", "my", "myself", "we", "user", "the user", "owner", "speaker", "author"}
_ALSO = re.compile(r"\b(?:also|another|other|second|too(?! \w)|as well|both|one of)\b", re.I)
_UNREAL = re.compile(
    r"\b(?:if|might|may(?= [a-z])|maybe|perhaps|wish|would|could|should|suppose|imagine|pretend"
    r"|(?:thinking|dream\w*) (?:of|about)|(?:want|hop|plan)\w* to|consider\w*)\b",
    re.I,
)
_NEGATED = re.compile(r"\b(?:not|never|no longer)\b|n't\b", re.I)
_ENDED = re.compile(
    r"\b(?:no longer|any ?more|stopped|quit|left|sold|gave up|given up|used to|from|dropped|died"
    r"|cancell?ed|ended|moved out|resigned|broke up|instead of|replaced|traded|swapped|not)\b"
    r"|n't\b",
    re.I,
)
_CLAUSE_BREAK = re.compile(r"[;,]\s+(?!\d{4})|\s(?:and|but|then|while|because)\s", re.I)
_LOOSE = {"uses", "owns", "likes"}
"""A model gives these for whatever a text mentions, such as each ingredient of a recipe."""
_OWN_DOING = re.compile(
    r"\b(?:i|my|me|we|our|us)\b"
    r"|^\W*(?:\w+ )?(?:\w+ed|\w+ing|new|got|bought|went|loves?|sold|back)\b",
    re.I,
)
CORRECTION = re.compile(
    r"\W*(?:sorry|oops|wait|actually|correction|no,|i meant?|make that|scratch that|typo)", re.I
)


@dataclass(frozen=True)
class Proposal:
    subject: str
    relation: str
    value: str
    ended: bool = False


class UngroundedError(Exception):
    """Says why a proposal is not kept."""


def ground(proposal: Proposal, text: str, earlier: str, speaker: str | None, day: date) -> Claim:
    """`earlier` is the record before, which may give the subject but never the value."""
    fields = (proposal.subject, proposal.relation, proposal.value)
    subject, relation, value = (" ".join(field.split()).strip(".") for field in fields)
    if not all(terms(field) and len(field) <= MAX_FIELD for field in (subject, relation, value)):
        raise UngroundedError("a part is empty or too long")
    sentence, found = _find(value, text)
    start = max(
        (gap.end() for gap in _CLAUSE_BREAK.finditer(sentence, 0, found.start())), default=0
    )
    after = _CLAUSE_BREAK.search(sentence, found.end())
    end = after.start() if after else len(sentence)
    lead_up = sentence[start : found.start()]

    if is_question(sentence) or _UNREAL.search(sentence, 0, found.start()):
        raise UngroundedError("the record only asks or supposes it")
    if proposal.ended and not _ENDED.search(sentence, start, end):
        raise UngroundedError("the record does not say that it ended")
    negative = _NEGATED.search(relation) or relation.lower().startswith("dislike")
    if not proposal.ended and _NEGATED.search(lead_up) and not negative:
        raise UngroundedError("the record denies it")
    subject = _subject(subject, f"{earlier} {text}", speaker)
    if key_of(value) in {key_of(subject), key_of(relation)}:
        raise UngroundedError("it says nothing")

    relation = re.sub(r"^(?:is|has|my|new|current|now) +(?=\S)", "", relation.lower())
    relation = _CANONICAL.get(fold(relation), relation)
    if subject == OWNER and not speaker and relation in _LOOSE and not _OWN_DOING.search(sentence):
        raise UngroundedError("the record does not say that of its writer")
    # A date counts if it is in the value's clause or opens the sentence, and is not the value.
    dates = [
        period
        for period in periods(sentence, day)
        if (start <= period.start < end or period.start < 4)
        and not (period.start < found.end() and found.start() < period.end)
    ]
    closing = re.search(r"\b(?:until|to|till) ((?:19|20)\d\d)\b", sentence[start:end])
    until = date(int(closing[1]), 1, 1) if closing else None
    since = dates[0].first if dates else day
    return Claim(
        subject=subject,
        relation=relation,
        value=found[0],
        quote=sentence if len(sentence) <= MAX_QUOTE else found[0],
        since=since,
        until=until if until and until > since else None,
        exclusive=_is_exclusive(relation, f"{earlier} {sentence}") and not _ALSO.search(sentence),
        ended=proposal.ended,
    )


def _find(value: str, text: str) -> tuple[str, re.Match[str]]:
    """The sentence with the value as whole words, and its place there."""
    spaced = r"\s+".join(map(re.escape, value.split()))
    pattern = re.compile(rf"(?<![a-z0-9]){spaced}(?![a-z0-9])", re.I)
    for sentence in [*sentences(text), text]:
        if found := pattern.search(sentence):
            return sentence, found
    raise UngroundedError("its value is not in the record")


def _subject(subject: str, text: str, speaker: str | None) -> str:
    own_name = OWNER if speaker is None or fold(speaker) in _SELF else speaker
    if fold(subject) in _SELF or subject == speaker:
        return own_name
    if not set(content_terms(subject) or [""]) <= set(terms(text)):
        raise UngroundedError("its subject is not in the record")
    return re.sub(r"^(?:my|our|the) ", "", subject, flags=re.I)


def _is_exclusive(relation: str, text: str) -> bool:
    """True for the relations above, and for a noun used as in "the door code is now…"."""
    if relation in _EXCLUSIVE:
        return True
    if not _ONE_OF_SEVERAL.isdisjoint(terms(relation)):
        return False
    noun = re.escape(relation.split()[-1])
    owned = rf"(?:\b(?:my|our|the|his|her|their|new)|['’]s) (?:\S+ ){{0,3}}{noun}\b"
    return bool(re.search(rf"{owned}|\b{noun} (?:is now|(?:has )?changed)\b", text, re.I))
