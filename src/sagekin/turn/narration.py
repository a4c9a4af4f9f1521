"""Saying which step a turn is at, for an owner who is watching it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import ParamSpec, TypeVar

from sagekin.turn.loop import Loop
from sagekin.turn.plans.protocol import Choice
from sagekin.turn.reading import Reading
from sagekin.turn.steps import Step

OnStep = Callable[[str], object]
_P = ParamSpec("_P")
_T = TypeVar("_T")


def narrated(loop: Loop, tell: OnStep) -> Loop:
    def telling(doing: str, step: Callable[_P, _T]) -> Callable[_P, _T]:
        def told(*args: _P.args, **options: _P.kwargs) -> _T:
            tell(doing)
            return step(*args, **options)

        return told

    def act(choice: Choice, reading: Reading, steps: Sequence[Step]) -> Step:
        tell(f"Using the tool {choice.call.name[:64].replace('_', ' ')}")
        step = loop.act(choice, reading, steps)
        tell("Choosing what to do next")
        return step

    return replace(
        loop,
        attend=telling("Reading your message", loop.attend),
        decide=telling("Working out what is needed", loop.decide),
        act=act,
        speak=telling("Reading, and then writing the reply", loop.speak),
    )
