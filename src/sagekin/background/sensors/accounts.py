"""The address of a mailbox or a calendar. Its password is in the vault."""

import hashlib
import ipaddress
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import SplitResult, quote, unquote, urlsplit

from sagekin.background.sensors.protocol import CALENDAR, MAILBOX, Sense
from sagekin.errors import InputError, SagekinError

SECONDS = 30
"""That a server may take to answer."""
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
