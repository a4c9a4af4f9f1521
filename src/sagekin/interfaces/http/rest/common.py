"""What the routes share: the scopes, and the number of an event."""

from typing import Annotated

from fastapi import Path
from pydantic import BaseModel, ConfigDict

from sagekin.interfaces.http.access import needs

CHAT, READ, OWNER = [needs("chat")], [needs("read")], [needs("owner")]
MAX_SEQ = 2**53
Seq = Annotated[int, Path(ge=1, le=MAX_SEQ)]


class Body(BaseModel):
    """A misspelt key is refused, since ignoring `dry-run` would erase for real."""

    model_config = ConfigDict(extra="forbid")


class Written(BaseModel):
    seq: int
