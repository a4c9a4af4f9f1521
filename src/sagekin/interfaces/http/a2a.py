"""The A2A protocol, version 1.0: the agent's card, and messages from other agents by JSON-RPC."""

import uuid
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Request
from pydantic import BaseModel

from sagekin import __version__
from sagekin.agent import Agent
from sagekin.errors import InputError, SagekinError
from sagekin.interfaces.http import failures
from sagekin.interfaces.http.access import TheAgent, needs
from sagekin.interfaces.http.failures import RefusedError
from sagekin.interfaces.http.model_queue import Talk, Talking
from sagekin.record.identity.tokens import Token
from sagekin.turn.messages import Channel

NO_TASK, UNSUPPORTED, NOT_TEXT = -32001, -32004, -32005
NO_METHOD, BAD_PARAMS, INTERNAL = -32601, -32602, -32603
_DECLINED = dict.fromkeys(["GetTask", "CancelTask"], NO_TASK)
_DECLINED |= dict.fromkeys(["SendStreamingMessage", "SubscribeToTask", "ListTasks"], UNSUPPORTED)

router = APIRouter(tags=["A2A"])


class Call(BaseModel):
    jsonrpc: Literal["2.0"]
    id: int | str
    method: str
    params: dict[str, Any] | None = None


@dataclass(frozen=True)
class Part:
    text: str | None = None


class Incoming(msgspec.Struct, rename="camel"):
    parts: list[Part]
    context_id: Annotated[str, msgspec.Meta(max_length=200)] = ""


@router.get("/.well-known/agent-card.json")
def card(request: Request, agent: TheAgent) -> dict[str, object]:
    """It needs no token, so it tells no more than the agent's name."""
    about = "Answers questions from its owner's long-term memory, and cites dated records."
    interface = {"protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
    return {
        "name": agent.profile.name,
        "description": about,
        "version": __version__,
        "supportedInterfaces": [{"url": str(request.url_for("message")), **interface}],
        "capabilities": {"streaming": False, "pushNotifications": False},
        "securitySchemes": {"token": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}},
        "securityRequirements": [{"schemes": {"token": {"list": ["peer"]}}}],
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "answer", "name": "Answer", "description": about, "tags": ["memory"]}],
    }


@router.post("/a2a")
async def message(
    call: Call, agent: TheAgent, talk: Talking, token: Annotated[Token, needs("peer")]
) -> dict[str, object]:
    """`SendMessage` is answered with a message. A peer's words never choose a tool."""
    try:
        if call.method != "SendMessage":
            code = _DECLINED.get(call.method, NO_METHOD)
            raise RefusedError(400, "This agent takes only SendMessage, and keeps no tasks.", code)
        reply = await _answer(agent, talk, token.name, _incoming(call))
    except (SagekinError, RefusedError) as error:
        code = getattr(error, "code", None) or (
            BAD_PARAMS if isinstance(error, InputError) else INTERNAL
        )
        failure = {"code": code, "message": failures.described(error)[1]}
        return {"jsonrpc": "2.0", "id": call.id, "error": failure}
    return {"jsonrpc": "2.0", "id": call.id, "result": {"message": reply}}


def _incoming(call: Call) -> Incoming:
    try:
        incoming = msgspec.convert((call.params or {}).get("message"), Incoming)
    except msgspec.ValidationError as error:
        raise InputError(f"params.message: {error}.") from None
    if any(part.text is None for part in incoming.parts):
        raise RefusedError(400, "Only text parts are understood.", NOT_TEXT)
    return incoming


async def _answer(agent: Agent, talk: Talk, peer: str, incoming: Incoming) -> dict[str, object]:
    text = "\n".join(part.text or "" for part in incoming.parts)
    context = incoming.context_id or str(uuid.uuid4())
    answer = await talk.whole(
        lambda _, gone: agent.ask(text, via=Channel("a2a", peer, context, cancelled=gone))
    )
    return {
        "messageId": str(uuid.uuid4()),
        "contextId": context,
        "role": "ROLE_AGENT",
        "parts": [{"text": answer.answer}],
        "metadata": {"seq": answer.seq, "cites": answer.cites},
    }
