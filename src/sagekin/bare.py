"""The model alone, for a client's housekeeping: nothing is recalled, done or stored."""

from collections.abc import Callable, Mapping, Sequence

from sagekin.errors import InputError
from sagekin.home.folder import Folder
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Ending, Message, Request
from sagekin.turn.replies import Answer, Usage


class Bare(Folder):
    def complete(
        self,
        messages: Sequence[Message],
        max_tokens: int,
        *,
        schema: Mapping[str, object] | None = None,
        on_text: Callable[[str], object] = lambda piece: None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Answer:
        """Only its cost in energy is written down, so the answer's `seq` is 0."""
        carrier, pieces = self.metered(cancelled=cancelled), list[str]()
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
