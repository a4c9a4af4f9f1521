"""What every prompt needs: text kept apart from control tokens, and worked examples as turns."""

import re
from collections.abc import Mapping, Sequence

import msgspec

from sagekin.models.carriers.protocol import Carrier, Ending, Message, Request, Stock

_BREAK = "\u200b"
# Control tokens of the common templates: <|im_end|>, </s>, <start_of_turn>, <｜User｜>, [INST].
_TOKEN_START = re.compile(
    r"<(?=[|｜]|/?[A-Za-z_][\w▁:.-]*\|?>|<SYS)|\[(?=/?[A-Z_]{3,}\]|gMASK)"
    r"|/(?=think|no_think|system_override)"
)
STRING = {"type": "string"}


def plain(text: str) -> str:
    """Text that no tokenizer or template can take for one of its own markers."""
    return _TOKEN_START.sub(rf"\g<0>{_BREAK}", text)


def restored(text: str) -> str:
    """A reply without the marks of `plain`, which a model copies when it quotes."""
    return text.replace(_BREAK, "")


def deliver(carrier: Carrier, request: Request) -> tuple[str, Ending]:
    """One call, for a reply that nobody watches as it comes."""
    pieces: list[str] = []
    ending = carrier.generate(request, pieces.append)
    return restored("".join(pieces)), ending


def demonstrated(rules: str, examples: Sequence[tuple[str, str]]) -> tuple[Message, ...]:
    messages = [Message("system", plain(rules))]
    for asked, answer in examples:
        messages += [Message("user", plain(asked)), Message("assistant", plain(answer))]
    return tuple(messages)


def stock(rules: str, examples: Sequence[tuple[str, str]]) -> Stock:
    return Stock(demonstrated(rules, examples))


def filled_in(
    carrier: Carrier,
    guide: Stock,
    text: str,
    fields: Mapping[str, object],
    max_tokens: int,
    examples: Sequence[tuple[str, str]] = (),
) -> tuple[dict[str, str], Ending]:
    """The model's words for each field, whose schemas are given. They are empty for nonsense."""
    schema = {"type": "object", "properties": fields, "required": list(fields)}
    asked = (*demonstrated("", examples)[1:], Message("user", plain(text)))
    request = Request(guide, asked, max_tokens, schema | {"additionalProperties": False})
    reply, ending = deliver(carrier, request)
    try:
        found = msgspec.json.decode(reply, type=dict[str, str])
    except (msgspec.DecodeError, RecursionError):
        found = {}
    return {name: found.get(name, "").strip() for name in fields}, ending
