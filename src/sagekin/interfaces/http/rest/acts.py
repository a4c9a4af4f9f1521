"""Routes for acts, approvals and the law."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import Field

from sagekin.actions.law.lawbook import LawText
from sagekin.actions.law.rules import Stance, Terms
from sagekin.actions.tools.protocol import ToolSpec
from sagekin.interfaces.documents import ActDocument
from sagekin.interfaces.http.access import TheAgent
from sagekin.interfaces.http.activities import TheActivities
from sagekin.interfaces.http.rest.common import CHAT, OWNER, READ, Body, Seq, Written

router = APIRouter(tags=["Acts"])


class Wish(Body):
    tool: str
    args: dict[str, Any] = Field({})


class PlainRule(Body):
    stance: Stance
    what: str = Field(max_length=200)
    target: str = Field("", max_length=4096)
    terms: Terms = Terms()


class Preset(Body):
    name: Literal["cautious", "standard", "trusting"]


@dataclass(frozen=True)
class Pending(ActDocument):
    """`preview` is a diff or a list of files. `outside` are its paths beyond the workspace."""

    preview: str
    outside: list[str]


@router.post("/act", dependencies=CHAT)
def act(wish: Wish, agent: TheAgent) -> ActDocument:
    """Put one act to the gate. It has the agent's authority, whatever the token."""
    return ActDocument.of(agent.act(wish.tool, wish.args))


@router.get("/acts", dependencies=READ)
def acts(
    agent: TheAgent, count: Annotated[int, Query(ge=1, le=200)] = 20
) -> dict[Literal["acts"], list[ActDocument]]:
    return {"acts": [ActDocument.of(each) for each in agent.acts(count)]}


@router.get("/acts/{seq}", dependencies=READ)
def one_act(seq: Seq, agent: TheAgent) -> ActDocument:
    return ActDocument.of(agent.gate.act(seq))


@router.get("/pending", dependencies=OWNER)
def pending(agent: TheAgent) -> dict[Literal["pending"], list[Pending]]:
    """A preview shows files that the agent may not read, so this is the owner's."""
    return {
        "pending": [
            Pending(**vars(ActDocument.of(each.act)), preview=each.preview, outside=each.outside)
            for each in agent.pending()
        ]
    }


@router.post("/acts/{seq}/approve", dependencies=OWNER)
def approve(
    seq: Seq, agent: TheAgent, activities: TheActivities, resume: bool = False
) -> ActDocument:
    """Carry it out. Its task goes on behind with `resume`, or else at `/api/resume`."""
    done = agent.approve(seq)
    if resume and done.intent.task and done.status in {"done", "failed"}:
        activities.begin_reply(agent, done.intent.task)
    return ActDocument.of(done)


@router.post("/acts/{seq}/deny", dependencies=OWNER)
def deny(seq: Seq, agent: TheAgent) -> ActDocument:
    return ActDocument.of(agent.deny(seq))


@router.post("/acts/{seq}/undo", dependencies=OWNER)
def undo(seq: Seq, agent: TheAgent) -> ActDocument:
    return ActDocument.of(agent.undo(seq))


@router.get("/tools", dependencies=READ)
def tools(agent: TheAgent) -> dict[Literal["tools"], list[ToolSpec]]:
    return {"tools": agent.tools.specs()}


@router.get("/law", dependencies=READ)
def law(agent: TheAgent) -> LawText:
    return agent.law.show()


@router.post("/law", dependencies=OWNER)
def enact(rule: PlainRule, agent: TheAgent) -> Written:
    return Written(seq=agent.law.enact(rule.stance, rule.what, rule.target, rule.terms))


@router.put("/law/preset", dependencies=OWNER)
def use_preset(preset: Preset, agent: TheAgent) -> Written:
    return Written(seq=agent.law.use_preset(preset.name))


@router.delete("/law/{seq}", dependencies=OWNER, status_code=204)
def repeal(seq: Seq, agent: TheAgent) -> None:
    agent.law.remove(seq)
