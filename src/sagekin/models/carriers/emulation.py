"""Tool calls and schemas in plain words, for a model or a server that has none of its own."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from sagekin.models import prompt
from sagekin.models.carriers.protocol import Ending, Message, Offer, Request, ToolCall

Generate = Callable[[Request, Callable[[str], None]], Ending]
REPLY = "reply_in_words"
_TOOLS = """You have these tools:
{tools}
Give the one call that my request needs next, as {{"TOOL": {{ARGUMENTS}}}}.{otherwise}"""
_OTHERWISE = f' If it needs none, or all is done, give {{"{REPLY}": {{}}}}.'
_FENCED = re.compile(r"\s*```\w*\s*(.*?)\s*```\s*", re.S)
_LIMITS = {"pattern", "minLength", "maxLength", "minItems", "maxItems"}
_SCHEMAS_BY_NAME = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
_NOT_SCHEMAS = {"const", "default", "enum", "examples", "dependentRequired"}


def without_calls(messages: Iterable[Message]) -> tuple[Message, ...]:
    """Earlier calls and their results, as things that were said. The roles still take turns."""
    told: list[Message] = []
    for message in messages:
        if (call := message.call) and message.role == "tool":
            made = prompt.plain(f"{call.name} {_json(call.args)}")
            message = Message("user", f"(You called {made}. Its result: {message.content})")
        elif call and not message.content:
            continue
        if told and told[-1].role == message.role:
            message = Message(message.role, f"{told.pop().content}\n\n{message.content}")
        told.append(Message(message.role, message.content))
    return tuple(told)


def with_tools(
    generate: Generate, request: Request, on_text: Callable[[str], None], *, must_call: bool = False
) -> Ending:
    """The model chooses by a grammar. If it calls nothing, it is then asked for its reply."""
    plain = replace(request, messages=without_calls(request.messages), tools=())
    lines = (f"{t.name}: {t.description} {_json(loosened(t.parameters))}" for t in request.tools)
    asked = _TOOLS.format(tools="\n".join(lines), otherwise="" if must_call else _OTHERWISE)
    offers = [*request.tools, *[Offer(REPLY, "", {"const": {}})] * (not must_call)]
    choosing = replace(_with(plain, prompt.plain(asked)), schema=_grammar(offers))
    text, ending = _whole(generate, choosing, on_text)
    if ending.finish != "stop":
        return ending
    call = _call_in(text, request.tools)
    # A small model makes its last call again, and a client would carry that out a second time.
    last = request.messages[-1].call
    if call and (must_call or not last or (call.name, call.args) != (last.name, last.args)):
        return replace(ending, call=call)
    replied = generate(plain, on_text)
    return replace(replied, generations=ending.generations + replied.generations)


def with_schema(generate: Generate, request: Request, on_text: Callable[[str], None]) -> Ending:
    """The model is only asked to keep to it. Every caller checks what it gets."""
    asked = f"Reply with nothing but JSON that fits this schema: {_json(request.schema)}"
    text, ending = _whole(
        generate, replace(_with(request, prompt.plain(asked)), schema=None), on_text
    )
    on_text(fenced[1] if (fenced := _FENCED.fullmatch(text)) else text)
    return ending


def loosened(schema: Any) -> Any:
    """llama-server refuses a request whose limits it cannot make a grammar of. The gate checks."""
    if isinstance(schema, list):
        return [loosened(each) for each in schema]
    if not isinstance(schema, Mapping):
        return schema
    kept = {key: value for key, value in schema.items() if key not in _LIMITS}
    for key, value in kept.items():
        if key in _SCHEMAS_BY_NAME and isinstance(value, Mapping):
            kept[key] = {name: loosened(each) for name, each in value.items()}
        elif key not in _NOT_SCHEMAS:
            kept[key] = loosened(value)
    return kept


def _whole(
    generate: Generate, request: Request, on_text: Callable[[str], None]
) -> tuple[str, Ending]:
    pieces: list[str] = []

    def hear(piece: str) -> None:
        pieces.append(piece)
        on_text("")

    ending = generate(request, hear)
    return prompt.restored("".join(pieces)), ending


def _with(request: Request, words: str) -> Request:
    return replace(request, messages=without_calls([*request.messages, Message("user", words)]))


def _grammar(offers: Sequence[Offer]) -> dict[str, object]:
    def arguments(schema: Mapping[str, Any]) -> Any:
        """A reference would lead to the root of this schema, and no longer to the tool's."""
        return {"type": "object"} if "$ref" in _json(schema) else loosened(schema)

    calls = [
        {
            "type": "object",
            "properties": {offer.name: arguments(offer.parameters)},
            "required": [offer.name],
            "additionalProperties": False,
        }
        for offer in offers
    ]
    return {"anyOf": calls}


def _call_in(text: str, tools: Sequence[Offer]) -> ToolCall | None:
    try:
        [(name, args)] = msgspec.json.decode(text, type=dict[str, dict[str, Any]]).items()
    except (ValueError, RecursionError):
        return None
    return ToolCall(name, args) if any(tool.name == name for tool in tools) else None


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
