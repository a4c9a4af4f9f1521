"""The account of what a turn did. Code writes it from the record, whatever the model says."""

from collections.abc import Sequence

from sagekin.language import verbs
from sagekin.turn.steps import BEYOND_FILES, Step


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
        or (step.status == "failed" and step.effects & BEYOND_FILES)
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
    return step.is_change or step.changed or step.status != "done"


def _line(step: Step) -> str:
    text = " ".join(step.text[:600].split())
    what = f"{step.call.name[:64]} {step.subject}".strip()
    if step.act and step.status == "done":
        return f"{text} [#{step.act.seq}]" if step.is_change else f"Did {what} [#{step.act.seq}]"
    if not step.act or step.status == "failed":
        return f"Failed: {what}. {text[-200:]}"
    label = {"pending": "Waiting for you"}.get(step.status, step.status.capitalize())
    return f"{label}: {what}. {step.act.reason} {step.act.advice}".strip()
