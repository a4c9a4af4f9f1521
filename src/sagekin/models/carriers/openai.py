"""Any OpenAI-compatible server. A llama-server is recognised, and tells us more."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import msgspec

from sagekin.errors import ModelError
from sagekin.models import weights
from sagekin.models.carriers import emulation, thinking
from sagekin.models.carriers.chat_stream import Chunk, Completion, Proof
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
from sagekin.models.carriers.quirks import Quirks, takes
from sagekin.models.carriers.server import Pace, RefusedError, Server
from sagekin.models.carriers.thinking import Listener

PROOFS_KEPT = 64
_CONTEXT_FIELDS = ("loaded_context_length", "max_model_len", "context_length", "context_window")
"""Of a listed model, at LM Studio, vLLM, OpenRouter and Groq."""
_BAD_REQUESTS, _LOADING = {200, 400, 404, 422}, 503


class OpenAICarrier:
    def __init__(
        self,
        server: Server,
        api: str,
        model: str | None,
        context: int | None,
        native: bool | None,
        quirks: Quirks | None = None,
    ) -> None:
        """`api` is the API's path on the server. `native` overrules what it says of its tools."""
        self.server = server
        self.quirks = quirks or Quirks()
        self._native = native
        self._api = api
        self._root = api.removesuffix("/v1")
        self._named = model
        self._context = context
        self._proofs: dict[int, Proof] = {}

    # What the server says of itself

    @cached_property
    def _llama(self) -> dict[str, Any]:
        """llama-server's properties; empty for any other server."""
        try:
            properties = self.server.get(f"{self._root}/props")
        except RefusedError as refusal:
            if refusal.status == _LOADING:
                raise
            return {}
        if properties.get("role") == "router":  # It loads the model before it answers.
            which = urlencode({"model": self._model})
            properties = self.server.get(f"{self._root}/props?{which}", patient=True)
        return dict(properties) if properties.get("chat_template") else {}

    @cached_property
    def _model(self) -> str:
        if self._named:
            return self._named
        names = list(self._listed(f"{self._api}/models"))
        # LM Studio always lists a model for embeddings, too.
        if len(speaking := [name for name in names if "embed" not in name] or names) != 1:
            raise ModelError(
                f"{self.server.url} offers {len(names)} models ({', '.join(names[:8])}). "
                "Choose one with `sagekin model use URL --name MODEL`."
            )
        return speaking[0]

    @cached_property
    def _stated(self) -> dict[str, Any]:
        """The model's entry in the server's list, if it has one."""
        entry: dict[str, Any] = {}
        with suppress(RefusedError):
            entry = self._listed(f"{self._api}/models").get(self._model, {})
            if entry.get("owned_by") == "organization_owner":  # LM Studio says more elsewhere.
                entry |= self._listed(f"{self._root}/api/v0/models").get(self._model, {})
        return entry

    def _listed(self, path: str) -> dict[str, dict[str, Any]]:
        listed = self.server.get(path).get("data")
        entries = listed if isinstance(listed, list) else []
        return {str(each.get("id")): each for each in entries if isinstance(each, dict)}

    @cached_property
    def known_context(self) -> int | None:
        """The less of what the server states and what the owner has set."""
        if self._llama:
            stated = [self._llama.get("default_generation_settings", {}).get("n_ctx")]
        else:
            stated = [self._stated.get(name) for name in _CONTEXT_FIELDS]
            # At LM Studio this is what it could load, and at Mistral what it serves.
            stated += [self._stated.get("max_context_length")] * ("state" not in self._stated)
        sizes = [size for size in (*stated, self._context) if isinstance(size, int) and size > 0]
        return min(sizes, default=None)

    def describe(self) -> CarrierInfo:
        where, context = self.server.url + self._api, self.known_context or DEFAULT_CONTEXT
        if self._llama:
            engine = "llama-server"
            able = self._llama.get("chat_template_caps", {}).get("supports_tool_calls", False)
        else:
            engine = "openai-compatible"
            able = "tools" in (self._stated.get("supported_parameters") or ["tools"])
        # A path on another machine may name a different file on this one.
        file = Path(self._llama.get("model_path", ""))
        local = self.server.is_local and file.is_absolute() and weights.is_gguf(file)
        able = bool(able) and self.quirks.known.tools != "none"
        native = able if self._native is None else self._native
        digest = weights.sha256(file) if local else None
        return CarrierInfo(engine, self._model, where, context, digest, native)

    def ping(self) -> None:
        self.server.get(f"{self._api}/models")

    def count(self, text: str) -> int:
        if not self._llama:
            return estimate_tokens(text)
        body = {"model": self._model, "content": text}
        return len(self.server.post(f"{self._root}/tokenize", body)["tokens"])

    def close(self) -> None:
        self.server.close()

    # Generating

    def generate(self, request: Request, on_text: Callable[[str], None]) -> Ending:
        """What its refusals seemed to teach is kept only if the request then goes through."""
        before = replace(self.quirks.known)
        try:
            return self._adapting(request, on_text)
        except RefusedError:
            self.quirks.learn(**vars(before))
            raise

    def _adapting(self, request: Request, on_text: Callable[[str], None]) -> Ending:
        while True:
            known = self.quirks.known
            if request.tools and known.tools == "none":
                return emulation.with_tools(self._adapting, request, on_text)
            if request.schema and not takes(known, request):
                return emulation.with_schema(self._adapting, request, on_text)
            try:
                context = self.known_context
                return thinking.answered(self._once, request, on_text, self.quirks, context)
            except _EarlyRefusalError as early:
                refusal = early.refusal
            if refusal.status not in _BAD_REQUESTS:
                raise refusal
            if any(f"'{tool.name}'" in refusal.said for tool in request.tools):
                return emulation.with_tools(self._adapting, request, on_text)  # Just this once.
            if not self.quirks.adapt(refusal.said, request, is_streaming=refusal.status == 200):
                raise refusal

    def _once(self, request: Request, listener: Listener) -> Ending:
        completion, pace = Completion(listener), Pace(self.server.name, request, listener.wait)
        body = self._body(request)
        try:
            with self.server.lines(f"{self._api}/chat/completions", body, pace) as lines:
                for data in _documents(lines, pace):
                    pace.heard(completion.take(self.server.parse(data, Chunk)))
        except RefusedError as refusal:
            raise refusal if listener.has_answered else _EarlyRefusalError(refusal) from None
        if completion.finish is None:
            raise self.server.broke_off()
        ending = completion.ending()
        for key in (key for call in ending.calls for key in _keys(call, request.messages)):
            self._proofs[key] = completion.proof()
        self._proofs = dict(list(self._proofs.items())[-PROOFS_KEPT:])
        return ending

    def chat_body(self, messages: tuple[Message, ...]) -> dict[str, Any]:
        rows = [self._row(message, messages[:at]) for at, message in enumerate(messages)]
        body: dict[str, Any] = {"model": self._model, "messages": rows}
        if self._llama or self._stated.get("owned_by") in {"vllm", "sglang"}:
            body["chat_template_kwargs"] = {"enable_thinking": False}
        # Without this, SmolLM3's template opens with today's date and spoils the cache daily.
        if (
            "/system_override" in self._llama.get("chat_template", "")
            and rows[0]["role"] == "system"
        ):
            rows[0]["content"] += " /system_override"
        return body

    def _body(self, request: Request) -> dict[str, Any]:
        known, messages = self.quirks.known, request.messages
        messages = messages if known.takes_past_calls else emulation.without_calls(messages)
        body = self.chat_body(request.prefix + messages) | {known.limit: request.max_tokens}
        body["temperature"] = 0
        if "stream" not in known.refused:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        if request.schema:
            schema = {"name": "reply", "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.tools:
            body["tools"] = declared(request.tools)
            body |= {"reasoning_effort": "none"} if known.tools == "without reasoning" else {}
        return {name: value for name, value in body.items() if name not in known.refused}

    def _row(self, message: Message, before: Sequence[Message]) -> dict[str, Any]:
        row: dict[str, Any] = {"role": message.role, "content": message.content}
        if (call := message.call) and message.role == "tool":
            row["tool_call_id"] = call.id
        elif call:
            proof = next(filter(None, map(self._proofs.get, _keys(call, before))), Proof())
            function = {"name": call.name, "arguments": msgspec.json.encode(call.args).decode()}
            made = {"id": call.id, "type": "function", "function": function, **proof.call}
            row |= {"tool_calls": [made], **proof.message}
        return row


class _EarlyRefusalError(Exception):
    """It came before any of the answer, so the request can be made again."""

    def __init__(self, refusal: RefusedError) -> None:
        self.refusal = refusal


def declared(tools: Sequence[Offer]) -> list[dict[str, object]]:
    functions = (vars(replace(t, parameters=emulation.loosened(t.parameters))) for t in tools)
    return [{"type": "function", "function": function} for function in functions]


def _documents(lines: Iterator[bytes], pace: Pace) -> Iterator[bytes]:
    """A server that cannot stream sends one JSON document, which reads as a last chunk."""
    for line in lines:
        if line.lstrip().startswith(b"{") and not line.rstrip().endswith(b"}"):
            line = b"\n".join([line, *lines])
        if (data := line.removeprefix(b"data:").strip()) == b"[DONE]":
            return
        if data.startswith(b"{"):
            yield data
        else:
            pace.check()


def _keys(call: ToolCall, before: Sequence[Message]) -> tuple[int, int]:
    """Reasoning goes back only with the request that it was for. A call may have been mended."""
    asked = next((each.content for each in reversed(before) if each.role == "user"), "")
    named = asked.rpartition("\n")[2], call.name
    return hash((named, msgspec.json.encode(call.args, order="sorted"))), hash(named)
