"""The Responses API."""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any, Literal

import msgspec
from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import Response
from pydantic import BaseModel, Field

from sagekin.errors import InputError
from sagekin.interfaces.http import failures
from sagekin.interfaces.http.access import TheAgent
from sagekin.interfaces.http.failures import RefusedError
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
from sagekin.record import Erasure, Record
from sagekin.record.identity.tokens import Token
from sagekin.turn.replies import Answer

KEPT, KEPT_ITEMS = 100, 200
Document = dict[str, Any]

router = APIRouter()


class Item(BaseModel):
    """A message, a call or a call's output. Other kinds, such as reasoning, are passed over."""

    type: str = "message"
    role: Literal["system", "developer", "user", "assistant"] | None = None
    content: str | list[Part] | None = None
    call_id: str | None = None
    name: str = ""
    arguments: str = ""
    output: str | list[Part] | None = None


class TypedFunction(Function):
    type: str = "function"


class TextFormat(BaseModel):
    type: Literal["text", "json_object", "json_schema"] = "text"
    document: dict[str, Any] | None = Field(None, alias="schema")


class Text(BaseModel):
    format: TextFormat | None = None


class Asked(BaseModel):
    """Other parameters are ignored, and so are tools that OpenAI would run itself."""

    input: str | list[Item] = Field(min_length=1, max_length=16_000_000)
    model: str = MODEL
    instructions: str | None = None
    previous_response_id: str | None = None
    stream: bool | None = None
    store: bool | None = None
    max_output_tokens: int | None = Field(None, ge=1, le=10**9)
    text: Text | None = None
    tools: list[TypedFunction] | None = Field(None, max_length=MAX_TOOLS)
    tool_choice: Literal["none", "auto", "required"] | TypedFunction | None = None

    @property
    def items(self) -> list[Item]:
        return (
            [Item(role="user", content=self.input)] if isinstance(self.input, str) else self.input
        )

    def exchange(self, items: Sequence[Item]) -> Exchange:
        if len(items) > MAX_MESSAGES or not (messages := list(_messages(items))):
            raise InputError(f"`input` must have 1 to {MAX_MESSAGES:,} messages.")
        choice, wanted = self.tool_choice or "auto", self.text and self.text.format
        return Exchange(
            model=self.model,
            messages=[
                *[Message("system", self.instructions or "")] * bool(self.instructions),
                *messages,
            ],
            max_tokens=self.max_output_tokens,
            is_stored=self.store is not False,
            schema=(wanted.document or {"type": "object"})
            if wanted and wanted.type != "text"
            else None,
            tools=[each.offer() for each in self.tools or [] if each.type == "function"],
            choice=choice if isinstance(choice, str) else choice.name,
        )


def _messages(items: Sequence[Item]) -> Iterator[Message]:
    calls: list[ToolCall] = []
    for item in items:
        text = partial(exchange.text_of, is_last=item is items[-1])
        if item.type == "function_call":
            calls.insert(0, exchange.call_of(item.name, item.arguments, item.call_id or ""))
        elif item.type == "function_call_output":
            yield from exchange.result_of(calls, item.call_id, text(item.output))
        elif item.type == "message" and item.role:
            yield Message("system" if item.role == "developer" else item.role, text(item.content))


