"""The step `act`: a plan's choice goes to the gate, with all that the law should know."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sagekin.actions.acts import Act, Acts, Intent
from sagekin.actions.tools.protocol import ToolSpec
from sagekin.errors import InputError, UnclearError
from sagekin.language.words import content_terms
from sagekin.learning import demonstrations
from sagekin.learning.episodes import Episode
from sagekin.learning.feedback import Feedback
from sagekin.learning.trust import Role, Trust
from sagekin.models.carriers.protocol import ToolCall
from sagekin.record import Event, Record
from sagekin.record.events import origin_after
from sagekin.turn import triage
from sagekin.turn.intake import Heard
from sagekin.turn.offers import CHANGING
from sagekin.turn.plans.protocol import Choice
from sagekin.turn.reading import Reading
from sagekin.turn.steps import Step, acts_in


@dataclass(frozen=True)
class Executor:
    record: Record
    submit: Callable[[Intent, Sequence[int]], Act]
    mode: Callable[[], str]
    """It is asked at each act, since a crisis may have begun since the task did."""
    doubt: Callable[[Choice, Heard], str]

    def act(self, choice: Choice, reading: Reading, steps: Sequence[Step]) -> Step:
        """The act has the origin of all that was read, and those events are its parents.

        A precedent is a parent only if it lent words, so that forgetting it spares a later act.
        """
        call, heard = choice.call, reading.heard
        if choice.objection:
            return Step(call, refusal=choice.objection, is_question=choice.is_a_question)
        results = map(Acts(self.record).last_event, acts_in(steps) if choice.saw_results else [])
        read = [heard.event.seq, *results, *choice.trace.sources(reading)]
        events = self.record.get(read)
        intent = Intent(
            tool=call.name,
            args=call.args,
            asker=heard.errand.asker if heard.errand else "owner",
            origin=origin_after(event.origin for event in events),
            task=heard.event.seq,
            mode=self.mode(),
            doubt=_misread(choice, reading)
            or self.doubt(choice, heard)
            or choice.trace.route.doubt,
        )
        unused = {*choice.unused, *_unused_precedents(events, heard.text, call)}
        try:
            return Step(call, self.submit(intent, [seq for seq in read if seq not in unused]))
        except InputError as error:
            return Step(call, refusal=str(error), is_question=isinstance(error, UnclearError))


def _misread(choice: Choice, reading: Reading) -> str:
    """A capable model is offered tools that change files whatever it was asked."""
    call = choice.call
    is_a_change = call.name in CHANGING or "save_as" in call.args
    if is_a_change and triage.only_asks(reading):
        return "You seemed only to ask a question."
    if is_a_change and choice.trace.chooser and triage.leans_on_talk(reading):
        return "I am not sure that you asked for a change to your files."
    return reading.doubt


def distrust(
    trust: Trust, added_specs: Callable[[], Sequence[ToolSpec]], choice: Choice, heard: Heard
) -> str:
    """Why to have little confidence in a call, if so: for its model, its tool or its cause.

    A built-in tool fails by its arguments, not by its own fault, so it is never doubted.
    """
    relied_on: list[tuple[str, Role]] = [(choice.trace.chooser, "carrier")]
    relied_on += [(each.name, "tool") for each in added_specs() if each.name == choice.call.name]
    for entity, role in relied_on:
        if (tally := trust.tally(entity, role)).is_low:
            return f"Trust in {entity} is low: {tally}."
    return heard.errand.doubt if heard.errand else ""


def _unused_precedents(events: list[Event], request: str, call: ToolCall) -> set[int]:
    precedents = [each for each in events if each.holds(Episode) or each.holds(Feedback)]
    if not precedents:
        return set()
    own = set(content_terms(" ".join(map(str, call.args.values()))))
    own -= set(content_terms(request))
    return {each.seq for each in precedents if own.isdisjoint(demonstrations.terms_in(each))}
