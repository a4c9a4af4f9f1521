"""What the routes share: the scopes, the number of an event, and the path of a folder."""

import pathlib
from contextlib import suppress
from typing import Annotated

from fastapi import Path
from pydantic import BaseModel, ConfigDict

from sagekin.errors import InputError
from sagekin.interfaces.http.access import needs

CHAT, READ, OWNER = [needs("chat")], [needs("read")], [needs("owner")]
MAX_SEQ = 2**53
Seq = Annotated[int, Path(ge=1, le=MAX_SEQ)]


class Body(BaseModel):
    """A misspelt key is refused, since ignoring `dry-run` would erase for real."""

    model_config = ConfigDict(extra="forbid")


class Words(Body):
    text: str


class Written(BaseModel):
    seq: int


def folder_at(text: str) -> pathlib.Path:
    """A path on the server, which has no folder of the caller's for a relative one to start in."""
    with suppress(RuntimeError, OSError, ValueError):
        if (path := pathlib.Path(text.strip()).expanduser()).is_absolute():
            path.is_dir()
            return path.resolve()
    raise InputError(f"{text[:200]!r} is not a whole path, such as ~/Documents.")
