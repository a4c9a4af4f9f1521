"""The sensors that the owner has set up, and which of them measure the same thing."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sagekin.actions.tools.broker import Broker
from sagekin.background.sensors.protocol import FOLDER, MAX_SENSORS, Comparison, Sense
from sagekin.errors import InputError
from sagekin.plugins import plugins
from sagekin.record import Draft
from sagekin.record.home import Home, PathLike
from sagekin.record.settings import active, enact, withdraw

MAX_COMPARED = 20
_LISTING = "sensor list"


class SensorRegistry:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._record = home.record

    def all(self) -> dict[int, Sense]:
        senses = active(self._record, Sense)
        newest = {str(each): seq for seq, each in senses.items()}
        return {seq: senses[seq] for seq in sorted(newest.values())}

    def add_plugin(self, kind: str, target: str) -> int:
        if kind not in plugins("sensors"):
            known = ", ".join(plugins("sensors")) or "none"
            raise InputError(f"No package adds a sensor {kind!r}. Installed: {known}.")
        return enact(self._record, Sense(kind, target), MAX_SENSORS)

    def remove(self, seq: int) -> None:
        with self._record.writing():
            withdraw(self._record, Sense, seq, _LISTING)
            for twin in self._twins(self._record.event(seq).read(Sense)):
                withdraw(self._record, Sense, twin, _LISTING)

    # Folders

    def watch(self, folder: PathLike) -> int:
        return enact(self._record, self._of_folder(folder), MAX_SENSORS)

    def watch_for(self, order: int, folder: Path) -> None:
        """Unless the owner watches it anyway."""
        watch = self._of_folder(folder)
        if watch not in self._twins(watch).values():
            enact(self._record, replace(watch, order=order), MAX_SENSORS, parents=(order,))

    def stop_watching_for(self, order: int) -> None:
        for seq, sense in active(self._record, Sense).items():
            if sense.order == order:
                withdraw(self._record, Sense, seq, _LISTING)

    def is_watched_by_law(self, folder: Path) -> bool:
        watches = self._twins(Sense(FOLDER, str(folder))).values()
        return all(each.order and self._record.event(each.order).parents for each in watches)

    def _of_folder(self, folder: PathLike) -> Sense:
        path = Path(folder).expanduser().resolve()
        if not path.is_dir():
            raise InputError(f"There is no folder {path}. Check the path.")
        if self._home.contains(path):
            raise InputError(f"{path} is in the agent's own home, which is never watched.")
        return Sense(FOLDER, str(path))

    def _twins(self, sense: Sense) -> dict[int, Sense]:
        """A folder is watched once for each order that needs it, and once for the owner."""
        senses = active(self._record, Sense).items()
        return {seq: each for seq, each in senses if str(each) == str(sense)}

    # Comparisons

    def compare(self, sources: Sequence[str]) -> int:
        if not 2 <= len(set(sources)) <= MAX_COMPARED:
            raise InputError(
                f"Name 2 to {MAX_COMPARED} sources, as `sagekin sensor list` spells them."
            )
        return enact(self._record, Comparison(tuple(sorted(set(sources)))), MAX_SENSORS)

    def comparisons(self) -> dict[int, Comparison]:
        return active(self._record, Comparison)

    def stop_comparing(self, seq: int) -> None:
        withdraw(self._record, Comparison, seq, _LISTING)

    # MQTT

    def broker(self) -> Broker | None:
        broker = self._record.latest(Broker)
        return broker if broker and broker.host else None

    def use_broker(self, url: str | None, topics: Sequence[str]) -> None:
        self._record.add(Draft(Broker() if url is None else Broker.at(url, topics), "owner"))
