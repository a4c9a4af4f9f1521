"""The model names that a client chooses among."""

from fastapi import APIRouter

from sagekin.interfaces.http.access import TheAgent
from sagekin.interfaces.http.failures import RefusedError

MODEL, PLAIN, INCOGNITO = NAMES = ("sagekin", "sagekin-plain", "sagekin-incognito")

router = APIRouter()


@router.get("/models")
def models(agent: TheAgent) -> dict[str, object]:
    return {"object": "list", "data": [model(name, agent) for name in NAMES]}


@router.get("/models/{name}")
def model(name: str, agent: TheAgent) -> dict[str, object]:
    if name not in NAMES:
        raise RefusedError(404, f"The models are {', '.join(NAMES)}.", "model_not_found")
    born = int(agent.record.event(1).when.timestamp())
    return {"id": name, "object": "model", "created": born, "owned_by": "sagekin"}
