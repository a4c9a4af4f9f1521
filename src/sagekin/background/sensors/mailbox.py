"""Fetching new mail over IMAP. The folder is opened read-only, so nothing is marked as read."""

import imaplib
import io
import ssl
from collections.abc import Collection, Iterator
from datetime import datetime
from functools import partial

import imap_tools

from sagekin.background.sensors.accounts import SECONDS, Account, RefusedError
from sagekin.errors import SagekinError
from sagekin.memory.importers.mail import MAX_MESSAGE_BYTES
from sagekin.memory.importers.protocol import Source

MOST_AT_FIRST = 2000
"""Of the newest mails. An export of the mailbox brings the rest far sooner."""


def fetched(
    account: Account, password: str, known: Collection[str], now: datetime
) -> Iterator[Source]:
    try:
        with _signed_in(account, password) as box:
            box.folder.set(account.folder, readonly=True)
            validity = box.client.response("UIDVALIDITY")[1][-1] or b"0"
            under = f"{account.name}/{int(validity)}/"
            read = (
                each.removeprefix(under).removesuffix(".eml")
                for each in known
                if each.startswith(under)
            )
            last = max(map(int, read), default=0)
            new = sorted(uid for uid in map(int, box.uids(f"UID {last + 1}:*")) if uid > last)
            for uid in new if last else new[-MOST_AT_FIRST:]:
                _, parts = box.client.uid(
                    "fetch", str(uid), f"(BODY.PEEK[]<0.{MAX_MESSAGE_BYTES + 1}>)"
                )
                for data in (part[1] for part in parts if isinstance(part, tuple)):
                    yield Source(f"{under}{uid}.eml", len(data), now, partial(io.BytesIO, data))
    except imap_tools.MailboxFolderSelectError:
        raise SagekinError(
            f"{account.host} has no folder {account.folder} for {account.user}."
        ) from None
    except ssl.SSLCertVerificationError as error:
        raise SagekinError(
            f"The certificate of {account.host} is not trusted ({error.verify_message}), so the "
            "password was not sent. If the server is your own, set SSL_CERT_FILE to a file that "
            "holds its certificate."
        ) from None
    except (OSError, ValueError, imaplib.IMAP4.error, imap_tools.ImapToolsError) as error:
        is_plain = isinstance(error, ssl.SSLError) and error.reason == "WRONG_VERSION_NUMBER"
        cause = "that port does not begin with TLS; try imap://" if is_plain else error
        raise SagekinError(f"The mailbox at {account.host} cannot be read ({cause}).") from None


def _signed_in(account: Account, password: str) -> imap_tools.BaseMailBox:
    """Only on this machine may the password go without TLS."""
    host, port, tls = account.host, account.url.port, ssl.create_default_context()
    box: imap_tools.BaseMailBox
    if account.url.scheme == "imaps":
        box = imap_tools.MailBox(host, port or 993, SECONDS, ssl_context=tls)
    elif account.is_on_this_machine:
        box = imap_tools.MailBoxUnencrypted(host, port or 143, SECONDS)
    else:
        box = imap_tools.MailBoxStartTls(host, port or 143, SECONDS, tls)
    try:
        sign_in = box.login if (account.user + password).isascii() else box.login_utf8
        return sign_in(account.user, password, initial_folder=None)
    except imaplib.IMAP4.abort:
        raise
    except (imap_tools.MailboxLoginError, imaplib.IMAP4.error):
        box.client.shutdown()
        raise RefusedError(
            f"{host} did not take the password for {account.user}. Many providers need an app "
            "password. Add the mailbox again to give another."
        ) from None
