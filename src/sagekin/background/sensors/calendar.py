"""Fetching a calendar from its address, as one iCalendar file."""

import io
import re
import time
from collections.abc import Collection, Iterator
from datetime import datetime
from functools import partial

import httpx

from sagekin import network
from sagekin.background.sensors.accounts import SECONDS, Account, RefusedError
from sagekin.errors import SagekinError
from sagekin.memory.importers.calendars import MAX_BYTES
from sagekin.memory.importers.protocol import Source

LONGEST_SECONDS = 300
_LIMITS = f"{MAX_BYTES // 10**6} MB or {LONGEST_SECONDS} s"
_STAMP = re.compile(rb"^DTSTAMP[;:].*\n", re.M)
"""Some servers renew it at each request, which would make every look a change."""


def fetched(
    account: Account, password: str, known: Collection[str], now: datetime
) -> Iterator[Source]:
    """A redirect is followed, but the password goes only to the host that it is for."""
    url = account.url._replace(netloc=account.url.netloc.rpartition("@")[2]).geturl()
    auth, where = (
        (account.user, password) if account.user else None,
        f"The calendar at {account.host}",
    )
    data, deadline = bytearray(), time.monotonic() + LONGEST_SECONDS
    try:
        with (
            network.client(timeout=SECONDS, trust_env=not account.is_on_this_machine) as http,
            http.stream("GET", url, auth=auth, follow_redirects=True) as response,
        ):
            if response.status_code in {401, 403}:
                raise RefusedError(
                    f"{where} did not take the user and password. Add it again to give others."
                )
            if not response.is_success:
                raise SagekinError(f"{where} answered {response.status_code}. Check its address.")
            for block in response.iter_bytes():
                data += block
                if len(data) > MAX_BYTES or time.monotonic() > deadline:
                    raise SagekinError(f"{where} is past the limit of {_LIMITS}.")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise SagekinError(f"{where} cannot be reached ({error}).") from None
    if b"BEGIN:VCALENDAR" not in data[:1000].upper():
        raise SagekinError(f"{where} is not iCalendar. Use the address that exports it.")
    whole = _STAMP.sub(b"", bytes(data))
    yield Source(f"{account.name}/calendar.ics", len(whole), now, partial(io.BytesIO, whole))
