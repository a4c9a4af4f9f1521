"""Secrets that tools may use and that no prompt or event may hold.

The file is a 12-byte nonce, then JSON under AES-256-GCM.
"""

import json
import os
import re
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from sagekin.errors import InputError, StorageError
from sagekin.record.disk import explained, locked, write_whole

MIN_SECRET, MAX_SECRET = 6, 32_768
"""A shorter value turns up in ordinary text, which could then not be stored."""
LONG_LINE = 16
"""A line of this length in a secret of several lines is hidden by itself too."""
_NOT_WORDS = {
    "origin",
    "effect",
    "role",
    "finish",
    "encoding",
    "changes",
    "workspace",
    "public_key",
}
PLACEHOLDER = re.compile(r"\{\{secret:(\w+)\}\}")


@dataclass(frozen=True)
class Scope:
    """Who may be given a secret. With no `hosts`, it goes wherever the law lets the tool go."""

    tools: tuple[str, ...]
    hosts: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Secret:
    value: str
    scope: Scope


class Vault:
    def __init__(self, path: Path, key: bytes) -> None:
        self._path = path
        self._key = key
        self._sealed = b""
        self._secrets: dict[str, _Secret] = {}
        self._encoded: set[bytes] = set()
        """Their spellings as they would stand in JSON. Every event is searched for these."""

    def scopes(self) -> dict[str, Scope]:
        return {name: secret.scope for name, secret in sorted(self._read().items())}

    @staticmethod
    def check(name: str, value: str) -> None:
        if not re.fullmatch(r"[A-Za-z_]\w{0,63}", name, re.A):
            raise InputError(f"{name!r} cannot name a secret. Use letters, digits and _.")
        if not MIN_SECRET <= len(value) <= MAX_SECRET or re.search("[\0\ud800-\udfff]", value):
            raise InputError(f"A secret is text of {MIN_SECRET} to {MAX_SECRET:,} characters.")

    def keep(self, name: str, value: str, scope: Scope) -> None:
        self.check(name, value)
        with self._changing() as secrets:
            secrets[name] = _Secret(value, scope)

    def swap(self, name: str, old: str, new: str, scope: Scope) -> bool:
        """Replace a value unless another process has. An empty one stands for no secret."""
        with self._changing() as secrets:
            if old != (secrets[name].value if name in secrets else ""):
                return False
            secrets.pop(name, None)
            if new:
                secrets[name] = _Secret(new, scope)
            return True

    def drop(self, name: str) -> None:
        with self._changing() as secrets:
            if not secrets.pop(name, None):
                raise InputError(f"There is no secret {name}. `sagekin vault list` shows them.")

    def lent_to(self, names: Sequence[str], hosts: Sequence[str]) -> dict[str, str]:
        """The values for a tool that goes by any of these `names`, as it reaches these hosts."""
        return {
            name: secret.value
            for name, secret in self._read().items()
            if set(names) & set(secret.scope.tools)
            and (not secret.scope.hosts or (hosts and set(hosts) <= set(secret.scope.hosts)))
        }

    def redact(self, value: Any) -> Any:
        """Text, or JSON values, with each secret replaced by its placeholder."""
        return rewritten(value, self._redactor(), keys=True)

    def censor(self, body: bytes) -> bytes:
        """As `redact`, for an event's encoded body, whose own structure must stay readable."""
        if self._sealed == b"" and not os.access(self._path, os.F_OK):  # Asked for each event.
            return body
        self._read()
        if not any(each in body for each in self._encoded):
            return body
        fields = msgspec.json.decode(body)
        if "signature" in fields:  # It was made from arguments that were redacted already.
            return body
        return msgspec.json.encode(rewritten(fields, self._redactor(), keys=False))

    def _redactor(self) -> Callable[[str], str]:
        if not (spellings := _spellings(self._read())):
            return str
        pattern = re.compile("|".join(map(re.escape, sorted(spellings, key=len, reverse=True))))
        return lambda text: pattern.sub(lambda found: spellings[found[0]], text)

    def _read(self) -> dict[str, _Secret]:
        with explained():
            sealed = self._path.read_bytes() if os.access(self._path, os.F_OK) else b""
        if sealed != self._sealed:
            try:
                plain = (
                    AESGCM(self._key).decrypt(sealed[:12], sealed[12:], None) if sealed else "{}"
                )
            except (InvalidTag, ValueError):
                raise StorageError(
                    f"The vault {self._path} is damaged. Copy it back from a backup, or delete it "
                    "and set the secrets again."
                ) from None
            self._secrets = msgspec.json.decode(plain, type=dict[str, _Secret])
            self._encoded = {msgspec.json.encode(each)[1:-1] for each in _spellings(self._secrets)}
            self._sealed = sealed
        return self._secrets

    @contextmanager
    def _changing(self) -> Iterator[dict[str, _Secret]]:
        with explained(), locked(self._path.with_suffix(".lock")):
            secrets = dict(self._read())
            yield secrets
            nonce = os.urandom(12)
            sealed = AESGCM(self._key).encrypt(nonce, msgspec.json.encode(secrets), None)
            write_whole(self._path, nonce + sealed)


def _spellings(secrets: dict[str, _Secret]) -> dict[str, str]:
    """The forms in which programs and servers commonly echo a value."""
    return {
        spelling: f"{{{{secret:{name}}}}}"
        for name, secret in secrets.items()
        for spelling in (
            secret.value,
            *(line for line in secret.value.splitlines() if len(line) >= LONG_LINE),
            quote(secret.value),
            quote(secret.value, safe=""),
            quote_plus(secret.value),
            json.dumps(secret.value)[1:-1],
            secret.value.encode().hex(),
            b64encode(secret.value.encode()).decode()[: len(secret.value) * 4 // 3],
        )
    }


def rewritten(value: Any, rewrite: Callable[[str], str], *, keys: bool) -> Any:
    """JSON values with their strings rewritten. Without `keys`, it is one of our own bodies."""
    if isinstance(value, str):
        return rewrite(value)
    if isinstance(value, list | tuple):
        return [rewritten(item, rewrite, keys=keys) for item in value]
    if isinstance(value, dict) and keys:
        return {rewrite(key): rewritten(item, rewrite, keys=True) for key, item in value.items()}
    if isinstance(value, dict):
        return {
            key: item if key in _NOT_WORDS else rewritten(item, rewrite, keys=key == "args")
            for key, item in value.items()
        }
    return value
