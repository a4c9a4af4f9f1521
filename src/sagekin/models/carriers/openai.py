"""Any OpenAI-compatible server. A llama-server is recognised, and tells us more."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import msgspec

from sagekin.errors import ModelError
from sagekin.models import weights
from sagekin.models.carriers.protocol import (
    DEFAULT_CONTEXT,
    CarrierInfo,
    Ending,
    Message,
    Offer,
    Request,
    ToolCall,
    estimate_tokens,
)
from sagekin.models.carriers.server import RefusedError, Server
from sagekin.models.prompt import restored

_LIMITS = {"pattern", "minLength", "maxLength", "minItems", "maxItems"}
_SCHEMAS_BY_NAME = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
_NOT_SCHEMAS = {"const", "default", "enum", "examples", "dependentRequired"}


@dataclass(frozen=True)
class _Function:
    name: str | None = None
    arguments: str | None = None


@dataclass(frozen=True)
class _Call:
    index: int | None = None
    function: _Function | None = None


@dataclass(frozen=True)
class _Part:
    content: str | None = None
    tool_calls: list[_Call] | None = None


@dataclass(frozen=True)
class _Choice:
    delta: _Part | None = None
    message: _Part | None = None
    finish_reason: str | None = None


@dataclass(frozen=True)
class _Cached:
    cached_tokens: int | None = None


@dataclass(frozen=True)
class _Usage:
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _Cached | None = None


@dataclass(frozen=True)
class _Chunk:
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    timings: dict[str, Any] | None = None


class OpenAICarrier:
    def __init__(
        self, server: Server, api: str, model: str | None, context: int | None, native: bool | None
    ) -> None:
        """`api` is the API's path on the server. `native` overrules what it says of its tools."""
        self._native = native
        self.server = server
        self._api = api
        self._root = api.removesuffix("/v1")
        self._named = model
        self._context = context

    @cached_property
    def _llama(self) -> dict[str, Any]:
        """llama-server's properties; empty for any other server."""
        try:
            properties = self.server.get(f"{self._root}/props")
        except RefusedError:
            return {}
        if properties.get("role") == "router":  # It loads the model before it answers.
            which = urlencode({"model": self._model})
            properties = self.server.get(f"{self._root}/props?{which}", patient=True)
        return dict(properties) if properties.get("chat_template") else {}

    @cached_property
    def _model(self) -> str:
        if self._named:
            return self._named
        listed = self.server.get(f"{self._api}/models").get("data") or []
        names = [str(model["id"]) for model in listed]
        if len(names) != 1:
            raise ModelError(
                f"{self.server.url} offers {len(names)} models ({', '.join(names[:8])}). "
                "Choose one with `sagekin model use URL --name MODEL`."
            )
        return names[0]

    def describe(self) -> CarrierInfo:
        where = self.server.url + self._api
        if not self._llama:
            context = self._context or DEFAULT_CONTEXT
            native = self._native is not False
            return CarrierInfo("openai-compatible", self._model, where, context, None, native)
        served = self._llama["default_generation_settings"]["n_ctx"]
        # A path on another machine may name a different file on this one.
        file = Path(self._llama.get("model_path", ""))
        local = self.server.is_local and file.is_absolute() and weights.is_gguf(file)
        digest = weights.sha256(file) if local else None
        context = min(served, self._context or served)
        able = self._llama.get("chat_template_caps", {}).get("supports_tool_calls", False)
        native = bool(able) if self._native is None else self._native
        return CarrierInfo("llama-server", self._model, where, context, digest, native)

    def ping(self) -> None:
        self.server.get(f"{self._api}/models")

    def count(self, text: str) -> int:
        if not self._llama:
            return estimate_tokens(text)
        body = {"model": self._model, "content": text}
        return len(self.server.post(f"{self._root}/tokenize", body)["tokens"])

    def chat_body(self, messages: tuple[Message, ...]) -> dict[str, Any]:
        rows = [_row(message) for message in messages]
        body: dict[str, Any] = {"model": self._model, "messages": rows}
        if self._llama:
            body["chat_template_kwargs"] = {"enable_thinking": False}
            # Without this, SmolLM3's template opens with today's date and spoils the cache daily.
            if "/system_override" in self._llama["chat_template"] and rows[0]["role"] == "system":
                rows[0]["content"] += " /system_override"
        return body

    def generate(self, request: Request, on_text: Callable[[str], None]) -> Ending:
        body = self.chat_body(request.prefix + request.messages) | {
            "max_tokens": request.max_tokens,
            "temperature": 0,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if request.schema:
            schema = {"name": "reply", "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.tools:
            body["tools"] = declared(request.tools)
        finish, first = None, list[_Function]()
        usage, timings = _Usage(), None
        with self.server.lines(f"{self._api}/chat/completions", body, lambda: on_text("")) as lines:
            for line in lines:
                # A server that cannot stream sends one JSON document, which reads as a last chunk.
                data = line.removeprefix(b"data:").strip()
                if not data.startswith(b"{"):
                    continue
                chunk: _Chunk = self.server.parse(data, _Chunk)
                usage, timings = chunk.usage or usage, chunk.timings or timings
                for choice in chunk.choices or []:
                    part = choice.delta or choice.message or _Part()
                    if part.content:
                        on_text(part.content)
                    calls = (part.tool_calls or [])[:1]
                    first += [call.function for call in calls if call.function and not call.index]
                    finish = choice.finish_reason or finish
        if finish is None:
            raise self.server.broke_off()
        cached = usage.prompt_tokens_details.cached_tokens if usage.prompt_tokens_details else None
        finish = "stop" if finish == "tool_calls" else finish
        counts = (usage.prompt_tokens, cached, usage.completion_tokens)
        return Ending(finish, *counts, _joined(first), timings)

    def close(self) -> None:
        self.server.close()


def declared(tools: Sequence[Offer]) -> list[dict[str, object]]:
    functions = (vars(tool) | {"parameters": _loosened(tool.parameters)} for tool in tools)
    return [{"type": "function", "function": function} for function in functions]


def _loosened(schema: Any) -> Any:
    """llama-server refuses a request whose limits it cannot make a grammar of. The gate checks."""
    if isinstance(schema, list):
        return [_loosened(each) for each in schema]
    if not isinstance(schema, Mapping):
        return schema
    kept = {key: value for key, value in schema.items() if key not in _LIMITS}
    for key, value in kept.items():
        if key in _SCHEMAS_BY_NAME and isinstance(value, Mapping):
            kept[key] = {name: _loosened(each) for name, each in value.items()}
        elif key not in _NOT_SCHEMAS:
            kept[key] = _loosened(value)
    return kept


def _row(message: Message) -> dict[str, Any]:
    row: dict[str, Any] = {"role": message.role, "content": message.content}
    if (call := message.call) and message.role == "tool":
        row["tool_call_id"] = call.id
    elif call:
        function = {"name": call.name, "arguments": msgspec.json.encode(call.args).decode()}
        row["tool_calls"] = [{"id": call.id, "type": "function", "function": function}]
    return row


def _joined(pieces: Sequence[_Function]) -> ToolCall | None:
    """A streamed call arrives as its name, and then its arguments a little at a time."""
    name = next((piece.name for piece in pieces if piece.name), None)
    text = restored("".join(piece.arguments or "" for piece in pieces)) or "{}"
    try:
        return ToolCall(name, msgspec.json.decode(text, type=dict[str, Any])) if name else None
    except (msgspec.DecodeError, RecursionError):
        return None
