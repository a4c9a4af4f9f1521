"""A step of a turn: a call that its plan chose, with the act that came of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from sagekin.actions.acts import Act
from sagekin.actions.tools.broker import PUBLISH
from sagekin.models.carriers.protocol import ToolCall

BEYOND_FILES = {"command", "outward"}
_CHANGE_THE_RECORD = {"remember", "notebook_write", PUBLISH}
_CHANGE_THE_RECORD |= {"remind", "schedule", "add_order", "reschedule", "cancel"}
_ANSWER_IN_WORDS = {"agenda", "list_read", "calculate", "count_days", "time_in"}
_ANSWER_IN_WORDS |= {"find_files", "table", "machine"}


@dataclass(frozen=True)
class Step:
    """`act` is None for a call that never reached the gate, for the reason in `refusal`."""

    call: ToolCall
    act: Act | None = None
    refusal: str = ""
    is_question: bool = False
    """Whether the refusal is one."""

    @classmethod
    def of(cls, act: Act) -> "Step":
        return cls(ToolCall(act.tool, act.args), act)

    @property
    def status(self) -> str:
        return self.act.status if self.act else "failed"

    @property
    def text(self) -> str:
        return (self.act.result or self.act.reason) if self.act else self.refusal

    @property
    def subject(self) -> str:
        """Its first argument, which for most tools is what it acts on."""
        return " ".join(str(next(iter(self.call.args.values()), ""))[:200].split())

    @property
    def effects(self) -> set[str]:
        decision = self.act.decision if self.act else None
        return {target.effect for target in decision.targets} if decision else set()

    @property
    def changed(self) -> bool:
        """Whether the world may be different after it."""
        if self.act and self.act.outcome and self.effects & {"write", "delete"}:
            return bool(self.act.outcome.changes)
        return self.status == "done" and (self.is_change or bool(self.effects & BEYOND_FILES))

    @property
    def is_change(self) -> bool:
        """Its result says what was done, rather than bringing something to read."""
        return bool(self.effects & {"write", "delete"}) or self.call.name in _CHANGE_THE_RECORD

    @property
    def speaks(self) -> bool:
        """Its result is written for the owner, so no model need put it into words."""
        return self.is_change or self.call.name in _ANSWER_IN_WORDS

    @property
    def asks(self) -> bool:
        """Its text is a question for the owner."""
        return self.act.outcome.asks if self.act and self.act.outcome else self.is_question


def acts_in(steps: Sequence[Step]) -> list[Act]:
    return [step.act for step in steps if step.act]
