"""Looking at a mailbox or a calendar again and again, and telling what is new."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from sagekin.background.attention.observations import MAX_SOURCE, Observation
from sagekin.background.sensors.accounts import Account, RefusedError
from sagekin.background.sensors.protocol import CALENDAR, MAILBOX, Emit
from sagekin.errors import SagekinError
from sagekin.memory.library import Library
from sagekin.memory.notes import Passage
from sagekin.record import Event

if TYPE_CHECKING:
    from sagekin.memory.importers.protocol import Source

WAKE_SECONDS = 5
POLL_SECONDS = {MAILBOX: 60.0, CALENDAR: 900.0}
REFUSED_SECONDS = 3600.0
"""After a wrong password, since a server locks an account that keeps trying."""
NEWS_BEHIND, NEWS_AHEAD, MOST_NEWS, NEWS_CHARACTERS = timedelta(1), timedelta(7), 50, 400


class AccountSensor:
    def __init__(
        self,
        account: Account,
        library: Library,
        password: Callable[[], str],
        clock: Callable[[], datetime],
    ) -> None:
        self._account = account
        self._library = library
        self._password = password
        self._clock = clock
        self._refused: str | None = None
        """The password that the server last turned down."""
        self._next = 0.0

    def run(self, emit: Emit, stop: threading.Event) -> None:
        """It keeps its own pace after a failure too, however soon it is run again."""
        while not stop.wait(max(0.0, min(self._next - time.monotonic(), WAKE_SECONDS))):
            has_a_new_password = self._refused not in {None, self._password()}
            if time.monotonic() >= self._next or has_a_new_password:
                self._next, self._refused = (
                    time.monotonic() + POLL_SECONDS[self._account.kind],
                    None,
                )
                try:
                    self.look(emit)
                except RefusedError:
                    self._next, self._refused = time.monotonic() + REFUSED_SECONDS, self._password()
                    raise

    def look(self, emit: Emit = lambda seen: None) -> None:
        """Read what is new. The first look brings the past, so none of that is news."""
        name = self._account.name
        known, last = self._library.files_read(name), self._library.last_look(name)

        def tell(notes: Sequence[Event]) -> None:
            for seen in (
                list(self._news(notes))[-MOST_NEWS:] if known or (last and not last.fault) else ()
            ):
                emit(seen)

        try:
            self._library.take(name, self._fetched(known), tell)
        except SagekinError as error:
            self._library.note_look(name, str(error))
            raise

    def _fetched(self, known: set[str]) -> "Iterator[Source]":
        from sagekin.background.sensors import calendar, mailbox

        fetch = mailbox.fetched if self._account.kind == MAILBOX else calendar.fetched
        return fetch(self._account, self._password(), known, self._clock())

    def _news(self, notes: Sequence[Event]) -> Iterator[Observation]:
        """The start of each mail of the last day, and each event in the week ahead."""
        now, told = self._clock(), set[object]()
        for event in notes:
            note = event.read(Passage)
            subject = note.source if self._account.kind == MAILBOX else note.fields[:1]
            if (
                subject
                and subject not in told
                and now - NEWS_BEHIND <= event.when <= now + NEWS_AHEAD
            ):
                told.add(subject)
                text = " ".join(note.text[:NEWS_CHARACTERS].split())
                yield Observation(self._account.name[:MAX_SOURCE], text, about=event.seq)
