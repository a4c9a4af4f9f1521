"""Routes for what the agent has learned: skills, procedures, hypotheses and trust."""

from typing import Literal

from fastapi import APIRouter

from sagekin.agent import Agent
from sagekin.errors import InputError
from sagekin.interfaces.documents import ActDocument
from sagekin.interfaces.http.access import TheAgent
from sagekin.interfaces.http.rest.common import OWNER, READ, Body, Seq
from sagekin.learning.hypotheses import Weighed
from sagekin.learning.procedures.repertoire import LearnedProcedure
from sagekin.learning.skills.progress import Progress
from sagekin.learning.trust import Reputation
from sagekin.reports.learned import Lesson

router = APIRouter(tags=["Learning"])


class ShownEdit(Body):
    """The diff that the owner saw. If another is on offer by now, nothing happens."""

    diff: str


# Generated clients know the schema by this name.
class Known(LearnedProcedure):
    """A procedure with its runs. `retired` says why, and is empty for one in use."""


@router.get("/skills", dependencies=READ)
def skills(agent: TheAgent) -> dict[Literal["skills"], list[Progress]]:
    return {"skills": agent.skill_progress()}


@router.post("/skills/{name}/approve", dependencies=OWNER, status_code=204)
def approve_edit(name: str, agent: TheAgent, shown: ShownEdit | None = None) -> None:
    agent.skills.approve(_added(agent, name), shown=shown.diff if shown else None)


@router.post("/skills/{name}/reject", dependencies=OWNER, status_code=204)
def reject_edit(name: str, agent: TheAgent, shown: ShownEdit | None = None) -> None:
    agent.skills.reject(_added(agent, name), shown=shown.diff if shown else None)


def _added(agent: Agent, name: str) -> str:
    """The command line takes any folder for a skill, and a client may not."""
    if name not in {each.name for each in agent.skills.entries().values()}:
        raise InputError(f"There is no skill {name[:100]!r}.")
    return name


@router.get("/learned", dependencies=READ)
def learned(agent: TheAgent, days: float = 7) -> dict[Literal["learned"], list[Lesson]]:
    """What it has learned in the last few days, in plain words."""
    return {"learned": agent.learned(days)}


@router.delete("/learned/{seq}", dependencies=OWNER, status_code=204)
def unlearn(seq: Seq, agent: TheAgent) -> None:
    agent.unlearn(seq)


@router.get("/procedures", dependencies=READ)
def procedures(agent: TheAgent) -> dict[Literal["procedures"], list[Known]]:
    return {"procedures": [Known(**vars(each)) for each in agent.procedures()]}


@router.delete("/procedures/{seq}", dependencies=OWNER, status_code=204)
def remove_procedure(seq: Seq, agent: TheAgent) -> None:
    agent.remove_procedure(seq)


@router.get("/hypotheses", dependencies=READ)
def hypotheses(agent: TheAgent) -> dict[Literal["hypotheses"], list[Weighed]]:
    return {"hypotheses": agent.hypotheses()}


@router.post("/hypotheses/{seq}/test", dependencies=OWNER)
def experiment(seq: Seq, agent: TheAgent) -> ActDocument:
    """Put its experiment to the gate."""
    return ActDocument.of(agent.experiment(seq))


@router.get("/trust", dependencies=READ)
def trust(agent: TheAgent) -> dict[Literal["trust"], list[Reputation]]:
    return {"trust": agent.trust()}
