"""The account of what a turn did. Code writes it from the record, whatever the model says."""

import textwrap
from collections.abc import Sequence

from sagekin.turn.offers import EVERYDAY
from sagekin.turn.steps import BEYOND_FILES, Step

NOTHING_DONE = "Nothing was written or changed."
_LABELS = {"pending": "Waiting for you", "denied": "Denied", "unknown": "Unknown"}


def tells_of_an_act_that_did_not_run(line: str) -> bool:
    """Of a report, even one that was translated. That act may stand otherwise by now."""
    return line.partition(": ")[0] in _LABELS.values() or "`sagekin approve " in line


def report(steps: Sequence[Step], stopped: str, *, expected: bool) -> str:
    """`expected` says that the request or the reply would have the owner believe in a change."""
    lines = [line_of(step) for at, step in enumerate(steps) if _is_news(step, steps[at + 1 :])]
    lines = list(dict.fromkeys(lines))  # Two calls may fail alike.
    if stopped:
        lines.append(f"Stopped, because {stopped}.")
    did = any(step.changed for step in steps)
    # A command that failed, or an act with no outcome, may have done part of its work.
    unsure = any(
        step.status in {"pending", "unknown"}
        or (step.status == "failed" and step.effects & BEYOND_FILES)
        for step in steps
    )
    is_told = any(
        step.asks or (step.status == "done" and step.speaks and _needs_no_caveat(step, expected))
        for step in steps
    )
    if not (did or unsure or is_told) and (lines or expected):
        lines.append(NOTHING_DONE)
    return "\n".join(lines)


def _needs_no_caveat(step: Step, is_change_expected: bool) -> bool:
    return step.call.name in EVERYDAY or not (step.is_change or is_change_expected)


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
    return step.speaks or step.changed or step.status != "done"


def line_of(step: Step) -> str:
    if step.asks or (step.status == "done" and step.speaks and not step.is_change):
        return step.text
    text = " ".join(step.text[:600].split())
    what = f"{step.call.name[:64]} {step.subject}".strip()
    if step.act and step.status == "done":
        return f"{text} [#{step.act.seq}]" if step.is_change else f"Did {what} [#{step.act.seq}]"
    if step.status == "failed" and step.call.name in EVERYDAY:
        return text
    if not step.act or step.status == "failed":
        # A command's cause is at its end, and a refusal's at its start.
        return f"Failed: {what}. {text[-200:] if step.act else textwrap.shorten(text, 200)}"
    label = _LABELS.get(step.status, step.status.capitalize())
    return f"{label}: {what}. {step.act.reason} {step.act.advice}".strip()
