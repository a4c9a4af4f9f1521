"""Reading a chat completion as it is streamed, in each of the dialects that servers have."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from sagekin.errors import ModelError
from sagekin.models.carriers.protocol import Ending, ToolCall
from sagekin.models.carriers.thinking import Listener
from sagekin.models.prompt import restored

MOST_CALLS = 64
_WHOLE = {"tool_calls", "function_call", "eos", "eos_token", "end_turn", "stop_sequence"}


@dataclass(frozen=True)
class _Function:
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


@dataclass(frozen=True)
class _Call:
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Any = None


@dataclass(frozen=True)
class _Block:
    type: str = "text"
    text: str = ""


@dataclass(frozen=True)
class _Part:
    content: str | list[_Block] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: Any = None
    reasoning_details: list[dict[str, Any]] | None = None
    tool_calls: list[_Call] | None = None


@dataclass(frozen=True)
class _Choice:
    delta: _Part | None = None
    message: _Part | None = None
    finish_reason: str | None = None


@dataclass(frozen=True)
class _Details:
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None


@dataclass(frozen=True)
class _Usage:
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None


@dataclass(frozen=True)
class Chunk:
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    timings: dict[str, Any] | None = None


@dataclass
class _Begun:
    index: int | None
    id: str | None
    name: str = ""
    arguments: str = ""
    extra: Any = None


@dataclass(frozen=True)
class Proof:
    """What a provider wants back with a call of its model's: fields of the message and the call."""

    message: dict[str, Any] = field(default_factory=dict)
    call: dict[str, Any] = field(default_factory=dict)


class Completion:
    def __init__(self, listener: Listener) -> None:
        self.finish: str | None = None
        self._listener = listener
        self._last = Chunk(usage=_Usage())
        self._calls: list[_Begun] = []
        self._thoughts = ""
        self._details: list[dict[str, Any]] = []

    def take(self, chunk: Chunk) -> int:
        """Gives how many characters the model has written in it."""
        self._last = Chunk(
            None, chunk.usage or self._last.usage, chunk.timings or self._last.timings
        )
        if chunk.usage and (chunk.usage.completion_tokens_details or _Details()).reasoning_tokens:
            self._listener.thought()
        written = 0
        for choice in (chunk.choices or [])[:1]:
            part = choice.delta or choice.message or _Part()
            written = self._text(part) + sum(map(self._call, part.tool_calls or []))
            self.finish = choice.finish_reason or self.finish
        return written

    def ending(self) -> Ending:
        usage, finish = self._last.usage or _Usage(), str(self.finish).lower()
        finish = "stop" if finish in _WHOLE else finish
        calls = [_read(each) for each in self._calls] if finish == "stop" else []
        cached = (usage.prompt_tokens_details or _Details()).cached_tokens
        counts = (usage.prompt_tokens, cached, usage.completion_tokens)
        return Ending(
            finish, *counts, next(iter(calls), None), self._last.timings, tuple(calls[1:])
        )

    def proof(self) -> Proof:
        """Gemini signs only the first of several calls."""
        message = {"reasoning_content": self._thoughts, "reasoning_details": self._details}
        extra = next((each.extra for each in self._calls if each.extra), None)
        return Proof(
            {k: v for k, v in message.items() if v}, {"extra_content": extra} if extra else {}
        )

    def _text(self, part: _Part) -> int:
        blocks = (
            part.content if isinstance(part.content, list) else [_Block(text=part.content or "")]
        )
        text = "".join(each.text for each in blocks if each.type == "text") + (part.refusal or "")
        thought = part.reasoning_content or str(part.reasoning or "")
        self._thoughts += part.reasoning_content or ""
        for detail in part.reasoning_details or []:
            self._detail(detail)
        is_thinking = thought or part.reasoning_details or any(b.type != "text" for b in blocks)
        if is_thinking:
            self._listener.thought()
        if text:
            self._listener.text(text)
        return len(text) + (len(thought) or bool(is_thinking))

    def _detail(self, piece: dict[str, Any]) -> None:
        """OpenRouter streams each in pieces, and checks that it comes back whole."""
        last, words = self._details[-1] if self._details else {}, ("text", "summary")
        is_more = all(last.get(key) == piece.get(key) for key in ("type", "index"))
        if not (last and is_more and "data" not in piece):
            return self._details.append(dict(piece))
        for key, value in piece.items():
            if value:
                last[key] = f"{last.get(key) or ''}{value}" if key in words else value
        return None

    def _call(self, piece: _Call) -> int:
        """A server may number its calls, give them all one number, or give none."""
        function = piece.function or _Function()
        same = (c for c in reversed(self._calls) if piece.index in {None, c.index})
        call = next(same, None)
        if piece.id and call and call.id:
            is_new = piece.id != call.id
        else:
            is_new = bool(call and function.name and call.arguments.rstrip().endswith("}"))
        if not call or is_new:
            if len(self._calls) >= MOST_CALLS:
                raise ModelError(f"The model made more than {MOST_CALLS} calls at once.")
            self._calls.append(call := _Begun(piece.index, piece.id))
        given = function.arguments or ""
        arguments = given if isinstance(given, str) else msgspec.json.encode(given).decode()
        call.name, call.extra = call.name or function.name or "", call.extra or piece.extra_content
        call.arguments += arguments
        return len(arguments) + len(function.name or "")


def _read(call: _Begun) -> ToolCall:
    try:
        args = msgspec.json.decode(restored(call.arguments).strip() or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        raise ModelError(
            f"The model called {call.name[:64] or 'a tool'} with arguments that cannot be read. "
            "Ask again, or use `sagekin model use SPEC --no-native-tools`."
        ) from None
    return ToolCall(call.name, args)
