"""A whole home as one file: a tar archive, sealed with a passphrase if the owner wishes.

A sealed file is MAGIC, a 16-byte salt, a 12-byte nonce, the AES-256-GCM ciphertext and its tag.
"""

import os
import shutil
import sqlite3
import tarfile
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from sagekin.errors import InputError
from sagekin.record import database
from sagekin.record.disk import replacing
from sagekin.record.store import Record

MAGIC = b"sagekin sealed backup 1\n"
_HEADER = len(MAGIC) + 16 + 12
_TAG = 16
_CHUNK = 1 << 20


def write(record: Record, files: Sequence[Path], target: Path, passphrase: str | None) -> None:
    """Safe while others write: SQLite makes the snapshot, and we never open its file ourselves."""
    with tempfile.TemporaryDirectory(dir=target.parent) as folder, replacing(target) as scratch:
        snapshot = Path(folder, record.path.name)
        with database.explained(snapshot), closing(sqlite3.connect(snapshot)) as copy:
            record.copy_into(copy)
        archive = Path(folder, "archive") if passphrase else scratch
        with tarfile.open(archive, "w") as tar:
            for file in (snapshot, *files):
                tar.add(file, file.name)
        if passphrase:
            _seal(archive, scratch, passphrase)


def is_sealed(source: Path) -> bool:
    with source.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def unpack(
    source: Path,
    needed: Sequence[str],
    optional: Sequence[str],
    folder: Path,
    passphrase: str | None,
) -> list[str]:
    """Take only these files, by name, so that an archive cannot write anywhere else."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        archive = source
        if is_sealed(source):
            if not passphrase:
                raise InputError(
                    f"{source} is encrypted. Put its passphrase in SAGEKIN_PASSPHRASE."
                )
            archive = Path(scratch, "archive")
            _unseal(source, archive, passphrase)
        try:
            with tarfile.open(archive, "r:") as tar:
                names = [*(name for name in optional if name in tar.getnames()), *needed]
                for name in names:
                    member = tar.getmember(name)
                    if not (member.isfile() and (content := tar.extractfile(member))):
                        raise KeyError(name)
                    with replacing(folder / name) as file, file.open("wb") as out:
                        shutil.copyfileobj(content, out)
        except (tarfile.TarError, KeyError):
            raise InputError(f"{source} is not a whole sagekin backup. Use another.") from None
    return names


def _cipher(header: bytes, passphrase: str) -> Cipher[modes.GCM]:
    salt, nonce = header[len(MAGIC) : -12], header[-12:]
    key = Scrypt(salt, length=32, n=1 << 17, r=8, p=1).derive(passphrase.encode())
    return Cipher(algorithms.AES(key), modes.GCM(nonce))


def _seal(plain: Path, sealed: Path, passphrase: str) -> None:
    header = MAGIC + os.urandom(_HEADER - len(MAGIC))
    cipher = _cipher(header, passphrase).encryptor()
    with plain.open("rb") as source, sealed.open("wb") as target:
        target.write(header)
        while chunk := source.read(_CHUNK):
            target.write(cipher.update(chunk))
        target.write(cipher.finalize() + cipher.tag)


def _unseal(sealed: Path, plain: Path, passphrase: str) -> None:
    left = sealed.stat().st_size - _HEADER - _TAG
    try:
        with sealed.open("rb") as source, plain.open("wb") as target:
            cipher = _cipher(source.read(_HEADER), passphrase).decryptor()
            while left > 0 and (chunk := source.read(min(left, _CHUNK))):
                left -= target.write(cipher.update(chunk))
            cipher.finalize_with_tag(source.read(_TAG))
    except (InvalidTag, ValueError):
        raise InputError(f"The passphrase is wrong, or {sealed} is damaged.") from None
