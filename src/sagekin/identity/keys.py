"""An Ed25519 key kept in a file that only its owner can read."""

import hmac
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from sagekin.disk import write_whole
from sagekin.errors import StorageError


class FileKey:
    """A `Signer`. The file holds the 32-byte seed in hex."""

    def __init__(self, seed: bytes) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(seed)
        self.public_key = self._key.public_key().public_bytes_raw()

    @classmethod
    def create(cls, path: Path) -> "FileKey":
        seed = Ed25519PrivateKey.generate().private_bytes_raw()
        write_whole(path, f"{seed.hex()}\n".encode())
        return cls(seed)

    @classmethod
    def load(cls, path: Path) -> "FileKey":
        try:
            return cls(bytes.fromhex(path.read_text("ascii")))
        except (FileNotFoundError, ValueError):
            raise StorageError(
                f"The key {path} is missing or damaged. Copy it back from a backup of the home."
            ) from None

    def sign(self, message: bytes) -> bytes:
        return self._key.sign(message)

    def secret(self, purpose: str) -> bytes:
        """A symmetric key for one purpose, from which the signing key cannot be found."""
        return hmac.digest(self._key.private_bytes_raw(), purpose.encode(), "sha256")
