"""The model alone, for a client's housekeeping: nothing is recalled, done or stored."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sagekin.errors import InputError
from sagekin.models import prompt
from sagekin.models.carriers import emulation
from sagekin.models.carriers.protocol import Carrier, Ending, Message, Offer, Request, Usage
from sagekin.turn.replies import Answer, Handed
from sagekin.turn.speech import OnText


class TooLongError(InputError):
    """The messages and the tools pass the model's context."""


def complete(
    carrier: Carrier,
    messages: Sequence[Message],
    max_tokens: int,
    schema: Mapping[str, object] | None,
    on_text: OnText,
) -> Answer:
    said = emulation.without_calls(messages) if any(m.call for m in messages) else tuple(messages)
    text, ending = _generated(carrier, Request((), said, max_tokens, schema), on_text)
    return Answer(0, text, [], [], Usage.of([ending]), ending.finish, [])


def with_tools(
    carrier: Carrier, request: Request, on_text: OnText, *, must_call: bool = False
) -> Handed:
    """The calls are handed back, and not made."""
    text, ending = _generated(carrier, request, on_text, must_call=must_call)
    return Handed(0, text, [], [], Usage.of([ending]), ending.finish, [], calls=ending.calls)


def _generated(
    carrier: Carrier, request: Request, on_text: OnText, *, must_call: bool = False
) -> tuple[str, Ending]:
    pieces, info = list[str](), carrier.describe()
    sent = tuple(replace(each, content=prompt.plain(each.content)) for each in request.messages)
    whole = "\n".join([*(each.content for each in sent), *map(_spelled, request.tools)])
    if len(whole) > 20 * info.context or (used := carrier.count(whole)) >= info.context:
        raise TooLongError(
            f"The messages do not fit the model's context of {info.context:,} tokens."
        )
    request = replace(
        request, messages=sent, max_tokens=min(request.max_tokens, info.context - used)
    )

    def hear(piece: str) -> None:
        pieces.append(prompt.restored(piece))
        on_text(pieces[-1])

    try:
        if request.tools and (must_call or not info.native_tools):
            ending = emulation.with_tools(carrier.generate, request, hear, must_call=must_call)
        else:
            ending = carrier.generate(request, hear)
    except KeyboardInterrupt:
        ending = Ending("interrupted")
    return "".join(pieces), ending


def _spelled(tool: Offer) -> str:
    return f"{tool.name} {tool.description} {tool.parameters}"
