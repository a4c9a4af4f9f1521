"""Standing orders, such as "when a file lands in inbox/, file it", and what sets one off."""

import os
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

from sagekin.actions.gateway import Gateway
from sagekin.actions.tools.files import paths
from sagekin.actions.tools.protocol import Place
from sagekin.background.attention.observations import Observation
from sagekin.background.sensors.registry import SensorRegistry
from sagekin.errors import DeniedError, InputError
from sagekin.language import conditionals
from sagekin.language.conditionals import UPKEEP, Test, name_words
from sagekin.record import Record, disk
from sagekin.record.home import Home
from sagekin.record.settings import active, enact, withdraw
from sagekin.turn.messages import ORDER

MAX_ORDERS = 200
FILE_CLOCK_LAG_NS = 10_000_000
"""The kernel dates files by a clock that moves in ticks."""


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


def order_in(text: str, workspace: Path) -> Order:
    """A relative folder starts in the workspace."""
    order = Order(**vars(conditionals.parsed(text)))
    if order.test != "file":
        return order
    return replace(order, watched=str(paths.resolved(order.watched, Place(workspace))))


class StandingOrders:
    def __init__(self, home: Home, sensors: SensorRegistry, gateway: Gateway) -> None:
        self._record = home.record
        self._workspace = home.workspace
        self._sensors = sensors
        self._gateway = gateway

    def all(self) -> dict[int, Order]:
        return active(self._record, Order)

    def is_order(self, message: str) -> bool:
        """Whether a chat message is plainly an order about files. Others read like questions."""
        try:
            order = order_in(message, self._workspace())
        except InputError:
            return False
        is_folder = os.path.isdir(order.watched)  # noqa: PTH112
        return order.test == "file" and "?" not in message and (is_folder or "/," in message)

    def add(self, text: str, said: int | None, builds_on: tuple[int, ...] = ()) -> int:
        """`said` is the message that gave it, if one did. `builds_on` lent it other words."""
        order, parents = order_in(text, self._workspace()), (said, *builds_on) if said else ()
        if order.test != "file":
            return enact(self._record, order, MAX_ORDERS, parents=parents)
        folder = Path(order.watched)
        if said and not self.may_read(folder):
            raise DeniedError(
                f"The law does not let the agent read {folder} unasked. Allow that with "
                "`sagekin law allow read`, or give the order with `sagekin order add`."
            )
        if folder.is_relative_to(self._workspace().resolve()):
            with disk.explained():
                folder.mkdir(parents=True, exist_ok=True)
        order = replace(order, given_ns=time.time_ns() - FILE_CLOCK_LAG_NS)
        with self._record.writing():
            seq = enact(self._record, order, MAX_ORDERS, parents=parents)
            self._sensors.watch_for(seq, folder)
        return seq

    def understood(self, seq: int) -> str:
        return self._record.event(seq).read(Order).understood

    def cancel(self, seq: int) -> None:
        with self._record.writing():
            withdraw(self._record, Order, seq, "order list")
            self._sensors.stop_watching_for(seq)

    def may_read(self, path: Path) -> bool:
        tool = "read_file" if path.is_file() else "list_files"
        intent = self._gateway.intent(tool, {"path": str(path)}, ORDER, tainted=False)
        return self._gateway.governed().gate.check(intent).verdict == "allow"
