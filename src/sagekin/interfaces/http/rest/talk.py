"""Routes for conversation, and for the reasons behind it."""

from collections.abc import Callable, Iterator
from typing import Any, Literal

import msgspec
from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import Response
from pydantic import Field

from sagekin.interfaces.cli.reasons import why_lines
from sagekin.interfaces.http.access import TheAgent
from sagekin.interfaces.http.model_queue import EVENT_STREAM, Talking
from sagekin.interfaces.http.rest.common import CHAT, OWNER, READ, Body, Seq, Written
from sagekin.reports.timeline import Spoken
from sagekin.turn.messages import REPLY_TOKENS, Channel
from sagekin.turn.replies import Answer
from sagekin.turn.speech import OnText
from sagekin.turn.switches import Switches

router = APIRouter(tags=["Talk"])


class Question(Body):
    text: str
    new: bool = False
    without: list[str] = Field([], max_length=50)
    max_tokens: int = Field(REPLY_TOKENS, ge=1, le=10**9)
    stream: bool = False


class Verdict(Body):
    good: bool
    note: str = ""


def _events(item: str | Answer) -> Iterator[object]:
    yield {"text": item} if isinstance(item, str) else {"answer": item}


@router.post("/ask", dependencies=CHAT, response_model=Answer, responses=EVENT_STREAM)
async def ask(asked: Question, agent: TheAgent, talk: Talking) -> Answer | Response:
    """With `stream`, the events are `{text}` for each piece, and then `{answer}` or `{error}`."""
    Switches.without(asked.without)
    talk.check_room()
    seq = await run_in_threadpool(agent.post, asked.text, new=asked.new)

    def work(on_text: OnText, cancelled: Callable[[], bool]) -> Answer:
        return agent.reply_to(
            seq,
            without=asked.without,
            max_tokens=asked.max_tokens,
            on_text=on_text,
            cancelled=cancelled,
        )

    return await (talk.streamed(work, _events) if asked.stream else talk.whole(work))


@router.post("/resume", dependencies=CHAT)
async def resume(agent: TheAgent, talk: Talking) -> dict[Literal["answers"], list[Answer]]:
    """Go on with the tasks whose waiting act has been approved."""
    answers = await talk.whole(lambda _, gone: agent.resume(via=Channel(cancelled=gone)))
    return {"answers": answers}


@router.get("/conversation", dependencies=READ)
def conversation(agent: TheAgent) -> dict[Literal["turns"], list[Spoken]]:
    """The turns that the next `ask` would follow."""
    return {"turns": agent.conversation()}


@router.get("/why/{seq}", dependencies=READ)
def why(seq: Seq, agent: TheAgent) -> dict[str, Any]:
    """What drove a reply, an act or a notification. `lines` puts it in words."""
    account = agent.why(seq)
    lines = list(why_lines(account, full=False))
    return {"lines": lines, **msgspec.to_builtins(account, enc_hook=str)}


@router.post("/feedback/{seq}", dependencies=OWNER)
def feedback(seq: Seq, verdict: Verdict, agent: TheAgent) -> Written:
    return Written(seq=agent.feedback(seq, verdict.good, verdict.note))
