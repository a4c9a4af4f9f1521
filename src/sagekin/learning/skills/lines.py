"""The append-only JSON Lines files of a skill's folder."""

import fcntl
import io
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from sagekin.errors import InputError

MEMORY, HISTORY = ".memory", ".history"
MAX_BYTES = 1_000_000_000
Line = dict[str, Any]


def content(file: Path) -> bytes:
    """A missing file is empty."""
    if not file.exists():
        return b""
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file} is larger than the limit of {MAX_BYTES // 10**9} GB.")
    return file.read_bytes()


def numbered(data: bytes, file: Path) -> Iterator[tuple[int, Line]]:
    """Only a line feed ends a line. A blank one is passed over, but keeps its number."""
    for number, raw in enumerate(io.BytesIO(data), 1):
        try:
            if not (text := raw.decode("utf-8-sig" if number == 1 else "utf-8")).strip():
                continue
            line = _parsed(text)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{file}:{number}: This is not a whole line of JSON in UTF-8 "
                f"({getattr(error, 'msg', type(error).__name__)}). If a write was torn, remove "
                "that line. Nothing was changed."
            ) from None
        if not isinstance(line, dict):
            raise InputError(f"{file}:{number}: This is not a JSON object. Nothing was changed.")
        yield number, line


def _parsed(text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:  # It is faster, but Savante's reader takes NaN and half surrogates.
        return json.loads(text)


def read(file: Path) -> list[Line]:
    return [line for _, line in numbered(content(file), file)]


def append(file: Path, line: Mapping[str, object]) -> None:
    """Call this while `writing`. A write that fails leaves no part of the line behind."""
    text = json.dumps(line, sort_keys=True, ensure_ascii=False)
    # Savante's reader takes these three for the end of a line.
    text = re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", text)
    with file.open("a+b", buffering=0) as out:
        size = out.seek(0, os.SEEK_END)
        unended = size and os.pread(out.fileno(), 1, size - 1) != b"\n"
        data = b"\n" * bool(unended) + text.encode() + b"\n"
        try:
            while data:
                data = data[out.write(data) :]
            os.fsync(out.fileno())
        except BaseException:
            out.truncate(size)
            raise


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """One writer at a time, whichever agent it belongs to. The lock is on the folder itself."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def replace(file: Path, data: bytes) -> None:
    """Whole or not at all, and as readable as any other file of the owner's."""
    file.parent.mkdir(parents=True, exist_ok=True)
    scratch = file.with_name(f".{file.name}.{os.getpid()}.new")
    try:
        scratch.write_bytes(data)
        scratch.replace(file)
    finally:
        scratch.unlink(missing_ok=True)
