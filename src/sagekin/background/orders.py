"""Standing orders, such as "when a file lands in inbox/, file it", and what sets one off."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

from sagekin.actions.tools import paths
from sagekin.actions.tools.protocol import Place
from sagekin.background.attention.observations import Observation
from sagekin.errors import InputError
from sagekin.language import conditionals
from sagekin.language.conditionals import UPKEEP, Test, name_words
from sagekin.record import Record

MAX_ORDERS = 200


@dataclass(frozen=True)
class Order:
    """`watched` is a folder for a `file` order, and otherwise words of a source's name."""

    KIND: ClassVar[str] = "order"
    text: str
    then: str
    test: Test
    watched: str
    value: float | str = ""
    suffixes: tuple[str, ...] = ()
    given_ns: int = field(default=0, compare=False)
    """By the file system's clock. A file that was there before is left alone."""

    @property
    def only_tells(self) -> bool:
        return conditionals.only_tells(self.then)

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
        named, last = name_words(self.watched), name_words(source.rpartition("/")[2])
        if self.is_level and last & UPKEEP and not named & UPKEEP:
            return False
        return self.test != "file" and named <= name_words(source)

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
    order = Order(**vars(conditionals.parsed(text)))
    if order.test != "file":
        return order
    return replace(order, watched=str(paths.resolved(order.watched, Place(workspace))))
