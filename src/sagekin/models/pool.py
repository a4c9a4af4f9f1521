"""The language models that an agent has chosen, each opened when it is first needed."""

import logging
import shutil
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from typing import TYPE_CHECKING

from sagekin.errors import InputError, ModelError
from sagekin.models import keys
from sagekin.models.carriers.choice import ModelChoice, StrongerChoice
from sagekin.models.carriers.protocol import Carrier
from sagekin.models.carriers.quirks import SERVERS
from sagekin.models.meter import Metered
from sagekin.models.watch import Watch
from sagekin.record import Draft, disk
from sagekin.record.home import Home
from sagekin.record.layout import PREFIXES

if TYPE_CHECKING:
    from sagekin.models.carriers.builds import Build

log = logging.getLogger(__name__)


class ModelPool:
    def __init__(self, home: Home, stand_in: Carrier | None) -> None:
        """A `stand_in` takes the place of the chosen model."""
        self._record = home.record
        self._home = home
        self._prefixes = home.path / PREFIXES
        self._watches = defaultdict[ModelChoice, Watch](Watch)
        self._stand_in = stand_in
        self._retired: list[Carrier] = []
        self._opened: dict[str, tuple[ModelChoice, Carrier]] = {}

    def chosen(self) -> ModelChoice:
        return self._record.latest(ModelChoice) or ModelChoice()

    def stronger(self) -> ModelChoice | None:
        choice = self._record.latest(StrongerChoice)
        return choice if choice and choice.spec else None

    def choose(self, choice: ModelChoice, key: str | None = None) -> None:
        if key:
            if not choice.server:
                raise InputError("Only a server that is given by its address takes a key.")
            keys.keep(self._home.vault, choice.server, key)
            self._retire(choice.KIND)
        self._watches.pop(choice, None)
        self._record.add(Draft(choice, "owner"))

    def fault(self) -> str:
        """Why the chosen model cannot answer, or why its last call failed. Nothing is loaded."""
        choice = self.chosen()
        is_served = not self._stand_in and (choice.server or choice.scheme == "ollama")
        ping = getattr(self.carrier(), "ping", str) if is_served else str
        return self._watches[choice].fault(ping, is_near=not choice.is_elsewhere)

    def carrier(self) -> Carrier:
        return self._stand_in or self._open(self.chosen())

    def opened(self) -> Carrier | None:
        """The chosen model's carrier, if anything has needed it yet."""
        choice, carrier = self._opened.get(ModelChoice.KIND, (None, None))
        return carrier if choice == self.chosen() else None

    def metered(
        self,
        must_yield: Callable[[], bool] | None = None,
        *,
        stronger: bool = False,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Carrier:
        choice = self.stronger() if stronger else None
        watch = self._watches[choice or self.chosen()]
        self._warn_once(choice or self.chosen())
        try:
            carrier = self._open(choice) if choice else self.carrier()
        except ModelError as error:
            watch.note(str(error))
            raise
        return Metered(carrier, self._record, must_yield, cancelled, watch.note)

    def clear_caches(self) -> None:
        """Saved KV caches and a loaded engine both hold text that may have been forgotten."""
        if self._prefixes.exists():
            stop_engines()
            shutil.rmtree(self._prefixes, ignore_errors=True)

    def close(self) -> None:
        for carrier in [*self._retired, *(carrier for _, carrier in self._opened.values())]:
            carrier.close()

    def _retire(self, kind: str) -> None:
        """Another thread may be in the middle of a reply from it, so it is not closed yet."""
        if held := self._opened.pop(kind, None):
            self._retired.append(held[1])

    def _warn_once(self, choice: ModelChoice) -> None:
        if self._stand_in or not choice.warning:
            return
        told = self._home.path / SERVERS / f"told-{sha256(choice.spec.encode()).hexdigest()[:24]}"
        if not told.exists():
            log.warning(choice.warning)
            with suppress(OSError):
                told.parent.mkdir(exist_ok=True)
                told.touch()

    def _open(self, choice: ModelChoice) -> Carrier:
        if (held := self._opened.get(choice.KIND)) and held[0] != choice:
            self._retire(choice.KIND)
        if choice.KIND not in self._opened:
            with disk.explained():
                self._opened[choice.KIND] = (choice, choice.open(self._prefixes, self._home))
        return self._opened[choice.KIND][1]


def engine_build() -> "Build":
    from sagekin.models.carriers import builds

    return builds.chosen()


def use_engine(program: str) -> "Build":
    from sagekin.models.carriers import builds

    with disk.explained():
        builds.choose(program)
    stop_engines()
    return builds.chosen()


def stop_engines() -> int:
    from sagekin.models.carriers.engine import Engine

    running = len(Engine.running())
    for engine in Engine.known():
        engine.stop()
    return running
