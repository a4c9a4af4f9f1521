"""A carrier that follows a script, for testing the loop. It says nothing about quality."""

from collections.abc import Callable

from sagekin.models.carriers.protocol import (
    DEFAULT_CONTEXT,
    CarrierInfo,
    Ending,
    Request,
    estimate_tokens,
)


class ScriptedCarrier:
    """Gives the replies in turn, then the last for ever. A reply may be a function of the request.

    `requests` keeps all that it was sent.
    """

    def __init__(
        self, *replies: str | Callable[[Request], str], context: int = DEFAULT_CONTEXT
    ) -> None:
        self.requests: list[Request] = []
        self._replies = replies
        self._context = context

    def describe(self) -> CarrierInfo:
        return CarrierInfo("scripted", "script", "this process", self._context, None)

    def count(self, text: str) -> int:
        return estimate_tokens(text)

    def generate(self, request: Request, on_text: Callable[[str], None]) -> Ending:
        reply = self._replies[min(len(self.requests), len(self._replies) - 1)]
        self.requests.append(request)
        text = reply if isinstance(reply, str) else reply(request)
        prompt = sum(self.count(message.content) for message in request.prefix + request.messages)
        if self.count(text) > request.max_tokens:
            on_text(text[: request.max_tokens])
            return Ending("length", prompt, 0, request.max_tokens)
        on_text(text)
        return Ending("stop", prompt, 0, self.count(text))

    def close(self) -> None:
        """Nothing is held open."""
