"""Calls to a warden: one line of JSON each way, over a Unix socket that says who is calling."""

import inspect
import socket
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar, cast, get_type_hints

import msgspec

from sagekin import errors
from sagekin.errors import InputError, SagekinError, WardenError

MAX_LINE = 32 << 20
SECONDS = 900
_T = TypeVar("_T")


@dataclass(frozen=True)
class Question:
    method: str
    args: list[Any]


@dataclass(frozen=True)
class Reply:
    value: Any = None
    error: str | None = None
    message: str = ""


def peer_uid(connection: socket.socket) -> int:
    if not hasattr(socket, "SO_PEERCRED"):
        raise InputError("A warden needs Linux, whose sockets say who is at the other end.")
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return int(struct.unpack("iII", credentials)[1])


def _value_in(line: bytes) -> Any:
    try:
        reply = msgspec.json.decode(line, type=Reply)
    except (ValueError, RecursionError) as error:
        raise ConnectionError(error) from None
    if reply.error:
        kind = vars(errors).get(reply.error)
        raise (kind if isinstance(kind, type) else SagekinError)(reply.message or reply.error)
    return reply.value


class Line:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.uid: int | None = None
        """The warden's user, once it has answered."""

    def call(self, method: str, *args: object) -> Any:
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(SECONDS)
                connection.connect(str(self.path))
                self.uid = peer_uid(connection)
                connection.sendall(msgspec.json.encode(Question(method, list(args))) + b"\n")
                with connection.makefile("rb") as lines:
                    return _value_in(lines.readline())
        except OSError as error:
            raise WardenError(
                f"The warden at {self.path} is not answering ({error}). Nothing acts until "
                "`sagekin warden serve` runs there."
            ) from None

    def to(self, part: str, kind: type[_T]) -> _T:
        """The warden's own `kind`, whose methods are called there."""
        return cast("_T", _Remote(self, part, kind))


@dataclass(frozen=True)
class _Remote(Generic[_T]):
    line: Line
    part: str
    kind: type[_T]

    def __getattr__(self, name: str) -> Any:
        method = getattr(self.kind, name)

        def call(*args: object, **named: object) -> Any:
            bound = inspect.signature(method).bind(None, *args, **named)
            bound.apply_defaults()
            value = self.line.call(f"{self.part}.{name}", *bound.args[1:])
            return msgspec.json.decode(
                msgspec.json.encode(value), type=get_type_hints(method)["return"]
            )

        return call
