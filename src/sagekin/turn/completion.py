"""The model alone, for a client's housekeeping: nothing is recalled, done or stored."""

from collections.abc import Mapping, Sequence

from sagekin.errors import InputError
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier, Ending, Message, Request, Usage
from sagekin.turn.replies import Answer
from sagekin.turn.speech import OnText


def complete(
    carrier: Carrier,
    messages: Sequence[Message],
    max_tokens: int,
    schema: Mapping[str, object] | None,
    on_text: OnText,
) -> Answer:
    pieces: list[str] = []
    sent = tuple(Message(each.role, prompt.plain(each.content)) for each in messages)
    context, text = carrier.describe().context, "\n".join(each.content for each in sent)
    if len(text) > 20 * context or carrier.count(text) >= context:
        raise InputError(f"The messages do not fit the model's context of {context:,} tokens.")

    def hear(piece: str) -> None:
        pieces.append(prompt.restored(piece))
        on_text(pieces[-1])

    try:
        ending = carrier.generate(Request((), sent, min(max_tokens, context), schema), hear)
    except KeyboardInterrupt:
        ending = Ending("interrupted")
    return Answer(0, "".join(pieces), [], [], Usage.of([ending]), ending.finish, [])
