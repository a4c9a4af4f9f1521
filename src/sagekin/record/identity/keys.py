"""An Ed25519 key kept in a file that only its owner can read."""

import hmac
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from sagekin.errors import StorageError
from sagekin.record.disk import locked, write_whole


class FileKey:
    """A `Keyring`. The file's first line is the root of its symmetric secrets, in hex.

    The next is the signing key's seed. A third is there only while the key is being rotated.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._root, self._key, *_ = self._read()

    @classmethod
    def create(cls, path: Path) -> "FileKey":
        _write(path, os.urandom(32), Ed25519PrivateKey.generate())
        return cls(path)

    def _read(self) -> tuple[bytes, Ed25519PrivateKey, list[Ed25519PrivateKey]]:
        try:
            root, *seeds = map(bytes.fromhex, self._path.read_text("ascii").split())
            first, *rest = map(Ed25519PrivateKey.from_private_bytes, seeds)
        except (FileNotFoundError, ValueError):
            raise StorageError(
                f"The key {self._path} is missing or damaged. Copy it back from a backup of the "
                "home."
            ) from None
        return root, first, rest

    @property
    def public_key(self) -> bytes:
        return _public(self._key)

    def sign(self, message: bytes) -> bytes:
        return self._key.sign(message)

    def secret(self, purpose: str) -> bytes:
        """A symmetric key for one purpose. It outlives a rotation."""
        return hmac.digest(self._root, purpose.encode(), "sha256")

    def follow(self, public_key: bytes) -> None:
        if public_key != self.public_key:
            _, first, rest = self._read()
            held = {_public(key): key for key in (first, *rest)}
            self._key = held.get(public_key, self._key)

    @contextmanager
    def successor(self) -> Iterator[bytes]:
        """Hold a new key beside the old while the block hands over, so a crash loses neither."""
        new = Ed25519PrivateKey.generate()
        with locked(self._path.with_suffix(".lock")):
            _, first, rest = self._read()
            _write(self._path, self._root, first, *rest, new)
            yield _public(new)
            _write(self._path, self._root, new)


def _public(key: Ed25519PrivateKey) -> bytes:
    return key.public_key().public_bytes_raw()


def _write(path: Path, root: bytes, *keys: Ed25519PrivateKey) -> None:
    lines = [root, *(key.private_bytes_raw() for key in keys)]
    write_whole(path, "".join(f"{line.hex()}\n" for line in lines).encode())
