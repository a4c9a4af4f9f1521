"""Trying a server with a few short requests, to learn how to ask it and what it can do.

Nothing of the owner's is sent.
"""

from dataclasses import dataclass

import msgspec

from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier, Message, Offer, Request
from sagekin.models.carriers.quirks import Quirks
from sagekin.models.carriers.thinking import CLOSING

TOKENS = 48
_COLOUR = {
    "type": "object",
    "properties": {"colour": {"type": "string"}},
    "required": ["colour"],
    "additionalProperties": False,
}
_PAINT = Offer("paint", "Paint the fence.", _COLOUR)


@dataclass(frozen=True)
class Abilities:
    model: str
    engine: str
    context: int
    is_context_known: bool
    thinks: bool
    native_tools: bool
    writes_json: bool

    def __str__(self) -> str:
        context = f"Its context has {self.context:,} tokens."
        if not self.is_context_known:
            context = f"It states no context, so {self.context:,} tokens are used. See --context."
        sentences = [
            f"{self.model} answers, on {self.engine}.",
            context,
            "It thinks first, and is given room for that." * self.thinks,
            f"It calls tools {'natively' if self.native_tools else 'by a grammar'}.",
            "It did not write the JSON asked for, so chores may fail." * (not self.writes_json),
        ]
        return " ".join(filter(None, sentences))


def probe(carrier: Carrier) -> Abilities:
    """What was learned of it before is dropped, since the server may have been changed."""
    quirks: Quirks = getattr(carrier, "quirks", Quirks())
    quirks.reset()

    def asking(text: str) -> tuple[tuple[()], tuple[Message], int]:
        return (), (Message("user", text),), TOKENS

    greeting, ending = prompt.deliver(carrier, Request(*asking("Say hello, in one word.")))
    if ending.finish == "length" and not quirks.known.thinks and greeting:
        # It may be thinking with no tag to open the thought, and only the closing one would tell.
        roomier = Request(*asking("Say hello, in one word.")[:2], 20 * TOKENS)
        greeting, _ = prompt.deliver(carrier, roomier)
    if CLOSING.search(greeting):  # Only here is it sure that the tag is not being talked about.
        quirks.learn(thinks=True, opens_thinking=True)
    written, _ = prompt.deliver(carrier, Request(*asking("Name a colour, in JSON."), _COLOUR))
    if carrier.describe().native_tools:
        prompt.deliver(carrier, Request(*asking("Paint the fence red."), tools=(_PAINT,)))
    info = carrier.describe()
    is_known = getattr(carrier, "known_context", info.context) is not None
    known = (is_known, quirks.known.thinks, info.native_tools, _is_json(written))
    return Abilities(info.model, info.engine, info.context, *known)


def _is_json(text: str) -> bool:
    try:
        return isinstance(msgspec.json.decode(text), dict)
    except (msgspec.DecodeError, RecursionError):
        return False
