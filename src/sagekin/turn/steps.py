"""A step of a task, and the report of the steps that is built from their outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass

from sagekin.actions.acts import Act
from sagekin.actions.tools.broker import PUBLISH
from sagekin.language import verbs
from sagekin.models.carriers.protocol import ToolCall

_BEYOND_FILES = {"command", "outward"}


@dataclass(frozen=True)
class Step:
    """`act` is None for a call that never reached the gate, for the reason in `refusal`."""

    call: ToolCall
    act: Act | None = None
    refusal: str = ""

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
        return self.status == "done" and (self.is_deed or bool(self.effects & _BEYOND_FILES))

    @property
    def is_deed(self) -> bool:
        """Its result says what was done, rather than bringing something to read."""
        return bool(self.effects & {"write", "delete"}) or self.call.name in {
            "remember",
            "remind",
            "notebook_write",
            PUBLISH,
        }


def report(steps: Sequence[Step], stopped: str, said: str, request: str) -> str:
    """What was done, from recorded outcomes alone. `said` is only checked against them.

    `request` is empty for a message that was offered no tool.
    """
    lines = [_line(step) for at, step in enumerate(steps) if _is_news(step, steps[at + 1 :])]
    if stopped:
        lines.append(f"Stopped, because {stopped}.")
    did = any(step.changed for step in steps)
    # A command that failed, or an act with no outcome, may have done part of its work.
    unsure = any(
        step.status in {"pending", "unknown"}
        or (step.status == "failed" and step.effects & _BEYOND_FILES)
        for step in steps
    )
    # Words that come from a file, such as "created in 2020", claim nothing.
    read = " ".join(step.text for step in steps).lower()
    claims = any(word not in read for word in verbs.changes_claimed(said))
    expected = request and (claims or verbs.changes_asked(request))
    if not (did or unsure) and (lines or expected):
        lines.append("Nothing was written or changed.")
    return "\n".join(lines)


def _is_news(step: Step, later: Sequence[Step]) -> bool:
    """A read is not, and nor is a failure that a later try at the same thing made good."""
    if step.status == "failed" and not step.changed:
        retries = [
            each for each in later if (each.call.name, each.status) == (step.call.name, "done")
        ]
        if not step.act or "compute" in step.effects:
            return not retries
        return not any(
            each.subject == step.subject or f"mean {each.subject}" in step.text for each in retries
        )
    return step.is_deed or step.changed or step.status != "done"


def _line(step: Step) -> str:
    text = " ".join(step.text[:600].split())
    what = f"{step.call.name[:64]} {step.subject}".strip()
    if step.act and step.status == "done":
        return f"{text} [#{step.act.seq}]" if step.is_deed else f"Did {what} [#{step.act.seq}]"
    if not step.act or step.status == "failed":
        return f"Failed: {what}. {text[-200:]}"
    label = {"pending": "Waiting for you"}.get(step.status, step.status.capitalize())
    return f"{label}: {what}. {step.act.reason} {step.act.advice}".strip()
