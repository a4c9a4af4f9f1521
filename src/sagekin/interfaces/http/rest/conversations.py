"""Routes for conversations, whose replies go on whether or not the caller stays connected."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from sagekin.errors import InputError
from sagekin.interfaces.http import transcript, uploads
from sagekin.interfaces.http.access import CHAT_OR_READ, TheAgent
from sagekin.interfaces.http.activities import TheActivities
from sagekin.interfaces.http.model_queue import Talking
from sagekin.interfaces.http.reach import InReach
from sagekin.interfaces.http.rest.common import CHAT, MAX_SEQ, OWNER, Body, Seq
from sagekin.interfaces.http.transcript import ShownTurn
from sagekin.memory.erasure import Forgetting
from sagekin.memory.notes import MAX_TEXT
from sagekin.models.meter import Presence
from sagekin.reports.conversations import Conversation
from sagekin.turn.messages import PAGE, Channel

router = APIRouter(tags=["Conversations"])
Count = Annotated[int, Query(ge=1, le=10_000)]


class NewMessage(Body):
    """Without a `conversation`, it begins one. `attached` is only text to work on.

    One that is sent again with the same `id`, as after a lost answer, is kept and answered once.
    """

    text: str
    conversation: int | None = Field(None, ge=1, le=MAX_SEQ)
    attached: str = ""
    id: str | None = Field(None, min_length=8, max_length=100)


class Title(Body):
    title: str


class Trial(Body):
    dry_run: bool = False


@dataclass(frozen=True)
class Posted:
    seq: int
    conversation: int


@dataclass(frozen=True)
class Transcript(Conversation):
    turns: list[ShownTurn]


@dataclass(frozen=True)
class Attachment:
    name: str
    text: str


@router.get("/conversations", openapi_extra=CHAT_OR_READ)
def conversations(
    agent: TheAgent, reach: InReach, query: str = "", count: Count = 50
) -> dict[Literal["conversations"], list[Conversation]]:
    """The latest first."""
    return {"conversations": agent.conversations.newest(query, count, reach.among)}


@router.get("/conversations/{seq}", openapi_extra=CHAT_OR_READ)
def one_conversation(
    seq: Seq, agent: TheAgent, reach: InReach, activities: TheActivities, count: Count = 50
) -> Transcript:
    """With its newest `count` turns."""
    underway = {each.about for each in activities.shown() if not each.is_over}
    turns, shown = agent.conversations.turns(reach.checked(seq), count), []
    for turn in turns:
        activity = activities.find("reply", turn.seq)
        is_unseen = turn is turns[-1] and not (turn.reply_seq or activity or underway)
        is_underway = str(turn.seq) in underway or (is_unseen and Presence(agent.home).is_here())
        error = activity.error if activity else ""
        shown.append(transcript.shown(turn, is_underway=is_underway, error=error))
    return Transcript(**vars(agent.conversations.get(seq)), turns=shown)


@router.post("/conversations/{seq}/rename", dependencies=OWNER, status_code=204)
def rename_conversation(seq: Seq, given: Title, agent: TheAgent) -> None:
    agent.conversations.rename(seq, given.title)


@router.post("/conversations/{seq}/forget", dependencies=OWNER)
def forget_conversation(seq: Seq, trial: Trial, agent: TheAgent) -> Forgetting:
    """Erase its messages, with everything derived from them."""
    return agent.forget(agent.conversations.messages(seq), dry_run=trial.dry_run)


@router.post("/messages", dependencies=CHAT, status_code=202)
def send(
    message: NewMessage, agent: TheAgent, reach: InReach, activities: TheActivities, talk: Talking
) -> Posted:
    """It is in the record when this returns. `/api/pulse` follows the reply."""
    talk.check_room()
    joined = message.conversation and reach.checked(message.conversation)
    last = agent.record.size
    seq = agent.post(
        message.text,
        new=True,
        via=Channel(PAGE),
        attached=message.attached,
        conversation=joined,
        id=message.id,
    )
    if seq <= last:
        return Posted(seq, reach.checked(agent.conversations.holding(seq)))
    if reach.among is not None:
        reach.among.add(joined or seq)
    activities.begin_reply(agent, seq)
    return Posted(seq, joined or seq)


@router.post("/messages/{seq}/retry", dependencies=CHAT, status_code=202)
def retry(seq: Seq, agent: TheAgent, reach: InReach, activities: TheActivities) -> Posted:
    """Answer it again. It is not stored twice, and no act is repeated."""
    conversation = reach.checked(agent.conversations.holding(seq))
    activities.begin_reply(agent, seq)
    return Posted(seq, conversation)


@router.post("/messages/{seq}/stop", dependencies=CHAT, status_code=204)
def stop(seq: Seq, reach: InReach, activities: TheActivities) -> None:
    """End its reply, and free the model. What was written is kept."""
    if (activity := activities.find("reply", seq)) and reach.has(activity.conversation):
        activity.stop()


@router.post("/attachments", dependencies=CHAT, openapi_extra=uploads.FORM)
async def read_attachments(request: Request) -> dict[Literal["attachments"], list[Attachment]]:
    """The text of each file, to send as a message's `attached`. Nothing is kept."""
    from sagekin.actions.tools.files import texts

    attachments = []
    async with uploads.received(request) as files:
        for file in files:
            try:
                text = await run_in_threadpool(partial(texts.of_source, file.source()))
                if not 0 < len(text.strip()) <= MAX_TEXT:
                    raise InputError("it is too long" if text.strip() else "it holds no text")
            except InputError as error:
                raise InputError(f"{file.label} cannot be attached: {error}.") from None
            attachments.append(Attachment(file.label, text))
    return {"attachments": attachments}