class Previous:
    """The latest responses, for `previous_response_id`. Any `forget` drops them all."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._kept: dict[tuple[Token, str], list[Item]] = {}
        self._erasure = record.last(1, Erasure.KIND)

    def before(self, token: Token, id_: str | None) -> list[Item]:
        if (erasure := self._record.last(1, Erasure.KIND)) != self._erasure:
            self._kept, self._erasure = {}, erasure
        if id_ and (token, id_) not in self._kept:
            message = "That response is not held any more. Send the whole conversation as `input`."
            raise RefusedError(400, message, "previous_response_not_found")
        return self._kept[token, id_] if id_ else []

    def keep(self, token: Token, items: list[Item], response: Document) -> None:
        items = [*items, *map(Item.model_validate, response["output"])][-KEPT_ITEMS:]
        self._kept = dict([*self._kept.items(), ((token, response["id"]), items)][-KEPT:])


class Written:
    """The document of one response, and the events that build it up."""

    def __init__(self, asked: Asked, on_whole: Callable[[Document], object]) -> None:
        self._asked, self._on_whole = asked, on_whole
        self._name, self._created = secrets.token_hex(12), int(time.time())
        self._numbers = count()
        self._is_opened = self._has_text = False

    def whole(self, answer: Answer) -> Document:
        calls = [
            {"type": "function_call", "id": f"fc_{id_}", "call_id": id_, "status": "completed"}
            | {"name": name, "arguments": arguments}
            for id_, name, arguments in exchange.calls_in(answer)
        ]
        is_whole, usage = answer.finish in {"stop", "waiting"}, answer.usage
        said = [self._message("completed", [_text(answer.answer)])] * bool(
            answer.answer or not calls
        )
        document = self._response("completed" if is_whole else "incomplete", said + calls)
        document["incomplete_details"] = None if is_whole else {"reason": "max_output_tokens"}
        document["usage"] = {
            "input_tokens": usage.prompt_tokens,
            "input_tokens_details": {"cached_tokens": usage.cached_tokens},
            "output_tokens": usage.completion_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        }
        self._on_whole(document)
        return document | exchange.ours(answer)

    def events(self, item: str | Answer) -> Iterator[Document]:
        if not self._is_opened:
            self._is_opened, begun = True, self._response("in_progress", [])
            yield from (self._event(name, response=begun) for name in ("created", "in_progress"))
        if isinstance(item, str):
            yield from self._delta(item)
            return
        document = self.whole(item)
        for at, made in enumerate(document["output"]):
            yield from self._ended(at, made)
            yield self._event("output_item.done", output_index=at, item=made)
        yield self._event(document["status"], response=document)

    def failed(self, error: Exception) -> Iterator[Document]:
        failure = {"code": "server_error", "message": failures.described(error)[1]}
        yield self._event("failed", response=self._response("failed", []) | {"error": failure})

    def _delta(self, text: str) -> Iterator[Document]:
        if not self._has_text:
            self._has_text, begun = True, self._message("in_progress", [])
            yield self._event("output_item.added", output_index=0, item=begun)
            yield self._in_text("content_part.added", part=_text(""))
        yield self._in_text("output_text.delta", delta=text, logprobs=[])

    def _ended(self, at: int, made: Document) -> Iterator[Document]:
        if made["type"] == "message":
            [part] = made["content"]
            yield from () if self._has_text else self._delta(part["text"])
            yield self._in_text("output_text.done", text=part["text"], logprobs=[])
            yield self._in_text("content_part.done", part=part)
            return
        place, arguments = {"item_id": made["id"], "output_index": at}, made["arguments"]
        begun = made | {"arguments": "", "status": "in_progress"}
        yield self._event("output_item.added", output_index=at, item=begun)
        yield self._event("function_call_arguments.delta", **place, delta=arguments)
        yield self._event(
            "function_call_arguments.done", **place, name=made["name"], arguments=arguments
        )

    def _event(self, kind: str, **fields: Any) -> Document:
        return {"type": f"response.{kind}", "sequence_number": next(self._numbers), **fields}

    def _in_text(self, kind: str, **fields: Any) -> Document:
        return self._event(
            kind, item_id=f"msg_{self._name}", output_index=0, content_index=0, **fields
        )

    def _message(self, status: str, content: list[Document]) -> Document:
        about = {"type": "message", "id": f"msg_{self._name}", "role": "assistant"}
        return about | {"status": status, "content": content}

    def _response(self, status: str, output: list[Document]) -> Document:
        asked = self._asked
        echoed = asked.model_dump(include={"model", "instructions", "previous_response_id"})
        return echoed | {
            "id": f"resp_{self._name}",
            "object": "response",
            "created_at": self._created,
            "status": status,
            "error": None,
            "incomplete_details": None,
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": asked.tool_choice if isinstance(asked.tool_choice, str) else "auto",
            "tools": [t.model_dump() for t in asked.tools or [] if t.type == "function"],
        }


def _text(text: str) -> Document:
    return {"type": "output_text", "text": text, "annotations": []}


@router.post("/responses", responses=EVENT_STREAM)
async def respond(asked: Asked, request: Request, agent: TheAgent, talk: Talking) -> Response:
    """As a chat completion. A response can be followed until the server stops."""
    previous: Previous = request.app.state.previous
    token = request.state.token
    items = [
        *await run_in_threadpool(previous.before, token, asked.previous_response_id),
        *asked.items,
    ]
    wanted = asked.exchange(items)
    written = Written(
        asked, partial(previous.keep, token, items) if wanted.keeps else lambda *_: None
    )
    work = partial(wanted.run, agent)
    if asked.stream:
        return await talk.streamed(work, written.events, written.failed)
    document = written.whole(await talk.whole(work))
    return Response(msgspec.json.encode(document), media_type="application/json")
