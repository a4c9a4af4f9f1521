"""The address of a mailbox or a calendar, and polling it. Its password is in the vault."""

import hashlib
import ipaddress
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, quote, unquote, urlsplit

from sagekin.background.attention.observations import MAX_SOURCE, Observation
from sagekin.background.sensors.protocol import CALENDAR, MAILBOX, Emit, Sense
from sagekin.errors import InputError, SagekinError
from sagekin.memory.library import Library
from sagekin.memory.notes import Passage
from sagekin.record import Event

if TYPE_CHECKING:
    from sagekin.memory.importers.protocol import Source

SECONDS, WAKE_SECONDS = 30, 5
POLL_SECONDS = {MAILBOX: 60.0, CALENDAR: 900.0}
REFUSED_SECONDS = 3600.0
"""After a wrong password, since a server locks an account that keeps trying."""
NEWS_BEHIND, NEWS_AHEAD, MOST_NEWS, NEWS_CHARACTERS = timedelta(1), timedelta(7), 50, 400
_FORMS = {
    MAILBOX: ({"imaps", "imap"}, "imaps://USER@HOST/INBOX"),
    CALENDAR: (
        {"https", "http"},
        "https://HOST/PATH.ics, with USER@ before the host if it needs one",
    ),
}


class RefusedError(SagekinError):
    """The server did not take the password."""


@dataclass(frozen=True)
class Account:
    kind: str
    url: SplitResult

    @classmethod
    def of(cls, sense: Sense) -> "Account":
        schemes, form = _FORMS[sense.kind]
        try:
            url = urlsplit(sense.target.strip().replace("webcal://", "https://", 1))
            is_valid = url.scheme in schemes and url.hostname and url.port != 0
        except ValueError:
            is_valid = False
        if not (
            is_valid
            and sense.target.strip().isprintable()
            and (url.username or sense.kind != MAILBOX)
        ):
            raise InputError(f"A {sense.kind}'s address looks like {form}.")
        if url.password:
            raise InputError("Leave the password out of the address. You will be asked for it.")
        account = cls(sense.kind, url)
        if url.scheme == "http" and url.username and not account.is_on_this_machine:
            raise InputError("A password is sent over http only to this machine. Use https.")
        return account

    @property
    def user(self) -> str:
        return unquote(self.url.username or "")

    @property
    def host(self) -> str:
        return self.url.hostname or ""

    @property
    def folder(self) -> str:
        return unquote(self.url.path).strip("/") or "INBOX"

    @property
    def is_on_this_machine(self) -> bool:
        with suppress(ValueError):
            return ipaddress.ip_address(self.host).is_loopback
        return self.host == "localhost"

    @property
    def name(self) -> str:
        """What its records cite. A calendar's own address may be all that guards it."""
        if self.kind == MAILBOX:
            return f"{MAILBOX}:{quote(self.user, '@')}@{self.host}/{quote(self.folder, ' ')}"
        return f"{CALENDAR}:{self.host}/{self._mark}"

    @property
    def secret(self) -> str:
        """The name of its password in the vault."""
        return f"{self.kind}_{self._mark}"

    @property
    def _mark(self) -> str:
        return hashlib.sha256(self.url.geturl().encode()).hexdigest()[:8]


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
