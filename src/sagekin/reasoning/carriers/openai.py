"""Any OpenAI-compatible server. A llama-server is recognised, and tells us more."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from sagekin.errors import ModelError
from sagekin.reasoning import weights
from sagekin.reasoning.carriers.protocol import (
    DEFAULT_CONTEXT,
    CarrierInfo,
    Ending,
    Message,
    Request,
    estimate_tokens,
)
from sagekin.reasoning.carriers.server import RefusedError, Server


@dataclass(frozen=True)
class _Part:
    content: str | None = None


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


class OpenAICarrier:
    def __init__(self, server: Server, api: str, model: str | None, context: int | None) -> None:
        """`api` is the path of the API on the server, such as `/v1`."""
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
            return CarrierInfo("openai-compatible", self._model, where, context, None)
        served = self._llama["default_generation_settings"]["n_ctx"]
        # A path on another machine may name a different file on this one.
        file = Path(self._llama.get("model_path", ""))
        local = self.server.is_local and file.is_absolute() and weights.is_gguf(file)
        digest = weights.sha256(file) if local else None
        context = min(served, self._context or served)
        return CarrierInfo("llama-server", self._model, where, context, digest)

    def count(self, text: str) -> int:
        if not self._llama:
            return estimate_tokens(text)
        return len(self.server.post(f"{self._root}/tokenize", {"content": text})["tokens"])

    def chat_body(self, messages: tuple[Message, ...]) -> dict[str, Any]:
        rows = [{"role": message.role, "content": message.content} for message in messages]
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
        finish = None
        usage = _Usage()
        for line in self.server.lines(f"{self._api}/chat/completions", body):
            # A server that cannot stream sends one JSON document, which reads as a last chunk.
            data = line.removeprefix(b"data:").strip()
            if not data.startswith(b"{"):
                continue
            chunk: _Chunk = self.server.parse(data, _Chunk)
            usage = chunk.usage or usage
            for choice in chunk.choices or []:
                if (part := choice.delta or choice.message) and part.content:
                    on_text(part.content)
                finish = choice.finish_reason or finish
        if finish is None:
            raise self.server.broke_off()
        cached = usage.prompt_tokens_details.cached_tokens if usage.prompt_tokens_details else None
        return Ending(finish, usage.prompt_tokens, cached, usage.completion_tokens)

    def close(self) -> None:
        self.server.close()
