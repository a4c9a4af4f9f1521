"""Which conversations a token may see.

One that may chat but not read sees only those that it has begun since the server started.
"""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from sagekin.interfaces.http.access import Visitor
from sagekin.interfaces.http.failures import RefusedError


@dataclass(frozen=True)
class Reach:
    among: set[int] | None
    """None stands for all."""

    def has(self, conversation: int | None) -> bool:
        return self.among is None or conversation in self.among

    def checked(self, conversation: int | None) -> int:
        if conversation is None or not self.has(conversation):
            raise RefusedError(404, "There is no such conversation, or this token may not read it.")
        return conversation


async def _reach(request: Request, token: Visitor) -> Reach:
    return Reach(None if token.covers("read") else request.app.state.begun[token])


InReach = Annotated[Reach, Depends(_reach)]
