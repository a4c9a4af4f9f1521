"""What a remark of the owner's does: it may correct, instruct, or ask to be reminded."""

import re

from sagekin.language.verbs import WAYS_TO_REPLY

_STANDING = re.compile(
    r"(?:(?:please|also|and|remember|standing instruction|i want you|i'd like you|you must"
    r"|you should)(?: to)?\W+)*(?:"
    rf"(?:always|never|don't ever) {WAYS_TO_REPLY}\b"
    r"|(?:from now on|going forward|in future)\W+(?!(?:i|we|my|our|the)\b(?! (?:want|need) you))\w"
    rf"|whenever (?:i|you) [^,]+, (?:please )?{WAYS_TO_REPLY}\b"
    rf"|{WAYS_TO_REPLY}\b.* (?:from now on|in every (?:answer|reply))\W*$"
    r"|call me (?-i:[A-Z])\w*\W*$)",
    re.I,
)
_CORRECTS_REPLY = re.compile(
    r"\W*(?:no[,.!](?!\s*(?:thank|that.s (?:all|fine)))"
    r"|nope\b|wrong\b|not (?:there|that|like)\b|i meant\b|you should have\b"
    r"|that(?:'s| is| was) (?:not|wrong|the wrong)\b)",
    re.I,
)
_CORRECTS_SLIP = re.compile(
    r"\W*(?:sorry|oops|wait|actually|correction|no,|i meant?|make that|scratch that|typo)", re.I
)
_REMINDS = re.compile(r"\W*(?:remind me(?! (?:wh|how))(?: to| that| about| of)?|reminder)\W+", re.I)
_UNWANTED = re.compile(
    r"(?:\b(?:not|never|instead of|said|says|got|gave|answered)|n't)\b(?: \w+){0,2}\W*$", re.I
)


def is_standing_instruction(sentence: str) -> bool:
    """As in "Always answer in French"."""
    return bool(_STANDING.match(sentence.replace("’", "'"))) and not sentence.endswith("?")


def corrects_a_reply(text: str) -> bool:
    """As in "No, it belongs in bills"."""
    return bool(_CORRECTS_REPLY.match(text))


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
