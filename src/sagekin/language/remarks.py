"""Set phrases in what the owner writes outside a turn: in notes, in jobs and in test cases."""

import re

_CORRECTS_SLIP = re.compile(
    r"\W*(?:sorry|oops|wait|actually|correction|no,|i meant?|make that|scratch that|typo)", re.I
)
_REMINDS = re.compile(r"\W*(?:remind me(?! (?:wh|how))(?: to| that| about| of)?|reminder)\W+", re.I)
_UNWANTED = re.compile(
    r"(?:\b(?:not|never|instead of|said|says|got|gave|answered)|n't)\b(?: \w+){0,2}\W*$", re.I
)


def corrects_a_slip(text: str) -> bool:
    """As in "Oops, Dr Ansel", where the writer mends their own last note."""
    return bool(_CORRECTS_SLIP.match(text))


def asks_for_a_reminder(text: str) -> bool:
    return bool(_REMINDS.match(text))


def what_to_remind_of(text: str) -> str:
    """The text without an opening such as "remind me to"."""
    return text[found.end() :] if (found := _REMINDS.match(text)) else text


def introduces_the_unwanted(lead_up: str) -> bool:
    """Whether the quotation after these words is what an answer should not have said."""
    return bool(_UNWANTED.search(lead_up))
