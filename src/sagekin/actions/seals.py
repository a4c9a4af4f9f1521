"""Signatures on the bodies of events, and the owner's key, which is apart from the agent's."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar

import msgspec

from sagekin.errors import StorageError, VerificationError
from sagekin.record import Draft, Event, Record, Signer, disk
from sagekin.record.identity.keys import FileKey
from sagekin.record.signatures import verify_signature


class Sealed(Protocol):
    KIND: ClassVar[str]
    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def signature(self) -> str: ...


_S = TypeVar("_S", bound=Sealed)


def _message(kind: str, about: str, fields: Mapping[str, object]) -> bytes:
    signed = {name: value for name, value in fields.items() if name != "signature"}
    return msgspec.json.encode(["sagekin", kind, about, signed], order="deterministic")


def seal(body: _S, about: str, signer: Signer) -> _S:
    """`about` names the log and the event, so that the signature is good nowhere else."""
    message = _message(body.KIND, about, msgspec.to_builtins(body))
    return replace(body, signature=signer.sign(message).hex())


def verify(body: Sealed | Event, about: str, public_key: bytes) -> None:
    """An event is checked as it was stored, so that later releases may add fields."""
    if isinstance(body, Event):
        kind, fields = body.kind, msgspec.json.decode(body.body or "{}")
    else:
        kind, fields = body.KIND, msgspec.to_builtins(body)
    try:
        signature = bytes.fromhex(fields.get("signature", ""))
    except ValueError:
        raise VerificationError(f"The signature on the {kind} is not valid.") from None
    verify_signature(public_key, signature, _message(kind, about, fields), what=f"the {kind}")


@dataclass(frozen=True)
class OwnerKey:
    """The first of these in a record names the key for approvals and law."""

    KIND: ClassVar[str] = "owner"
    public_key: str


class Owner:
    def __init__(self, record: Record, path: Path) -> None:
        self._record = record
        self._path = path

    @property
    def public_key(self) -> bytes:
        """Empty until the owner first signs something."""
        page = next(self._record.pages(OwnerKey.KIND), [])
        return bytes.fromhex(page[0].read(OwnerKey).public_key) if page else b""

    def signer(self) -> Signer:
        with disk.explained(), self._record.writing():
            if not self.public_key:
                key = FileKey(self._path) if self._path.exists() else FileKey.create(self._path)
                self._record.add(Draft(OwnerKey(key.public_key.hex()), "owner"))
            key = FileKey(self._path)
            if key.public_key != self.public_key:
                raise StorageError(
                    f"{self._path} is not the owner's key. Restore it from a backup."
                )
        return key
