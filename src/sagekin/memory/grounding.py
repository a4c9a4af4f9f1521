"""The test that a model's proposed fact must pass: its words have to be in the record.

The model only points. The quote, the dates and what the fact rules out come from the record.
"""

import re
from dataclasses import dataclass
from datetime import date

from sagekin.language import statements
from sagekin.language.questions import is_question
from sagekin.language.times.periods import periods
from sagekin.language.words import content_terms, fold, sentences, terms
from sagekin.memory.facts import OWNER, Claim, key_of

MAX_FIELD = 120
MAX_QUOTE = 400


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
        (gap.end() for gap in statements.CLAUSE_BREAK.finditer(sentence, 0, found.start())),
        default=0,
    )
    after = statements.CLAUSE_BREAK.search(sentence, found.end())
    end = after.start() if after else len(sentence)
    lead_up = sentence[start : found.start()]

    if is_question(sentence) or statements.UNREAL.search(sentence, 0, found.start()):
        raise UngroundedError("the record only asks or supposes it")
    if proposal.ended and not statements.ENDED.search(sentence, start, end):
        raise UngroundedError("the record does not say that it ended")
    negative = statements.is_negative(relation)
    if not proposal.ended and statements.NEGATED.search(lead_up) and not negative:
        raise UngroundedError("the record denies it")
    subject = _subject(subject, f"{earlier} {text}", speaker)
    if key_of(value) in {key_of(subject), key_of(relation)}:
        raise UngroundedError("it says nothing")

    relation = statements.usual_name(relation)
    if (
        subject == OWNER
        and not speaker
        and relation in statements.LOOSE
        and not statements.OWN_DOING.search(sentence)
    ):
        raise UngroundedError("the record does not say that of its writer")
    # A date counts if it is in the value's clause or opens the sentence, and is not the value.
    dates = [
        period
        for period in periods(sentence, day)
        if (start <= period.start < end or period.start < 4)
        and not (period.start < found.end() and found.start() < period.end)
    ]
    closing = statements.UNTIL_YEAR.search(sentence[start:end])
    until = date(int(closing[1]), 1, 1) if closing else None
    since = dates[0].first if dates else day
    return Claim(
        subject=subject,
        relation=relation,
        value=found[0],
        quote=sentence if len(sentence) <= MAX_QUOTE else found[0],
        since=since,
        until=until if until and until > since else None,
        exclusive=statements.is_exclusive(relation, f"{earlier} {sentence}")
        and not statements.ALSO.search(sentence),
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
    own_name = OWNER if speaker is None or fold(speaker) in statements.SELF else speaker
    if fold(subject) in statements.SELF or subject == speaker:
        return own_name
    if not set(content_terms(subject) or [""]) <= set(terms(text)):
        raise UngroundedError("its subject is not in the record")
    return statements.without_determiner(subject)
