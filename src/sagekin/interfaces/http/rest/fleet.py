"""The route for the census."""

from typing import Any, Literal

import msgspec
from fastapi import APIRouter

from sagekin.fleet import membership
from sagekin.interfaces.http.access import TheAgent
from sagekin.interfaces.http.rest.common import READ

router = APIRouter(tags=["Fleet"])


@router.get("/fleet", dependencies=READ)
def census(agent: TheAgent) -> dict[Literal["census"], dict[str, Any] | None]:
    """As `fleet census` gives it, or null for an agent in no society."""
    if not membership.of(agent.record):
        return {"census": None}
    from sagekin.fleet.fleet import Fleet

    with Fleet(agent) as fleet:
        return {"census": msgspec.to_builtins(fleet.census())}
