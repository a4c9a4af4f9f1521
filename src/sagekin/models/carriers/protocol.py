"""What the loop needs from any model, and the data that passes between them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from sagekin.errors import ModelError

DEFAULT_CONTEXT = 4096


class ContextOverflowError(ModelError):
    """The engine refused a prompt as longer than its context."""


@dataclass(frozen=True)
class Offer:
    """A tool that a model may call. `parameters` is the JSON Schema of its arguments."""

    name: str
    description: str
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class ToolCall:
    name: str
    args: dict[str, Any]
    id: str = ""


@dataclass(frozen=True)
class Message:
    """With native tools, `call` is what the assistant called, or what the tool answers."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str
    call: ToolCall | None = None


class Stock(tuple[Message, ...]):
    """A prefix with none of the owner's words, whose cache all agents share and none need erase."""


@dataclass(frozen=True)
class Request:
    """`prefix` is the same from turn to turn, so a carrier may keep its KV cache."""

    prefix: tuple[Message, ...]
    messages: tuple[Message, ...]
    max_tokens: int
    schema: Mapping[str, object] | None = None
    tools: tuple[Offer, ...] = ()
    """Only a carrier that describes itself with `native_tools` is sent any."""
    background: bool = False
    """The caller may give up at any moment, by raising from `on_text`, which may be given ""."""


@dataclass(frozen=True)
class Ending:
    """How a reply finished, with the engine's own counts. None is a count that it did not give.

    `finish` is `stop` for a whole reply. `length`, `interrupted` and `error` mark a part of one.
    """

    finish: str
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    completion_tokens: int | None = None
    call: ToolCall | None = None
    """The first native tool call, if the reply made one."""
    timings: dict[str, Any] | None = None
    """As the engine gave them."""
    further_calls: tuple[ToolCall, ...] = ()
    """Those that it made beside the first."""
    generations: int = 1
    """More than one if the model had to begin again. A request that was refused is none."""

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        return (self.call, *self.further_calls) if self.call else ()


@dataclass(frozen=True)
class Usage:
    """The engine's counts. Cached tokens are part of the prompt's. One not given counts as 0."""

    model_calls: int
    prompt_tokens: int
    cached_tokens: int
    completion_tokens: int

    @classmethod
    def of(cls, endings: Sequence[Ending]) -> "Usage":
        return cls(
            sum(ending.generations for ending in endings),
            sum(ending.prompt_tokens or 0 for ending in endings),
            sum(ending.cached_tokens or 0 for ending in endings),
            sum(ending.completion_tokens or 0 for ending in endings),
        )


@dataclass(frozen=True)
class CarrierInfo:
    engine: str
    model: str
    where: str
    context: int
    weights_sha256: str | None
    """None where the engine does not let us know."""
    native_tools: bool = False


class Carrier(Protocol):
    """Whatever model answers for the agent. Failures are raised as `ModelError`."""

    def describe(self) -> CarrierInfo: ...

    def count(self, text: str) -> int:
        """The tokens in `text`: exact where the engine can say, else an overestimate."""

    def generate(self, request: Request, on_text: Callable[[str], None]) -> Ending:
        """Decode greedily, handing over the reply as it comes, or "" while there is none."""

    def close(self) -> None: ...


def estimate_tokens(text: str) -> int:
    """A count that errs high: a token per four letters, per other character, per two bytes."""
    other = len(text.encode()) - len(text.encode("ascii", "ignore"))
    return len(re.findall(r"[A-Za-z]{1,4}|[!-~\n]", text)) + (other + 1) // 2


def is_this_machine(host: str | None) -> bool:
    return bool(re.fullmatch(r"localhost|127(\.\d+){3}|::1", host or ""))
