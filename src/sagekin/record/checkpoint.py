"""A signed tree head, written as a C2SP checkpoint in a signed note."""

import hashlib
from base64 import b64decode, b64encode
from dataclasses import dataclass
from datetime import datetime

from sagekin.errors import InputError, VerificationError
from sagekin.record.signatures import Signer, verify_signature

_ED25519, _COSIGNATURE = b"\x01", b"\x04"


def log_name(first_key: bytes) -> str:
    return f"sagekin/{hashlib.sha256(first_key).hexdigest()[:32]}"


def key_id(name: str, public_key: bytes) -> bytes:
    return hashlib.sha256(name.encode() + b"\n" + _ED25519 + public_key).digest()[:4]


def _text(name: str, size: int, root: bytes) -> str:
    return f"{name}\n{size}\n{b64encode(root).decode()}\n"


@dataclass(frozen=True)
class Checkpoint:
    """The root over a log's first `size` events. `str()` gives the note."""

    name: str
    size: int
    root: bytes
    signature: bytes
    """The four-byte key id, then the Ed25519 signature."""

    @classmethod
    def sign(cls, name: str, size: int, root: bytes, signer: Signer) -> "Checkpoint":
        signature = signer.sign(_text(name, size, root).encode())
        return cls(name, size, root, key_id(name, signer.public_key) + signature)

    @classmethod
    def parse(cls, note: str) -> "Checkpoint":
        """Read a note. Signatures by anyone but the log itself are passed over."""
        try:
            name, size, root, *rest = (line.strip() for line in note.strip().splitlines())
            signature = next(line.split()[2] for line in rest if line.startswith(f"— {name} "))
            if not (name.isprintable() and 0 <= int(size) < 1 << 63):
                raise ValueError(name)
            return cls(name, int(size), b64decode(root, validate=True), b64decode(signature))
        except (ValueError, StopIteration):
            raise InputError(
                "That is not a checkpoint. Save one with `sagekin checkpoint > FILE`."
            ) from None

    @property
    def text(self) -> str:
        """The part of the note that is signed."""
        return _text(self.name, self.size, self.root)

    def verify(self, public_key: bytes) -> None:
        what = f"the head of the first {self.size} events"
        if self.signature[:4] != key_id(self.name, public_key):
            raise VerificationError(f"Another key signed {what}.")
        verify_signature(public_key, self.signature[4:], self.text.encode(), what=what)

    def __str__(self) -> str:
        signature = b64encode(self.signature).decode()
        return f"{self.text}\n— {self.name} {signature}\n"


def cosignature(checkpoint: Checkpoint, name: str, signer: Signer, time: datetime) -> str:
    """A witness's line for the end of the note."""
    now = int(time.timestamp())
    key = hashlib.sha256(f"{name}\n".encode() + _COSIGNATURE + signer.public_key).digest()
    signature = signer.sign(f"cosignature/v1\ntime {now}\n{checkpoint.text}".encode())
    return f"— {name} {b64encode(key[:4] + now.to_bytes(8) + signature).decode()}"
