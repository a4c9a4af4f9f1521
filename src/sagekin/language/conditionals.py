"""Reading a standing order, such as "when a file lands in inbox/, file it", into its parts."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from sagekin.errors import InputError
from sagekin.language.numbers import number_in

Test = Literal["file", "above", "below", "is", "any"]
MAX_TEXT = 1000
_FORMS = (
    'Write it as "when a file lands in inbox/, file it", "when freezer is above -10, tell me", '
    '"when door is open, ..." or "when a message arrives on alerts, ...".'
)
_SENTENCE = re.compile(
    r"(?:when(?:ever)?|if|each time|every time) (.+?)(?:,? then |[,:;] )(.+)", re.I
)
_NO_COMMA = re.compile(
    r"(?:when(?:ever)?|if) (.+?) ((?:tell|notify|alert|warn) me.*|\w+ it\b.*)", re.I
)
_TELL_FIRST = re.compile(
    r"((?:tell|notify|alert|warn) me|let me know) (?:when(?:ever)?|if) (.+)", re.I
)
_FILE = re.compile(
    r"(?:(?:an?|any|the|new) )*(\.?\w+ )?(file|document|pdf|csv|photo|image|something|anything)s?"
    r" (?:(?:land|arrive|appear|drop)s?|(?:shows?|turns?) up|(?:is|are|gets?) \w+)"
    r" (?:in|into|to) (?:(?:the|my) )?(.+?)(?: folder)?",
    re.I,
)
_LEVEL = re.compile(
    r"(.+?) ?(?:\b(?:is|goes|gets|rises|climbs|drops|falls) )?"
    r"(?:(above|over|exceeds|(?:more|higher) than|>)|below|under|(?:less|lower) than|<)"
    r" ?(\S+ ?\S*)",
    re.I,
)
_MESSAGE = re.compile(
    r"(?:an?|any) \w+ (?:arrives|comes(?: in)?) (?:on|from|at) (.+)"
    r"|(.+) (?:reports|fires|is called)",
    re.I,
)
_STATE = re.compile(r"(.+?) (?:is|becomes|turns|says|=) ['\"]?([^\s'\"]+)['\"]?", re.I)
_ONLY_TELL = re.compile(r"(?:(?:tell|notify|alert|warn) me|let me know)\W*(?:$|(?:that|to) )", re.I)
_AND_ACT = re.compile(
    r"(?:[^,;]*? (?:me|know)\W+that) .*(?:[,;.]|\band|\bthen) "
    r"(?!(?:and|the|an?|its?|that|there|they|is|has|i|my)\b)",
    re.I,
)
"""A further clause that is not plainly part of what is to be told."""
_PICTURES = ("jpg", "jpeg", "png", "heic", "webp", "gif")
_KINDS: dict[str, tuple[str, ...]] = {"photo": _PICTURES, "image": _PICTURES, "text": ("txt",)}
_KINDS |= dict.fromkeys(("file", "document", "something", "anything"), ())
_SUFFIX = re.compile(
    r"\.\w+|[^\Waeiouy]{1,4}|\w{1,2}\d\w?|apk|avi|deb|docx?|eml|epub|exe|flac|gif|heic|ics|ini|iso"
    r"|jpeg|json|log|mobi|mov|od[pst]|ogg|opus|org|py|raw|tar|tex|tiff?|toml|wav|web[mp]|ya?ml|zip"
)
"""One with its dot, one that cannot be a word, or a common one."""
UPKEEP = {"battery", "voltage", "linkquality", "lqi", "rssi", "snr", "signal"}
UPKEEP |= {"uptime", "timestamp", "seen", "version", "outage"}
"""Words in the fields that a device sends about itself, beside what it measures."""
_FILE_IT = re.compile(r"(?:file|sort|put) (?:it|them)(?: away)?\W*$", re.I)
_THE_FILE = re.compile(
    r"(?<![\w./-])(?:it|them|the (?:new )?(?:file|document|pdf|photo)"
    r"(?! (?:named |called |[\"'`]|\S*[./]\w)))(?![\w/'-]|\.\w)",
    re.I,
)
"""Not "the file log.txt", which is another, and not a word within a path."""


@dataclass(frozen=True)
class Conditional:
    """`watched` is a folder as it was written, or words of a source's name."""

    text: str
    then: str
    test: Test
    watched: str
    value: float | str = ""
    suffixes: tuple[str, ...] = ()


def parsed(text: str) -> Conditional:
    if len(text) > MAX_TEXT:
        raise InputError(f"An order has at most {MAX_TEXT:,} characters.")
    text = " ".join(text.split())
    if found := _TELL_FIRST.fullmatch(text.rstrip(".")):
        then, condition = found.groups()
    elif found := _SENTENCE.fullmatch(text) or _NO_COMMA.fullmatch(text):
        condition, then = found.groups()
    else:
        raise InputError(f"That is not a standing order. {_FORMS}")
    order = Conditional(text, then, "any", "")
    if found := _FILE.fullmatch(condition):
        suffixes = _suffixes((found[1] or found[2]).strip().lower())
        return replace(order, test="file", watched=found[3].strip("'\"`"), suffixes=suffixes)
    if re.search(r"\b(?:and|or|not|unless)\b", condition, re.I):
        raise InputError(f"An order has one plain condition, and {condition!r} is more. {_FORMS}")
    if (found := _LEVEL.fullmatch(condition)) and (level := number_in(found[3])) is not None:
        order = replace(order, test="above" if found[2] else "below", watched=found[1], value=level)
    elif found := _MESSAGE.fullmatch(condition):
        order = replace(order, watched=found[1] or found[2])
    elif found := _STATE.fullmatch(condition):
        number = number_in(found[2])
        value = found[2] if number is None else number
        order = replace(order, test="is", watched=found[1], value=value)
    if not name_words(order.watched):
        raise InputError(f"{condition!r} is not a condition that a sensor can meet. {_FORMS}")
    return order


def name_words(name: str) -> set[str]:
    """The words by which a source such as `mqtt:cellar/temperature` is recognised."""
    return set(re.findall(r"[^\W_]+", name.lower())) - {"the", "my"}


def only_tells(then: str) -> bool:
    """Whether the owner only wants to be told, so that no model is needed."""
    return bool(_ONLY_TELL.match(then)) and not _AND_ACT.match(then)


def says_file_it(then: str) -> bool:
    return bool(_FILE_IT.match(then))


def with_file_named(then: str, name: str) -> str | None:
    """The order with the name in place of "it" or "the file". None if it has no such words."""
    text, named = _THE_FILE.subn(lambda _: name, then, count=1)
    return text if named else None


def _suffixes(kind: str) -> tuple[str, ...]:
    if kind in _KINDS:
        return _KINDS[kind]
    if not _SUFFIX.fullmatch(kind):
        raise InputError(
            f'Files are told apart by their suffix. If {kind!r} is one, write ".{kind}".'
        )
    return (kind.removeprefix("."),)
