"""OpenAI's chat API, through which any of its clients gets a model with memory."""

import secrets
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
from fastapi import APIRouter
from fastapi.responses import Response
from pydantic import BaseModel, Field

from sagekin.errors import InputError
from sagekin.interfaces.http.access import TheAgent, needs
from sagekin.interfaces.http.failures import RefusedError
from sagekin.interfaces.http.model_queue import EVENT_STREAM, Talking
from sagekin.models.carriers.protocol import Message
from sagekin.turn.messages import REPLY_TOKENS, Channel
from sagekin.turn.replies import Answer
from sagekin.turn.speech import OnText

MODEL, PLAIN = "sagekin", "sagekin-plain"
HOUSEKEEPING = ("### Task:", "History:\n", "Query: ")
"""How Open WebUI opens its requests for a title, tags, follow-ups or a choice of its tools."""
MAX_MESSAGES = 10_000

router = APIRouter(prefix="/v1", tags=["OpenAI"], dependencies=[needs("chat")])


class Part(BaseModel):
    type: str
    text: str | None = None


class Said(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[Part] | None = None

    def message(self) -> Message:
        parts = (
            self.content if isinstance(self.content, list) else [Part(type="", text=self.content)]
        )
        text = "\n".join(part.text for part in parts if part.text)
        if self.role in {"system", "developer"}:
            return Message("system", text)
        return Message("assistant" if self.role == "assistant" else "user", text)


class Schema(BaseModel):
    document: dict[str, Any] | None = Field(None, alias="schema")


class Format(BaseModel):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: Schema | None = None


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class Chat(BaseModel):
    """Other parameters are ignored: decoding is greedy, and the agent has its own tools."""

    messages: list[Said] = Field(min_length=1, max_length=MAX_MESSAGES)
    model: str = MODEL
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    max_tokens: int | None = Field(None, ge=1, le=10**9)
    max_completion_tokens: int | None = Field(None, ge=1, le=10**9)
    n: Literal[1] | None = None
    store: bool | None = None
    response_format: Format | None = None
    tool_choice: Literal["none", "auto"] | None = None

    @property
    def shape(self) -> dict[str, Any] | None:
        if not (wanted := self.response_format) or wanted.type == "text":
            return None
        return (wanted.json_schema and wanted.json_schema.document) or {"type": "object"}

    @property
    def is_plain(self) -> bool:
        """Whether it goes to the bare model, and is not remembered."""
        is_chore = self.messages[-1].message().content.lstrip().startswith(HOUSEKEEPING)
        return self.model == PLAIN or self.store is False or is_chore or bool(self.shape)


@dataclass
class Completion:
    """The documents of one answer."""

    chat: Chat
    id: str = field(default_factory=lambda: f"chatcmpl-{secrets.token_hex(12)}")
    created: int = field(default_factory=lambda: int(time.time()))
    _opened: bool = False

    def whole(self, answer: Answer) -> dict[str, object]:
        choice = {"message": {"role": "assistant", "content": answer.answer}}
        return self._document("chat.completion", choice, answer) | {"usage": _usage(answer)}

    def chunks(self, item: str | Answer) -> Iterator[object]:
        kind, delta = "chat.completion.chunk", {} if self._opened else {"role": "assistant"}
        self._opened = True
        if isinstance(item, str):
            yield self._document(kind, {"delta": delta | {"content": item}})
            return
        yield (last := self._document(kind, {"delta": delta}, item))
        if self.chat.stream_options and self.chat.stream_options.include_usage:
            yield last | {"choices": [], "usage": _usage(item)}
        yield msgspec.Raw(b"[DONE]")

    def _document(self, kind: str, choice: Any, answer: Answer | None = None) -> dict[str, object]:
        finish = answer and ("stop" if answer.finish in {"stop", "waiting"} else "length")
        document = {
            "id": self.id,
            "object": kind,
            "created": self.created,
            "model": self.chat.model,
        }
        document["choices"] = [{"index": 0, **choice, "logprobs": None, "finish_reason": finish}]
        if answer and answer.seq:
            ours = {"seq": answer.seq, "sources": answer.sources, "actions": answer.actions}
            document["sagekin"] = ours
        return document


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
    """Only the last message is stored. The model `sagekin-plain` stores and recalls nothing."""
    *history, last = messages = [each.message() for each in chat.messages]
    content = chat.messages[-1].content
    most = chat.max_completion_tokens or chat.max_tokens or REPLY_TOKENS
    if isinstance(content, list) and (other := {part.type for part in content} - {"text"}):
        raise InputError(f"Only text is understood, and the message holds {min(other)[:40]}.")
    if not chat.is_plain and chat.messages[-1].role != "user":
        raise InputError("The last message must be the user's.")

    def work(on_text: OnText, cancelled: Callable[[], bool]) -> Answer:
        if chat.is_plain:
            return agent.complete(
                messages, most, schema=chat.shape, on_text=on_text, cancelled=cancelled
            )
        via = Channel("openai", history=history, cancelled=cancelled)
        return agent.ask(last.content, max_tokens=most, on_text=on_text, via=via)

    if chat.stream:
        return await talk.streamed(work, Completion(chat).chunks)
    document = Completion(chat).whole(await talk.whole(work))
    return Response(msgspec.json.encode(document), media_type="application/json")


@router.get("/models")
def models(agent: TheAgent) -> dict[str, object]:
    return {"object": "list", "data": [model(name, agent) for name in (MODEL, PLAIN)]}


@router.get("/models/{name}")
def model(name: str, agent: TheAgent) -> dict[str, object]:
    if name not in {MODEL, PLAIN}:
        raise RefusedError(404, f"The models are {MODEL} and {PLAIN}.", "model_not_found")
    born = int(agent.record.event(1).when.timestamp())
    return {"id": name, "object": "model", "created": born, "owned_by": "sagekin"}
