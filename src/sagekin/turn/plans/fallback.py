"""One plan that gives way to another: a procedure to the model, or a task to a plain answer."""

from collections.abc import Callable, Sequence

from sagekin.models.carriers.protocol import Request
from sagekin.turn.plans.protocol import Choice, Plan, Script, Trace
from sagekin.turn.steps import Step

Successor = Callable[[Trace, Sequence[Step]], Plan | None]


class Fallback(Plan):
    def __init__(self, first: Plan, successor: Successor) -> None:
        """When `first` has no more calls, `successor` may give the plan that takes over."""
        self._plan = first
        self._successor: Successor | None = successor

    @property
    def trace(self) -> Trace:
        return self._plan.trace

    def next_call(self, steps: Sequence[Step]) -> Choice | None:
        if (choice := self._plan.next_call(steps)) or not self._successor:
            return choice
        following, self._successor = self._successor(self.trace, steps), None
        self._plan = following or self._plan
        return following.next_call(steps) if following else None

    def reply(self, steps: Sequence[Step]) -> Script:
        return self._plan.reply(steps)

    def first_prompt(self) -> Request | None:
        return self._plan.first_prompt()
