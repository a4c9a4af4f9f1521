"""Telling the owner what went wrong, without nagging and without stopping."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

from sagekin.background import inbox
from sagekin.errors import SagekinError
from sagekin.record import Record, disk

log = logging.getLogger(__name__)

QUIET = timedelta(hours=1)


def described(error: Exception) -> str:
    return str(error) if isinstance(error, SagekinError) else f"{type(error).__name__}: {error}"


class Troubles:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._told: dict[str, datetime] = {}

    def tell(self, title: str, text: str) -> None:
        """Unless this title was told within the hour."""
        now, last = self._record.clock(), self._told.get(title)
        if last and abs(now - last) < QUIET:
            return
        self._told[title] = now
        try:
            inbox.post(self._record, title, text)
        except SagekinError:  # The disk may be what is wrong.
            log.warning("%s: %s", title, text)

    @contextmanager
    def contained(self, what: str) -> Iterator[None]:
        """Whatever goes wrong in one part of the agent's life, the others go on."""
        try:
            with disk.explained():
                yield
        except Exception as error:
            with suppress(Exception):
                self.tell(f"{what} failed", described(error))
