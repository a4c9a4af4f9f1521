"""Setting standing orders off: when a condition begins to hold, and when a file lands."""

import os
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from sagekin.actions.tools.files import paths
from sagekin.background import errands, file_orders, inbox
from sagekin.background.attention.allowance import Allowance
from sagekin.background.attention.observations import Observation
from sagekin.background.errands import Landed
from sagekin.background.host import Filer
from sagekin.background.orders import Crossing, Order, past_their_level
from sagekin.background.sensors.folders import is_wanted
from sagekin.background.troubles import Troubles
from sagekin.errors import ForgottenError, InputError
from sagekin.memory.notes import Note, first_from
from sagekin.record import Draft
from sagekin.turn.messages import ORDER, Errand

REARM_SECONDS = 60
"""A level must be clear of its limit for this long, so that one on the edge fires once."""
RUNS_AN_HOUR, RUNS_AT_ONCE = 60, 10


class Triggers:
    def __init__(self, agent: Filer, troubles: Troubles) -> None:
        self.orders: dict[int, Order] = {}
        self._agent = agent
        self._record = agent.record
        self._troubles = troubles
        self._clear_since: dict[tuple[int, str], float | None] = {}
        """For each order and source that has fired. None while the condition still holds."""
        self._past: set[tuple[int, str]] = set()
        """Those of them that the record has as still past their level."""
        self._runs = defaultdict[int, Allowance](
            lambda: Allowance(RUNS_AN_HOUR / 3600, RUNS_AT_ONCE)
        )
        self._landed: dict[int, dict[Path, None]] = {}
        """For each order, the files that it has yet to be given, oldest first."""
        self._importing, self._filing = threading.Lock(), threading.Lock()

    # Readings and messages

    def restore(self) -> None:
        """Not a state, which is sent as it changes: one missed meanwhile would hide the next."""
        self._past = past_their_level(self._record)
        self._clear_since = dict.fromkeys(self._past)

    def set_off_by(self, seen: Observation) -> list[int]:
        now = self._record.clock().timestamp()
        return [
            seq
            for seq, order in self.orders.items()
            if order.listens_to(seen.source)
            and self._begins(seq, order, seen, now)
            and self._may_run(seq, now, "are passed over")
        ]

    def on_report(self, seq: int, note: int, source: str, reading: str, doubt: str) -> None:
        order, report = self.orders[seq], f"{source}: {reading}"
        text = f"{order.then}\n(This is because of a report from {report})"
        errand = Errand(text=text, orders=order.then, asker=ORDER, title=order.text, doubt=doubt)
        self._queue(errand, order, (seq, note), f"{report} {doubt}".strip())
        if order.is_level:
            self._record.add(Draft(Crossing(source, True), "sensor", ORDER, parents=(seq,)))
            self._past.add((seq, source))

    def _begins(self, seq: int, order: Order, seen: Observation, now: float) -> bool:
        if order.test == "any":
            return True
        key = (seq, seen.source)
        if not order.holds_for(seen):
            if self._clear_since.get(key, now) is None:
                self._clear_since[key] = now
            if key in self._past:
                self._past.remove(key)
                self._record.add(
                    Draft(Crossing(seen.source, False), "sensor", ORDER, parents=(seq,))
                )
            return False
        since, self._clear_since[key] = self._clear_since.get(key, 0.0), None
        return since is not None and (order.test == "is" or abs(now - since) >= REARM_SECONDS)

    def _may_run(self, seq: int, now: float, or_else: str) -> bool:
        if not (granted := self._runs[seq].take(now)):
            advice = f"It runs at most {RUNS_AN_HOUR} times an hour. The rest {or_else}."
            self._troubles.tell(f"Order #{seq} is set off too often", advice)
        return granted

    # Files

    def on_files(self, folder: Path, changed: Sequence[Path]) -> None:
        """Remember each file, and give it to the orders that have not had it."""
        orders, by_law = self._agent.orders(), self._agent.is_watched_by_law(folder)
        admits = self._agent.may_order_read if by_law else lambda file: True
        with self._importing:
            self._agent.follow(folder, changed, admits)
        # An order takes a file whether or not an ignore file keeps it out of memory.
        for file in list(self._files(folder, changed)) if orders else ():
            with self._filing, suppress(FileNotFoundError, InputError):  # It may go at any moment.
                for seq, order in orders.items():
                    if order.takes(file) and str(folder) == order.watched and admits(file):
                        self._landed.setdefault(seq, {})[file] = None
        self.give_files()
        self._agent.embed_in_background()

    def give_files(self) -> None:
        """As many as each order's rate allows. The rest are kept for a later beat."""
        with self._filing:
            orders = self._agent.orders() if self._landed else {}
            for seq, files in list(self._landed.items()):
                for file in list(files) if seq in orders else ():
                    with suppress(OSError, InputError, ForgottenError):
                        if not self._give(seq, orders[seq], file):
                            break
                    del files[file]
                else:
                    del self._landed[seq]

    def _files(self, folder: Path, changed: Sequence[Path]) -> Iterator[Path]:
        """No link is followed, since whoever can drop a file here could aim one anywhere."""
        home = self._agent.home.resolve()

        def wanted(path: Path) -> bool:
            return is_wanted(path, folder) and not path.is_relative_to(home)

        found = (file for path in changed for file in paths.files_under(path, wanted))
        for file in dict.fromkeys(found):
            if wanted(file) and os.path.realpath(file) == str(file) and file.is_file():
                yield file

    def _give(self, seq: int, order: Order, file: Path) -> bool:
        """False if the file has to wait."""
        record, status, name = self._record, file.stat(), os.fsencode(file).decode(errors="replace")
        ref = f"{name} {status.st_size} {status.st_mtime_ns}"
        landed = Landed(self._agent.fingerprints.of_bytes(ref.encode()))
        was_there = status.st_ctime_ns < order.given_ns
        if was_there or errands.has_had(record, seq, landed.fingerprint):
            return True
        is_news = not (errands.has_had(record, seq, ref) or self._is_own_work(file, name))
        if is_news and not self._may_run(seq, record.clock().timestamp(), "wait their turn"):
            return False
        with record.writing():
            record.add(Draft(landed, "agent", ORDER, parents=(seq,)))
            if is_news:
                self._on_file(seq, order, name, ref)
        return True

    def _on_file(self, seq: int, order: Order, name: str, ref: str) -> None:
        notes = first_from(self._record, name)
        opening = "".join(each.read(Note).text for each in notes)
        errand = Errand(
            text=file_orders.worded(
                order.then, Path(name), opening, self._agent.workspace.resolve()
            ),
            orders=order.then,
            asker=ORDER,
            title=f"{Path(name).name}: {order.then}",
            ref=ref,
        )
        self._queue(errand, order, (seq, *(each.seq for each in notes)), f"{name} has arrived.")

    def _is_own_work(self, file: Path, name: str) -> bool:
        """Or an order that renames a file, or writes one beside it, would never end."""
        states = errands.states_written(self._record, name)
        return any(paths.has_state(file, state) for state in states)

    def _queue(self, errand: Errand, order: Order, parents: tuple[int, ...], news: str) -> None:
        with self._record.writing():
            event = errands.add(
                self._record, errand, parents, "document" if errand.ref else "owner"
            )
            if order.only_tells:
                inbox.post(self._record, order.text, news, (event.seq,))
