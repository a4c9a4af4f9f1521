"""Telling the owner's own words from the material that comes with them, such as a pasted mail."""

import re
from collections.abc import Sequence

from sagekin.language import intent

PASTED_CHARACTERS = 400
"""Several lines that are longer than this together were not typed as one message."""
LEAD_CHARACTERS = 300
_LEAD = re.compile(rf"(.{{1,{LEAD_CHARACTERS}}}?)(:\s+|\s*\n\s*|\s+(?=[\"“„«]))(?=\S)")


def owners_part(text: str, *, piped: bool) -> str | None:
    """The words that ask for something. None if the whole message is the owner's own."""
    lines = text.strip().splitlines()
    if (lead := _LEAD.match(text.strip())) and len(text.strip()[lead.end() :].split(None, 2)) > 1:
        introduces = "\n" in lead[2] and (
            lead[2].startswith(":") or _is_about_the_rest(lead[1], lines)
        )
        if introduces or _asks_for_writing(lead[1] + lead[2].strip()):
            return lead[1]
    if len(lines) < 2 or not (piped or len(text) > PASTED_CHARACTERS):
        return None
    first, last = lines[0][:LEAD_CHARACTERS], lines[-1]
    return last if len(last) <= LEAD_CHARACTERS and _asks_for_writing(last) else first


def for_a_skill(text: str) -> str:
    """What follows "Triage this:" gives no orders, though a file that it names may be needed."""
    order, *material = re.split(r":\s|\n", text[: intent.READ_CHARACTERS], maxsplit=1)
    names = (word for word in "".join(material).split() if re.search(r"\w\.\w", word))
    return " ".join([order, *names])


def _is_about_the_rest(first: str, lines: Sequence[str]) -> bool:
    """A question above several lines, such as "What do you make of this mail?"."""
    return first.endswith("?") and sum(map(bool, lines)) > 2


def _asks_for_writing(words: str) -> bool:
    """With no classifier to ask, whatever follows a colon is taken for material."""
    meaning = intent.meaning_of(words)
    return meaning.chance("compose") >= intent.SURE if meaning.kinds else words.endswith(":")
