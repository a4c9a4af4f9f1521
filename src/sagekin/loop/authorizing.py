"""Turning a model's choice into an intent, with all that the law should know about it."""

from sagekin.actions.acts import Acts, Intent, Outcome
from sagekin.background.errands import Errand
from sagekin.home import Home
from sagekin.language.words import content_terms
from sagekin.learning import demonstrations
from sagekin.learning.episodes import Episode
from sagekin.learning.feedback import Feedback
from sagekin.learning.trust import Role, Trust
from sagekin.models.carriers.protocol import ToolCall
from sagekin.record import Event
from sagekin.record.events import origin_after
from sagekin.tasks.course import Course
from sagekin.turn.replies import Turn


def intended(home: Home, turn: Turn, task: Course, call: ToolCall) -> tuple[Intent, list[int]]:
    """The intent has the origin of all that was read, and those events are its parents.

    A precedent is a parent only if it lent words, so that forgetting it spares a later act.
    """
    record = home.record
    acts = Acts(record)
    read = [acts.seq_of(act.seq, Outcome) or act.seq for act in task.acts]
    read = [turn.heard.seq, *read, *turn.given]
    events = record.get(read)
    origin = origin_after(event.origin for event in events)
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
    unused = _unused_precedents(events, turn, call)
    return intent, [seq for seq in read if seq not in unused]


def _unused_precedents(events: list[Event], turn: Turn, call: ToolCall) -> set[int]:
    precedents = [each for each in events if each.holds(Episode) or each.holds(Feedback)]
    if not precedents:
        return set()
    own = set(content_terms(" ".join(map(str, call.args.values()))))
    own -= set(content_terms(turn.said.text))
    return {each.seq for each in precedents if own.isdisjoint(demonstrations.terms_in(each))}


def _doubt(home: Home, turn: Turn, task: Course, call: ToolCall) -> str:
    """A built-in tool fails by its arguments, not by its own fault, so it is never doubted."""
    relied_on: list[tuple[str, Role]] = [(task.model, "carrier")]
    relied_on += [(each.name, "tool") for each in home.added_tools() if each.name == call.name]
    for entity, role in relied_on:
        if (tally := Trust(home.record).tally(entity, role)).is_low:
            return f"Trust in {entity} is low: {tally}."
    return turn.said.doubt if isinstance(turn.said, Errand) else ""
