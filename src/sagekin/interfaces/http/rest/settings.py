"""Routes for the owner's settings: the profile, the model, tokens and a backup."""

import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse
from pydantic import Field

from sagekin.interfaces.http.access import TheAgent
from sagekin.interfaces.http.activities import Activity, TheActivities
from sagekin.interfaces.http.rest.common import OWNER, Body, folder_at
from sagekin.models import shortlist, weights
from sagekin.models.carriers.protocol import Message
from sagekin.record import disk
from sagekin.record.identity.tokens import SCOPES

_BYTES = "application/octet-stream"

router = APIRouter(tags=["Settings"], dependencies=OWNER)


class Changes(Body):
    """What is left out stays as it is. `wait` is in seconds."""

    name: str | None = None
    persona: str | None = None
    workspace: str | None = Field(None, max_length=4096)
    zone: str | None = Field(None, max_length=100)
    wait: int | None = None


class ChosenModel(Body):
    """As for `sagekin model use`. A server's `key` goes into the vault."""

    spec: str = Field(max_length=4096, pattern=r"^[^\x00]*$")
    name: str | None = Field(None, max_length=200)
    context: int | None = None
    key: str | None = None


class NewToken(Body):
    name: str
    scopes: list[str] = Field(["chat"], max_length=len(SCOPES))


class Backup(Body):
    passphrase: str | None = Field(None, max_length=1000)


@dataclass(frozen=True)
class Settings:
    """`holds_home` warns that the workspace takes in the whole of the owner's home folder."""

    name: str
    persona: str
    workspace: str
    holds_home: bool
    zone: str
    wait: int


@dataclass(frozen=True)
class Suggested:
    spec: str
    gigabytes: float
    good_for: str
    verdict: str
    is_here: bool


@dataclass(frozen=True)
class ModelState:
    """`is_here` is false for one still to be downloaded. `error` is from the last `/load`."""

    spec: str
    name: str | None
    context: int | None
    is_here: bool
    is_elsewhere: bool
    is_tried: bool
    error: str
    suggested: list[Suggested]


@dataclass(frozen=True)
class Issued:
    name: str
    scopes: tuple[str, ...]


@router.get("/settings")
def settings(agent: TheAgent) -> Settings:
    profile, workspace = agent.profile, agent.workspace
    holds_home = Path.home().resolve().is_relative_to(workspace)
    zone = profile.zone or ""
    return Settings(profile.name, profile.persona, str(workspace), holds_home, zone, agent.wait)


@router.patch("/settings")
def change_settings(changes: Changes, agent: TheAgent) -> Settings:
    workspace = folder_at(changes.workspace) if changes.workspace else None
    with agent.record.writing():
        if changes.wait not in {None, agent.wait}:
            agent.set_wait(changes.wait or 0)
        agent.set_profile(
            name=changes.name,
            persona=changes.persona,
            workspace=workspace,
            zone=changes.zone,
        )
    return settings(agent)


@router.get("/model")
def model_state(agent: TheAgent, activities: TheActivities) -> ModelState:
    choice = agent.model
    tried = activities.find("model", choice)
    suggested = [
        Suggested(it.spec, it.gigabytes, it.good_for, fit.verdict, bool(weights.on_disk(it.spec)))
        for fit in shortlist.for_this_machine()
        for it in [fit.model]
    ]
    is_faulty = any(fault.part == "model" for fault in agent.faults())
    is_tried = bool(tried and tried.state == "done" and not is_faulty)
    is_here = choice.scheme != "embedded" or bool(weights.on_disk(choice.spec))
    return ModelState(
        *(choice.spec, choice.name, choice.context, is_here, choice.is_elsewhere),
        *(is_tried, tried.error if tried else "", suggested),
    )


@router.put("/model")
def use_model(chosen: ChosenModel, agent: TheAgent, activities: TheActivities) -> ModelState:
    """Nothing is fetched or contacted until it is needed, or `/api/model/load` is called."""
    agent.use_model(chosen.spec, name=chosen.name or None, context=chosen.context, key=chosen.key)
    return model_state(agent, activities)


@router.post("/model/load", status_code=202)
def load_model(agent: TheAgent, activities: TheActivities) -> None:
    """Download and start the model, and have it write a word. `/api/pulse` follows that."""
    activity = Activity("model", str(agent.model), doing="Trying the model")

    def work() -> None:
        agent.warm_up()
        if agent.model.server or agent.model.scheme == "ollama":
            agent.probe_model()
        agent.complete([Message("user", "Hello")], 1, cancelled=activity.stopping.is_set)
        agent.prepare_in_background()

    activities.begin(activity, work)


@router.post("/model/stop", status_code=204)
def stop_loading(activities: TheActivities) -> None:
    """End what `/api/model/load` began. A download resumes where it stopped."""
    for activity in (each for each in activities.shown() if each.kind == "model"):
        activity.stop()


@router.get("/tokens")
def tokens(agent: TheAgent) -> dict[Literal["tokens"], list[Issued]]:
    return {"tokens": [Issued(each.name, each.scopes) for each in agent.tokens.all().values()]}


@router.post("/tokens")
def issue_token(new: NewToken, agent: TheAgent) -> dict[Literal["token"], str]:
    """Its secret cannot be had again."""
    return {"token": agent.tokens.issue(new.name.strip(), new.scopes)}


@router.delete("/tokens/{name}", status_code=204)
def revoke_token(name: str, agent: TheAgent) -> None:
    agent.tokens.revoke(name)


@router.post("/tickets")
async def ticket(request: Request) -> dict[Literal["ticket"], str]:
    """It stands for the caller's token in one request, within ten minutes."""
    return {"ticket": request.app.state.tickets.issue(request.state.secret)}


@router.post("/sign-in")
async def sign_in(request: Request) -> dict[Literal["token"], str]:
    """With a ticket as its bearer, this gives the token that the ticket stands for."""
    return {"token": request.state.secret}


@router.post(
    "/backup", response_class=StreamingResponse, responses={200: {"content": {_BYTES: {}}}}
)
def backup(wanted: Backup, agent: TheAgent) -> StreamingResponse:
    """The whole agent as one file, its private key included. A passphrase encrypts it."""
    name = f"sagekin-{agent.record.clock():%Y-%m-%d}.backup"
    with disk.explained():
        scratch = Path(tempfile.mkdtemp())
    try:
        agent.backup(scratch / name, wanted.passphrase, known_as=f"{name}, which was downloaded")
        file = (scratch / name).open("rb")
    finally:
        shutil.rmtree(scratch)  # The open file outlasts its name, and no broken request leaves it.
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(_chunks(file), headers=headers, media_type=_BYTES)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(lambda: file.read(1 << 20), b"")
