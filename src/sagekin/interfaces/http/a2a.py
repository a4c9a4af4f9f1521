"""The A2A protocol, version 1.0: the agent's card, and messages from other agents by JSON-RPC."""

import uuid
from enum import IntEnum
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field, StrictInt, ValidationError
from pydantic.alias_generators import to_camel

from sagekin import __version__
from sagekin.agent import Agent
from sagekin.errors import InputError, SagekinError
from sagekin.interfaces.http import failures
from sagekin.interfaces.http.access import TheAgent, needs
from sagekin.interfaces.http.failures import RefusedError
from sagekin.interfaces.http.model_queue import Talk, Talking
from sagekin.record.identity.tokens import Token
from sagekin.turn.messages import Channel

VERSION = "1.0"
NO_METHOD, BAD_PARAMS, INTERNAL = -32601, -32602, -32603
PAGE_SIZE = 50


class Fault(IntEnum):
    """The errors that A2A adds to JSON-RPC's, under its names for them."""

    TASK_NOT_FOUND = -32001
    PUSH_NOTIFICATION_NOT_SUPPORTED = -32003
    UNSUPPORTED_OPERATION = -32004
    CONTENT_TYPE_NOT_SUPPORTED = -32005
    VERSION_NOT_SUPPORTED = -32009


_WORDS = {
    Fault.TASK_NOT_FOUND: "This agent answers with messages, and keeps no tasks.",
    Fault.PUSH_NOTIFICATION_NOT_SUPPORTED: "This agent sends no push notifications.",
    Fault.UNSUPPORTED_OPERATION: "This agent does not stream, and has no extended card.",
    Fault.CONTENT_TYPE_NOT_SUPPORTED: "This agent takes and gives only text.",
    Fault.VERSION_NOT_SUPPORTED: f"This agent speaks only A2A {VERSION}.",
}
_DECLINED = dict.fromkeys(
    ["SendStreamingMessage", "SubscribeToTask", "GetExtendedAgentCard"], Fault.UNSUPPORTED_OPERATION
) | dict.fromkeys(
    [f"{verb}TaskPushNotificationConfig" for verb in ("Create", "Get", "Delete")]
    + ["ListTaskPushNotificationConfigs"],
    Fault.PUSH_NOTIFICATION_NOT_SUPPORTED,
)

router = APIRouter(tags=["A2A"])


class Call(BaseModel):
    jsonrpc: Literal["2.0"]
    id: StrictInt | str
    method: str
    params: dict[str, Any] | None = None


class _Params(BaseModel):
    """Protobuf's JSON allows a field under either spelling of its name, and null for none."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)


class _Part(_Params):
    text: str | None = None


class _Message(_Params):
    message_id: str = Field(min_length=1)
    role: Literal["ROLE_USER", 1] = "ROLE_USER"
    parts: list[_Part] = Field(min_length=1)
    context_id: str | None = Field(None, max_length=200)
    task_id: str | None = None


class _Configuration(_Params):
    accepted_output_modes: list[str] | None = None
    task_push_notification_config: dict[str, Any] | None = None


class _Sending(_Params):
    message: _Message
    configuration: _Configuration | None = None


class _Task(_Params):
    id: str = Field(min_length=1)


_P = TypeVar("_P", bound=_Params)


@router.get("/.well-known/agent-card.json")
def card(request: Request, agent: TheAgent) -> dict[str, object]:
    """It needs no token, so it tells no more than the agent's name."""
    about = "Answers questions from its owner's long-term memory, and cites dated records."
    interface = {"protocolBinding": "JSONRPC", "protocolVersion": VERSION}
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
    call: Call,
    request: Request,
    agent: TheAgent,
    talk: Talking,
    token: Annotated[Token, needs("peer")],
) -> dict[str, object]:
    """`SendMessage` is answered with a message. A peer's words never choose a tool."""
    result: dict[str, object]
    try:
        _check_version(request, call.method)
        if call.method == "SendMessage":
            result = {"message": await _answer(agent, talk, token.name, _incoming(call))}
        elif call.method == "ListTasks":
            result = {"tasks": [], "nextPageToken": "", "pageSize": PAGE_SIZE, "totalSize": 0}
        else:
            raise _declined(call)
    except (SagekinError, RefusedError) as error:
        return {"jsonrpc": "2.0", "id": call.id, "error": _failure(error)}
    return {"jsonrpc": "2.0", "id": call.id, "result": result}


def _refusal(fault: Fault) -> RefusedError:
    return RefusedError(400, _WORDS[fault], fault)


def _failure(error: Exception) -> dict[str, object]:
    code = getattr(error, "code", None) or (
        BAD_PARAMS if isinstance(error, InputError) else INTERNAL
    )
    failure: dict[str, object] = {"code": int(code), "message": failures.described(error)[1]}
    if isinstance(code, Fault):
        kind = "type.googleapis.com/google.rpc.ErrorInfo"
        failure["data"] = [{"@type": kind, "reason": code.name, "domain": "a2a-protocol.org"}]
    return failure


def _check_version(request: Request, method: str) -> None:
    """No version stands for 0.3, unless the method has a name that 0.3 lacks."""
    stated = request.headers.get("A2A-Version") or request.query_params.get("A2A-Version")
    version = stated or ("0.3" if "/" in method else VERSION)
    if version.split(".")[:2] != VERSION.split("."):
        raise _refusal(Fault.VERSION_NOT_SUPPORTED)


def _declined(call: Call) -> RefusedError:
    if call.method in {"GetTask", "CancelTask"}:
        _read(call, _Task)
        return _refusal(Fault.TASK_NOT_FOUND)
    if call.method in _DECLINED:
        return _refusal(_DECLINED[call.method])
    return RefusedError(400, "A2A has no such method. Use SendMessage.", NO_METHOD)


def _read(call: Call, kind: type[_P]) -> _P:
    try:
        return kind.model_validate(call.params or {})
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"params.{'.'.join(map(str, fault['loc']))}: {fault['msg']}.") from None


def _incoming(call: Call) -> _Message:
    sending = _read(call, _Sending)
    wishes = sending.configuration or _Configuration()
    modes = {mode.partition(";")[0].strip().lower() for mode in wishes.accepted_output_modes or ()}
    if sending.message.task_id:
        raise _refusal(Fault.TASK_NOT_FOUND)
    if wishes.task_push_notification_config:
        raise _refusal(Fault.PUSH_NOTIFICATION_NOT_SUPPORTED)
    takes_text = not modes or modes & {"text", "text/plain", "text/*", "*/*"}
    if not takes_text or any(part.text is None for part in sending.message.parts):
        raise _refusal(Fault.CONTENT_TYPE_NOT_SUPPORTED)
    return sending.message


async def _answer(agent: Agent, talk: Talk, peer: str, incoming: _Message) -> dict[str, object]:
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
