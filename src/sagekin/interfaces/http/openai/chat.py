"""Chat completions."""

import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import msgspec
from fastapi import APIRouter
from fastapi.responses import Response
from pydantic import BaseModel, Field

from sagekin.interfaces.http.access import TheAgent
from sagekin.interfaces.http.model_queue import EVENT_STREAM, Talking
from sagekin.interfaces.http.openai import exchange
from sagekin.interfaces.http.openai.exchange import (
    MAX_MESSAGES,
    MAX_TOOLS,
    Exchange,
    Function,
    Part,
)
from sagekin.interfaces.http.openai.models import MODEL
from sagekin.models.carriers.protocol import Message, ToolCall
from sagekin.turn.replies import Answer

router = APIRouter()


class Called(BaseModel):
    name: str = ""
    arguments: str = ""


class MadeCall(BaseModel):
    id: str = ""
    function: Called = Called()


class Said(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[Part] | None = None
    tool_calls: list[MadeCall] | None = None
    tool_call_id: str | None = None


class ClientTool(BaseModel):
    function: Function = Function()


class Schema(BaseModel):
    document: dict[str, Any] | None = Field(None, alias="schema")


class Format(BaseModel):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: Schema | None = None


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class Chat(BaseModel):
    """Other parameters are ignored, since decoding is greedy."""

    messages: list[Said] = Field(min_length=1, max_length=MAX_MESSAGES)
    model: str = MODEL
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    max_tokens: int | None = Field(None, ge=1, le=10**9)
    max_completion_tokens: int | None = Field(None, ge=1, le=10**9)
    n: Literal[1] | None = None
    store: bool | None = None
    response_format: Format | None = None
    tools: list[ClientTool] | None = Field(None, max_length=MAX_TOOLS)
    tool_choice: Literal["none", "auto", "required"] | ClientTool | None = None

    def exchange(self) -> Exchange:
        choice, wanted = self.tool_choice or "auto", self.response_format
        schema = wanted and wanted.json_schema and wanted.json_schema.document
        return Exchange(
            model=self.model,
            messages=list(self._messages()),
            max_tokens=self.max_completion_tokens or self.max_tokens,
            is_stored=self.store is not False,
            schema=(schema or {"type": "object"}) if wanted and wanted.type != "text" else None,
            tools=[each.function.offer() for each in self.tools or [] if each.function.name],
            choice=choice if isinstance(choice, str) else choice.function.name,
        )

    def _messages(self) -> Iterator[Message]:
        calls, beside = list[ToolCall](), ""
        for said in self.messages:
            is_last = said is self.messages[-1]
            text = exchange.text_of(said.content, is_last=is_last)
            if said.role in {"tool", "function"}:
                yield from exchange.result_of(calls, said.tool_call_id, text, beside)
                beside = ""
            elif said.role != "assistant":
                yield Message("user" if said.role == "user" else "system", text)
            elif said.tool_calls and not is_last:
                made = ((each.function, each.id) for each in said.tool_calls)
                calls = [exchange.call_of(it.name, it.arguments, id_) for it, id_ in made]
                beside = text
            else:
                yield Message("assistant", text)


@dataclass
class Completion:
    """The documents of one answer."""

    chat: Chat
    id: str = field(default_factory=lambda: f"chatcmpl-{secrets.token_hex(12)}")
    created: int = field(default_factory=lambda: int(time.time()))
    _opened: bool = False

    def whole(self, answer: Answer) -> dict[str, object]:
        calls = _calls(answer)
        said = {"role": "assistant", "content": answer.answer or (None if calls else ""), **calls}
        document = self._document("chat.completion", {"message": said}, answer)
        return document | {"usage": _usage(answer)}

    def chunks(self, item: str | Answer) -> Iterator[object]:
        kind, delta = "chat.completion.chunk", {} if self._opened else {"role": "assistant"}
        self._opened = True
        if isinstance(item, str):
            yield self._document(kind, {"delta": delta | {"content": item}})
            return
        if calls := _calls(item):
            yield self._document(kind, {"delta": delta | calls})
        yield (last := self._document(kind, {"delta": {} if calls else delta}, item))
        if self.chat.stream_options and self.chat.stream_options.include_usage:
            yield last | {"choices": [], "usage": _usage(item)}
        yield msgspec.Raw(b"[DONE]")

    def _document(self, kind: str, choice: Any, answer: Answer | None = None) -> dict[str, object]:
        finish = answer and ("stop" if answer.finish in {"stop", "waiting"} else "length")
        finish = "tool_calls" if answer and _calls(answer) else finish
        return {
            "id": self.id,
            "object": kind,
            "created": self.created,
            "model": self.chat.model,
            "choices": [{"index": 0, **choice, "logprobs": None, "finish_reason": finish}],
            **(exchange.ours(answer) if answer else {}),
        }


def _calls(answer: Answer) -> dict[str, Any]:
    calls = [
        {"index": at, "id": id_, "type": "function", "function": {"name": name, "arguments": args}}
        for at, (id_, name, args) in enumerate(exchange.calls_in(answer))
    ]
    return {"tool_calls": calls} if calls else {}


def _usage(answer: Answer) -> dict[str, object]:
    usage = answer.usage
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    }


@router.post("/chat/completions", responses=EVENT_STREAM)
async def complete(chat: Chat, agent: TheAgent, talk: Talking) -> Response:
    """Only the last message is stored. A call of one of `tools` is the client's to carry out."""
    work = partial(chat.exchange().run, agent)
    if chat.stream:
        return await talk.streamed(work, Completion(chat).chunks)
    document = Completion(chat).whole(await talk.whole(work))
    return Response(msgspec.json.encode(document), media_type="application/json")
