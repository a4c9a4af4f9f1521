"""Turning a model's choice into an intent, with all that the law should know about it."""

from sagekin.governance.acts import Acts, Intent, Outcome
from sagekin.home import Home
from sagekin.learning.trust import Role, Trust
from sagekin.reasoning.carriers.protocol import ToolCall
from sagekin.record.events import origin_after
from sagekin.routines.errands import Errand
from sagekin.tasks.course import Course
from sagekin.turns import Turn


def intended(home: Home, turn: Turn, task: Course, call: ToolCall) -> tuple[Intent, list[int]]:
    """The intent has the origin of all that was read, and those events are its parents."""
    record = home.record
    acts = Acts(record)
    read = [acts.seq_of(act.seq, Outcome) or act.seq for act in task.acts]
    read = [turn.heard.seq, *read, *turn.given]
    origin = origin_after(event.origin for event in record.get(read))
    asker = turn.said.asker if isinstance(turn.said, Errand) else "owner"
    doubt = "" if "trust" in turn.without else _doubt(home, turn, task, call)
    intent = Intent(
        call.name,
        call.args,
        asker,
        origin,
        turn.heard.seq,
        mode=turn.mode,
        doubt=doubt or turn.doubt,
    )
    return intent, read


def _doubt(home: Home, turn: Turn, task: Course, call: ToolCall) -> str:
    """A built-in tool fails by its arguments, not by its own fault, so it is never doubted."""
    relied_on: list[tuple[str, Role]] = [(task.model, "carrier")]
    relied_on += [(each.name, "tool") for each in home.added_tools() if each.name == call.name]
    for entity, role in relied_on:
        if (tally := Trust(home.record).tally(entity, role)).is_low:
            return f"Trust in {entity} is low: {tally}."
    return turn.said.doubt if isinstance(turn.said, Errand) else ""
