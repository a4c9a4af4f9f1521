"""A member's keys, and the signed bytes that members send: 64 of signature, and then JSON."""

from collections.abc import Callable
from typing import Generic, TypeVar

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from sagekin.errors import InputError, SagekinError, VerificationError
from sagekin.record.signatures import verify_signature

MAX_MESSAGE = 512_000
_DOMAIN = b"sagekin-fleet/1\n"
_SIGNATURE, _KEY = 64, 32
_NONCE = bytes(12)  # Each cipher key seals one message.
B = TypeVar("B")


class DroppedError(SagekinError):
    """A message that is not acted on. Its text is the one word that it is counted under."""


class Letter(msgspec.Struct, Generic[B], frozen=True):
    """It names its subject, which holds the society's id, so it is good nowhere else."""

    sender: str
    subject: str
    body: B


class Keys:
    """They derive from the agent's root secret, so they outlive a rotation of its signing key."""

    def __init__(self, secret: Callable[[str], bytes]) -> None:
        self._signing = Ed25519PrivateKey.from_private_bytes(secret("fleet signing"))
        self._opening = X25519PrivateKey.from_private_bytes(secret("fleet sealing"))
        self.key = self._signing.public_key().public_bytes_raw().hex()
        self.box = self._opening.public_key().public_bytes_raw().hex()

    def signed(self, subject: str, body: object) -> bytes:
        try:
            text = msgspec.json.encode(Letter(self.key, subject, body))
        except (UnicodeEncodeError, RecursionError) as error:
            raise InputError(f"That cannot be sent as JSON in UTF-8: {error}.") from None
        if len(text) + _SIGNATURE > MAX_MESSAGE:
            raise InputError(f"A message between members has at most {MAX_MESSAGE:,} bytes.")
        return self._signing.sign(_DOMAIN + text) + text

    def unseal(self, sealed: bytes) -> bytes:
        try:
            shared = self._opening.exchange(X25519PublicKey.from_public_bytes(sealed[:_KEY]))
            return _cipher(shared, sealed[:_KEY], self.box).decrypt(_NONCE, sealed[_KEY:], None)
        except (InvalidTag, ValueError):
            raise DroppedError("malformed") from None


def seal(box: str, data: bytes) -> bytes:
    """So that only the member with this box can read it."""
    once = X25519PrivateKey.generate()
    public = once.public_key().public_bytes_raw()
    shared = once.exchange(X25519PublicKey.from_public_bytes(bytes.fromhex(box)))
    return public + _cipher(shared, public, box).encrypt(_NONCE, data, None)


def _cipher(shared: bytes, public: bytes, box: str) -> ChaCha20Poly1305:
    return ChaCha20Poly1305(HKDF(SHA256(), _KEY, public, _DOMAIN + box.encode()).derive(shared))


def opened(data: bytes, subject: str, kind: type[Letter[B]]) -> Letter[B]:
    """Raises DroppedError unless its sender signed it for this subject."""
    if len(data) > MAX_MESSAGE:
        raise DroppedError("oversized")
    text = data[_SIGNATURE:]
    try:
        sender = bytes.fromhex(msgspec.json.decode(text, type=Letter[msgspec.Raw]).sender)
        verify_signature(sender, data[:_SIGNATURE], _DOMAIN + text, what="a message")
    except (ValueError, RecursionError, VerificationError):
        raise DroppedError("unsigned") from None
    if (letter := parsed(text, kind)).subject != subject:
        raise DroppedError("replayed")
    return letter


def parsed(text: bytes, kind: type[B]) -> B:
    try:
        return msgspec.json.decode(text, type=kind)
    except (ValueError, RecursionError, SagekinError):
        raise DroppedError("malformed") from None
