"""What `serve` needs of the agent that it runs. `Agent` is such a host, and documents each name."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Protocol

from sagekin.actions.tools.broker import Broker
from sagekin.background.orders import Order
from sagekin.background.sensors.protocol import Sense, Sensor
from sagekin.memory.ledger import Fingerprints
from sagekin.memory.recall import Recall
from sagekin.models.carriers.protocol import Carrier
from sagekin.record import Event, Record
from sagekin.record.identity.profile import Profile


class Filer(Protocol):
    """For taking in the files of a watched folder."""

    home: Path
    record: Record
    fingerprints: Fingerprints

    @property
    def workspace(self) -> Path: ...

    def orders(self) -> dict[int, Order]: ...

    def is_watched_by_law(self, folder: Path) -> bool: ...

    def may_order_read(self, path: Path) -> bool: ...

    def follow(
        self, folder: Path, changed: Sequence[Path], admits: Callable[[Path], bool]
    ) -> None: ...

    def embed_in_background(self) -> bool: ...


class Runner(Protocol):
    """For the work that takes a language model."""

    home: Path
    record: Record

    def metered(self, must_yield: Callable[[], bool]) -> Carrier: ...

    def run_errand(
        self,
        errand: Event,
        without: Collection[str],
        max_tokens: int,
        must_yield: Callable[[], bool],
    ) -> object: ...


class Host(Filer, Runner, Protocol):
    index: Recall

    @property
    def profile(self) -> Profile: ...

    @property
    def is_serving(self) -> bool: ...

    @property
    def broker(self) -> Broker | None: ...

    def sensors(self) -> dict[int, Sense]: ...

    def sensor_for(self, sense: Sense) -> Sensor: ...

    def secrets_for(self, user: str) -> dict[str, str]: ...

    def follow_zone(self) -> None: ...
