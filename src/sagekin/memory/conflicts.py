"""Whether a text goes against a fact that holds now, judged by its words alone."""

import sqlite3
from datetime import date
from itertools import pairwise

from sagekin.language import pronouns
from sagekin.language.words import content_terms
from sagekin.memory import facts
from sagekin.memory.facts import OWNER
from sagekin.record.database import EACH, each

READ_CHARACTERS = 500


def contradicts(db: sqlite3.Connection, text: str, today: date, *, by_owner: bool = False) -> bool:
    """It names a fact's subject and relation, says something more, and lacks the fact's value."""
    text = text[:READ_CHARACTERS]
    said, owner = set(content_terms(text)), facts.key_of(OWNER)
    rows = db.execute(
        f"SELECT DISTINCT subject, relation FROM claims WHERE subject = ? OR subject IN {EACH}",
        (owner, each([*said, *(" ".join(pair) for pair in pairwise(content_terms(text)))])),
    )
    of_owner = pronouns.speaks_of_the_owner(text, by_owner=by_owner)
    topics = [
        (subject, relation)
        for subject, relation in rows
        if said > set(relation.split())
        # "Wifi password" is the owner's without a "my". A lone word such as "lives" is not.
        and (subject != owner or of_owner or " " in relation)
    ]
    for timeline in facts.timelines(db, topics).values():
        held = [fact.value for fact in timeline if fact.holds_during(today, today)]
        if held and not any(said >= set(content_terms(value)) for value in held):
            return True
    return False
