"""Routes for memory, facts and the record."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from sagekin.errors import DeniedError
from sagekin.interfaces.http.access import TheAgent, needs
from sagekin.interfaces.http.rest.common import (
    CHAT,
    MAX_SEQ,
    OWNER,
    READ,
    Body,
    Seq,
    Words,
    Written,
)
from sagekin.memory.erasure import Forgetting
from sagekin.memory.facts import Fact
from sagekin.memory.recall import Hit
from sagekin.record import Event, Origin
from sagekin.record.identity.tokens import Token
from sagekin.reports.timeline import GISTS, Moment

SHOWN_CHARACTERS, SHOWN_PARENTS = 20_000, 20
_SEARCHERS = ThreadPoolExecutor(2, "recall")
"""One embeds while the other ranks. More would only fight over the interpreter."""

router = APIRouter(tags=["Memory"])


class Search(BaseModel):
    query: str
    k: int = 10
    before: str | None = None
    after: str | None = None
    source: str | None = None
    origin: Origin | None = None
    speaker: str | None = None
    deep: bool = False


class Note(Body):
    text: str
    at: str | None = None


class Correction(Body):
    value: str
    since: str | None = None


class Unwanted(Body):
    seqs: list[Annotated[int, Field(ge=1, le=MAX_SEQ)]] = Field([], max_length=10_000)
    match: str | None = None
    whole_words: bool = False
    dry_run: bool = False


@dataclass(frozen=True)
class Opened(Moment):
    """`parents` are the first of the events that it was derived from."""

    body: dict[str, Any] | None
    parents: list[Moment]


@router.get("/recall", dependencies=READ)
async def recall(
    search: Annotated[Search, Query()], agent: TheAgent
) -> dict[Literal["hits"], list[Hit]]:
    found = _SEARCHERS.submit(lambda: agent.recall(**dict(search)))
    return {"hits": await asyncio.wrap_future(found)}


@router.post("/remember", dependencies=CHAT)
def remember(note: Note, agent: TheAgent) -> Written:
    return Written(seq=agent.remember(note.text, note.at))


@router.get("/timeline", dependencies=READ)
def timeline(
    agent: TheAgent,
    query: str = "",
    kind: Annotated[list[str] | None, Query()] = None,
    before: Annotated[int | None, Query(ge=1, le=MAX_SEQ)] = None,
    count: int = 50,
) -> dict[Literal["moments"], list[Moment]]:
    """What happened, newest first. The next page is `before` the last seq."""
    return {"moments": agent.timeline(query, kinds=kind or (), before=before, count=count)}


@router.get("/events/{seq}")
def event(seq: Seq, agent: TheAgent, token: Annotated[Token, needs("read")]) -> Opened:
    """Those not in the timeline hold settings and copies of files, and are the owner's."""

    def is_shown(each: Event) -> bool:
        return each.kind in GISTS or token.covers("owner")

    if not is_shown(found := agent.record.event(seq)):
        raise DeniedError(f"An event of the kind {found.kind} takes the scope owner.")
    parents = filter(is_shown, agent.record.get(found.parents[:SHOWN_PARENTS]))
    return Opened(
        **vars(agent.moment(found, length=SHOWN_CHARACTERS)),
        body=msgspec.json.decode(found.body or "null"),
        parents=[agent.moment(each) for each in parents],
    )


@router.get("/facts", dependencies=READ)
def facts(
    agent: TheAgent, as_of: str | None = None, history: bool = False, about: str = ""
) -> dict[Literal["facts"], list[Fact]]:
    return {"facts": agent.facts(as_of, history=history, about=about)}


@router.post("/facts/{seq}/correct", dependencies=OWNER)
def correct(seq: Seq, correction: Correction, agent: TheAgent) -> Written:
    return Written(seq=agent.correct(seq, correction.value, correction.since))


@router.post("/facts/{seq}/retract", dependencies=OWNER, status_code=204)
def retract(seq: Seq, agent: TheAgent) -> None:
    """Withdraw a fact or a standing instruction. The words that it came from stay."""
    agent.retract(seq)


@router.post("/facts/{seq}/reinstate", dependencies=OWNER, status_code=204)
def reinstate(seq: Seq, agent: TheAgent) -> None:
    """Take back `retract`."""
    agent.reinstate(seq)


@router.post("/instructions", dependencies=OWNER)
def instruct(words: Words, agent: TheAgent) -> Written:
    return Written(seq=agent.instruct(words.text))


@router.get("/instructions", dependencies=READ)
def instructions(agent: TheAgent) -> dict[Literal["instructions"], dict[int, str]]:
    return {"instructions": agent.instructions()}


@router.post("/forget", dependencies=OWNER)
def forget(unwanted: Unwanted, agent: TheAgent) -> Forgetting:
    """Erase these events, or all that hold `match`, with everything derived from them."""
    return agent.forget(
        unwanted.seqs,
        match=unwanted.match,
        dry_run=unwanted.dry_run,
        whole_words=unwanted.whole_words,
    )
