"""Standing orders, such as "when a file lands in inbox/, file it", and what sets one off."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Literal

from sagekin.actions.tools import paths
from sagekin.actions.tools.protocol import Place
from sagekin.background.attention.observations import Observation, number_in
from sagekin.errors import InputError
from sagekin.record import Record

MAX_ORDERS = 200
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
_UPKEEP = {"battery", "voltage", "linkquality", "lqi", "rssi", "snr", "signal"}
_UPKEEP |= {"uptime", "timestamp", "seen", "version", "outage"}
"""Words in the fields that a device sends about itself, beside what it measures."""


@dataclass(frozen=True)
class Order:
    """`watched` is a folder for a `file` order, and otherwise words of a source's name."""

    KIND: ClassVar[str] = "order"
    text: str
    then: str
    test: Literal["file", "above", "below", "is", "any"]
    watched: str
    value: float | str = ""
    suffixes: tuple[str, ...] = ()
    given_ns: int = field(default=0, compare=False)
    """By the file system's clock. A file that was there before is left alone."""

    @property
    def only_tells(self) -> bool:
        return bool(_ONLY_TELL.match(self.then)) and not _AND_ACT.match(self.then)

    @property
    def is_level(self) -> bool:
        return self.test in {"above", "below"}

    @property
    def understood(self) -> str:
        if self.test == "file":
            kind = f"{'/'.join(self.suffixes)} file".lstrip()
            return f"when a {kind} lands in {self.watched}: {self.then}"
        value = self.value if isinstance(self.value, str) else f"{self.value:g}"
        test = {"any": "reports", "is": f"is {value}"}.get(self.test, f"is {self.test} {value}")
        return f"when a source with {self.watched!r} in its name {test}: {self.then}"

    def takes(self, file: Path) -> bool:
        """Not a file in a folder below, which may be where the order puts them."""
        suited = not self.suffixes or file.suffix[1:].lower() in self.suffixes
        return self.test == "file" and str(file.parent) == self.watched and suited

    def listens_to(self, source: str) -> bool:
        """A level is not that of a device's battery or radio, unless the order speaks of one."""
        named, last = _words(self.watched), _words(source.rpartition("/")[2])
        if self.is_level and last & _UPKEEP and not named & _UPKEEP:
            return False
        return self.test != "file" and named <= _words(source)

    def holds_for(self, seen: Observation) -> bool:
        if self.test in {"any", "is"}:
            return self.test == "any" or str(seen.value).lower() == str(self.value).lower()
        if isinstance(seen.value, str) or isinstance(self.value, str):
            return False
        return seen.value > self.value if self.test == "above" else seen.value < self.value


@dataclass(frozen=True)
class Crossing:
    """A source set its parent, an order on a level, off by going `past` it, or has come back."""

    KIND: ClassVar[str] = "crossing"
    source: str
    past: bool


def past_their_level(record: Record) -> set[tuple[int, str]]:
    """Each order and source that has fired, and has not been clear since."""
    events = (event for page in record.pages(Crossing.KIND) for event in page if event.body)
    crossings = ((event.parents[0], event.read(Crossing)) for event in events)
    last = {(order, each.source): each.past for order, each in crossings}
    return {key for key, past in last.items() if past}


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.lower())) - {"the", "my"}


def _suffixes(kind: str) -> tuple[str, ...]:
    if kind in _KINDS:
        return _KINDS[kind]
    if not _SUFFIX.fullmatch(kind):
        raise InputError(
            f'Files are told apart by their suffix. If {kind!r} is one, write ".{kind}".'
        )
    return (kind.removeprefix("."),)


def is_spoken(text: str, workspace: Path) -> bool:
    """Whether a chat message is plainly an order about files. Others read too like questions."""
    try:
        order = order_in(text, workspace)
    except InputError:
        return False
    is_folder = os.path.isdir(order.watched)  # noqa: PTH112
    return order.test == "file" and "?" not in text and (is_folder or "/," in text)


def order_in(text: str, workspace: Path) -> Order:
    """A relative folder starts in the workspace."""
    if len(text) > MAX_TEXT:
        raise InputError(f"An order has at most {MAX_TEXT:,} characters.")
    text = " ".join(text.split())
    if found := _TELL_FIRST.fullmatch(text.rstrip(".")):
        then, condition = found.groups()
    elif found := _SENTENCE.fullmatch(text) or _NO_COMMA.fullmatch(text):
        condition, then = found.groups()
    else:
        raise InputError(f"That is not a standing order. {_FORMS}")
    order = Order(text, then, "any", "")
    if found := _FILE.fullmatch(condition):
        suffixes = _suffixes((found[1] or found[2]).strip().lower())
        folder = paths.resolved(found[3].strip("'\"`"), Place(workspace))
        return replace(order, test="file", watched=str(folder), suffixes=suffixes)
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
    if not _words(order.watched):
        raise InputError(f"{condition!r} is not a condition that a sensor can meet. {_FORMS}")
    return order
