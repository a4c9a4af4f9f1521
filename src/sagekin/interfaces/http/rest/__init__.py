"""The REST API. Its names and keys are those of the command line."""

from fastapi import APIRouter

from sagekin.interfaces.http.rest import acts, experience, fleet, memory, routines, talk

router = APIRouter(prefix="/api")
for part in (talk, memory, acts, experience, routines, fleet):
    router.include_router(part.router)
