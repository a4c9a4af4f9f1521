"""Routes that keep a page up to date: what has changed, what is under way, and what is wrong."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool

from sagekin.agent import Agent
from sagekin.fleet import membership
from sagekin.interfaces.http import markdown
from sagekin.interfaces.http.access import CHAT_OR_READ, TheAgent, Visitor
from sagekin.interfaces.http.activities import Activities, Activity, Kind, State, TheActivities
from sagekin.interfaces.http.reach import InReach
from sagekin.interfaces.http.rest.common import READ
from sagekin.memory import notes
from sagekin.memory.library import LOOKS
from sagekin.models.meter import Presence
from sagekin.record import Erasure
from sagekin.record.identity.profile import Profile
from sagekin.reports.health import Fault

HOLD_SECONDS = 1.0
"""A browser opens only six connections to a server, so no tab may keep one for long."""
LOOK_SECONDS = 0.125

router = APIRouter(tags=["Live"])


@dataclass(frozen=True)
class Underway:
    """`quiet` is the seconds since it last moved. `markdown` is a reply so far, as a tree."""

    kind: Kind
    about: str
    conversation: int | None
    state: State
    doing: str
    done: int
    total: int
    quiet: int
    markdown: markdown.Tree

    @classmethod
    def of(cls, it: Activity) -> "Underway":
        quiet, doing = int(time.monotonic() - it.moved), it.doing
        doing = "Stopping" if it.stopping.is_set() else doing
        progress = (doing, it.done, it.total, quiet, markdown.tree(it.text * it.is_shown))
        return cls(it.kind, it.about, it.conversation, it.state, *progress)


@dataclass(frozen=True)
class Pulse:
    """Whenever `stamp` changes, what was fetched may be out of date. `run` changes at a restart."""

    version: str
    stamp: str
    run: str
    name: str
    zone: str | None
    scopes: tuple[str, ...]
    is_new: bool
    in_fleet: bool
    activities: list[Underway]


def _stamp(agent: Agent, activities: Activities) -> str:
    looked = 0
    with suppress(OSError):
        looked = (agent.home / LOOKS).stat().st_mtime_ns
    is_in_use = Presence(agent.home).is_here()
    return f"{activities.run_id}.{agent.record.size}.{activities.ended}.{looked}.{is_in_use:d}"


def _version(agent: Agent, activities: Activities) -> str:
    return f"{_stamp(agent, activities)}/{sum(each.moved for each in activities.shown())}"


@router.get("/pulse", openapi_extra=CHAT_OR_READ)
async def pulse(
    agent: TheAgent, token: Visitor, reach: InReach, activities: TheActivities, after: str = ""
) -> Pulse:
    """With the last `version` as `after`, it waits for a change, but for a second at most."""

    def now() -> Pulse:
        version, record = _version(agent, activities), agent.record
        profile = record.latest(Profile)
        activities.follow_erasure(sum(each.seq for each in record.last(1, Erasure.KIND)))
        return Pulse(
            version=version,
            stamp=version.partition("/")[0],
            run=activities.run_id,
            name=(profile or Profile()).name,
            zone=(profile or Profile()).zone or None,
            scopes=token.scopes,
            is_new=not (profile or notes.count(record)),
            in_fleet=bool(membership.of(record)),
            activities=[Underway.of(a) for a in activities.shown() if reach.has(a.conversation)],
        )

    deadline = time.monotonic() + HOLD_SECONDS
    while after and time.monotonic() < deadline:
        await asyncio.sleep(LOOK_SECONDS)
        if await run_in_threadpool(_version, agent, activities) != after:
            break
    return await run_in_threadpool(now)


@router.get("/health", dependencies=READ)
def health(agent: TheAgent) -> dict[Literal["faults"], list[Fault]]:
    """What is wrong now, each with its remedy."""
    return {"faults": agent.faults()}
