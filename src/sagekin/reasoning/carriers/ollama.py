"""Ollama, through its own API: its OpenAI one silently drops messages that do not fit."""

import os
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from sagekin.reasoning.carriers.openai import declared
from sagekin.reasoning.carriers.protocol import (
    DEFAULT_CONTEXT,
    CarrierInfo,
    Ending,
    Message,
    Request,
    ToolCall,
    estimate_tokens,
)
from sagekin.reasoning.carriers.server import Server
from sagekin.reasoning.prompt import restored


def _address() -> str:
    host = os.environ.get("OLLAMA_HOST", "").rstrip("/") or "127.0.0.1"
    if "://" in host:
        return host
    return f"http://{host}" if urlsplit(f"//{host}").port else f"http://{host}:11434"


class OllamaCarrier:
    def __init__(self, model: str, context: int | None, native: bool | None) -> None:
        self._native = native
        self._model = model
        self._context = context or DEFAULT_CONTEXT
        advice = f"Check that `ollama serve` is running and that `ollama list` shows {model}."
        self._server = Server(_address(), advice=advice)

    @cached_property
    def _shown(self) -> dict[str, Any]:
        return dict(self._server.post("/api/show", {"model": self._model}))

    def describe(self) -> CarrierInfo:
        # The digest in /api/tags is the manifest's. The weights' is in the name of their blob.
        blob = re.search(r"^FROM .*sha256-([0-9a-f]{64})", self._shown.get("modelfile", ""), re.M)
        digest = blob[1] if blob else None
        able = "tools" in self._shown.get("capabilities", [])
        native = able if self._native is None else self._native
        return CarrierInfo("ollama", self._model, self._server.url, self._context, digest, native)

    def count(self, text: str) -> int:
        return estimate_tokens(text)

    def generate(self, request: Request, on_text: Callable[[str], None]) -> Ending:
        body = {
            "model": self._model,
            "messages": [_row(message) for message in request.prefix + request.messages],
            "tools": declared(request.tools),
            "format": request.schema,
            "think": False,
            "truncate": False,
            "shift": False,
            "options": {
                "num_ctx": self._context,
                "num_predict": request.max_tokens,
                "temperature": 0,
            },
        }
        calls: list[ToolCall] = []
        for line in self._server.lines("/api/chat", body, lambda: on_text("")):
            chunk = self._server.parse(restored(line.decode()).encode())
            for call in chunk.get("message", {}).get("tool_calls") or []:
                calls.append(
                    ToolCall(call["function"]["name"], call["function"]["arguments"] or {})
                )
            if text := chunk.get("message", {}).get("content"):
                on_text(text)
            if chunk.get("done"):
                return Ending(
                    chunk.get("done_reason", "stop"),
                    prompt_tokens=chunk.get("prompt_eval_count"),
                    completion_tokens=chunk.get("eval_count"),
                    call=next(iter(calls), None),
                    timings={key: chunk[key] for key in chunk if key.endswith("_duration")},
                )
        raise self._server.broke_off()

    def close(self) -> None:
        self._server.close()


def _row(message: Message) -> dict[str, object]:
    row: dict[str, object] = {"role": message.role, "content": message.content}
    if (call := message.call) and message.role == "tool":
        row["tool_name"] = call.name
    elif call:
        row["tool_calls"] = [{"function": {"name": call.name, "arguments": call.args}}]
    return row
