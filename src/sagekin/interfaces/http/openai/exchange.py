"""What a client asks for, in either dialect, and which way through the agent that takes."""

import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from pydantic import BaseModel

from sagekin.agent import Agent
from sagekin.errors import InputError
from sagekin.interfaces.http.openai.models import INCOGNITO, PLAIN
from sagekin.language import intent
from sagekin.models.carriers.protocol import Message, Offer, Request, ToolCall
from sagekin.turn import completion
from sagekin.turn.messages import REPLY_TOKENS, Channel
from sagekin.turn.replies import Answer, Handed
from sagekin.turn.speech import OnText

MAX_MESSAGES, MAX_TOOLS = 10_000, 512
TOOL_TOKENS = 4096
"""The limit of a reply that may call a client's tool, which may be to write a whole file."""
CHANNEL = "openai"


class Part(BaseModel):
    type: str
    text: str | None = None


class Function(BaseModel):
    name: str = ""
    description: str | None = None
    parameters: dict[str, Any] | None = None

    def offer(self) -> Offer:
        return Offer(self.name, self.description or "", self.parameters or {"type": "object"})


@dataclass(frozen=True)
class Exchange:
    """`choice` is `auto`, `none`, `required`, or the name of the tool that must be called."""

    model: str
    messages: Sequence[Message]
    max_tokens: int | None
    is_stored: bool
    schema: dict[str, Any] | None
    tools: Sequence[Offer]
    choice: str

    def __post_init__(self) -> None:
        if self.choice not in {"auto", "none"} and not self.offered:
            raise InputError("`tool_choice` calls for a tool that `tools` does not have.")
        if self.schema and self.offered:
            raise InputError("Ask for a format of reply or offer tools, but not both at once.")

    @property
    def offered(self) -> tuple[Offer, ...]:
        return tuple(t for t in self.tools if self.choice in {"auto", "required", t.name})

    def run(self, agent: Agent, on_text: OnText, cancelled: Callable[[], bool]) -> Answer:
        *history, last = self.messages
        most = self.max_tokens or (TOOL_TOKENS if self.offered else REPLY_TOKENS)
        request = Request((), tuple(self.messages), most, tools=self.offered)
        via = Channel(
            CHANNEL, history=_spoken(history), cancelled=cancelled, incognito=not self.keeps
        )
        must_call, is_plain = self.choice != "auto", self._is_plain
        if self.offered and is_plain:
            carrier = agent.metered(cancelled=cancelled)
            return completion.with_tools(carrier, request, on_text, must_call=must_call)
        if self.offered:
            return agent.with_client_tools(request, via=via, must_call=must_call, on_text=on_text)
        if is_plain or last.role == "tool":
            options: dict[str, Any] = {"on_text": on_text, "cancelled": cancelled}
            return agent.complete(self.messages, most, schema=self.schema, **options)
        if last.role != "user":
            raise InputError("The last message must be the user's.")
        return agent.ask(last.content, max_tokens=most, on_text=on_text, via=via)

    @property
    def keeps(self) -> bool:
        """Some clients add a provider or a tag to a model's name."""
        return self.is_stored and INCOGNITO not in self.model.lower()

    @property
    def _is_plain(self) -> bool:
        """Whether it goes to the bare model, with no memory."""
        if self.model == PLAIN or self.schema:
            return True
        system = next((each.content for each in self.messages if each.role == "system"), "")
        last = self.messages[-1]
        return last.role != "tool" and intent.is_housekeeping(system, last.content)


def text_of(content: str | Sequence[Part] | None, *, is_last: bool) -> str:
    """A picture earlier in the conversation is passed over. One that is asked about is refused."""
    if not isinstance(content, str | None):
        if is_last and (others := {p.type for p in content if not p.type.endswith("text")}):
            raise InputError(f"Only text is understood, and the message holds {min(others)[:40]}.")
        return "\n".join(part.text for part in content if part.text)
    return content or ""


def call_of(name: str, arguments: str, id_: str) -> ToolCall:
    try:
        return ToolCall(name, msgspec.json.decode(arguments or "{}", type=dict[str, Any]), id_)
    except (msgspec.DecodeError, RecursionError):
        return ToolCall(name, {"arguments": arguments}, id_)


def result_of(
    calls: Iterable[ToolCall], id_: str | None, text: str, said: str = ""
) -> list[Message]:
    """A call, what was `said` with it, and its result. Several at once become one by one."""
    unnamed = ToolCall("tool", {}, id_ or "unknown")  # A result must never pass for the user's.
    call = next((each for each in calls if each.id == id_), unnamed)
    return [Message("assistant", said, call), Message("tool", text, call)]


def calls_in(answer: Answer) -> list[tuple[str, str, str]]:
    """Each one's new id, its name, and its arguments as JSON. Mistral takes only such an id."""
    calls = answer.calls if isinstance(answer, Handed) else ()
    return [(secrets.token_hex(5)[:9], c.name, msgspec.json.encode(c.args).decode()) for c in calls]


def ours(answer: Answer) -> dict[str, object]:
    if not (answer.seq or answer.sources):
        return {}
    return {"sagekin": {"seq": answer.seq, "sources": answer.sources, "actions": answer.actions}}


def _spoken(history: Sequence[Message]) -> list[Message]:
    return [each for each in history if not each.call]
