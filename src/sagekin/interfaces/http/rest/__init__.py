"""The REST API. Its names and keys are those of the command line."""

from fastapi import APIRouter

from sagekin.interfaces.http.rest import (
    acts,
    conversations,
    experience,
    fleet,
    library,
    live,
    memory,
    routines,
    settings,
    talk,
)

router = APIRouter(prefix="/api")
for part in (
    talk,
    conversations,
    memory,
    library,
    acts,
    experience,
    routines,
    settings,
    live,
    fleet,
):
    router.include_router(part.router)
