"""The protocol for whatever holds a private key, and the check of what it signed."""

from typing import Protocol

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from sagekin.errors import VerificationError


class Signer(Protocol):
    @property
    def public_key(self) -> bytes:
        """The raw 32-byte Ed25519 key."""

    def sign(self, message: bytes) -> bytes: ...


class Keyring(Signer, Protocol):
    """A signer whose key another process may have replaced."""

    def follow(self, public_key: bytes) -> None:
        """Sign with this key from now on, if it is held."""


def verify_signature(public_key: bytes, signature: bytes, message: bytes, *, what: str) -> None:
    try:
        Ed25519PublicKey.from_public_bytes(public_key).verify(signature, message)
    except (InvalidSignature, ValueError):
        raise VerificationError(f"The signature on {what} is not valid.") from None
