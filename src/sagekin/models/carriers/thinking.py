"""Models that think before they answer: giving them room, and passing on only the answer."""

import re
from collections.abc import Callable
from dataclasses import replace

from sagekin.errors import ModelError
from sagekin.models.carriers.protocol import Ending, Request, estimate_tokens
from sagekin.models.carriers.quirks import Quirks

THINKING_TOKENS = 8192
"""Added to the limit of a model that cannot stop thinking, since its thoughts count against it."""
TEMPLATE_TOKENS = 16
_OPENINGS = ("<think>", "<thinking>", "[THINK]")
CLOSING = re.compile(r"</think(?:ing)?>|\[/THINK\]")
_LONGEST_TAG = 11


class Listener:
    """Takes in one generation, and hands on what is not thought."""

    def __init__(self, on_text: Callable[[str], None], *, is_thinking: bool) -> None:
        self.has_thought = self.has_answered = False
        self._on_text = on_text
        self._is_thinking = is_thinking
        self._held = ""

    def wait(self) -> None:
        self._on_text("")

    def thought(self) -> None:
        """The server has sent one apart from the text."""
        self.has_thought, self._is_thinking = True, False
        self._on_text("")

    def text(self, piece: str) -> None:
        if self.has_answered:
            return self._on_text(piece)
        start, self._held = max(0, len(self._held) - _LONGEST_TAG), self._held + piece
        opening = self._held.lstrip()[:_LONGEST_TAG]
        if opening.startswith(_OPENINGS):
            self._is_thinking = self.has_thought = True
        if self._is_thinking and (end := CLOSING.search(self._held, start)):
            rest, self._held = self._held[end.end() :], ""
            self._is_thinking, self.has_thought = False, True
            return self.text(rest)
        if self._is_thinking or any(each.startswith(opening) for each in _OPENINGS):
            return self._on_text("")
        return self._release()

    def finish(self, ending: Ending) -> None:
        """What was held in case it was a thought is the answer, if no thought ever ended."""
        is_a_thought = self._is_thinking and (self.has_thought or ending.finish != "stop")
        self.has_thought |= is_a_thought
        if not (self.has_answered or is_a_thought) and self._held.strip():
            self._release()

    def _release(self) -> None:
        held, self._held, self.has_answered = self._held, "", True
        self._on_text(held.lstrip() if self.has_thought else held)


def answered(
    generate: Callable[[Request, Listener], Ending],
    request: Request,
    on_text: Callable[[str], None],
    quirks: Quirks,
    context: int | None,
) -> Ending:
    """A model that is found to think only once it has used up its limit is asked once more."""
    for generations in (1, 2):
        had_room = quirks.known.thinks
        limit = request.max_tokens + (_room(request, context) if had_room else 0)
        listener = Listener(on_text, is_thinking=quirks.known.opens_thinking)
        ending = generate(replace(request, max_tokens=limit), listener)
        listener.finish(ending)
        if listener.has_thought:
            quirks.learn(thinks=True)
        if listener.has_answered or ending.call or not listener.has_thought:
            return replace(ending, generations=generations)
        if had_room or ending.finish != "length":
            break
    raise ModelError(
        f"The model only thought, and gave no answer within {limit:,} tokens. Ask again, or give "
        "it a larger context or choose another with `sagekin model use`."
    )


def _room(request: Request, context: int | None) -> int:
    """Some servers refuse a limit that would pass their context."""
    if not context:
        return THINKING_TOKENS
    sent = (repr(each.call or "") + each.content for each in request.prefix + request.messages)
    used = sum(estimate_tokens(each) + TEMPLATE_TOKENS for each in sent)
    used += estimate_tokens(repr(request.tools))
    return max(0, min(THINKING_TOKENS, context - used - request.max_tokens))
