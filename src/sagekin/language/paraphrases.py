"""Turning the other ways that English gives an order into the plainest: verb, object, place.

The rules run in turn over words joined by spaces, where NAME and a number stands for any file,
path, number or quotation.
"""

import re
from collections.abc import Collection, Mapping

from sagekin.language.words import terms

POSSESSIVE = "’s"
"""A word of its own. With a straight apostrophe it would look like a quotation."""
_NAME = r"(NAME\d+)"
_POLITE = r"(?:please|kindly|just|now|ok|okay|hey|thanks|[,.!])"
_CONTENTS = r"the (?:(?:whole|entire) )?(?:contents?|text) of"

# Set phrases, which apply to every reading.
_PHRASES = {
    r"(?:i need|i want|i'd like) you to|go ahead and|do me a favou?r and|for me": "",
    r"thank you(?: very much)?|many thanks|thanks a lot|right (?:now|away)|real quick": "",
    r"(?:make|create|take) an? (\w+) of": r"\1",
    rf"back (?:up|{_NAME} up)": r"backup \1",
    r"get rid of|throw (?:away|out)": "delete",
    r"add up": "sum",
    r"((?:add|append) .*?)(?:at|to) the (?:end|bottom) of": r"\1to",
    r"(file|folder|directory) (?:called|named)": r"\1",
    r"(?:over|across) (?:in)?to|called|named|[-=] >|→": "to",
    r"after that": "and",
}
_PADDING = {
    rf"^(?:{_POLITE} )*(?:{_POLITE}|let's)|(?:{_POLITE} )*{_POLITE}$": "",
    rf"(?:(?:the|my|this|a) )?file {_NAME}|(?:the|my) {_NAME} file": r"\1\2",
    rf"(write|save|add|append|put) the (?:text|words?|string|phrase|item|entry) {_NAME}": r"\1 \2",
}
_FRAMES = {
    rf"{_NAME} {POSSESSIVE} (\w+)": r"the \2 of \1",
    # What is put first or last.
    rf"^(?:take|grab) {_NAME} (?:and|,) (\w+) it": r"\2 \1",
    rf"^(in|into|to|on) {_NAME} [,:] (.+)": r"\3 \1 \2",
    rf"^(\w+)(?: this| the following| an? (?:new )?(?:item|entry))? (to|in|on) {_NAME} : (.+)": (
        r"\1 \4 \2 \3"
    ),
    # The shell's, and slang.
    rf"^mv {_NAME}(?: to)? {_NAME}$": r"move \1 to \2",
    rf"^cp {_NAME}(?: to)? {_NAME}$": r"copy \1 to \2",
    rf"^(?:rm|bin) {_NAME}$": r"delete \1",
    rf"^echo {_NAME} > > {_NAME}$": r"add \1 to \2",
    rf"^echo {_NAME} > {_NAME}$": r"write \1 to \2",
    # A verb with a particle.
    r"^(move|copy) over": r"\1",
    rf"^(?:throw|toss|chuck) {_NAME} (?:away|out)$": r"delete \1",
    r"^(?:jot|note|write) down": "add",
    rf"^((?:add|put|stick|pop|tack) .+) on(?= (?:my |the )?{_NAME})": r"\1 to",
    # A verb that is said with a noun.
    r"^(?:make|create|take|save|keep|put|place) a (back-?up|copy|duplicate)(?: copy)? of": r"\1",
    r"^backup copy of": "backup",
    rf"^(?:change|set|update) the (?:file ?)?name of {_NAME} to": r"rename \1 to",
    rf"^give {_NAME} the (?:new )?(?:file ?)?name": r"rename \1 to",
    rf"^rename {_NAME} {_NAME}$": r"rename \1 to \2",
    rf"^(?:replace|overwrite|set) (?:{_CONTENTS}|everything in) {_NAME} (?:with|to) {_NAME}$": (
        r"write \2 to \1"
    ),
    rf"^replace everything with {_NAME} in {_NAME}$": r"write \1 to \2",
    rf"^overwrite {_NAME} with {_NAME}$": r"write \2 to \1",
    rf"^(?:make|create) {_NAME} (?:contain|containing|say|saying)(?: just)? {_NAME}$": (
        r"write \2 to \1"
    ),
    rf"as {_CONTENTS}": "to",
}
_PASSIVE = re.compile(
    rf"(?:(?:i want|i need|i'd like) {_NAME}(?: to be)?|{_NAME} (?:needs to|has to|must) be)"
    r" (\w+ed|written|put)\b",
    re.I,
)


def plain(said: str) -> str:
    return _rewritten(said, _PHRASES)


def reframed(said: str, verbs: Collection[str]) -> str:
    """`verbs` are those that a passive may be of."""
    return _rewritten(plain(_active(_rewritten(plain(said), _PADDING), verbs)), _FRAMES)


def _active(said: str, verbs: Collection[str]) -> str:
    if not (found := _PASSIVE.match(said)):
        return said
    stem = terms(found[3].lower().replace("written", "write"))
    verb = next((each for each in verbs if terms(each) == stem), None)
    return f"{verb} {found[1] or found[2]}{said[found.end() :]}" if verb else said


def _rewritten(said: str, rules: Mapping[str, str]) -> str:
    for phrase, plainly in rules.items():
        said = " ".join(re.sub(rf"(?<!\S)(?:{phrase})(?!\S)", plainly, said, flags=re.I).split())
    return said
