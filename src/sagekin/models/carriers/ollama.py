"""Ollama, through its own API: its OpenAI one silently drops messages that do not fit."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from sagekin.models.carriers import thinking
from sagekin.models.carriers.openai import declared
from sagekin.models.carriers.protocol import (
    DEFAULT_CONTEXT,
    CarrierInfo,
    Ending,
    Message,
    Request,
    ToolCall,
    estimate_tokens,
)
from sagekin.models.carriers.quirks import Quirks
from sagekin.models.carriers.server import Pace, Server
from sagekin.models.carriers.thinking import Listener
from sagekin.models.prompt import restored

_ANY_ADDRESS = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}


def address() -> str:
    """OLLAMA_HOST as Ollama reads it. It also tells the server where to listen."""
    scheme, _, rest = os.environ.get("OLLAMA_HOST", "").strip("\"' ").rpartition("://")
    host, _, path = rest.partition("/")
    port = "" if scheme else ":11434"
    if host.count(":") > 1 and not re.search(r"[\[@]", host):
        host = f"[{host}]"
    elif given := re.search(r":(\w*)$", host):
        host = host[: given.start()]
        port = given[0] if given[1].isdecimal() and int(given[1]) < 2**16 else port
    return f"{scheme or 'http'}://{_ANY_ADDRESS.get(host, host)}{port}/{path}".rstrip("/")


@dataclass(frozen=True)
class _Function:
    name: str
    arguments: dict[str, Any] | None = None


@dataclass(frozen=True)
class _Call:
    function: _Function


@dataclass(frozen=True)
class _Said:
    content: str = ""
    thinking: str = ""
    tool_calls: list[_Call] | None = None


@dataclass(frozen=True)
class _Chunk:
    message: _Said = field(default_factory=_Said)
    done: bool = False
    done_reason: str = "stop"
    prompt_eval_count: int | None = None
    eval_count: int | None = None


class OllamaCarrier:
    def __init__(
        self, model: str, context: int | None, native: bool | None, quirks: Quirks | None = None
    ) -> None:
        self.quirks = quirks or Quirks()
        self._native = native
        self._model = model
        self._wanted = context or DEFAULT_CONTEXT
        advice = f"Check that `ollama serve` is running and that `ollama list` shows {model}."
        self._server = Server(address(), advice=advice, if_refused=advice)

    @cached_property
    def _shown(self) -> dict[str, Any]:
        return dict(self._server.post("/api/show", {"model": self._model}))

    @cached_property
    def _context(self) -> int:
        """Ollama quietly gives no more than the model was trained on."""
        info = self._shown.get("model_info") or {}
        trained = info.get(f"{info.get('general.architecture')}.context_length")
        return min(self._wanted, trained or self._wanted)

    def describe(self) -> CarrierInfo:
        # The digest in /api/tags is the manifest's. The weights' is in the name of their blob.
        blob = re.search(r"^FROM .*sha256-([0-9a-f]{64})", self._shown.get("modelfile", ""), re.M)
        digest = blob[1] if blob else None
        able = "tools" in self._shown.get("capabilities", [])
        native = able if self._native is None else self._native
        return CarrierInfo("ollama", self._model, self._server.url, self._context, digest, native)

    def ping(self) -> None:
        self._server.get("/api/version")

    def count(self, text: str) -> int:
        return estimate_tokens(text)

    def generate(self, request: Request, on_text: Callable[[str], None]) -> Ending:
        if self._must_think:
            self.quirks.learn(thinks=True)
        return thinking.answered(self._once, request, on_text, self.quirks, self._context)

    @property
    def _must_think(self) -> bool:
        """gpt-oss thinks whatever it is told. Told not to, it answers a schema with nothing."""
        return self._shown.get("details", {}).get("family") in {"gptoss", "gpt-oss"}

    def _once(self, request: Request, listener: Listener) -> Ending:
        options = {"num_ctx": self._context, "num_predict": request.max_tokens, "temperature": 0}
        body: dict[str, object] = {
            "model": self._model,
            "messages": [_row(message) for message in request.prefix + request.messages],
            "tools": declared(request.tools),
            "think": "low" if self._must_think else False,
            "truncate": False,
            "shift": False,
            "options": options,
        }
        if request.schema:  # Even a null makes Ollama begin the reply again after a thought.
            body["format"] = request.schema
        calls, pace = list[ToolCall](), Pace(self._server.name, request, listener.wait)
        with self._server.lines("/api/chat", body, pace) as lines:
            for line in lines:
                data = restored(line.decode(errors="replace")).encode()
                chunk: _Chunk = self._server.parse(data, _Chunk)
                said = chunk.message
                made = [each.function for each in said.tool_calls or []]
                calls += [ToolCall(each.name, each.arguments or {}) for each in made]
                if said.thinking:
                    listener.thought()
                if said.content:
                    listener.text(said.content)
                pace.heard(len(said.content + said.thinking) + len(data) * bool(made))
                if chunk.done:
                    fields = self._server.parse(data)
                    return Ending(
                        chunk.done_reason,
                        prompt_tokens=chunk.prompt_eval_count,
                        completion_tokens=chunk.eval_count,
                        call=next(iter(calls), None),
                        further_calls=tuple(calls[1:]),
                        timings={key: fields[key] for key in fields if key.endswith("_duration")},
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
