"""The webhook, through which other programs report to the agent."""

from fastapi import APIRouter, Request

from sagekin.background.attention.observations import from_payload
from sagekin.errors import InputError
from sagekin.interfaces.http.access import needs
from sagekin.interfaces.http.failures import RefusedError

router = APIRouter(tags=["Sensing"], dependencies=[needs("sense")])


@router.post("/hooks/{name:path}", status_code=202)
async def report(name: str, request: Request) -> dict[str, int]:
    """The body is a number, a text or a JSON object."""
    if not (observations := from_payload(f"hook:{name}", await request.body())):
        raise InputError("The body is empty. Send a number, a text or a JSON object.")
    if not (accepted := sum(map(request.app.state.life.offer, observations))):
        raise RefusedError(429, "That source sends too fast. Try again in a second.")
    return {"accepted": accepted}
