"""What the loop needs from whatever chooses a task's acts."""

from abc import ABC, abstractmethod

from sagekin.actions.acts import Act
from sagekin.models.carriers.protocol import Ending, Request, ToolCall
from sagekin.turn.steps import Step


class Course(ABC):
    """The model, a procedure or an investigation."""

    def __init__(self, model: str = "") -> None:
        self.model = model
        self.steps: list[Step] = []
        self.endings: list[Ending] = []
        self.request: Request | None = None
        self.said = ""
        """The answer, if it ends the task with one."""
        self.stopped = ""
        self.gave_up = ""
        """Why the model should take over from here."""
        self.drawn_on: list[int] = []
        """Events that its choices come from, beside the message and the results."""

    @property
    def acts(self) -> list[Act]:
        return [step.act for step in self.steps if step.act]

    @abstractmethod
    def choose(self) -> ToolCall | None:
        """The next call, or None when the task is finished, paused or stopped."""

    def upcoming(self) -> Request | None:
        """The prompt of the next choice, if a model makes it."""
        return None

    def took(self, step: Step) -> None:
        self.steps.append(step)

    def objection(self, call: ToolCall) -> str:
        """Why the call is not worth putting to the gate, if so."""
        return ""

    def closing(self, max_tokens: int) -> Request | None:
        """A request for the answer in words, unless the report says all that there is to say."""
        return None
