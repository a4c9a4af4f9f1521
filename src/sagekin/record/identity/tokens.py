"""Tokens that let programs in over HTTP, each for some scopes, until it is revoked."""

import hashlib
import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

from sagekin.errors import InputError
from sagekin.record import Record
from sagekin.record.settings import active, enact, withdraw

OWNER = "owner"
SCOPES = {
    "chat": "speak, remember and ask for acts, as the owner",
    "read": "read memory, acts and all that was learned",
    "sense": "report to a webhook",
    "peer": "send A2A messages, as another agent",
    OWNER: "all of those, and approve, correct, forget and change the law",
}
MAX_TOKENS = 100


@dataclass(frozen=True)
class Token:
    """Only the hash of its secret is kept."""

    KIND: ClassVar[str] = "token"
    name: str
    scopes: tuple[str, ...]
    digest: str = ""

    def covers(self, scope: str) -> bool:
        return scope in self.scopes or OWNER in self.scopes


class Tokens:
    def __init__(self, record: Record) -> None:
        self._record = record

    def all(self) -> dict[int, Token]:
        return active(self._record, Token)

    def issue(self, name: str, scopes: Collection[str] = ("chat",)) -> str:
        """Returns the secret, which cannot be had again."""
        wanted = {scope.strip().lower() for scope in scopes}
        if not re.fullmatch(r"\w[\w .-]{0,39}", name):
            raise InputError(f"{name[:60]!r} cannot name a token. Use up to 40 letters and digits.")
        if not wanted or wanted - SCOPES.keys():
            raise InputError(f"A token's scopes are some of {', '.join(SCOPES)}.")
        secret = f"sgk_{secrets.token_urlsafe(32)}"
        with self._record.writing():
            if any(token.name == name for token in self.all().values()):
                raise InputError(f"There is a token {name} already. Revoke it, or name another.")
            enact(self._record, Token(name, tuple(sorted(wanted)), _digest(secret)), MAX_TOKENS)
        return secret

    def revoke(self, name: str) -> None:
        if not (seqs := [seq for seq, token in self.all().items() if token.name == name]):
            raise InputError(f"There is no token {name[:60]!r}. `sagekin token list` shows them.")
        withdraw(self._record, Token, seqs[0], "token list")

    def find(self, secret: str) -> Token | None:
        digest = _digest(secret)
        return next((token for token in self.all().values() if token.digest == digest), None)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
