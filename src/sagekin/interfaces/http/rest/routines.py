"""Routes for how the agent is doing, and for what it does while the owner is away."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import Field

from sagekin.background import inbox as notices
from sagekin.background.inbox import Notice
from sagekin.background.orders import Order
from sagekin.background.schedules import Scheduled
from sagekin.interfaces.http.access import TheAgent
from sagekin.interfaces.http.rest.common import OWNER, READ, Body, Seq, Words, Written
from sagekin.reports import briefing
from sagekin.reports.briefing import Briefing
from sagekin.reports.status import Status
from sagekin.reports.trends import Trends

router = APIRouter(tags=["Always on"])
Notices = dict[Literal["notifications"], list[Notice]]


class Job(Body):
    when: str = Field(max_length=200)
    text: str
    tz: str | None = Field(None, max_length=100)
    reminder: bool = False


class ChangedJob(Body):
    """Without a `when`, it keeps its times."""

    text: str
    when: str | None = Field(None, max_length=200)


@router.get("/status", dependencies=READ)
def status(agent: TheAgent) -> Status:
    return agent.status()


@router.get("/trends", dependencies=READ)
def trends(agent: TheAgent, days: Annotated[float, Query(gt=0, le=3660)] = 1) -> Trends:
    """Series of mode, energy, salience, trust and tokens."""
    return agent.trends(days)


@router.get("/inbox", dependencies=READ)
def inbox(agent: TheAgent, count: Annotated[int, Query(ge=1, le=200)] = 20) -> Notices:
    """The newest notifications, shown or not."""
    return {"notifications": agent.inbox(count, seen_too=True)}


@router.get("/inbox/unread", dependencies=READ)
def unread(agent: TheAgent) -> Notices:
    """The oldest 200 of those not yet shown or dismissed. They stay so."""
    return {"notifications": notices.unread(agent.record, 200)}


@router.post("/inbox/{seq}/dismiss", dependencies=OWNER, status_code=204)
def dismiss(seq: Seq, agent: TheAgent) -> None:
    notices.dismiss(agent.record, seq)


@router.get("/briefing", dependencies=READ)
def day_at_a_glance(agent: TheAgent) -> Briefing:
    """As `sagekin today` gives it, but nothing is marked as told."""
    return briefing.gather(agent.record, [each.act for each in agent.pending()])


@router.post("/inbox/take", dependencies=OWNER)
def take_unread(agent: TheAgent) -> Notices:
    """Those not yet shown, each once."""
    return {"notifications": agent.inbox()}


@router.get("/schedule", dependencies=READ)
def jobs(agent: TheAgent) -> dict[Literal["jobs"], list[Scheduled]]:
    return {"jobs": agent.jobs()}


@router.post("/schedule", dependencies=OWNER)
def schedule(job: Job, agent: TheAgent) -> Scheduled:
    return agent.schedule(job.when, job.text, tz=job.tz, reminder=job.reminder)


@router.put("/schedule/{seq}", dependencies=OWNER)
def reschedule(seq: Seq, job: ChangedJob, agent: TheAgent) -> Scheduled:
    """It gets a new seq."""
    return agent.reschedule(seq, job.text, job.when)


@router.delete("/schedule/{seq}", dependencies=OWNER, status_code=204)
def unschedule(seq: Seq, agent: TheAgent) -> None:
    agent.unschedule(seq)


@router.get("/orders", dependencies=READ)
def orders(agent: TheAgent) -> dict[Literal["orders"], dict[int, Order]]:
    return {"orders": agent.orders()}


@router.post("/orders", dependencies=OWNER)
def order(words: Words, agent: TheAgent) -> Written:
    return Written(seq=agent.order(words.text))


@router.put("/orders/{seq}", dependencies=OWNER)
def change_order(seq: Seq, words: Words, agent: TheAgent) -> Written:
    """It gets a new seq. If the new words are not understood, the old order stands."""
    with agent.record.writing():
        agent.cancel_order(seq)
        return Written(seq=agent.order(words.text))


@router.delete("/orders/{seq}", dependencies=OWNER, status_code=204)
def cancel_order(seq: Seq, agent: TheAgent) -> None:
    agent.cancel_order(seq)
