"""Setting up what `serve` does: schedules, watched folders, sensors, orders and the inbox."""

import os
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sagekin.actions.tools import web
from sagekin.actions.tools.broker import Broker
from sagekin.background import inbox, orders, schedules
from sagekin.background.attention.attention import Rollup
from sagekin.background.errands import ORDER
from sagekin.background.inbox import Forwarding, Notice
from sagekin.background.orders import Order
from sagekin.background.schedules import Job, Scheduled
from sagekin.background.sensors.protocol import FOLDER, MAX_SENSORS, Comparison, Sense
from sagekin.errors import DeniedError, InputError
from sagekin.home.acting import Acting
from sagekin.language.times.schedules import timing
from sagekin.plugins import plugins
from sagekin.record import Draft, disk
from sagekin.record.identity.profile import zone_named
from sagekin.record.identity.vault import PLACEHOLDER
from sagekin.record.settings import active, enact, withdraw

FILE_CLOCK_LAG_NS = 10_000_000
"""The kernel dates files by a clock that moves in ticks."""
Place = str | os.PathLike[str]


class Routines(Acting):
    def schedule(
        self, when: str, text: str, *, tz: str | None = None, reminder: bool = False
    ) -> Scheduled:
        """`when` is cron or words. A `reminder` is only shown, and any other job is carried out."""
        zone = zone_named(tz) if tz else self.zone
        job = Job.of(text, when, timing(when, zone, self.record.clock()), reminder=reminder)
        with self.record.writing():
            seq = enact(self.record, job, schedules.MAX_JOBS)
            return next(each for each in self.jobs() if each.seq == seq)

    def jobs(self) -> list[Scheduled]:
        return schedules.upcoming(self.record)

    def unschedule(self, seq: int) -> None:
        withdraw(self.record, Job, seq, "schedule list")

    # Sensors

    def watch(self, folder: Place) -> int:
        """Remember its files, and each that is added or changed, while `serve` runs."""
        return enact(self.record, Sense(FOLDER, self._watchable(folder)), MAX_SENSORS)

    def _watchable(self, folder: Place) -> str:
        path = Path(folder).expanduser().resolve()
        if not path.is_dir():
            raise InputError(f"There is no folder {path}. Check the path.")
        if path.is_relative_to(self.home.resolve()):
            raise InputError(f"{path} is in the agent's own home, which is never watched.")
        return str(path)

    def is_watched_by_law(self, folder: Path) -> bool:
        """Whether only orders from chat ask for it, so that the law rules on each of its files."""
        watches = self._twins(Sense(FOLDER, str(folder))).values()
        return all(each.order and self.record.event(each.order).parents for each in watches)

    def _twins(self, sense: Sense) -> dict[int, Sense]:
        """A folder is watched once for each order that needs it, and once for the owner."""
        senses = active(self.record, Sense).items()
        return {seq: each for seq, each in senses if str(each) == str(sense)}

    def add_sensor(self, kind: str, target: str = "") -> int:
        """A sensor from a plugin, which is made from `target`."""
        if kind not in plugins("sensors"):
            known = ", ".join(plugins("sensors")) or "none"
            raise InputError(f"No package adds a sensor {kind!r}. Installed: {known}.")
        return enact(self.record, Sense(kind, target), MAX_SENSORS)

    def sensors(self) -> dict[int, Sense]:
        senses = active(self.record, Sense)
        newest = {str(each): seq for seq, each in senses.items()}
        return {seq: senses[seq] for seq in sorted(newest.values())}

    def remove_sensor(self, seq: int) -> None:
        with self.record.writing():
            withdraw(self.record, Sense, seq, "sensor list")
            for twin in self._twins(self.record.event(seq).read(Sense)):
                withdraw(self.record, Sense, twin, "sensor list")

    def sources(self) -> dict[str, int]:
        """How many observations each source has made, in the rollups of about the last day."""
        counts: Counter[str] = Counter()
        for event in self.record.last(24, Rollup.KIND):
            counts.update(event.read(Rollup).counts if event.body else {})
        return dict(sorted(counts.items()))

    def secrets_for(self, user: str) -> dict[str, str]:
        """What the home's own vault lends to a part of `serve`."""
        return self._vault.lent_to([user], [])

    def compare(self, sources: Sequence[str]) -> int:
        """Declare that these sources measure the same thing."""
        if not 2 <= len(set(sources)) <= 20:
            raise InputError("Name 2 to 20 sources, as `sagekin sensor list` spells them.")
        return enact(self.record, Comparison(tuple(sorted(set(sources)))), MAX_SENSORS)

    def comparisons(self) -> dict[int, Comparison]:
        return active(self.record, Comparison)

    def stop_comparing(self, seq: int) -> None:
        withdraw(self.record, Comparison, seq, "sensor list")

    @property
    def broker(self) -> Broker | None:
        broker = self.record.latest(Broker)
        return broker if broker and broker.host else None

    def use_broker(self, url: str | None, topics: Sequence[str] = ()) -> None:
        """Listen to these topics, and offer `mqtt_publish`. Nothing is contacted yet."""
        self.record.add(Draft(Broker() if url is None else Broker.at(url, topics), "owner"))

    # Standing orders

    def order(self, text: str, *, said: int | None = None) -> int:
        """Add a standing order. A missing folder in the workspace is made for it.

        One that was `said` in a message is forgotten with it, and reads only what the law allows.
        """
        order, parents = orders.order_in(text, self.workspace), (said,) if said else ()
        if order.test != "file":
            return enact(self.record, order, orders.MAX_ORDERS, parents=parents)
        folder = Path(order.watched)
        if said and not self.may_order_read(folder):
            raise DeniedError(
                f"The law does not let the agent read {folder} unasked. Allow that with "
                "`sagekin law allow read`, or give the order with `sagekin order add`."
            )
        if folder.is_relative_to(self.workspace.resolve()):
            with disk.explained():
                folder.mkdir(parents=True, exist_ok=True)
        watch = Sense(FOLDER, self._watchable(folder))
        order = replace(order, given_ns=time.time_ns() - FILE_CLOCK_LAG_NS)
        with self.record.writing():
            seq = enact(self.record, order, orders.MAX_ORDERS, parents=parents)
            if watch not in self._twins(watch).values():
                enact(self.record, replace(watch, order=seq), MAX_SENSORS, parents=(seq,))
        return seq

    def may_order_read(self, path: Path) -> bool:
        tool = "read_file" if path.is_file() else "list_files"
        return self.check(tool, {"path": str(path)}, asker=ORDER).verdict == "allow"

    def orders(self) -> dict[int, Order]:
        return active(self.record, Order)

    def cancel_order(self, seq: int) -> None:
        with self.record.writing():
            withdraw(self.record, Order, seq, "order list")
            for watch, sense in active(self.record, Sense).items():
                if sense.order == seq:
                    withdraw(self.record, Sense, watch, "sensor list")

    # The inbox

    def inbox(self, count: int = 20, *, seen_too: bool = False) -> list[Notice]:
        """Notifications not yet shown, each returned once. Reminders come even without `serve`."""
        now = self.record.clock()
        for job in self.jobs():
            if job.reminder and job.next <= now:
                schedules.fire(self.record, job)
        return (inbox.newest if seen_too else inbox.take_unread)(self.record, count)

    def unread(self) -> int:
        return inbox.unread_count(self.record)

    def forward_inbox(self, url: str | None) -> None:
        """Have `serve` also POST each later notification there, as JSON."""
        if url is not None:
            web.address(PLACEHOLDER.sub("secret", url))
        self.record.add(Draft(Forwarding(url), "owner"))
